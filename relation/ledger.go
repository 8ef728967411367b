package relation

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation/internal/store"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// A Ledger is one hook's view of the table: what each sender wants, what was last
// accepted from it, and the URL that it has.
//
// A charm with one ingress endpoint needs none of its own; see [ProvideIngress]
// and [RequireIngress]. Any other gets one from [Charm] in every hook, passes it to the
// function for each endpoint, and calls [Ledger.Decide] if it provides routes.
type Ledger struct {
	hook       *hooks.Hook
	opts       Options
	depth      depth
	role       role
	rehearsing bool
	committed  bool

	// unit is unit state. shared has the table: it is the peer bag, or else unit state too.
	unit, shared *store.Store
	unitHead     store.UnitHead
	peers        peers
	backup       backup
	metadata     *metadata // nil until it is read
	secrets      map[secretKey]map[string]string

	table     state.Table
	trackers  []tracker
	requirers map[string]*requirer // of ingress, by endpoint
	own       ownRoutes
	reserved  []Claim // what Decide was last given
	undecided bool    // An endpoint with claims is tracked, and Decide has yet to run.

	// outcome is what the charm has said of its proxy, and nil until then.
	outcome  *Outcome
	advanced bool
	movers   []func(*state.Evidence) error // Each publishes the URLs of one provider.
	writers  []func() error                // Commit calls these before it stores anything.

	waits    []state.Wait
	troubles []error
	alarms   []string
}

// ErrNewerState means that a later version of this package wrote the unit's state or
// the peer bag. Both are left untouched.
var ErrNewerState = store.ErrNewer

// Options adjusts a [Ledger].
type Options struct {
	// Peers names a peer endpoint. The leader then keeps the table in that relation's
	// application bag, so that every replica serves the same routes. Without it, each unit
	// keeps a table of its own in unit state.
	Peers string
	// Resync reads and judges every bag, as upgrade-charm does.
	Resync bool
	// Backup names a file on the unit's storage, as the charm's own container sees it. A
	// table in unit state is copied there, so that it outlives the loss of that state.
	// Until the file's folder exists, the storage counts as not yet attached.
	Backup string
	// Now is the time of the hook. It defaults to the clock's.
	Now time.Time

	// TakesOver says that another charm has run on this unit since ours last did, so that
	// whatever this unit has stored is out of date.
	TakesOver bool
	// Leftover returns any entries that an earlier version kept outside Juju. It is asked
	// only while the application has no table.
	Leftover func() map[string]string
}

// Open reads the table, for a charm that does not use [Charm]. It must end with [Ledger.Commit].
func Open(h *hooks.Hook, opts Options) (*Ledger, error) {
	opts.Now = cmp.Or(opts.Now, time.Now())
	stored, err := h.State()
	if err != nil {
		return nil, err
	}
	entries, head, err := store.ReadUnit(stored)
	if err != nil {
		return nil, err
	}
	l := &Ledger{hook: h, opts: opts, unit: store.InUnitState(entries, store.OthersIn(stored)), unitHead: head, depth: depthOf(h.Event.Kind)}
	l.secrets, l.requirers = map[secretKey]map[string]string{}, map[string]*requirer{}
	if opts.TakesOver {
		for key := range entries {
			l.unit.Set(key, "")
		}
	}
	if head.Format == 0 || head.Overflow || opts.Resync || opts.TakesOver {
		l.depth = resync
	}
	// A replica with no state that finds itself off the table would take itself for a new one.
	forgotten := head.Format == 0 && opts.Peers != "" && h.Event.Kind != hooks.Install
	l.unitHead.Leaving = dying(h, head.Leaving, forgotten)
	if err := l.findTable(); err != nil {
		return nil, err
	}
	l.openBackup()
	l.Shared(ownName, &l.own.committed)
	l.own.bindings = maps.Clone(l.own.committed)
	return l, nil
}

// dying reports whether our own unit is being removed. Juju then sends it departed and
// broken for relations that live on for its siblings. was is the last hook's answer, and
// forgotten says that there is no record of one.
func dying(h *hooks.Hook, was, forgotten bool) bool {
	event := h.Event
	marked := event.Kind == hooks.RelationDeparted && event.DepartingUnit == h.Unit
	// These have no marker, and the second is the first hook of a dying unit with storage.
	suspect := event.Kind == hooks.RelationBroken || event.Kind == hooks.StorageDetaching
	if !marked && !suspect && !was && !forgotten {
		return event.Kind == hooks.Remove
	}
	planned, err := h.PlannedUnits()
	if err == nil {
		return !slices.Contains(planned, h.Unit) || event.Kind == hooks.Remove
	}
	// goal-state fails outright once another model's application is gone. Only
	// the marker is left then, and a unit that gets update-status is staying.
	return marked || was && event.Kind != hooks.UpdateStatus
}

// Hook returns the hook that opened the ledger.
func (l *Ledger) Hook() *hooks.Hook { return l.hook }

// Now returns [Options.Now].
func (l *Ledger) Now() time.Time { return l.opts.Now }

// Leader reports whether this unit writes for the application: it leads, it has the
// table, and it is not being removed.
func (l *Ledger) Leader() bool { return l.role == leader }

// Decides reports whether this unit changes the table. The leader does, and so does any
// unit that has a table of its own. The others serve the table as they find it.
func (l *Ledger) Decides() bool { return l.role != follower || l.rehearsing }

// Rehearse has even a follower decide, to learn what its leader would. The ledger can then
// no longer be committed.
func (l *Ledger) Rehearse() { l.rehearsing = true }

// Informed is false on a new replica until the table lists it among those that take
// traffic. A proxy should keep traffic from it until then, since no move waits for it.
func (l *Ledger) Informed() bool { return l.shared == l.unit || l.peers.Admitted }

// Leaving reports whether this unit is being removed. Its routes then stay as they
// are, though Juju tells it that its relations are over.
func (l *Ledger) Leaving() bool { return l.unitHead.Leaving }

// Thorough reports whether this hook looks beyond the bag that changed, as all do but
// a relation's hooks and actions.
func (l *Ledger) Thorough() bool { return l.depth > quick }

// Decide allocates claims across all endpoints, and so settles which requests are accepted
// and where each is served. The reserved claims are the charm's own. It may be called again,
// as when a policy has learnt something, and the last call counts.
func (l *Ledger) Decide(reserved ...Claim) {
	l.reserved, l.undecided = reserved, false
	l.decide(&l.table, reserved)
}

func (l *Ledger) decide(table *state.Table, reserved []Claim) {
	if !l.Decides() {
		table.Follow()
	} else if l.probe(table.Decide(reserved)) {
		table.Decide(reserved)
	}
}

// probe asks Juju whether the holders in some clashes are still there, and reports whether
// one is not. A relation with a deleted model gets no more hooks, and would hold its name for ever.
func (l *Ledger) probe(clashes []state.Clash) (yielded bool) {
	event, spare := l.hook.Event, 1
	for _, clash := range clashes {
		// A quick hook has one call to spare, for the sender whose bag it has just read.
		own := event.Kind == hooks.RelationChanged && event.Relation == clash.Blocked && spare > 0
		if clash.Holder == clash.Blocked || !l.Thorough() && !own {
			continue
		}
		spare--
		for _, t := range l.trackers {
			yielded = t.probe(clash.Holder, clash.Unit) || yielded
		}
	}
	return yielded
}

// Report notes a failure of the charm's own, such as a proxy that did not take
// its configuration. [Ledger.Status] shows it.
func (l *Ledger) Report(err error) { l.troubles = append(l.troubles, err) }

// Recall decodes what [Ledger.Remember] stored under a name, and reports whether there is any.
func (l *Ledger) Recall(name string, into any) bool {
	return l.decode(l.unit.Get(store.MemoKey(name)), into)
}

// Remember stores a value in unit state, which is this unit's alone and may be lost.
func (l *Ledger) Remember(name string, value any) error {
	return l.unit.Encode(store.MemoKey(name), value)
}

// Shared decodes what [Ledger.Share] put in the table under a name, and reports whether there is any.
func (l *Ledger) Shared(name string, into any) bool {
	key := store.ValueKey(name)
	text := l.shared.Get(key)
	if l.Decides() {
		text = cmp.Or(text, l.unit.Get(key), l.backup.restored[key])
	}
	return l.decode(text, into)
}

// Share puts a value in the table, if this unit decides. Every replica then has it in the
// same revision as the routes. It must hold no secret.
func (l *Ledger) Share(name string, value any) error {
	l.unit.Set(store.ValueKey(name), "")
	if !l.Decides() {
		return nil
	}
	return l.shared.Encode(store.ValueKey(name), value)
}

// decode reports whether an entry is there and whole. Damage has the hook read every bag.
func (l *Ledger) decode(text string, into any) bool {
	if text == "" {
		return false
	}
	whole := json.Unmarshal([]byte(text), into) == nil
	if !whole {
		l.depth = resync
	}
	return whole
}

// Commit publishes the URLs that are due, stores what changed, and logs each relation
// whose state did.
func (l *Ledger) Commit() error {
	if l.undecided {
		return errors.New("cannot commit: a provider of routes needs Decide first")
	}
	if l.rehearsing {
		return errors.New("cannot commit a rehearsal")
	}
	defer func() { l.committed = true }()
	if l.Leaving() {
		return l.leave()
	}
	for _, step := range append(l.writers, l.dropRevision, l.advance, l.logChanges, l.stage, l.writeShared, l.follow) {
		if err := step(); err != nil {
			return err
		}
	}
	// Changes that pass Juju's quota would fail the hook for ever. They are left out, and
	// each hook then reads every bag until they fit again.
	if l.unit.Overflows() {
		l.unitHead.Overflow = true
		clear(l.unit.Changes)
	}
	l.saveBackup()
	return store.WriteUnit(l.hook, l.unit, l.unitHead)
}

// mustBeOpen fails the hook, and returns the reason, if it is too late to do something.
func (l *Ledger) mustBeOpen(what string) error {
	if !l.committed {
		return nil
	}
	l.hook.Abort(errors.New("cannot " + what + " after Commit"))
	return l.hook.Err()
}

// leave is the commit of a unit that is being removed. Juju will soon refuse it the peer
// bag, so it keeps a copy of the table, to serve the same routes to its end.
func (l *Ledger) leave() error {
	clear(l.unit.Changes)
	for key, value := range l.shared.Found {
		if len(l.trackers) > 0 && key != store.HeadKey && store.OwnsKey(key) {
			l.unit.Set(key, value)
		}
	}
	if l.unit.Overflows() {
		clear(l.unit.Changes)
	}
	return store.WriteUnit(l.hook, l.unit, l.unitHead)
}

// stage puts the table's records, and what this unit alone knows, among the stores' changes.
func (l *Ledger) stage() error {
	l.unitHead.Overflow = false
	l.planRound()
	for _, t := range l.trackers {
		if err := t.stage(); err != nil {
			return err
		}
	}
	if len(l.own.bindings)+len(l.own.committed) == 0 {
		return nil
	}
	return l.Share(ownName, l.own.bindings)
}

// follow has Hook.Dispatch note any later hook in which the charm does not commit
// these endpoints.
func (l *Ledger) follow() error {
	var endpoints []string
	for _, t := range l.trackers {
		endpoints = append(endpoints, t.name())
	}
	if l.opts.Peers != "" {
		endpoints = append(endpoints, l.opts.Peers)
	}
	return l.hook.Follow(endpoints...)
}
