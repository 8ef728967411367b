package state

import (
	"cmp"
	"errors"
	"iter"

	"github.com/holdfast-ingress/holdfast/internal/quote"
)

// This file puts each sender to the allocation of claims, and records what came of it.

// party is the sender behind a claimant.
type party interface {
	relation() Relation
	unit() Unit
	name() string
	// settle records the outcome of the allocation, and follow stands in for both on a follower.
	settle(*claimant)
	follow(*claimant)
}

// entry is a sender with its place in the table.
type entry[R any] struct {
	table    *Table
	endpoint *Endpoint[R]
	record   *Record[R]
	sender   *Sender[R]
}

func (e entry[R]) relation() Relation { return e.endpoint.Relation(e.record) }
func (e entry[R]) unit() Unit         { return e.sender.Unit }
func (e entry[R]) name() string       { return e.record.nameOf(e.sender) }

func (e *Endpoint[R]) claimants(t *Table) (claimants []*claimant) {
	if e.Rules.Claims == nil {
		return nil
	}
	for rec, s := range e.senders() {
		if s.Withdrawn() && !t.Lingers && (s.Reading == Gone || !e.Rules.Sticky) {
			s.Accepted = nil
		}
		switch {
		case rec.Ended && s.Target() == nil:
		case s.Accepted != nil || s.Pending != nil:
			claimants = append(claimants, entry[R]{t, e, rec, s}.claimant())
		default:
			s.Blocked = nil
		}
	}
	return claimants
}

func (e entry[R]) claims(request *R, address *Address) []Claim {
	return e.endpoint.Rules.Claims(e.record, e.sender, Offer[R]{Request: request, Address: address})
}

// claimant describes the sender to the allocation: what it holds, and its bids.
func (e entry[R]) claimant() *claimant {
	s, rules := e.sender, &e.endpoint.Rules
	target := s.Target()
	c := &claimant{party: e, app: e.record.App, yields: s.Reading == Unreachable, holds: s.Accepted != nil, lingers: e.table.Lingers && target != nil}
	if c.holds {
		c.held, c.preparing = e.claims(s.Accepted, target), s.Awaited() > 0
	}
	switch request := cmp.Or(s.Accepted, s.Pending); {
	case s.Published == nil || s.Ceded:
	case c.holds && s.Next == nil:
		c.published = c.held
	default:
		c.published, c.moving = e.claims(request, s.Published), c.holds
	}
	if c.holds && rules.Rank != nil {
		c.rank = rules.Rank(e.record, s.Accepted)
	}
	wants := e.check()
	if c.yields || s.Withdrawn() || s.Rejected != nil || len(c.held) == 0 && target == nil && s.Pending == nil {
		return c
	}
	held := c.held
	c.bids = func(yield func(bid) bool) {
		for offer := range e.offers(wants) {
			b := bid{claims: held, stopgap: offer.Stopgap, offer: offer}
			if offer.Request != s.Accepted || !sameAddress(offer.Address, target) {
				b.claims = e.claims(offer.Request, offer.Address)
			}
			if rules.Concede != nil {
				b.concede = func(contested func(Claim) bool) (bid, bool) { return e.concede(c, offer, contested) }
			}
			if !yield(b) {
				return
			}
		}
	}
	return c
}

func sameAddress(a, b *Address) bool { return a == b || a != nil && b != nil && *a == *b }

// concede returns the bid for what is left of an offer without its contested parts.
func (e entry[R]) concede(c *claimant, offer Offer[R], contested func(Claim) bool) (bid, bool) {
	var served *R
	if c.holds {
		served = e.sender.Served()
	}
	offer.Request = e.endpoint.Rules.Concede(e.record, offer.Request, served, contested)
	if offer.Request == nil {
		return bid{}, false
	}
	return bid{claims: e.claims(offer.Request, offer.Address), stopgap: true, offer: offer}, true
}

// check asks the proxy about the sender's requests, and returns the wanted one
// if it may be accepted.
func (e entry[R]) check() (wants *R) {
	s, check := e.sender, e.endpoint.Rules.Check
	wants, s.refusal, s.unserved = s.Wants(), nil, false
	if check == nil {
		return wants
	}
	if s.Accepted != nil {
		err := check(e.record, s, s.Accepted)
		if err != nil && !errors.Is(err, ErrNotYet) {
			s.refusal, s.unserved = AsFault(err), true
		}
	}
	if s.Pending == nil {
		return wants
	}
	err := check(e.record, s, s.Pending)
	if err == nil {
		return wants
	}
	if !errors.Is(err, ErrNotYet) {
		s.refusal = AsFault(err)
	}
	return nil
}

func (e entry[R]) offers(wants *R) iter.Seq[Offer[R]] {
	offers := e.endpoint.Rules.Offers
	if offers != nil {
		return offers(e.record, e.sender, wants)
	}
	return func(yield func(Offer[R]) bool) {
		if wants != nil {
			yield(Offer[R]{Request: wants})
		}
	}
}

func (e entry[R]) settle(c *claimant) {
	s, rev := e.sender, e.table.Rev+1
	s.Ceded, s.traded = s.Ceded || c.ceded && s.Published != nil, c.traded
	if c.unseated {
		s.Next, s.Since = nil, 0
	}
	switch {
	case c.won != nil:
		offer := c.won.offer.(Offer[R])
		e.grant(offer.Request)
		if offer.Address != nil && !s.unserved {
			s.Aim(*offer.Address, rev)
		}
	case !c.holds:
		if s.Accepted != nil || c.clash != nil {
			s.loseAddress()
		}
		s.accept(nil)
		s.Fallback = nil // What it had before may be another's by now.
	}
	if !c.lingers || c.traded {
		s.cancelled = nil
	}
	s.Blocked = s.refusal
	if s.Blocked == nil && !c.yields {
		s.Blocked = c.clash.fault()
	}
}

// loseAddress has [Advance] take back the URL of a route that is no longer served.
func (s *Sender[R]) loseAddress() {
	s.Binding = Binding{Published: s.Published, Ceded: s.Published != nil}
}

func (e entry[R]) follow(c *claimant) {
	s := e.sender
	if s.Pending == nil || c.bids == nil || len(c.held) > 0 || s.Target() != nil {
		return
	}
	for b := range c.bids {
		offer := b.offer.(Offer[R])
		if len(b.claims) == 0 && offer.Address == nil {
			e.grant(offer.Request)
		}
		return
	}
}

// grant accepts a request, and keeps the earlier one in case the proxy rejects it.
func (e entry[R]) grant(request *R) {
	s := e.sender
	if same(request, s.Accepted) {
		return
	}
	s.Fallback = cmp.Or(s.Fallback, &Fallback[R]{s.Accepted})
	if same(s.Fallback.Request, request) {
		s.Fallback = nil
	}
	s.accept(request)
	e.check()
	if s.Unit != "" {
		return
	}
	// The verdicts on an application's units may have depended on its earlier request.
	for _, unit := range e.record.Senders[1:] {
		if unit.unserved {
			entry[R]{e.table, e.endpoint, e.record, unit}.check()
		}
	}
}

// fault words a clash, which may be nil.
func (c *clash) fault() *Fault {
	if c == nil {
		return nil
	}
	fault := &Fault{Contested: c.claim.Kind, Cause: c.claim.Kind + " " + quote.Line(c.claim.Name, 120) + " "}
	if c.holder == nil {
		fault.Cause += cmp.Or(c.why, "is reserved for the proxy itself")
		return fault
	}
	relation := c.holder.party.relation()
	fault.Holder, fault.HolderEndpoint = relation.String()+" "+c.holder.party.name(), relation.Endpoint
	fault.Cause += "is held by " + fault.Holder
	return fault
}
