package relation

import (
	"cmp"
	"iter"
	"math"
	"strconv"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/ledger"
)

// A Policy is a provider's own say in what is accepted. Each function is
// optional, is called from [Ledger.Decide], and gets routes without a URL.
type Policy struct {
	// Check refuses a valid request that the provider cannot serve. Its error blocks
	// the sender that brought it about, which for a host is that host's unit. To find
	// out which, it may be asked again about a route with fewer hosts, or none.
	Check func(Route) error
	// Places lists where a route could be served, best first. The route comes without
	// Hosts, and with the place that it has, if any. It gets the first whose claims
	// are free; if none is, it is blocked and stays where it was.
	Places func(Route) iter.Seq[Place]
	// Claims lists what a route, which comes without Hosts, needs for itself at its
	// place. By default that is its prefix in any case, since that may become a host
	// name, and for TCP its [Route.ListenPort].
	Claims func(Route) []Claim
	// IPs gives routes their IPs, at the cost of a few bytes of unit state for each unit.
	IPs bool
}

// SparePorts is a [Policy]'s Places for TCP routes whose port may be taken. Each
// gets the port that it asks for, or else the lowest free one from first to last,
// and keeps that. Other routes stay at the zero Place.
func SparePorts(first, last int) func(Route) iter.Seq[Place] {
	return func(r Route) iter.Seq[Place] {
		return func(yield func(Place) bool) {
			more := yield(r.Place) && r.TCP && yield(Place{})
			for port := max(first, 1); more && port <= min(last, math.MaxUint16); port++ {
				more = yield(Place{Port: port})
			}
		}
	}
}

func (e *endpoint) spec() ledger.Spec[request] {
	spec := ledger.Spec[request]{Endpoint: e.name, Unit: decodePerUnit, Claims: e.claims, Offers: e.offers}
	if !e.perUnit {
		spec.App, spec.Unit = decodeApp, decodeUnit
		if e.policy.IPs {
			spec.Unit = decodeUnitAndIP
		}
		spec.Ready = func(rec *record) bool { return rec.Sender("").Served() != nil }
	}
	if e.policy.Check != nil {
		spec.Check = e.check
	}
	return spec
}

func (e *endpoint) claims(rec *record, s *sender, r *request) []ledger.Claim {
	var claims []ledger.Claim
	switch {
	case !e.routed(s):
		return nil
	case e.policy.Claims != nil:
		claims = ledger.Claims(e.policy.Claims(e.route(rec, s, r)))
	case r.TCP:
		port := strconv.Itoa(cmp.Or(r.Place.Port, r.Port))
		claims = []ledger.Claim{{Kind: "TCP port", Name: port}, {Kind: "TCP prefix", Name: strings.ToLower(r.prefix())}}
	default:
		claims = []ledger.Claim{{Kind: "prefix", Name: strings.ToLower(r.prefix())}}
	}
	e.shareWithTwins(claims, rec, s, r)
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
