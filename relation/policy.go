package relation

import (
	"cmp"
	"iter"
	"strconv"

	"github.com/holdfast-ingress/holdfast/internal/ledger"
)

// A Policy is a provider's own say in what is accepted. Each function is
// optional, is called from [Ledger.Decide], and gets routes without Hosts or URL.
type Policy struct {
	// Check refuses a valid request that the provider cannot serve. Its error
	// blocks the sender.
	Check func(Route) error
	// CheckBackend refuses one host of a route. Its error blocks whichever sender
	// would bring the two together: the unit that gives the host, or an application
	// that changes its request.
	CheckBackend func(r Route, host string) error
	// Places lists where a route could be served, best first. The route comes
	// with the place that it has, if any. It gets the first whose claims are
	// free; if none is, it is blocked and stays where it was.
	Places func(Route) iter.Seq[Place]
	// Claims lists what a route needs for itself at its place. By default that
	// is its prefix, and for TCP its port.
	Claims func(Route) []Claim
}

func (e *endpoint) spec() ledger.Spec[request] {
	spec := ledger.Spec[request]{Endpoint: e.name, Unit: decodePerUnit, Claims: e.claims, Offers: e.offers}
	if !e.perUnit {
		spec.App, spec.Unit = decodeApp, decodeUnit
		spec.Ready = func(rec *record) bool { return rec.Sender("").Served() != nil }
	}
	if e.policy.Check != nil || e.policy.CheckBackend != nil {
		spec.Check = func(rec *record, s *sender, r *request) error {
			if e.policy.Check != nil && e.routed(s) {
				if err := e.policy.Check(e.route(rec, s, r)); err != nil {
					return err
				}
			}
			return e.checkBackends(rec, s, r)
		}
	}
	return spec
}

// checkBackends judges the pairs of route and host that a request would make.
func (e *endpoint) checkBackends(rec *record, s *sender, r *request) error {
	check := e.policy.CheckBackend
	switch {
	case check == nil:
	case !e.routed(s):
		app := rec.Sender("")
		if app == nil || app.Accepted == nil && app.Pending == nil {
			return nil
		}
		// A new host may have waited for the request that is now on its way.
		if r != s.Accepted && app.Pending != nil && check(e.route(rec, app, app.Pending), r.Host) == nil {
			return nil
		}
		return check(e.route(rec, app, cmp.Or(app.Accepted, app.Pending)), r.Host)
	case r.Host != "":
		return check(e.route(rec, s, r), r.Host)
	case s.Accepted != nil && r != s.Accepted:
		for _, unit := range rec.Senders {
			if backend := cmp.Or(unit.Pending, unit.Accepted); !e.routed(unit) && unit.Accepted != nil {
				if err := check(e.route(rec, s, r), backend.Host); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (e *endpoint) claims(rec *record, s *sender, r *request) []ledger.Claim {
	var claims []ledger.Claim
	switch {
	case !e.routed(s):
		return nil
	case e.policy.Claims != nil:
		claims = ledger.Claims(e.policy.Claims(e.route(rec, s, r)))
	case r.TCP:
		claims = []ledger.Claim{{Kind: "TCP port", Name: strconv.Itoa(r.Port)}, {Kind: "TCP prefix", Name: r.prefix()}}
	default:
		claims = []ledger.Claim{{Kind: "prefix", Name: r.prefix()}}
	}
	if e.perUnit { // it is the key of the unit's URL in our answer
		claims = append(claims, ledger.Claim{Kind: "name", Name: r.Name + " on relation " + strconv.Itoa(rec.ID)})
	}
	return claims
}

// offers lists the wanted request at each place that the policy names. Failing
// those, it lists ways to apply part of what changed: the wanted request where
// the route is now, and the held request where it should be.
func (e *endpoint) offers(rec *record, s *sender, wants *request) iter.Seq[ledger.Offer[request]] {
	if wants != nil && e.routed(s) && !e.perUnit && !complete(rec, s, wants) {
		wants = nil
	}
	return func(yield func(ledger.Offer[request]) bool) {
		if e.policy.Places == nil || !e.routed(s) {
			if wants != nil {
				yield(ledger.Offer[request]{Request: wants})
			}
			return
		}
		if wants != nil && !e.place(rec, s, wants, false, yield) {
			return
		}
		if s.Accepted != nil && s.Accepted != wants {
			e.place(rec, s, s.Accepted, wants != nil, yield)
		}
	}
}

// place offers r at each of its places, and reports whether more are wanted.
func (e *endpoint) place(rec *record, s *sender, r *request, stopgap bool, yield func(ledger.Offer[request]) bool) bool {
	route, held := e.route(rec, s, r), s.Accepted
	keeps := held != nil && held.TCP == r.TCP && (!r.TCP || held.Port == r.Port) && held.prefix() == route.Prefix
	if keeps {
		route.Place = held.Place
	}
	for place := range e.policy.Places(route) {
		if !yield(ledger.Offer[request]{Request: r.at(place), Stopgap: stopgap}) {
			return false
		}
	}
	return !keeps || yield(ledger.Offer[request]{Request: r.at(held.Place), Stopgap: true})
}

func (r *request) at(place Place) *request {
	if r.Place == place {
		return r
	}
	placed := *r
	placed.Place = place
	return &placed
}
