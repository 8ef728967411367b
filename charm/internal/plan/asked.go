package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/charm/internal/site"
	"github.com/holdfast-ingress/holdfast/relation/state"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// This file joins the site that a requirer on nginx-route asks for with the routes option, which
// comes first.

// wanted returns the host and the path for a route, each empty if that is left to the routing mode.
// asked is nil unless the requirer names a site.
func (t *terms) wanted(label string, asked *state.Site) (host, path string) {
	host, path = t.Settings.Sites().Place(site.Key(label))
	if granted := t.grantedHosts(label, asked); len(granted) > 0 {
		host = granted[0]
	}
	if asked != nil && host != "" { // Without a host, the requirer's "/" would be the root of every host.
		path = cmp.Or(path, asked.Path)
	}
	return host, path
}

// namesOwnHosts reports whether a route's hosts are the requirer's to choose.
func (t *terms) namesOwnHosts(label string, asked *state.Site) bool {
	if asked == nil {
		return false
	}
	host, _ := t.Settings.Sites().Place(site.Key(label))
	return host == ""
}

// grantedHosts returns those of a requirer's hosts that it may have: none without its main one.
func (t *terms) grantedHosts(label string, asked *state.Site) []string {
	if !t.namesOwnHosts(label, asked) || t.whyWithheld(label, asked.Hosts[0]) != "" {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(asked.Hosts), func(host string) bool { return t.whyWithheld(label, host) != "" })
}

// whyWithheld says why a requirer cannot have a host, or returns "" if it can.
func (t *terms) whyWithheld(label, host string) string {
	option, routing := t.Settings.Sites(), &t.Settings.Good.Routing
	if t.hostKeys == nil {
		t.hostKeys = map[string]string{}
		for key := range option.Routes {
			for _, name := range option.Hosts(key) {
				t.hostKeys[name] = min(key, cmp.Or(t.hostKeys[name], key))
			}
		}
	}
	first, parent, _ := strings.Cut(host, ".")
	holder := cmp.Or(t.hostKeys[host], t.hostKeys["*."+parent])
	switch {
	case slices.Contains([]string{t.host(), t.leaving, routing.Hostname, t.Balancer.Address, hostIn(state.Address{URL: t.upstream})}, host):
		return host + " is the proxy's own host"
	case holder != "":
		return host + " is kept for " + holder + " by the option routes"
	case routing.Subdomains && parent == routing.Hostname && first != site.Key(label) && (strings.Contains(first, "-") || option.IsCharmless(first)):
		return host + " is kept for the route of that name, since routing_mode is subdomain"
	}
	return ""
}

// whyHostless says why a requirer cannot have its main host, or returns "".
func (t *terms) whyHostless(r *state.Route) string {
	if !t.namesOwnHosts(r.Prefix, r.Site) {
		return ""
	}
	return t.whyWithheld(r.Prefix, r.Site.Hosts[0])
}

// checkHost refuses a new request for a host that is withheld. A request that was accepted earlier
// passes: its route moves to where the routing mode puts it, and so lets go of the host.
func (a *policy) checkHost(r *state.Route) error {
	why := a.terms.whyHostless(r)
	if why == "" || slices.ContainsFunc(a.q.Held.Routes, func(held state.Route) bool {
		return held.App == r.App && held.Site != nil && held.Site.Hosts[0] == r.Site.Hosts[0]
	}) {
		return nil
	}
	return state.Faultf("service-hostname", "%s; give %s another host in routes", why, key(r))
}

// aliases returns the requirer's other hosts that a route answers for at a place.
func (t *terms) aliases(r *state.Route, place state.Address) []string {
	granted := t.grantedHosts(r.Prefix, r.Site)
	if len(granted) == 0 || place.Host == "" {
		return nil
	}
	return slices.DeleteFunc(granted[1:], func(host string) bool { return host == place.Host })
}

const kindHost = "host"

// askedClaims returns what a route needs for the requirer's hosts, besides the address of its place.
// Applications of one model may have different paths on a host, and those of two models may not.
func (a *policy) askedClaims(r *state.Route, place state.Address) (claims []state.Claim) {
	if !a.terms.namesOwnHosts(r.Prefix, r.Site) || place.Host == "" {
		return nil
	}
	aliases := a.terms.aliases(r, place)
	for _, host := range aliases {
		claims = append(claims, a.proxy.AddressClaims(state.Address{Host: host, Path: place.Path}, r.App, a.terms.Settings.Sites().Shared(key(r)))...)
	}
	for _, host := range append(aliases, place.Host) {
		claims = append(claims, state.Claim{Kind: kindHost, Name: host, Share: cmp.Or(a.terms.Guests[r.App].Model, r.Foreign, state.Here)})
	}
	return claims
}

// serveAsked gives a route what its requirer asks for, until the routes option is applied.
func (t *terms) serveAsked(r *state.Route, route *traefikcfg.Route) {
	if r.Site == nil {
		return
	}
	route.Aliases, route.Sticky, route.MaxBody = t.aliases(r, t.placeOf(r)), r.Site.Sticky, r.Site.MaxBody
	route.Guard.Allow, route.Guard.RateLimit, route.Guard.Closed = r.Site.Allow, r.Site.RateLimit, len(r.Site.Closed) > 0
}

// asksForClients reports whether a requirer has a guard that goes by the client's address.
func asksForClients(r state.Route) bool {
	return r.Site != nil && (len(r.Site.Allow) > 0 || r.Site.RateLimit > 0)
}

// askedNotes adds what a requirer asks for and does not get.
func (t *terms) askedNotes(n *notes, r *state.Route) {
	if r.Site == nil {
		return
	}
	for _, line := range r.Site.Closed {
		n.when(true, "closed to all: %s", line)
	}
	*n = append(*n, r.Site.Unmet...)
	if !t.namesOwnHosts(r.Prefix, r.Site) {
		n.when(!slices.Contains(t.Settings.Sites().Hosts(key(r)), r.Site.Hosts[0]), "service-hostname: the host in routes replaces %s", r.Site.Hosts[0])
		return
	}
	field := "service-hostname"
	for _, host := range r.Site.Hosts {
		why := t.whyWithheld(r.Prefix, host)
		n.when(why != "", "%s: %s", field, why)
		field = "additional-hostnames"
	}
}

// askedTroubles adds the sites that a guard closes, and those that have lost their host.
func (p *Plan) askedTroubles(troubles *reasons) {
	for i := range p.accepted.Routes {
		r := &p.accepted.Routes[i]
		if r.Site != nil && len(r.Site.Closed) > 0 {
			troubles.add(Blocked, "closed "+r.Prefix+": "+r.Site.Closed[0]+"; change that in the configuration of "+r.App)
		}
		if why := p.terms.whyHostless(r); why != "" {
			troubles.add(Blocked, r.Prefix+" has lost its host: "+why+"; give it another host in routes")
		}
	}
}
