package traefikcfg

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/netname"
	"github.com/holdfast-ingress/holdfast/internal/schema"
)

// Between applications the more specific path wins, and a tenant's priorities order only its
// own routers. Traefik has one order for all, so a router that it would try too early is
// given a rule that leaves out the other application's path:
//
//	(PathPrefix(`/`)) && !(PathPrefix("/oauth2"))
//
// Of two that name the same path, one with a host of its own wins, and else the older relation.

// A stake is one region that a tenant's router asks for.
type stake struct {
	schema.Region
	tenant *Tenant
	age    int // the tenant's place among all, oldest first
	rank   int
}

// lane is the requests that Traefik matches against one list of routers.
type lane struct {
	entryPoint string
	tls        bool
}

// order is what places a tenant's routers among the routes and the other tenants.
type order struct {
	holders holders
	stakes  map[lane][]stake
	host    string // the proxy's own
}

func (b *builder) orderTenants() *order {
	o := &order{holders: b.holders(), stakes: map[lane][]stake{}, host: b.Host}
	for age := range b.Tenants {
		t := &b.Tenants[age]
		for _, r := range schema.Sorted(t.routers("http", b.secure())) {
			rank, lifted := o.holders.lift(t, &r)
			if !lifted {
				rank = r.Rank()
			}
			for _, entryPoint := range r.EntryPoints {
				at := lane{entryPoint, r.TLS != nil}
				for _, region := range literalRegions(&r) {
					o.stakes[at] = append(o.stakes[at], stake{region, t, age, rank})
				}
			}
		}
	}
	return o
}

// literalRegions returns a router's regions, with no pattern left in a host or a path.
func literalRegions(r *schema.Router) []schema.Region {
	regions := r.Parsed.Regions()
	for i := range regions {
		region := &regions[i]
		if region.Host != "" && !netname.IsHost(region.Host) {
			region.Host, region.Partial = "", true
		}
		end := strings.IndexAny(region.Path, "{}")
		if end >= 0 {
			region.Path, region.Exact, region.Partial = region.Path[:end], false, true
		}
		if !strings.HasPrefix(region.Path, "/") {
			region.Path = "/"
		}
	}
	return regions
}

// within reports whether some requests are in both regions, and inner's path is at or below outer's.
func within(inner, outer schema.Region) bool {
	if inner.Host != "" && outer.Host != "" && inner.Host != outer.Host {
		return false
	}
	if outer.Exact {
		return inner.Exact && inner.Path == outer.Path
	}
	return strings.HasPrefix(inner.Path, outer.Path)
}

// beats reports whether a stake takes requests from another that it is within. On the same
// path it does so only if it takes them all, or the rest would be lost to both.
func (o *order) beats(s, other *stake) bool {
	if !within(s.Region, other.Region) {
		return false
	}
	if len(s.Path) > len(other.Path) || s.Exact && !other.Exact {
		return true
	}
	hosted, otherHosted := s.Host != "" && s.Host != o.host, other.Host != "" && other.Host != o.host
	return !s.Partial && (hosted && !otherHosted || hosted == otherHosted && s.age < other.age)
}

// giveWay takes out of a router, which has one entry point, the regions that other
// applications win there although Traefik would try their routers later.
func (sc *scope) giveWay(name string, r *schema.Router, o *order) {
	var own, rivals []stake
	for _, s := range o.stakes[lane{r.EntryPoints[0], r.TLS != nil}] {
		switch {
		case s.tenant.Name == sc.tenant.Name || s.tenant.App != "" && s.tenant.App == sc.tenant.App:
			own = append(own, s)
		case s.rank <= r.Rank():
			rivals = append(rivals, s)
		}
	}
	age := slices.IndexFunc(sc.Tenants, func(t Tenant) bool { return t.Name == sc.tenant.Name })
	regions := literalRegions(r)
	var ceded []string
	for _, rival := range rivals {
		if !slices.ContainsFunc(regions, func(region schema.Region) bool { return o.beats(&rival, &stake{Region: region, age: age}) }) {
			continue
		}
		matcher := sc.matcherOf(r, rival.Region)
		for _, s := range own { // What the application has below the rival's path is its own again.
			kept := " && !(" + sc.matcherOf(r, s.Region) + ")"
			if o.beats(&s, &rival) && !strings.Contains(matcher, kept) {
				matcher += kept
			}
		}
		if !slices.Contains(ceded, matcher) {
			ceded = append(ceded, matcher)
			sc.note("router %s leaves %s%s to %s, whatever its priority", name, rival.Host, rival.Path, rival.tenant.Name)
		}
	}
	if len(ceded) > 0 {
		r.Priority = priority(r.Rank()) // A longer rule must not raise it.
		r.Rule = schema.Bracketed(r.Rule) + " && !(" + strings.Join(ceded, ") && !(") + ")"
	}
}

// matcherOf returns a rule for a region, in the syntax of a router's. It names no Host, since
// Traefik would apply the router's TLS options to that host.
func (b *builder) matcherOf(r *schema.Router, region schema.Region) string {
	matcher := "PathPrefix(" + strconv.Quote(region.Path) + ")"
	if region.Exact {
		matcher = "Path(" + strconv.Quote(region.Path) + ")"
	}
	switch {
	case region.Host == "":
		return matcher
	case b.readsAsV2(r):
		return matcher + " && HostRegexp(`" + region.Host + "`)"
	}
	return matcher + " && HostRegexp(`^" + regexp.QuoteMeta(region.Host) + `\.?$` + "`)"
}
