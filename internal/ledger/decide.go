package ledger

import (
	"cmp"
	"errors"
	"iter"
	"slices"

	"github.com/holdfast-ingress/holdfast/hooks"
)

// party is the sender behind a claimant.
type party interface {
	relation() hooks.Relation
	name() string
	// settle records the outcome of the allocation.
	settle(*claimant)
	// probe marks the sender's relation unreachable, and reports true, if Juju
	// refuses to let us read it.
	probe() bool
}

// Decide allocates claims across all tracked endpoints, and so settles what is
// accepted. No sender gets a reserved claim, except to share it.
func (l *Ledger) Decide(reserved []Claim) {
	if l.opts.Wary {
		l.undecide, l.reserved = l.checkpoint(), reserved
	}
	draft := l.Draft(reserved, func() {})
	if l.Probe(draft) {
		draft = l.Draft(reserved, func() {})
	}
	l.Enact(draft)
}

// A Draft is an allocation of claims that has not taken effect.
type Draft struct {
	claimants []*claimant
	enact     func()
}

// Draft allocates claims, with no I/O and no lasting change to the ledger. While
// look runs, the tables show what would be accepted.
func (l *Ledger) Draft(reserved []Claim, look func()) *Draft {
	defer l.checkpoint()()
	var d Draft
	if !l.Leaving() {
		d.claimants = l.allocate(reserved)
	}
	for _, c := range d.claimants {
		c.party.settle(c)
	}
	look()
	d.enact = l.checkpoint()
	return &d
}

// Enact makes a draft what is accepted. Nothing may have been read or adopted
// since it was made.
func (l *Ledger) Enact(d *Draft) {
	d.enact()
	l.undecided = false
}

// checkpoint returns a function that puts every sender back as it is now.
func (l *Ledger) checkpoint() (restore func()) {
	var restores []func()
	for _, t := range l.tables {
		restores = append(restores, t.checkpoint())
	}
	return func() {
		for _, restore := range restores {
			restore()
		}
	}
}

func (t *Table[R]) checkpoint() (restore func()) {
	count := 0
	for _, rec := range t.records {
		count += len(rec.Senders)
	}
	places, values := make([]*Sender[R], 0, count), make([]Sender[R], 0, count)
	for _, s := range t.senders() {
		places, values = append(places, s), append(values, *s)
	}
	return func() {
		for i, s := range places {
			*s = values[i]
		}
	}
}

// allocate runs one allocation over the senders of every table. The oldest relation
// wins a tie.
func (l *Ledger) allocate(reserved []Claim) []*claimant {
	var claimants []*claimant
	for _, t := range l.tables {
		claimants = append(claimants, t.claimants()...)
	}
	slices.SortStableFunc(claimants, func(x, y *claimant) int {
		return cmp.Compare(x.party.relation().ID, y.party.relation().ID)
	})
	allocate(reserved, claimants)
	return claimants
}

// Probe asks Juju whether those who block another in a draft are still there. A
// relation with a model that is gone gets no more hooks, and would hold its name
// for ever. If Probe reports true, one has yielded and the draft is out of date.
func (l *Ledger) Probe(d *Draft) (yielded bool) {
	probed := map[hooks.Relation]bool{}
	event := l.hook.Event
	for _, c := range d.claimants {
		if c.clash == nil || c.clash.holder == nil {
			continue
		}
		holder := c.clash.holder.party
		if holder.relation() == c.party.relation() || probed[holder.relation()] {
			continue
		}
		// A quick hook has one call to spare, for the sender whose bag it has just read.
		if l.depth > quick || event.Kind == hooks.RelationChanged && event.Relation == c.party.relation() && len(probed) == 0 {
			probed[holder.relation()] = true
			yielded = holder.probe() || yielded
		}
	}
	return yielded
}

// entry is a sender with its place in the ledger.
type entry[R any] struct {
	table  *Table[R]
	record *Record[R]
	sender *Sender[R]
}

func (t *Table[R]) claimants() []*claimant {
	if t.spec.Claims == nil {
		return nil
	}
	var claimants []*claimant
	for rec, s := range t.senders() {
		if s.Accepted != nil || s.Pending != nil {
			claimants = append(claimants, entry[R]{t, rec, s}.claimant())
		}
	}
	return claimants
}

// claimant describes the sender to the allocation: what it holds, and its bids.
func (e entry[R]) claimant() *claimant {
	s, spec := e.sender, &e.table.spec
	c := &claimant{party: e, standing: byPossession, holds: s.Accepted != nil}
	switch {
	case s.Reading == Unreachable:
		c.standing = yielding
	case s.ruled:
		c.standing = byRuling
	}
	if c.holds {
		c.held = spec.Claims(e.record, s, s.Accepted)
	}
	if c.holds && spec.Rank != nil {
		c.rank = spec.Rank(e.record, s.Accepted)
	}
	wants := e.check()
	if c.standing == yielding || s.Rejected != nil || len(c.held) == 0 && s.Pending == nil {
		return c
	}
	c.bids = func(yield func(bid) bool) {
		for offer := range e.offers(wants) {
			b := bid{claims: c.held, stopgap: offer.Stopgap, request: offer.Request}
			if !c.holds || c.won != nil || offer.Request != s.Accepted {
				b.claims = spec.Claims(e.record, s, offer.Request)
			}
			if spec.Concede != nil {
				b.concede = func(contested func(Claim) bool) (bid, bool) { return e.concede(c, offer.Request, contested) }
			}
			if !yield(b) {
				return
			}
		}
	}
	return c
}

// concede returns the bid for what is left of an offer without its contested parts.
func (e entry[R]) concede(c *claimant, offered *R, contested func(Claim) bool) (bid, bool) {
	var held *R
	if c.holds {
		held = e.sender.Served()
	}
	rest := e.table.spec.Concede(e.record, offered, held, contested)
	if rest == nil {
		return bid{}, false
	}
	return bid{claims: e.table.spec.Claims(e.record, e.sender, rest), stopgap: true, request: rest}, true
}

// check asks the caller about the sender's requests, and returns the wanted one
// if it may be accepted.
func (e entry[R]) check() (wants *R) {
	s, check := e.sender, e.table.spec.Check
	wants, s.refusal, s.unserved = s.Wants(), nil, false
	if check == nil {
		return wants
	}
	if s.Accepted != nil {
		if err := check(e.record, s, s.Accepted); err != nil && !errors.Is(err, ErrNotYet) {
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
	if offers := e.table.spec.Offers; offers != nil {
		return offers(e.record, e.sender, wants)
	}
	return func(yield func(Offer[R]) bool) {
		if wants != nil {
			yield(Offer[R]{Request: wants})
		}
	}
}

func (e entry[R]) relation() hooks.Relation { return e.table.Relation(e.record) }

func (e entry[R]) name() string { return e.record.name(e.sender) }

func (e entry[R]) settle(c *claimant) {
	s := e.sender
	s.clash = c.clash
	switch {
	case c.won != nil:
		if request := c.won.request.(*R); !same(request, s.Accepted) {
			grant := input[R]{kind: granted, request: request}
			if e.table.ledger.opts.Wary {
				grant.kind = tried
			}
			s.step(grant, false)
			e.recheck()
		}
	case !c.holds:
		s.accept(nil)
		s.Fallback = nil // What it had before may be another's by now.
	}
}

// recheck replaces the verdicts that were about what the sender had before. Those on
// an application's units may have depended on it.
func (e entry[R]) recheck() {
	e.check()
	if e.sender.Unit != "" {
		return
	}
	for _, unit := range e.record.Senders[1:] {
		if unit.unserved {
			entry[R]{e.table, e.record, unit}.check()
		}
	}
}

func (e entry[R]) probe() bool {
	if e.record.Presence == Rumoured {
		return false // Juju has yet to tell us of it, and would deny that it exists.
	}
	if _, err := e.table.bag(e.record, e.sender.Unit); !errors.Is(err, hooks.ErrRelationGone) {
		return false
	}
	for _, s := range e.record.Senders {
		if s.Accepted != nil {
			s.step(input[R]{kind: readRefused}, false)
		}
	}
	return true
}

// Refused reports whether the caller's check has refused a request of the sender's
// in this hook.
func (s *Sender[R]) Refused() bool { return s.refusal != nil }
