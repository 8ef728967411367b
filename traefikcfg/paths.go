package traefikcfg

import (
	"math"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/netname"
	"github.com/holdfast-ingress/holdfast/internal/schema"
)

// rankOf returns the priority of a route at the spot.
func rankOf(s schema.Spot) int { return bandOf(s) + len("PathPrefix(``)") + len(s.Path) }

func bandOf(s schema.Spot) int {
	switch {
	case netname.IsWildcard(s.Host):
		return wildcardBand
	case s.Host != "":
		return hostBand
	}
	return pathBand
}

// spotsOf returns where an HTTP route answers, first where it is published.
func (c *Config) spotsOf(r *Route) []schema.Spot {
	host, path := c.HostAndPath(r)
	spots := []schema.Spot{{Host: host, Path: path}}
	for _, alias := range r.Aliases {
		spots = append(spots, schema.Spot{Host: alias, Path: path})
	}
	return spots
}

// holders are the HTTP routes, by where they answer. All that is below a route's
// path, or on its own host, is that route's: its priority makes that so whatever a
// tenant's rule says. A tenant's router that may have such a place is lifted above the route.
type holders struct {
	at    map[schema.Spot]*Route
	sites map[[2]string]bool // each host that a route has for its own, with the route's application
}

func (c *Config) holders() holders {
	h := holders{at: map[schema.Spot]*Route{}, sites: map[[2]string]bool{}}
	for i := range c.Routes {
		if r := &c.Routes[i]; r.ListenPort == 0 && len(c.Tenants) > 0 {
			for _, s := range c.spotsOf(r) {
				h.at[s], h.sites[[2]string{s.Host, r.App}] = r, s.Host != "" && r.App != ""
			}
		}
	}
	return h
}

// of returns the route that takes the requests for a spot, and where that route is.
func (h holders) of(s schema.Spot) (*Route, schema.Spot) {
	for _, at := range s.Enclosing() {
		if r := h.at[at]; r != nil {
			return r, at
		}
	}
	return nil, schema.Spot{}
}

// lift returns the priority that puts a router before the routes that it is below,
// and after any that are below it. It reports false unless all that the router
// matches is in such a place, and the tenant may have it.
func (h holders) lift(t *Tenant, r *schema.Router) (priority int, below bool) {
	band, least, most := 0, 0, math.MaxInt
	for _, s := range r.Parsed.Spots() {
		at, open := h.opening(t, s)
		if !open || band != 0 && band != bandOf(at) {
			return 0, false
		}
		band, least = bandOf(at), max(least, rankOf(at)+1)
		for other := range h.at {
			if other.Host == at.Host && strings.HasPrefix(other.Path, s.Path) {
				most = min(most, rankOf(other)-1)
			}
		}
	}
	return min(max(band+r.Rank(), least), most), true
}

// opening returns the place that a spot is strictly within, and whether it is open to the tenant.
func (h holders) opening(t *Tenant, s schema.Spot) (at schema.Spot, open bool) {
	holder, at := h.of(s)
	if holder == nil && h.sites[[2]string{s.Host, t.App}] {
		return schema.Spot{Host: s.Host}, true // It is on its own application's site, beside that route.
	}
	if holder == nil {
		holder, at = h.of(schema.Spot{Path: s.Path})
	}
	return at, holder != nil && at.Path != s.Path && (holder.Shared || t.App != "" && holder.App == t.App)
}
