package admission

import (
	"iter"
	"slices"

	"github.com/holdfast-ingress/holdfast/internal/schema"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// All that is below a route's path, or on its own host, is that route's. This file
// finds the tenants' routers that ask for such a place, so that they can be refused by name.

// around returns the places whose holder a router would take requests from.
func around(r *schema.Router) (places []schema.Spot) {
	if !r.Shared() {
		return nil
	}
	for _, s := range r.Parsed.Spots() {
		if s.Host != "" {
			places = append(places, s.Enclosing()...)
		}
		places = append(places, schema.Spot{Path: s.Path}.Enclosing()...)
	}
	return places
}

// A holding is a place that a tenant keeps the routers of other applications out of.
type holding struct {
	schema.Spot
	home bool // It keeps out those of its own model too.
}

// holdings returns the tenant's Home if it serves that path, and each other path or host that it
// names. The root of the proxy's own host is nobody's: a router there gets what is left.
func (p *Proxy) holdings(t *Tenant) (held []holding) {
	seen := map[schema.Spot]bool{{}: true, {Host: p.Config.Host}: true}
	for _, r := range schema.Sorted(t.Vetted.HTTP.Routers) {
		if t.Shared || !r.Shared() {
			continue
		}
		for _, s := range r.Parsed.Spots() {
			home := s.Path == t.Home && s.Path != ""
			if home {
				s.Host = ""
			}
			if !seen[s] {
				seen[s], held = true, append(held, holding{s, home})
			}
		}
	}
	return held
}

// neighbours is what [Proxy.Expect] has learnt of all tenants.
type neighbours struct {
	// within has the applications that have a router in each place, and anyHost those whose
	// router there names no host.
	within, anyHost map[schema.Spot][]string
	models          map[string]string // [Tenant.Foreign], by application
	// intruders are the applications that have a router within another's holding.
	intruders   map[string]bool
	entryPoints []schema.EntryPoint
}

// Expect tells the proxy of every tenant that is served or asks to be. It comes before
// [Proxy.AddressClaims], [Proxy.TenantClaims] and the checks, which depend on them.
func (p *Proxy) Expect(tenants []Tenant) {
	n := &p.neighbours
	*n = neighbours{within: map[schema.Spot][]string{}, anyHost: map[schema.Spot][]string{}, models: map[string]string{}, intruders: map[string]bool{}}
	note := func(index map[schema.Spot][]string, places []schema.Spot, app string) {
		for _, s := range places {
			if !slices.Contains(index[s], app) {
				index[s] = append(index[s], app)
			}
		}
	}
	for i := range tenants {
		t := &tenants[i]
		n.entryPoints, n.models[t.App] = append(n.entryPoints, t.Vetted.EntryPoints...), t.Foreign
		for _, r := range t.Vetted.HTTP.Routers {
			note(n.within, around(r), t.App)
			for _, s := range r.Parsed.Spots() {
				if s.Host == "" && r.Shared() {
					note(n.anyHost, s.Enclosing(), t.App)
				}
			}
		}
	}
	for i := range tenants {
		for _, app := range p.intrusions(&tenants[i]) {
			n.intruders[app] = true
		}
	}
}

// intrusions yields each place of a tenant's holdings, with each application that has a router
// there and may not.
func (p *Proxy) intrusions(t *Tenant) iter.Seq2[schema.Spot, string] {
	n := &p.neighbours
	return func(yield func(schema.Spot, string) bool) {
		for _, h := range p.holdings(t) {
			each := func(s schema.Spot, apps []string) bool {
				return !slices.ContainsFunc(apps, func(app string) bool {
					return app != t.App && (h.home || n.models[app] != t.Foreign) && !yield(s, app)
				})
			}
			anyHost := schema.Spot{Path: h.Path}
			if !each(h.Spot, n.within[h.Spot]) || h.Host != "" && !each(anyHost, n.anyHost[anyHost]) {
				return
			}
		}
	}
}

// placeClaim is contested by the holder of a place and one application that has a
// router in it. There is a claim for each such application, so that the holder's
// own can be left out.
func placeClaim(s schema.Spot, app, side string) state.Claim {
	return state.Claim{Kind: KindAddress, Name: s.Host + s.Path + "/, where " + app + " has a router,", Share: side}
}

// keepOut returns the claims that keep other applications' routers out of a place.
func (p *Proxy) keepOut(s schema.Spot, holder string) (claims []state.Claim) {
	for _, app := range p.neighbours.within[s] {
		if app != holder {
			claims = append(claims, placeClaim(s, app, "holder"))
		}
	}
	return claims
}
