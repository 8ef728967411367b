package relation

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/sets"
	"github.com/holdfast-ingress/holdfast/relation/internal/store"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// This file is what the leader and its followers tell each other.
//
// A follower writes its progress in its unit bag: once to ask for a place among the
// table's replicas, and then whenever a move waits for it. It takes no traffic until the
// table lists it, so the leader knows of every replica that a move must wait for.

// progressKey is the key of a follower's unit bag.
const progressKey = "holdfast-serves"

// hearReplicas has the leader learn of its followers' progress, and of those that have left.
func (l *Ledger) hearReplicas() error {
	p, event := &l.peers, l.hook.Event
	if l.Thorough() || l.isPeerEvent() {
		l.dropDeparted()
	}
	var unread []hooks.Unit
	switch {
	case l.Thorough() && p.head.Awaited > 0:
		unread = slices.Concat(p.head.Replicas, sets.Without(p.Units, p.head.Replicas))
	case l.Thorough():
		unread = sets.Without(p.Units, p.head.Replicas)
	case l.isPeerEvent() && event.Kind == hooks.RelationChanged && event.RemoteUnit != "":
		unread = []hooks.Unit{event.RemoteUnit}
	}
	rel, _ := l.Peers()
	for _, unit := range sets.Without(unread, []hooks.Unit{l.hook.Unit}) {
		bag, err := l.hook.UnitBag(rel, unit)
		if err != nil && !errors.Is(err, hooks.ErrRelationGone) {
			return err
		}
		var progress state.Progress
		if json.Unmarshal([]byte(bag[progressKey]), &progress) != nil {
			continue
		}
		if p.Heard == nil {
			p.Heard = map[hooks.Unit]state.Progress{}
		}
		p.Heard[unit] = progress
	}
	return nil
}

// dropDeparted takes the units that have left off the table's replicas. A unit that this
// one does not list may also be one that it has yet to meet, which goal-state tells.
func (l *Ledger) dropDeparted() {
	p, event := &l.peers, l.hook.Event
	unlisted := sets.Without(p.head.Replicas, append(slices.Clone(p.Units), l.hook.Unit))
	if event.Kind == hooks.RelationDeparted && l.isPeerEvent() {
		delete(p.Heard, event.RemoteUnit)
	}
	if len(unlisted) == 0 {
		return
	}
	planned, err := l.hook.PlannedUnits()
	switch {
	case err == nil:
		unlisted = sets.Without(unlisted, planned)
	case event.Kind == hooks.RelationDeparted:
		unlisted = []hooks.Unit{event.RemoteUnit}
	case event.Kind != hooks.UpdateStatus:
		return
	}
	staying := sets.Without(p.head.Replicas, unlisted)
	p.head.Replicas, p.dropped = staying, sets.Without(p.head.Replicas, staying)
}

// Dropped returns, on the leader, the replicas that this hook takes off the table because
// Juju is removing them. No move waits for them any more, so they should get no more traffic.
func (l *Ledger) Dropped() []hooks.Unit { return l.peers.dropped }

// Revisions returns that of the committed table, and the one that its latest move waits
// for replicas to serve, or 0.
func (l *Ledger) Revisions() (committed, awaited uint64) { return l.table.Rev, l.peers.head.Awaited }

// Behind returns, on the leader, the followers that a move in the committed table waits for.
func (l *Ledger) Behind() (units []hooks.Unit) {
	p := &l.peers
	for _, unit := range p.head.Replicas {
		if p.Led && unit != l.hook.Unit && (p.Heard[unit].Rev < p.head.Awaited || p.head.Awaited > 0 && len(p.Heard[unit].Unbound) > 0) {
			units = append(units, unit)
		}
	}
	return units
}

// progress returns what this unit has loaded in this hook.
func (l *Ledger) progress() state.Progress {
	if l.outcome == nil || !l.outcome.Loaded {
		return state.Progress{}
	}
	progress := state.Progress{Rev: l.table.Rev, Unbound: l.outcome.Unbound}
	if l.Decides() {
		progress.Rev++
	}
	return progress
}

// evidence returns what the gate goes by. A unit that is admitted in this very hook takes
// no traffic before it has loaded this revision, so it does not count yet.
func (l *Ledger) evidence() *state.Evidence {
	outcome, replicas := Outcome{}, l.peers.head.Replicas
	if l.outcome != nil {
		outcome = *l.outcome
	}
	if l.shared == l.unit {
		replicas = []hooks.Unit{l.hook.Unit}
	}
	e := &state.Evidence{Replicas: map[hooks.Unit]state.Progress{}, Obstacle: outcome.Obstacle}
	for _, unit := range sets.Without(replicas, outcome.Idle) {
		e.Replicas[unit] = l.peers.Heard[unit]
		if unit == l.hook.Unit {
			e.Replicas[unit] = l.progress()
		}
	}
	// An idle follower may be in a hook that has read the committed table, and so miss what this hook adds.
	for _, unit := range outcome.Idle {
		if unit != l.hook.Unit && len(e.Replicas) > 0 {
			e.Replicas[unit] = state.Progress{Rev: l.table.Rev}
		}
	}
	return e
}

// wantsTraffic reports whether this unit asks to be among the replicas. A charm that has
// said that its proxy is not up holds up no move by asking.
func (l *Ledger) wantsTraffic() bool { return l.outcome == nil || l.outcome.Loaded }

// writeShared writes this unit's side of the peer relation, and stages what it remembers of it.
func (l *Ledger) writeShared() (err error) {
	switch p := &l.peers; {
	case l.opts.Peers == "":
		return nil
	case p.Led:
		err = l.writeTable()
	case p.ID != nil:
		err = l.writeProgress()
	}
	if err != nil {
		return err
	}
	l.peers.Heir = l.peers.Heir && l.hook.Event.Kind != hooks.UpdateStatus
	return l.unit.Encode(store.ReplicaKey, &l.peers)
}

// writeTable writes the entries that differ, as a new revision. Juju tells the leader of its
// own write too, which brings the hook that takes the next step.
func (l *Ledger) writeTable() error {
	p := &l.peers
	head := tableHead{Format: store.Format, Rev: p.head.Rev, Leader: l.hook.Unit, Replicas: slices.Clone(p.head.Replicas), Awaited: l.awaited()}
	for _, unit := range p.Units {
		if _, asked := p.Heard[unit]; asked {
			head.Replicas = append(head.Replicas, unit)
		}
	}
	if l.wantsTraffic() || p.Admitted {
		head.Replicas = append(head.Replicas, l.hook.Unit)
	}
	head.Replicas = slices.Compact(slices.Sorted(slices.Values(head.Replicas)))
	if err := l.shared.Encode(store.HeadKey, head); err != nil || len(l.shared.Changes) == 0 {
		return err
	}
	head.Rev++
	if err := l.shared.Encode(store.HeadKey, head); err != nil {
		return err
	}
	if l.shared.Overflows() {
		l.unitHead.Overflow = true
		return nil
	}
	rel, _ := l.Peers()
	err := l.hook.SetAppBag(rel, l.shared.Changes)
	if errors.Is(err, hooks.ErrNotLeader) {
		p.Led = false // The next leader reads every bag, and so will this unit if it leads again.
		return nil
	}
	return err
}

// awaited returns the revision that the latest move waits for, or 0.
func (l *Ledger) awaited() (rev uint64) {
	for _, t := range l.trackers {
		rev = max(rev, t.awaited())
	}
	for _, binding := range l.own.bindings {
		rev = max(rev, binding.Awaited())
	}
	return rev
}

// writeProgress tells the leader what this follower serves, if the leader has a use for that.
func (l *Ledger) writeProgress() error {
	p, now := &l.peers, l.progress()
	if l.Decides() {
		now = state.Progress{} // A revision of a table of its own would mean nothing to the leader.
	}
	var due bool
	switch {
	case p.Told == nil && !slices.Contains(p.head.Replicas, l.hook.Unit):
		due = l.wantsTraffic()
	case now.Rev > 0 && p.head.Awaited > 0:
		due = p.Told == nil || p.Told.Rev < p.head.Awaited || !slices.Equal(p.Told.Unbound, now.Unbound)
	}
	if !due {
		return nil
	}
	text, _ := json.Marshal(now) // Numbers cannot fail.
	rel, _ := l.Peers()
	p.Told = &now
	return l.hook.SetUnitBag(rel, hooks.Bag{progressKey: string(text)})
}
