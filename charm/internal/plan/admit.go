package plan

import (
	"cmp"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/holdfast-ingress/holdfast/charm/internal/pod"
	"github.com/holdfast-ingress/holdfast/internal/admission"
	"github.com/holdfast-ingress/holdfast/internal/netname"
	"github.com/holdfast-ingress/holdfast/relation/state"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// policy is the [Policy] under a hook's terms.
type policy struct {
	q      *inquiry
	terms  *terms
	proxy  admission.Proxy
	trials *trials
	// keptHosts are those of the routes option that no route claims for itself.
	keptHosts []string
}

// admit returns what is accepted under these terms, which it tells what to remember.
func admit(q *inquiry, t *terms) Accepted {
	if q.Role.Decides {
		t.meetGuests(q.Facts, &q.Held)
	}
	a := &policy{q: q, terms: t, trials: newTrials(q, t)}
	a.proxy = admission.Proxy{Config: t.config, Self: t.self(q.Facts), StaticSections: t.Settings.Good.Routing.StaticSections}
	a.proxy.Expect(t.tenants(q.Facts, q.Candidates))
	if q.Role.Decides {
		var kept []admission.Kept
		kept, a.keptHosts = t.kept(q.Facts, &q.Held)
		a.proxy.Keep(kept)
	}
	if t.tls.on() {
		a.proxy.Config.Certificates = []traefikcfg.Certificate{{}} // It matters only that there is one.
	}
	accepted := q.Allocate(a)
	t.clientsAsked = slices.ContainsFunc(accepted.Routes, asksForClients)
	if q.Role.Decides {
		t.wireRest(q, &accepted)
		q.probePorts(t, &accepted)
		t.meetGuests(q.Facts, &accepted)
		t.noteMatches(q.Unit, &accepted)
	}
	a.trials.remember(accepted.Tenants)
	return accepted
}

// Reserved implements [Policy].
func (a *policy) Reserved() []state.Claim {
	routing := &a.terms.Settings.Good.Routing
	reserved := append(a.proxy.Reserved(), a.terms.reservedNames(a.q.Facts)...)
	for _, port := range append(pod.ReservedPorts(), routing.HTTPPort, routing.HTTPSPort) {
		reserved = append(reserved, admission.PortClaim(port))
	}
	for _, host := range a.keptHosts {
		if len(a.q.Candidates) > 0 { // Only a tenant's certificates and TLS options can contest these.
			reserved = append(reserved, admission.HostClaims(host)...)
		}
	}
	if routing.Subdomains {
		reserved = append(reserved, admission.HostClaims("*."+routing.Hostname)...)
	}
	return append(reserved, a.q.obstructed()...)
}

// Own implements [Policy].
func (a *policy) Own() map[string]state.Address { return a.terms.wantOwn(a.q.Held.Own) }

// CheckRoute implements [Policy].
func (a *policy) CheckRoute(r state.Route) error {
	if err := cmp.Or(a.terms.checkName(&r), a.checkHost(&r)); err != nil {
		return err
	}
	if host, _ := a.terms.wanted(r.Prefix, r.Site); host == "" && !r.TCP {
		if err := a.terms.checkSubdomain(r.Prefix); err != nil {
			return err
		}
	}
	return a.proxy.CheckRoute(&traefikcfg.Route{Name: r.Prefix, App: r.App, ListenPort: r.ListenPort(), Backends: r.Hosts, Port: r.Port})
}

// subdomainRule is the [state.Fault.Rule] of checkSubdomain.
const subdomainRule = "subdomain"

// checkSubdomain refuses a name that the routing mode cannot make a host of.
func (t *terms) checkSubdomain(label string) error {
	host := t.byMode(label).Host
	if host != "" && (strings.Contains(label, ".") || !netname.IsDNS(host)) {
		fault := state.Faultf("name", "%s cannot be a subdomain, which has up to 63 letters, digits and hyphens: give it a host in the option routes", label)
		fault.Rule = subdomainRule
		return fault
	}
	return nil
}

// Places implements [Policy].
func (a *policy) Places(r state.Route) iter.Seq[state.Address] {
	return func(yield func(state.Address) bool) {
		if !r.TCP {
			yield(a.terms.wantPlace(r.Prefix, r.Site, a.terms.whereaboutsOf(&r)))
			return
		}
		// One unit may ask for two ports, over two relations. The second needs
		// another name in Traefik, which no client sees.
		at := func(port int) bool {
			return yield(state.Address{Port: port}) && yield(state.Address{Port: port, Name: r.Prefix + "-" + strconv.Itoa(port)})
		}
		routing := &a.terms.Settings.Good.Routing
		more := yield(a.terms.locate(r.Prefix, r.Place)) && at(r.Port) // A unit keeps the port that it has for life.
		for port := routing.FirstSpare; more && port > 0 && port <= routing.LastSpare; port++ {
			more = at(port)
		}
	}
}

// Resolve implements [Policy].
func (a *policy) Resolve(r state.Route) state.Address {
	if r.TCP {
		return a.terms.resolveTCP(&r)
	}
	place := r.Place
	if place.Path == "" {
		place = a.terms.placeOf(&r)
	}
	return a.terms.resolve(r.Prefix, place, a.terms.whereaboutsOf(&r))
}

// placeOf returns a route's target. A route that an earlier charm left may have none yet.
func (t *terms) placeOf(r *state.Route) state.Address {
	place := t.locate(r.Prefix, r.Place)
	switch {
	case place.Scheme == state.TCP, place.Scheme == "" && r.TCP:
		place.Scheme, place.Port = state.TCP, cmp.Or(place.Port, r.Port)
	case place.Scheme == "":
		place = t.byMode(r.Prefix)
	}
	return place
}

// RouteClaims implements [Policy].
func (a *policy) RouteClaims(r state.Route) []state.Claim {
	place := a.terms.placeOf(&r)
	claims := a.proxy.AddressClaims(place, r.App, a.terms.Settings.Sites().Shared(key(&r)))
	if place.Scheme != state.TCP {
		claims = append(append(claims, a.keptClaims(&r, place)...), a.askedClaims(&r, place)...)
	}
	if a.q.Unit.namesItself(&r) {
		claims = append(claims, a.terms.nameClaim(&r))
	}
	switch {
	case r.TCP != (place.Scheme == state.TCP): // The route is leaving an address of the other kind.
		return claims
	case r.TCP:
		return append(claims, admission.NameClaims(cmp.Or(place.Name, r.Prefix), true)...)
	}
	return append(admission.NameClaims(r.Prefix, false), claims...)
}
