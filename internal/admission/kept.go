package admission

import (
	"slices"

	"github.com/holdfast-ingress/holdfast/internal/schema"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// An address that the operator has named stays its route's while that route is away. Otherwise
// whoever took it meanwhile would get the site's requests, and hold it against the route's return.

// A Kept is an address that is kept for a route, be that route served or not.
type Kept struct {
	schema.Spot
	Key    string // the operator's name for the route
	App    string // whose tenants may be served there; empty if that is not known
	Shared bool   // Any tenant may be served below it.
}

func (k *Kept) claim() state.Claim {
	return state.Claim{Kind: KindAddress, Name: addressClaim(k.Host, k.Path).Name + ", which routes keeps for " + k.Key + ",", Why: "is reserved"}
}

// Keep tells the proxy of the kept addresses. It comes before any claim is asked for.
func (p *Proxy) Keep(addresses []Kept) {
	p.kept, p.keptAt = addresses, make(map[schema.Spot][]*Kept, len(addresses))
	for i := range addresses {
		k := &addresses[i]
		place := k.Spot
		if place.Host != "" {
			place.Path = "" // All of its own host is the route's.
		}
		p.keptAt[place] = append(p.keptAt[place], k)
	}
}

// keptExactly returns those that are kept for one address.
func (p *Proxy) keptExactly(at schema.Spot) (found []*Kept) {
	place := at
	if at.Host != "" {
		place.Path = ""
	}
	for _, k := range p.keptAt[place] {
		if k.Spot == at {
			found = append(found, k)
		}
	}
	return found
}

// KeptFromRoute returns the claim that the route with a key would need for an address that is
// kept only for others. It is reserved, so the route cannot have it.
func (p *Proxy) KeptFromRoute(key string, at state.Address) []state.Claim {
	kept := p.keptExactly(p.SpotOf(at))
	if len(kept) == 0 || slices.ContainsFunc(kept, func(k *Kept) bool { return k.Key == key }) {
		return nil
	}
	return []state.Claim{kept[0].claim()}
}

// keptFromRouter returns such claims for a router of an application's tenant.
func (p *Proxy) keptFromRouter(app string, r *schema.Router) (claims []state.Claim) {
	if len(p.kept) == 0 || !r.Shared() {
		return nil
	}
	var kept []*Kept
	for _, s := range around(r) {
		kept = append(kept, slices.DeleteFunc(slices.Clone(p.keptAt[s]), func(k *Kept) bool { return k.Shared })...)
	}
	if host, path, plain := r.Parsed.Address(); plain {
		kept = append(kept, p.keptExactly(schema.Spot{Host: host, Path: path})...)
	}
	for _, k := range kept {
		if k.App != app {
			claims = append(claims, k.claim())
		}
	}
	return claims
}

// Vacant returns those of the kept addresses where none of some tenants has a router that it would lose.
func Vacant(addresses []Kept, tenants []Tenant) []Kept {
	var p Proxy
	p.Keep(addresses)
	occupied := map[state.Claim]bool{}
	for i := range tenants {
		for _, r := range tenants[i].Vetted.HTTP.Routers {
			for _, claim := range p.keptFromRouter(tenants[i].App, r) {
				occupied[claim] = true
			}
		}
	}
	if len(occupied) == 0 {
		return addresses
	}
	return slices.DeleteFunc(slices.Clone(addresses), func(k Kept) bool { return occupied[k.claim()] })
}
