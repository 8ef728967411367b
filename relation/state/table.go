package state

import (
	"cmp"
	"iter"
	"slices"
)

// A Table is all that an application has accepted. Only its leader changes it.
type Table struct {
	// Rev is the revision that is committed. What a hook changes belongs to Rev+1.
	Rev uint64
	// Lingers keeps an address claimed and served to the end of the hook in which its route
	// leaves it. That needs another hook to follow each change, as one does for the peer bag.
	Lingers bool
	// Parts has an [*Endpoint] for each endpoint that the hook has read.
	Parts []Part

	// undo puts every sender back as it was before the last decision.
	undo func()
}

// A Part is an [*Endpoint], whatever the type of its requests.
type Part interface {
	claimants(t *Table) []*claimant
	checkpoint() (restore func())
	appendReports(reports []Report) []Report
}

// Rules say which of an endpoint's valid requests are accepted. Each is optional.
type Rules[R any] struct {
	// Sticky keeps what was accepted when the sender clears its bag.
	Sticky bool
	// Ready tells [Ready] from [Waiting]. By default any sender that is served makes a relation ready.
	Ready func(*Record[R]) bool
	// Merge, on an endpoint without Claims, returns what to accept of a new request, given
	// the accepted one, which may be zero. It is also given the salvage of an invalid bag.
	Merge func(accepted, fresh *R) *R

	// Claims lists what an offer needs for itself. With it, requests are accepted by
	// [Table.Decide]. Without it, [Endpoint.AcceptAll] accepts them.
	Claims func(*Record[R], *Sender[R], Offer[R]) []Claim
	// Check is the proxy's own verdict on a request. It may return [ErrNotYet].
	Check func(*Record[R], *Sender[R], *R) error
	// Offers lists what could be accepted for a sender, best first, given its valid and
	// checked request, which may be nil. By default that request is the one offer.
	Offers func(rec *Record[R], s *Sender[R], wants *R) iter.Seq[Offer[R]]
	// Concede returns an offered request less the parts that need a contested claim, or
	// nil. What is left may be accepted, and the sender stays blocked. served is the
	// request that the sender has meanwhile, if any.
	Concede func(rec *Record[R], offered, served *R, contested func(Claim) bool) *R
	// Rank says who gives way when accepted requests come to clash with no change of
	// their own: the higher, and of equals the newer relation.
	Rank func(*Record[R], *R) int
}

// An Offer is a request in a form that could be accepted.
type Offer[R any] struct {
	Request *R
	// Address is where it would be served. It is nil for a request that gets no URL.
	Address *Address
	// Stopgap leaves the sender blocked by the clash that ruled out the first offer.
	Stopgap bool
}

// AcceptAll accepts every valid request on an endpoint that has no claims.
func (e *Endpoint[R]) AcceptAll() {
	for _, s := range e.senders() {
		switch merge := e.Rules.Merge; {
		case merge != nil && s.Salvage != nil:
			s.Pending, s.Salvage = merge(cmp.Or(s.Accepted, new(R)), s.Salvage), nil
		case merge != nil && s.Pending != nil && s.Accepted != nil:
			s.Pending = merge(s.Accepted, s.Pending)
		}
		if s.Pending != nil {
			s.Accepted, s.Pending = s.Pending, nil
		}
	}
}

// A Clash is a relation that waits for a claim, and the sender that holds the claim.
type Clash struct {
	Blocked Relation
	Holder  Relation
	Unit    Unit // the holder's, or empty for its application
}

// Decide is the leader's allocation of claims across all endpoints. It settles what is
// accepted, and gives each route its target. No sender gets a reserved claim, except to
// share it. The oldest relation wins a tie.
//
// A later call replaces the decision of an earlier one. Call [Table.Undo] before changing
// a sender in between.
func (t *Table) Decide(reserved []Claim) (clashes []Clash) {
	claimants := t.begin()
	slices.SortStableFunc(claimants, func(x, y *claimant) int { return cmp.Compare(x.party.relation().ID, y.party.relation().ID) })
	allocate(reserved, claimants)
	for _, c := range claimants {
		c.party.settle(c)
		if c.clash != nil && c.clash.holder != nil {
			holder := c.clash.holder.party
			clashes = append(clashes, Clash{c.party.relation(), holder.relation(), holder.unit()})
		}
	}
	return clashes
}

// Follow is what a follower does in place of [Table.Decide]. It allocates nothing and
// moves nothing. It only checks the requests, and accepts those that claim nothing.
func (t *Table) Follow() {
	for _, c := range t.begin() {
		c.party.follow(c)
	}
}

func (t *Table) begin() (claimants []*claimant) {
	t.Undo()
	var restores []func()
	for _, part := range t.Parts {
		restores = append(restores, part.checkpoint())
		claimants = append(claimants, part.claimants(t)...)
	}
	t.undo = func() {
		for _, restore := range restores {
			restore()
		}
	}
	return claimants
}

// Undo takes back the last [Table.Decide] or [Table.Follow].
func (t *Table) Undo() {
	if t.undo != nil {
		t.undo()
		t.undo = nil
	}
}

func (e *Endpoint[R]) checkpoint() (restore func()) {
	if e.Rules.Claims == nil {
		return func() {}
	}
	count := 0
	for _, rec := range e.Records {
		count += len(rec.Senders)
	}
	places, values := make([]*Sender[R], 0, count), make([]Sender[R], 0, count)
	for _, s := range e.senders() {
		places, values = append(places, s), append(values, *s)
	}
	return func() {
		for i, s := range places {
			*s = values[i]
		}
	}
}
