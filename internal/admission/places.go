package admission

import (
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

// home returns the tenant's Home if it serves that path and keeps it to itself.
func (t *Tenant) home() (schema.Spot, bool) {
	if t.Home == "" || t.Shared {
		return schema.Spot{}, false
	}
	for _, r := range t.Vetted.HTTP.Routers {
		if r.Shared() && slices.ContainsFunc(r.Parsed.Spots(), func(s schema.Spot) bool { return s.Path == t.Home }) {
			return schema.Spot{Path: t.Home}, true
		}
	}
	return schema.Spot{}, false
}

// neighbours is what [Proxy.Expect] has learnt of all tenants.
type neighbours struct {
	within      map[schema.Spot][]string // the applications that have a router there
	homes       map[schema.Spot]string   // whose each Home is
	entryPoints []schema.EntryPoint
}

// Expect tells the proxy of every tenant that is served or asks to be. It comes before
// [Proxy.AddressClaims], [Proxy.TenantClaims] and the checks, which depend on them.
func (p *Proxy) Expect(tenants []Tenant) {
	n := neighbours{within: map[schema.Spot][]string{}, homes: map[schema.Spot]string{}}
	for i := range tenants {
		t := &tenants[i]
		n.entryPoints = append(n.entryPoints, t.Vetted.EntryPoints...)
		if home, has := t.home(); has {
			n.homes[home] = t.App
		}
		for _, r := range t.Vetted.HTTP.Routers {
			for _, s := range around(r) {
				if !slices.Contains(n.within[s], t.App) {
					n.within[s] = append(n.within[s], t.App)
				}
			}
		}
	}
	p.neighbours = n
}

// placeClaim is contested by the holder of a place and one application that has a
// router in it. There is a claim for each such application, so that the holder's
// own can be left out.
func placeClaim(s schema.Spot, app, side string) state.Claim {
	return state.Claim{Kind: kindAddress, Name: s.Host + s.Path + "/, where " + app + " has a router,", Share: side}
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
