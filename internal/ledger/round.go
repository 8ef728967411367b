package ledger

import (
	"slices"

	"github.com/holdfast-ingress/holdfast/hooks"
)

// Checking a relation against Juju costs a call to list its units and another to
// read our own bag, and is only a net for hooks that were skipped. So update-status
// checks a few relations in turn, and other hooks check no more than they must.

// PerRound is how many relations each update-status checks.
const PerRound = 20

// depth is how much of Juju a hook reads.
type depth int

const (
	quick  depth = iota // A quick hook reads only the bag that changed.
	round               // A round also lists the relations, and checks those that are due.
	audit               // An audit checks the units and our own bags on every relation.
	resync              // A resync also reads every remote bag.
)

// depthOf returns how much a hook of this kind reads while all is well.
func depthOf(kind hooks.Kind) depth {
	switch {
	case kind == hooks.UpgradeCharm:
		return resync
	case kind == hooks.LeaderElected:
		return audit
	case kind.IsRelation(), kind == hooks.Action:
		return quick
	case kind == hooks.SecretRemove: // It only ever follows a write of our own.
		return quick
	}
	return round
}

// Due reports whether this hook checks a relation against Juju. On any other it
// trusts its records, and writes our bag without reading it.
func (t *Table[R]) Due(rec *Record[R]) bool { return t.ledger.depth >= audit || rec.due }

// inRound reports whether a round has a reason to check a relation that Juju lists.
func (t *Table[R]) inRound(rec *Record[R]) bool {
	l := t.ledger
	switch {
	case t.spec.EveryRound, rec.owesRead(t.spec.App != nil):
		return true
	case l.hook.Event.Kind == hooks.UpdateStatus:
		return l.head.Turn == nil || slices.Contains(l.head.Turn, rec.ID)
	}
	// Endpoints without claims have few relations, and their bags may hold the
	// unit's address, which only config-changed tells of.
	return t.spec.Claims == nil
}

// owesRead reports whether a relation has a bag that should not wait for its turn.
// A relation that Juju refuses may stay so for good, and does wait.
func (r *Record[R]) owesRead(appSends bool) bool {
	if r.Presence == Rumoured || r.Presence == Broken || appSends && r.Sender("") == nil {
		return true
	}
	return slices.ContainsFunc(r.Senders, func(s *Sender[R]) bool {
		return s.Reading.owesRead() && s.Reading != Gone && s.Reading != Unreachable
	})
}

// planRound notes what this hook has checked, and whose turn is next.
func (l *Ledger) planRound() {
	l.head.Audited = l.Leader() && (l.head.Audited || l.depth >= audit)
	var ids []int
	for _, t := range l.tables {
		ids = t.appendIDs(ids)
	}
	l.head.Turn = nextTurn(ids, l.head.Turn, l.hook.Event.Kind == hooks.UpdateStatus)
}

// nextTurn returns the relations that the next update-status checks, or nil for all.
// They start where turn does or, once that is taken, after it.
func nextTurn(ids, turn []int, taken bool) []int {
	if len(ids) <= PerRound {
		return nil
	}
	var first int
	if len(turn) > 0 {
		if first = turn[0]; taken {
			first = turn[len(turn)-1] + 1
		}
	}
	slices.Sort(ids)
	at, _ := slices.BinarySearch(ids, first)
	return slices.Concat(ids[at:], ids[:at])[:PerRound]
}

func (t *Table[R]) appendIDs(ids []int) []int {
	for rec := range t.Records() {
		ids = append(ids, rec.ID)
	}
	return ids
}
