package traefikcfg

import (
	"go/token"
	"math"
	"slices"
	"strings"
)

// All that is below a route's path, or on its own host, is that route's. Its
// priority makes that so whatever a tenant's rule says. This file finds the
// routers that ask for such a place: to refuse them in so many words, or to lift
// them above the route if they may have it.

// A spot is a path and all below it, on one host. The host is empty for any, and
// the path is empty for the root.
type spot struct{ host, path string }

const (
	// maxSpots bounds what one && may make of the hosts and paths on its two sides.
	maxSpots = 64
	// maxSegments is the depth of the deepest route that a router is told it is below.
	maxSegments = 8
)

// spots returns places that together cover all that r matches.
func (r *rule) spots() (found []spot) {
	switch r.op {
	case token.LOR:
		return append(r.operands[0].spots(), r.operands[1].spots()...)
	case token.LAND:
		left, right := r.operands[0].spots(), r.operands[1].spots()
		if len(left) > 1 && len(right) > 1 && len(left)*len(right) > maxSpots {
			return left
		}
		for _, a := range left {
			for _, b := range right {
				found = append(found, a.narrowedBy(b))
			}
		}
		return found
	}
	for _, arg := range r.args {
		switch r.matcher {
		case "host", "hostheader":
			found = append(found, spot{host: arg})
		case "path", "pathprefix":
			found = append(found, spot{path: strings.TrimRight(arg, "/")})
		}
	}
	if len(found) == 0 {
		return []spot{{}}
	}
	return found
}

func (s spot) narrowedBy(other spot) spot {
	if s.host == "" {
		s.host = other.host
	}
	if len(other.path) > len(s.path) {
		s.path = other.path
	}
	return s
}

// enclosing returns the spot and those around it on the same host, the narrowest
// first. The root of any host is not among them: a route there gets only what is left.
func (s spot) enclosing() (around []spot) {
	if s.host != "" {
		around = append(around, spot{host: s.host})
	}
	for end := 1; end <= len(s.path) && len(around) <= maxSegments; end++ {
		if end == len(s.path) || s.path[end] == '/' {
			around = append(around, spot{s.host, s.path[:end]})
		}
	}
	slices.Reverse(around)
	return around
}

// rank returns the priority of a route at the spot.
func (s spot) rank() int { return s.band() + len("PathPrefix(``)") + len(s.path) }

func (s spot) band() int {
	if s.host != "" {
		return hostBand
	}
	return pathBand
}

// spotsOf returns where an HTTP route answers, first where it is published.
func (c *Config) spotsOf(r *Route) []spot {
	host, path := c.address(r)
	spots := []spot{{host, path}}
	for _, alias := range r.Aliases {
		spots = append(spots, spot{alias, path})
	}
	return spots
}

// shared reports whether a router is on an entry point that routes are on.
func (r *router) shared() bool { return slices.ContainsFunc(r.EntryPoints, isShared) }

func isShared(entryPoint string) bool { return entryPoint == web || entryPoint == websecure }

// around returns the places whose holder a router would take requests from.
func (t *Tenant) around(r *router) (places []spot) {
	if !r.shared() {
		return nil
	}
	for _, s := range r.rule.spots() {
		if s.host != "" {
			places = append(places, s.enclosing()...)
		}
		if !slices.Contains(t.Kept, s.path) {
			places = append(places, spot{path: s.path}.enclosing()...)
		}
	}
	return places
}

// Paths returns the paths that the tenant's routers name on the shared entry points.
func (t *Tenant) Paths() (paths []string) {
	for _, r := range t.config.HTTP.Routers {
		for _, s := range r.rule.spots() {
			if r.shared() {
				paths = append(paths, s.path)
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// home returns the tenant's Home if it serves that path and keeps it to itself.
func (t *Tenant) home() (spot, bool) {
	return spot{path: t.Home}, t.Home != "" && !t.Shared && slices.Contains(t.Paths(), t.Home)
}

// Trespasses returns the tenant's paths that are at or below the path of another
// application's route or tenant in c. They are fit for [Tenant.Kept].
func (c *Config) Trespasses(t *Tenant) []string {
	holders := c.holders()
	for i := range c.Tenants {
		if home, has := c.Tenants[i].home(); has {
			holders.at[home] = &Route{App: c.Tenants[i].App}
		}
	}
	return slices.DeleteFunc(t.Paths(), func(path string) bool {
		return !slices.ContainsFunc(spot{path: path}.enclosing(), func(s spot) bool {
			return holders.at[s] != nil && holders.at[s].App != t.App
		})
	})
}

// holders are the HTTP routes, by where they answer.
type holders struct {
	at    map[spot]*Route
	sites map[[2]string]bool // each host that a route has for its own, with the route's application
}

func (c *Config) holders() holders {
	h := holders{at: map[spot]*Route{}, sites: map[[2]string]bool{}}
	for i := range c.Routes {
		if r := &c.Routes[i]; r.ListenPort == 0 && len(c.Tenants) > 0 {
			for _, s := range c.spotsOf(r) {
				h.at[s], h.sites[[2]string{s.host, r.App}] = r, s.host != "" && r.App != ""
			}
		}
	}
	return h
}

// of returns the route that takes the requests for a spot, and where that route is.
func (h holders) of(s spot) (*Route, spot) {
	for _, at := range s.enclosing() {
		if r := h.at[at]; r != nil {
			return r, at
		}
	}
	return nil, spot{}
}

// lift returns the priority that puts a router before the routes that it is below,
// and after any that are below it. It reports false unless all that the router
// matches is in such a place, and the tenant may have it.
func (h holders) lift(t *Tenant, r *router) (priority int, below bool) {
	band, least, most := 0, 0, math.MaxInt
	for _, s := range r.rule.spots() {
		at, open := h.opening(t, s)
		if !open || band != 0 && band != at.band() {
			return 0, false
		}
		band, least = at.band(), max(least, at.rank()+1)
		for other := range h.at {
			if other.host == at.host && strings.HasPrefix(other.path, s.path) {
				most = min(most, other.rank()-1)
			}
		}
	}
	return min(max(band+r.rank(), least), most), true
}

// opening returns the place that a spot is strictly within, and whether it is open to the tenant.
func (h holders) opening(t *Tenant, s spot) (at spot, open bool) {
	holder, at := h.of(s)
	if holder == nil && h.sites[[2]string{s.host, t.App}] {
		return spot{host: s.host}, true // It is on its own application's site, beside that route.
	}
	if holder == nil {
		holder, at = h.of(spot{path: s.path})
	}
	return at, holder != nil && at.path != s.path &&
		(holder.Shared || t.App != "" && holder.App == t.App || at.host == "" && slices.Contains(t.Kept, s.path))
}

// neighbours is what [Config.Expect] has learnt of all tenants.
type neighbours struct {
	within      map[spot][]string // the applications that have a router there
	homes       map[spot]string   // whose each Home is
	entryPoints []entryPoint
}

// Expect tells c of every tenant that is served or asks to be. It comes before
// [Config.Claims], [Config.TenantClaims] and the checks, which depend on them.
func (c *Config) Expect(tenants []Tenant) {
	n := neighbours{within: map[spot][]string{}, homes: map[spot]string{}}
	for i := range tenants {
		t := &tenants[i]
		n.entryPoints = append(n.entryPoints, t.entryPoints...)
		if home, has := t.home(); has {
			n.homes[home] = t.App
		}
		for _, r := range t.config.HTTP.Routers {
			for _, s := range t.around(r) {
				if !slices.Contains(n.within[s], t.App) {
					n.within[s] = append(n.within[s], t.App)
				}
			}
		}
	}
	c.neighbours = n
}

// placeClaim is contested by the holder of a place and one application that has a
// router in it. There is a claim for each such application, so that the holder's
// own can be left out.
func placeClaim(s spot, app, side string) Claim {
	return Claim{Kind: kindAddress, Name: s.host + s.path + "/, where " + app + " has a router,", Share: side}
}

// keepOut returns the claims that keep other applications' routers out of a place.
func (c *Config) keepOut(s spot, holder string) (claims []Claim) {
	for _, app := range c.neighbours.within[s] {
		if app != holder {
			claims = append(claims, placeClaim(s, app, "holder"))
		}
	}
	return claims
}
