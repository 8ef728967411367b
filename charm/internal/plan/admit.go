package plan

import (
	"cmp"
	"iter"
	"strconv"

	"github.com/holdfast-ingress/holdfast/charm/internal/pod"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// admission is the [Policy] under a hook's terms.
type admission struct {
	q     *inquiry
	terms *terms
	// verdicts has those of Traefik's verdicts that the allocation used.
	verdicts map[string]string
}

// admit returns what is accepted under these terms, and the verdicts to remember.
func admit(q *inquiry, t *terms) (Accepted, map[string]string) {
	a := &admission{q: q, terms: t, verdicts: map[string]string{}}
	accepted := q.Allocate(a)
	q.probePorts(&accepted)
	return accepted, a.keptVerdicts(accepted.Tenants)
}

// Reserved implements [Policy].
func (a *admission) Reserved() []traefikcfg.Claim {
	return append(a.terms.reserved(), a.q.obstructed()...)
}

func (t *terms) reserved() []traefikcfg.Claim {
	reserved := append(t.config.Reserved(), t.Settings.Sites().Reserved(&t.config)...)
	wanted := webPortsOf(&t.Settings.Good.Routing)
	for _, port := range append(pod.ReservedPorts(), wanted.HTTP, wanted.HTTPS) {
		reserved = append(reserved, traefikcfg.PortClaim(port))
	}
	return reserved
}

// CheckRoute implements [Policy].
func (a *admission) CheckRoute(r *Route) error {
	route := r.placed()
	if !r.TCP {
		host, _ := a.terms.Settings.Sites().Place(r.key())
		route.Host = cmp.Or(host, route.Host)
	}
	return a.terms.config.Check(&route)
}

// Places implements [Policy].
func (a *admission) Places(r *Route) iter.Seq[Place] {
	good := &a.terms.Settings.Good
	return func(yield func(Place) bool) {
		if !r.TCP {
			host, path := a.terms.Settings.Sites().Place(r.key())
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
}

// RouteClaims implements [Policy].
func (a *admission) RouteClaims(r *Route) []traefikcfg.Claim {
	return a.terms.config.Claims(new(r.placed()))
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
		Name: cmp.Or(r.Place.Name, r.Prefix), Host: r.Place.Host, Path: r.Place.Path, ListenPort: r.listenPort(), Port: r.Port,
	}
}
