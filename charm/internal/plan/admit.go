package plan

import (
	"cmp"
	"strconv"

	"github.com/holdfast-ingress/holdfast/charm/internal/pod"
	vetting "github.com/holdfast-ingress/holdfast/internal/admission"
	"github.com/holdfast-ingress/holdfast/relation/state"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// admission is the [Policy] under a hook's terms.
type admission struct {
	q     *inquiry
	terms *terms
	// config is that of the terms, with all else that claims and checks depend on.
	config vetting.Proxy
	trials *trials
}

// admit returns what is accepted under these terms, which it tells what to remember.
func admit(q *inquiry, t *terms) Accepted {
	a := &admission{q: q, terms: t, config: vetting.Proxy{Config: t.config, Self: t.self(q.Facts), StaticSections: t.Settings.Good.Routing.StaticSections}, trials: newTrials(q, t)}
	a.config.Expect(t.tenants(q.Facts, q.Candidates))
	if len(t.certificates(q.Facts, t.host())) > 0 {
		a.config.Config.Certificates = []traefikcfg.Certificate{{}} // It matters only that there is one.
	}
	accepted := q.Allocate(a)
	q.probePorts(&accepted)
	a.trials.remember(accepted.Tenants)
	return accepted
}

// Reserved implements [Policy].
func (a *admission) Reserved() []state.Claim {
	return append(a.terms.reserved(), a.q.obstructed()...)
}

func (t *terms) reserved() []state.Claim {
	reserved := append((&vetting.Proxy{Config: t.config}).Reserved(), t.Settings.Sites().Reserved(&t.config)...)
	wanted := webPortsOf(&t.Settings.Good.Routing)
	for _, port := range append(pod.ReservedPorts(), wanted.HTTP, wanted.HTTPS) {
		reserved = append(reserved, vetting.PortClaim(port))
	}
	return reserved
}

// CheckRoute implements [Policy].
func (a *admission) CheckRoute(r Route) error {
	route := r.placed()
	if route.Backends = r.Hosts; !r.TCP {
		host, _ := a.terms.Settings.Sites().Place(r.key())
		route.Host = cmp.Or(host, route.Host)
	}
	return a.config.CheckRoute(&route)
}

// Places implements [Policy].
func (a *admission) Places(r Route, yield func(Place) bool) {
	good := &a.terms.Settings.Good
	if !r.TCP {
		host, path := a.terms.Settings.Sites().Place(r.key())
		if a.terms.holdsBack(a.q.Facts, r.Place.Host, host) {
			host, path = r.Place.Host, r.Place.Path
		}
		yield(Place{Host: host, Path: path})
		return
	}
	// One unit may ask for two ports, over two relations. The second needs
	// another name in Traefik, which no client sees.
	at := func(port int) bool {
		return yield(Place{Port: port}) &&
			yield(Place{Port: port, Name: r.Prefix + "-" + strconv.Itoa(cmp.Or(port, r.Port))})
	}
	more := yield(r.Place) && at(0) // A unit keeps the port that it has for life.
	for port := good.Routing.FirstSpare; more && port > 0 && port <= good.Routing.LastSpare; port++ {
		more = at(port)
	}
}

// RouteClaims implements [Policy].
func (a *admission) RouteClaims(r Route) []state.Claim {
	route := r.placed()
	route.Shared = a.terms.Settings.Sites().Shared(r.key())
	if r.TCP {
		return append(a.config.AddressClaims(state.Address{Scheme: state.TCP, Port: route.ListenPort}, r.App, false), vetting.NameClaims(route.Name, true)...)
	}
	host, path := a.config.Config.HostAndPath(&route)
	return append(vetting.NameClaims(route.Name, false), a.config.AddressClaims(state.Address{Host: host, Path: path}, r.App, route.Shared)...)
}

// listenPort returns the port of a TCP route, and 0 for any other.
func (r *Route) listenPort() int {
	if !r.TCP {
		return 0
	}
	return cmp.Or(r.Place.Port, r.Port)
}

// placed returns as much of a route as its claims and its URL depend on.
func (r *Route) placed() traefikcfg.Route {
	return traefikcfg.Route{
		Name: cmp.Or(r.Place.Name, r.Prefix), App: r.App, Host: r.Place.Host, Path: r.Place.Path, ListenPort: r.listenPort(), Port: r.Port,
	}
}
