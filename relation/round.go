package relation

import (
	"slices"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// Checking a relation against Juju costs a call to list its units and another to
// read our own bag, and is only a net for hooks that were skipped. So update-status
// checks a few relations in turn, and other hooks check no more than they must.

// perRound is how many relations each update-status checks.
const perRound = 20

// depth is how much of Juju a hook reads.
type depth int

const (
	quick  depth = iota // A quick hook reads only the bag that changed.
	round               // A round also lists the relations, and checks those that are due.
	resync              // A resync checks every relation, and reads every bag.
)

// depthOf returns how much a hook of this kind reads while all is well.
func depthOf(kind hooks.Kind) depth {
	switch {
	case kind == hooks.UpgradeCharm:
		return resync
	case kind.IsRelation(), kind == hooks.Action:
		return quick
	case kind == hooks.SecretRemove: // It only ever follows a write of our own.
		return quick
	}
	return round
}

// isDue reports whether this hook checks a relation against Juju. On any other it
// trusts its records, and writes our bag without reading it.
func (t *Tracker[R]) isDue(rec *state.Record[R]) bool { return t.depth == resync || t.due[rec.ID] }

// inRound reports whether a round has a reason to check a relation that Juju lists. A
// relation that Juju refuses may stay so for good, and waits for its turn.
func (t *Tracker[R]) inRound(rec *state.Record[R]) bool {
	return t.inTurn(rec.ID) || t.spec.App != nil && rec.Sender("") == nil ||
		slices.ContainsFunc(rec.Senders, func(s *state.Sender[R]) bool {
			return !s.Reading.Judged() && s.Reading != state.Gone && s.Reading != state.Unreachable
		})
}

func (t *Tracker[R]) inTurn(id int) bool {
	return t.spec.EveryRound || t.ledger.hook.Event.Kind == hooks.UpdateStatus && (t.local.Turn == nil || slices.Contains(t.local.Turn, id))
}

// planRound notes whose turn is next. Endpoints share the turn, and each that has
// relations keeps it, since a hook may leave some untracked.
func (l *Ledger) planRound() {
	var ids, turn []int
	for _, t := range l.trackers {
		ids = append(ids, t.relationIDs()...)
		if *t.turn() != nil {
			turn = *t.turn()
		}
	}
	turn = nextTurn(ids, turn, l.hook.Event.Kind == hooks.UpdateStatus)
	for _, t := range l.trackers {
		*t.turn() = nil
		if len(t.relationIDs()) > 0 {
			*t.turn() = turn
		}
	}
}

func (t *Tracker[R]) turn() *[]int { return &t.local.Turn }

func (t *Tracker[R]) relationIDs() (ids []int) {
	for rec := range t.Live() {
		ids = append(ids, rec.ID)
	}
	return ids
}

// nextTurn returns the relations that the next update-status checks, or nil for all. They
// start where the last turn did or, once that is taken, after it.
func nextTurn(ids, last []int, taken bool) []int {
	if len(ids) <= perRound {
		return nil
	}
	slices.Sort(ids)
	var first int
	if len(last) > 0 {
		first = last[0]
		if taken {
			first = last[len(last)-1] + 1
		}
	}
	at, _ := slices.BinarySearch(ids, first)
	return slices.Concat(ids[at:], ids[:at])[:perRound]
}
