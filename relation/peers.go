package relation

import (
	"errors"
	"maps"
	"slices"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/upgrade"
	"github.com/holdfast-ingress/holdfast/relation/internal/store"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// This file finds where the table is, and the part that this unit plays.

// role is what a unit may do in one hook.
type role string

const (
	// A leader changes the table, and writes the application's bags.
	leader role = "leader"
	// A follower serves the table as it finds it. A unit that is being removed is one, even if it leads.
	follower role = "follower"
	// A loner does not lead, and changes a table of its own. Either the charm has no peer
	// endpoint, or the leader still runs an earlier charm, which keeps no table.
	loner role = "loner"
)

// tableHead is the entry under store.HeadKey in the peer bag.
type tableHead struct {
	Format int        `json:"format"`
	Rev    uint64     `json:"rev"`
	Leader hooks.Unit `json:"leader"`
	// Replicas are the units that may take traffic, and so those that a move waits for.
	Replicas []hooks.Unit `json:"replicas,omitempty"`
	// Awaited is the revision that the latest move waits for them to serve, or 0.
	Awaited uint64 `json:"awaited,omitempty"`
}

// peers is the peer relation. Its exported fields are stored in unit state, under store.ReplicaKey.
type peers struct {
	ID    *int         `json:"id,omitempty"`
	Units []hooks.Unit `json:"units,omitempty"`
	// Admitted says that the table has listed this unit, or that it served before there was one.
	Admitted bool `json:"admitted,omitempty"`
	// Alone says that this unit has a table of its own, and Stale is the revision of one in
	// the peer bag that may date from before another charm ran.
	Alone bool   `json:"alone,omitempty"`
	Stale uint64 `json:"stale,omitempty"`
	// Led says that this unit led in its last hook. Heir says that it has taken over the table
	// since its last update-status, so that Juju may have yet to tell it of some senders.
	Led  bool `json:"led,omitempty"`
	Heir bool `json:"heir,omitempty"`
	// Told is what this unit's own bag says, and Heard what a leader has read in the others'.
	Told  *state.Progress               `json:"told,omitempty"`
	Heard map[hooks.Unit]state.Progress `json:"heard,omitempty"`

	dropped []hooks.Unit
	bag     hooks.Bag
	head    tableHead // as it is committed, less the replicas that have left
}

// Peers returns the peer relation, and the other units on it. The relation is zero
// while there is none.
func (l *Ledger) Peers() (hooks.Relation, []hooks.Unit) {
	if l.peers.ID == nil {
		return hooks.Relation{}, nil
	}
	return hooks.Relation{Endpoint: l.opts.Peers, ID: *l.peers.ID}, l.peers.Units
}

// PeerBag returns the peer application bag as the hook found it. The caller must not change it.
func (l *Ledger) PeerBag() hooks.Bag { return l.peers.bag }

// findTable sets the ledger's role and its shared store.
func (l *Ledger) findTable() error {
	l.role, l.shared = loner, l.unit
	leads, err := l.hook.IsLeader()
	switch {
	case err != nil:
		return err
	case l.Leaving():
		l.role = follower
	case leads:
		l.role = leader
	}
	if l.opts.Peers == "" {
		return nil
	}
	p, kind := &l.peers, l.hook.Event.Kind
	known := l.decode(l.unit.Get(store.ReplicaKey), p)
	if !known {
		*p, l.depth = peers{}, resync
		if _, err := l.checkEndpoint(l.opts.Peers, "", true); err != nil {
			return err
		}
	}
	if err := l.readPeerBag(); err != nil {
		return err
	}
	exists, err := store.ReadHead(p.bag[store.HeadKey], &p.head)
	if err != nil {
		return err
	}
	bag := store.InPeerBag(p.bag)
	switch {
	case l.opts.TakesOver && l.role == leader && p.head.Leader == l.hook.Unit:
		exists = false
		forget(bag)
	case l.opts.TakesOver:
		p.Stale = p.head.Rev
	}
	exists = exists && (l.role == leader || p.head.Rev != p.Stale)
	// A unit that was refreshed has been taking traffic, and must go on doing so.
	refreshed := p.Alone || l.opts.TakesOver || !exists && (l.convertEarlier() || !known && kind == hooks.UpgradeCharm)

	switch {
	case l.Leaving() && !exists: // It has its own copy.
	case p.ID == nil && !refreshed && (kind == hooks.Install || kind == hooks.RelationCreated):
		l.role, l.shared = follower, bag // Juju has yet to show the peer relation, which may have a table.
	case p.ID == nil, l.role != leader && !exists && refreshed:
		p.Alone, p.Admitted = true, true
	case l.role == leader:
		l.shared = bag
		l.lead(exists, refreshed)
	default:
		l.role, l.shared = follower, bag
	}
	if l.shared == bag {
		p.Alone, p.Admitted = false, p.Admitted || refreshed || slices.Contains(p.head.Replicas, l.hook.Unit)
		l.table.Rev, l.table.Lingers = p.head.Rev, true
	}
	p.Led = l.role == leader && l.shared == bag
	if !p.Led {
		p.Heard = nil
		return nil
	}
	return l.hearReplicas()
}

// forget deletes a table's entries, which an earlier format's are among.
func forget(bag *store.Store) {
	for key := range bag.Found {
		if store.OwnsKey(key) {
			bag.Set(key, "")
		}
	}
}

// lead has this unit take up the table in the peer bag, or start one.
func (l *Ledger) lead(exists, refreshed bool) {
	p := &l.peers
	if !p.Led || p.head.Leader != l.hook.Unit || !exists {
		// A follower does not judge the bags that change, so it must now read them all.
		l.depth, p.Heir = resync, exists
	}
	if exists {
		return
	}
	for _, key := range upgrade.Keys(p.bag) {
		l.shared.Set(key, "")
	}
	if refreshed {
		p.head.Replicas = append(slices.Clone(p.Units), l.hook.Unit)
	}
	if p.head.Rev == 0 && slices.ContainsFunc(slices.Collect(maps.Keys(p.bag)), store.IsRecordKey) {
		// The head is damaged. No replica can have acknowledged a revision as late as this.
		p.head.Rev, p.head.Replicas = uint64(l.opts.Now.Unix()), append(slices.Clone(p.Units), l.hook.Unit)
	}
}

// convertEarlier adds to unit state what an earlier format had elsewhere, and reports
// whether that format has left anything at all.
func (l *Ledger) convertEarlier() (found bool) {
	entries := maps.Clone(l.unit.Found)
	sources := []map[string]string{l.peers.bag}
	if l.opts.Leftover != nil && l.unitHead.Format == 0 && l.hook.Event.Kind != hooks.Install {
		sources = append(sources, l.opts.Leftover())
	}
	for _, source := range sources {
		store.AddConverted(entries, upgrade.Snapshot(source, l.hook.ModelUUID))
	}
	converted := store.InUnitState(entries, l.unit.Others)
	for key, value := range entries {
		if l.unit.Found[key] != value {
			converted.Changes[key] = value
		}
	}
	l.unit = converted
	l.shared = converted
	return len(converted.Changes) > 0 || l.unitHead.Format == 0 && len(entries) > 0
}

// readPeerBag brings the list of peers up to date, and reads the application's bag.
func (l *Ledger) readPeerBag() (err error) {
	p := &l.peers
	missed, err := l.hook.Missed(l.opts.Peers)
	if err != nil {
		return err
	}
	l.followPeerEvent()
	for list := missed || l.Thorough() || p.ID == nil; ; list = true {
		if list {
			// A failed listing matters only to a unit that would take it for a lack of peers.
			if err := l.listPeers(); p.ID == nil {
				return err
			}
		}
		rel, _ := l.Peers()
		p.bag, err = l.hook.AppBag(rel, l.hook.Unit.App())
		switch {
		case !errors.Is(err, hooks.ErrRelationGone):
			return err
		case l.Leaving():
			return nil
		case list:
			return err
		}
	}
}

func (l *Ledger) meet(rel hooks.Relation) {
	p := &l.peers
	if p.ID == nil || *p.ID != rel.ID {
		p.ID, p.Units, p.Told, p.Heard = &rel.ID, nil, nil, nil
	}
}

func (l *Ledger) followPeerEvent() {
	p, event := &l.peers, l.hook.Event
	if !l.isPeerEvent() || l.Leaving() {
		return
	}
	l.meet(event.Relation)
	i, known := slices.BinarySearch(p.Units, event.RemoteUnit)
	switch departed := event.Kind == hooks.RelationDeparted; {
	case departed && known:
		p.Units = slices.Delete(p.Units, i, i+1)
	case !departed && !known && event.RemoteUnit != "":
		p.Units = slices.Insert(p.Units, i, event.RemoteUnit)
	}
}

func (l *Ledger) isPeerEvent() bool {
	return l.hook.Event.Kind.IsRelation() && l.hook.Event.Relation.Endpoint == l.opts.Peers
}

func (l *Ledger) listPeers() error {
	listed, err := l.hook.Relations(l.opts.Peers)
	if err != nil {
		return err
	}
	if len(listed) == 0 {
		l.peers.ID, l.peers.Units = nil, nil
		return nil
	}
	l.meet(listed[0])
	units, err := l.hook.RemoteUnits(listed[0])
	if err == nil {
		l.peers.Units = slices.Sorted(slices.Values(units))
	}
	return err
}
