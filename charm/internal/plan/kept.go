package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/charm/internal/site"
	"github.com/holdfast-ingress/holdfast/internal/admission"
	"github.com/holdfast-ingress/holdfast/internal/netname"
	"github.com/holdfast-ingress/holdfast/internal/schema"
	"github.com/holdfast-ingress/holdfast/relation/state"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// This file keeps the addresses of the routes option for their keys: every host and path that
// it names, and the default address of a key whose application is away.

// kept returns those addresses, and the hosts among them that no route claims for itself.
//
// A route that is served elsewhere takes no address from a tenant that is there already: as
// with any claim, it is blocked. One that is away cannot be blocked, so the tenant gives way.
func (t *terms) kept(f *Facts, a *Accepted) (kept []admission.Kept, unclaimed []string) {
	option := t.Settings.Sites()
	if len(option.Routes) == 0 {
		return nil, nil
	}
	served, apps := t.servedKeys(f.Unit, a), map[string]string{}
	for _, app := range slices.Sorted(maps.Keys(t.Guests)) {
		apps[t.Guests[app].Key] = app
	}
	var ofServed, defaults []admission.Kept
	named, ours := map[schema.Spot]bool{}, t.ownHosts(a)
	ownHost := map[string]bool{} // A path under such a key is on the requirer's host, and not on the proxy's.
	for i := range a.Routes {
		if r := &a.Routes[i]; len(t.grantedHosts(r.Prefix, r.Site)) > 0 {
			ownHost[key(r)] = true
		}
	}
	for _, key := range slices.Sorted(maps.Keys(option.Routes)) {
		if key == site.Every || ownHost[key] {
			continue
		}
		k := admission.Kept{Key: key, Shared: option.Shared(key), App: apps[appKey(key)]}
		if local, is := strings.CutPrefix(appKey(key), f.Unit.keyOf("")); is {
			k.App = cmp.Or(k.App, local)
		}
		usual := t.byMode(key)
		for i, at := range option.Addresses(key, usual) {
			if i == 0 && at.Host == t.host() {
				at.Host = ""
			}
			if at.Host != "" && at.Host != t.host() && (i > 0 || !served[key] || option.IsCharmless(key)) {
				unclaimed = append(unclaimed, at.Host)
			}
			k.Spot = schema.Spot{Host: at.Host, Path: strings.TrimSuffix(at.Path, "/")}
			named[k.Spot] = true
			switch {
			case at.Host != "" && (ours[at.Host] || !netname.IsHost(at.Host)):
			case served[key]:
				ofServed = append(ofServed, k)
			default:
				kept = append(kept, k)
			}
		}
		k.Spot = schema.Spot{Host: usual.Host, Path: strings.TrimSuffix(usual.Path, "/")}
		if !served[key] && !option.IsCharmless(key) && t.checkSubdomain(key) == nil {
			defaults = append(defaults, k)
		}
	}
	defaults = slices.DeleteFunc(defaults, func(k admission.Kept) bool { return named[k.Spot] })
	if len(a.Tenants) > 0 {
		ofServed = admission.Vacant(ofServed, t.tenants(f, a.Tenants))
	}
	return slices.Concat(kept, ofServed, defaults), unclaimed
}

// servedKeys returns the keys of all that is served.
func (t *terms) servedKeys(proxy Unit, a *Accepted) map[string]bool {
	served := make(map[string]bool, len(a.Routes))
	for i := range a.Routes {
		sender := proxy.senderOf(&a.Routes[i])
		served[sender.Key], served[sender.AppKey], served[sender.OtherKey] = true, true, true
	}
	for _, tenant := range a.Tenants {
		sender := t.senderNamed(proxy, tenant.App)
		served[sender.Key], served[sender.OtherKey] = true, true
	}
	return served
}

// ownHosts returns the proxy's own host, and those that URLs with no host of their own are
// leaving. A site there would hide those URLs.
func (t *terms) ownHosts(a *Accepted) map[string]bool {
	hosts := map[string]bool{t.host(): true, t.leaving: true}
	for i := range a.Routes {
		if published := a.Routes[i].Published(); published.Host == "" && published != a.Routes[i].Place {
			hosts[hostIn(published)] = true
		}
	}
	return hosts
}

// keptClaims returns the claim, which it cannot have, of a route that is new to an address kept for another.
func (a *policy) keptClaims(r *state.Route, place state.Address) []state.Claim {
	claims := a.proxy.KeptFromRoute(key(r), place)
	there := func(held state.Route) bool {
		now := a.terms.whereaboutsOf(&held)
		return held.Prefix == r.Prefix && slices.Contains([]schema.Spot{a.proxy.SpotOf(now.target), a.proxy.SpotOf(now.published)}, a.proxy.SpotOf(place))
	}
	if len(claims) > 0 && slices.ContainsFunc(a.q.Held.Routes, there) {
		return nil
	}
	return claims
}

// reserve has Traefik answer 503 at each kept address where nothing of its application's is served.
func (t *terms) reserve(f *Facts, a *Accepted, config *traefikcfg.Config) {
	kept, _ := t.kept(f, a)
	if len(kept) == 0 {
		return
	}
	type use struct {
		schema.Spot
		app string // of a tenant
	}
	used := make(map[use]bool, len(config.Routes))
	for i := range config.Routes {
		if r := &config.Routes[i]; r.ListenPort == 0 {
			host, path := config.HostAndPath(r)
			used[use{Spot: schema.Spot{Host: host, Path: path}}] = true
		}
	}
	for _, tenant := range config.Tenants {
		for _, r := range tenant.Vetted.HTTP.Routers {
			for _, s := range r.Parsed.Spots() {
				used[use{s, tenant.App}] = true
			}
		}
	}
	for _, k := range kept {
		if !used[use{Spot: k.Spot}] && !used[use{k.Spot, k.App}] && (k.Host == "" || !used[use{schema.Spot{Host: k.Host}, cmp.Or(k.App, k.Key)}]) {
			config.Reserved = append(config.Reserved, traefikcfg.Route{Name: k.Key, App: k.App, Shared: k.Shared, Host: k.Host, Path: k.Path + "/"})
		}
	}
}
