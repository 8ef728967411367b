package relation

import (
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation/internal/store"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// A Spec describes an endpoint whose senders make requests of type R. It is for writing
// the package of an interface; a charm wants [Track]. R is stored as JSON, and must come
// back equal: use nil for an empty slice or map.
type Spec[R any] struct {
	// Interface, if given, must be the endpoint's in metadata.yaml.
	Interface string
	// App and Unit decode those bags. A kind of bag with no decoder is not read.
	// A decoder gets a bag that has content, less Juju's own keys. It returns a request; or a
	// [*state.Fault]; or nothing if the bag has none of its keys, which is a fault once a
	// request is accepted. Any other error counts as a failed read.
	App, Unit func(hooks.Bag) (*R, error)
	// SilentUnits has Unit decode an empty bag too, where a unit takes part just by being there.
	SilentUnits bool
	// MaxBag is the most bytes that a bag may hold. Zero means 64 KiB.
	MaxBag int
	// EveryRound has each thorough hook check these relations, and not in turn.
	EveryRound bool
	// PerUnit has each unit judge the endpoint for itself, and keep it out of the peer bag.
	PerUnit bool
	// Backends says that units claim nothing, though their application does. A follower then
	// goes by its own reading of them, without waiting for its leader.
	Backends bool
	// Located has each relation's [state.Record.Origin] found out before its first request is
	// judged, at the cost of one call.
	Located bool
	// Vouch, if set, refuses a decoded request that is not this sender's to make. It may also
	// complete the request with what Juju says of the sender.
	Vouch func(*state.Record[R], hooks.Unit, *R) error
	// Salvage, if set, returns what still counts of a request that Vouch has refused, or nil.
	Salvage func(*R) *R

	state.Rules[R]
}

// A Tracker keeps one endpoint's part of the table up to date with Juju, and our own bags there.
type Tracker[R any] struct {
	state.Endpoint[R]

	ledger *Ledger
	spec   Spec[R]
	store  *store.Store // that has its records
	table  *state.Table // in which its claims are allocated
	role   role
	depth  depth
	local  local

	// moved has even a quick hook check that our bags are right.
	moved  bool
	due    map[int]bool // the relations that this hook's round checks
	probed map[int]bool
	// listed has the units of each relation of which this hook is sure to know them all.
	listed map[int][]hooks.Unit
}

// local is what a unit alone knows of an endpoint. It is kept in unit state.
type local struct {
	// Role is the one that the unit had when it last tracked the endpoint.
	Role role `json:"role"`
	// Peer says that metadata.yaml has the endpoint among its peers.
	Peer bool `json:"peer,omitempty"`
	// Turn has the relations that the next update-status checks, or is nil for all.
	Turn []int `json:"turn,omitempty"`
	// AppMarks and UnitMarks stand for what [Tracker.Publish] last wrote, by relation.
	AppMarks  map[int]string `json:"app-marks,omitempty"`
	UnitMarks map[int]string `json:"unit-marks,omitempty"`
	// Notes are what this unit has heard and the table does not show, by relation.
	Notes map[int]*note `json:"notes,omitempty"`
}

// tracker is what the ledger needs of a Tracker, whatever its requests are.
type tracker interface {
	state.Part
	name() string
	relationIDs() []int
	turn() *[]int
	probe(rel hooks.Relation, unit hooks.Unit) (yielded bool)
	confirm()
	awaited() uint64
	noteStates() (changed []Report)
	stage() error
}

// TrackSpec brings an endpoint's records up to date with the hook's event.
func TrackSpec[R any](l *Ledger, endpoint string, spec Spec[R]) (*Tracker[R], error) {
	t, err := newTracker(l, endpoint, spec)
	if err != nil {
		return nil, err
	}
	t.table, l.table.Parts = &l.table, append(l.table.Parts, &t.Endpoint)
	l.undecided = l.undecided || spec.Claims != nil
	return t, t.update()
}

// newTracker returns an endpoint's records as the last hook left them.
func newTracker[R any](l *Ledger, endpoint string, spec Spec[R]) (*Tracker[R], error) {
	t := &Tracker[R]{
		Endpoint: state.Endpoint[R]{Name: endpoint, Rules: spec.Rules},
		ledger:   l, spec: spec, store: l.shared, role: l.role, depth: l.depth,
	}
	if err := l.mustBeOpen("track " + endpoint); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(l.trackers, func(other tracker) bool { return other.name() == endpoint }) {
		return nil, fmt.Errorf("cannot track %s twice in one ledger", endpoint)
	}
	if err := t.load(); err != nil {
		return nil, err
	}
	l.trackers = append(l.trackers, t)
	return t, nil
}

func (t *Tracker[R]) update() (err error) {
	switch {
	case t.ledger.Leaving():
	case t.role == follower:
		err = t.listen()
	default:
		err = t.observe()
	}
	if t.spec.Claims == nil {
		t.AcceptAll()
	}
	return err
}

// load decodes the endpoint's records, and works out how much of Juju the hook must read.
func (t *Tracker[R]) load() (err error) {
	l := t.ledger
	known := json.Unmarshal([]byte(l.unit.Get(store.LocalKey(t.Name))), &t.local) == nil
	if !known {
		t.local = local{}
	}
	if !known || t.depth == resync {
		t.local.Peer, err = l.checkEndpoint(t.Name, t.spec.Interface, false)
		if err != nil {
			return err
		}
	}
	// Each unit has other peers, so the leader cannot speak for it.
	if t.spec.PerUnit || t.local.Peer || t.Name == l.opts.Peers {
		t.store = l.unit
		if l.role == follower && !l.Leaving() {
			t.role = loner
		}
	}
	missed, err := l.hook.Missed(t.Name)
	if err != nil {
		return err
	}
	promoted := t.role != t.local.Role && (t.role == leader || t.local.Role == follower)
	if !known || missed || promoted {
		t.depth = resync
	}
	if t.role != leader || t.depth == resync {
		t.local.AppMarks = nil
	}
	t.local.Role = t.role

	t.Records = t.decode(t.store)
	if len(t.Records) == 0 && t.role == leader && t.store != l.unit {
		t.Records = t.decode(l.unit) // This unit had a table of its own until now.
	}
	if l.backup.restored != nil {
		t.restore(t.decode(store.New(l.backup.restored)))
	}
	return nil
}

// decode returns the endpoint's records in a store. A damaged one is left out, and has the
// hook read every bag.
func (t *Tracker[R]) decode(from *store.Store) []*state.Record[R] {
	ids := from.RecordIDs(t.Name)
	records, damaged := make([]*state.Record[R], len(ids)), atomic.Bool{}
	inParallel(len(ids), func(i int) {
		rec, text := &state.Record[R]{ID: ids[i]}, from.Get(store.RecordKey(t.Name, ids[i]))
		if json.Unmarshal([]byte(text), rec) == nil && rec.Sound() {
			records[i] = rec
		} else if text != "" {
			damaged.Store(true)
		}
	})
	if damaged.Load() {
		t.depth = resync
	}
	return slices.DeleteFunc(records, func(rec *state.Record[R]) bool { return rec == nil })
}

// inParallel calls do with each number below n, on several cores if n is large.
func inParallel(n int, do func(i int)) {
	const batch = 128
	var working sync.WaitGroup
	for start := batch; start < n; start += batch {
		working.Go(func() {
			for i := start; i < min(start+batch, n); i++ {
				do(i)
			}
		})
	}
	for i := range min(batch, n) {
		do(i)
	}
	working.Wait()
}

// restore takes from a backup's records whatever the table lacks.
func (t *Tracker[R]) restore(backup []*state.Record[R]) {
	for _, theirs := range backup {
		if t.Record(theirs.ID) == nil {
			*t.Meet(theirs.ID) = *theirs
			continue
		}
		for _, s := range theirs.Senders {
			t.Record(theirs.ID).Meet(s.Unit).Adopt(s.Accepted)
		}
	}
}

// stage puts the records that have changed among the store's changes.
func (t *Tracker[R]) stage() error {
	unit := t.ledger.unit
	for _, id := range unit.RecordIDs(t.Name) {
		unit.Set(store.RecordKey(t.Name, id), "")
	}
	if t.role != follower {
		for _, id := range t.store.RecordIDs(t.Name) {
			t.store.Set(store.RecordKey(t.Name, id), "")
		}
		for rec := range t.Live() {
			rec.Senders = slices.DeleteFunc(rec.Senders, func(s *state.Sender[R]) bool {
				return s.Published == nil && (s.Reading == state.Gone || s.Reading == state.Unheard && s.Accepted == nil && s.Salvage == nil)
			})
			key := store.RecordKey(t.Name, rec.ID)
			if len(rec.Senders) == 0 && !rec.Shut && t.store != unit && t.store.Found[key] == "" {
				// Every replica hears of a new relation itself, so that is no cause for a revision.
				t.note(rec.ID).App, t.note(rec.ID).Since = rec.App, rec.Since
			} else if err := t.store.Encode(key, rec); err != nil {
				return err
			}
		}
	}
	for _, marks := range []map[int]string{t.local.AppMarks, t.local.UnitMarks} {
		for id := range marks {
			if rec := t.Record(id); rec == nil || rec.Ended {
				delete(marks, id)
			}
		}
	}
	return unit.Encode(store.LocalKey(t.Name), &t.local)
}

func (t *Tracker[R]) name() string { return t.Name }
func (t *Tracker[R]) confirm()     { t.Confirm() }

func (t *Tracker[R]) awaited() (rev uint64) {
	for rec := range t.Live() {
		for _, s := range rec.Senders {
			rev = max(rev, s.Awaited())
		}
	}
	return rev
}
