package relation

import (
	"cmp"
	"iter"
	"math"
	"strconv"
	"strings"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation/internal/ingress"
	"github.com/holdfast-ingress/holdfast/relation/internal/nginxroute"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// A Policy is a provider's own say in what is accepted. Each function is
// optional, is called from [Ledger.Decide], and may be called many times.
type Policy struct {
	// Check refuses a valid request that the provider cannot serve. Its error blocks
	// the sender that brought it about, which for a host is that host's unit. To find
	// out which, it may be asked again about a route with fewer hosts, or none.
	Check func(Route) error
	// Places lists where a route could be served, best first. The route comes without
	// Hosts, and with the place that it has, if any. It gets the first whose claims
	// are free; if none is, it is blocked and stays where it was.
	Places func(Route) iter.Seq[Place]
	// Resolve completes the place of a route, as with the scheme and the URL that it has
	// today. It is asked about each of Places, and about the place where a blocked route stays.
	Resolve func(Route) Place
	// Claims lists what a route, which comes without Hosts, needs for itself at its
	// place, which may be one that it is leaving. By default that is its prefix in any
	// case, since that may become a host name, and for TCP its [Route.ListenPort].
	Claims func(Route) []Claim
	// IPs gives routes their IPs, at the cost of a few bytes of the table for each unit.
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

// spec describes the endpoint to a tracker in the model with this name.
func (e *endpoint) spec(model string) Spec[request] {
	spec := Spec[request]{
		Interface: perUnitInterface, Unit: ingress.DecodePerUnit, Backends: !e.perUnit, Located: true,
		Vouch: func(rec *record, unit hooks.Unit, r *request) error { return e.vouch(model, rec, unit, r) },
		Rules: state.Rules[request]{Claims: e.claims, Offers: e.offers},
	}
	if !e.perUnit {
		spec.Interface, spec.App, spec.Unit = perAppInterface, ingress.DecodeApp, ingress.DecodeUnit
		if e.policy.IPs {
			spec.Unit = ingress.DecodeUnitAndIP
		}
		spec.Ready = func(rec *record) bool { return rec.Sender("").Served() != nil }
	}
	if e.nginx {
		spec.Interface, spec.App, spec.Unit, spec.SilentUnits = nginxroute.Interface, nginxroute.DecodeApp, nginxroute.DecodeUnit, true
		spec.Vouch = func(rec *record, unit hooks.Unit, r *request) error { return nginxroute.Identify(model, rec, unit, r) }
		spec.Salvage = nginxroute.Guards
	}
	if e.policy.Check != nil {
		spec.Check = e.check
	}
	return spec
}

func (e *endpoint) claims(rec *record, s *sender, offer state.Offer[request]) (claims []Claim) {
	if !e.routed(s) {
		return nil
	}
	r := offer.Request
	route := e.route(rec, s, r)
	route.Place = *cmp.Or(offer.Address, &Place{})
	switch {
	case e.policy.Claims != nil:
		claims = e.policy.Claims(route)
	case r.TCP:
		port := strconv.Itoa(route.ListenPort())
		claims = []Claim{{Kind: "TCP port", Name: port}, {Kind: "TCP prefix", Name: strings.ToLower(r.Prefix())}}
	default:
		claims = []Claim{{Kind: "prefix", Name: strings.ToLower(r.Prefix())}}
	}
	e.shareWithTwins(claims, rec, s, r)
	if e.perUnit { // it is the key of the unit's URL in our answer
		claims = append(claims, Claim{Kind: "name", Name: r.Name + " on relation " + strconv.Itoa(rec.ID)})
	}
	return claims
}

// offers lists the wanted request at each place that the policy names. Failing
// those, it lists ways to apply part of what changed: the wanted request where
// the route is now, and the held request where it should be.
func (e *endpoint) offers(rec *record, s *sender, wants *request) iter.Seq[state.Offer[request]] {
	if wants != nil && e.routed(s) && !e.perUnit && !complete(rec, s, wants) {
		wants = nil
	}
	return func(yield func(state.Offer[request]) bool) {
		if !e.routed(s) {
			if wants != nil {
				yield(state.Offer[request]{Request: wants})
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
func (e *endpoint) place(rec *record, s *sender, r *request, stopgap bool, yield func(state.Offer[request]) bool) bool {
	route, held, target := e.route(rec, s, r), s.Accepted, s.Target()
	keeps := held != nil && target != nil && held.TCP == r.TCP && (!r.TCP || held.Port == r.Port) && held.Prefix() == route.Prefix
	if keeps {
		route.Place = *target
	}
	if s.Published != nil && !s.Ceded {
		route.URL = s.Published.URL
		route.Former = []Place{*s.Published}
	}
	offer := func(place Place, stopgap bool) bool {
		if e.policy.Resolve != nil {
			placed := route
			placed.Place = place
			place = e.policy.Resolve(placed)
		}
		return yield(state.Offer[request]{Request: r, Address: &place, Stopgap: stopgap})
	}
	if e.policy.Places == nil {
		return offer(Place{}, stopgap)
	}
	for place := range e.policy.Places(route) {
		if !offer(place, stopgap) {
			return false
		}
	}
	return !keeps || offer(route.Place, true)
}
