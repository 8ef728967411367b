package relation

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation/internal/store"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// This file reads the other side's bags, for a unit that decides.

// defaultMaxBag is the most bytes in a remote bag, unless its Spec says more.
const defaultMaxBag = 64 << 10

// observe brings the records up to date with the event, and in a thorough hook with
// Juju's listing.
func (t *Tracker[R]) observe() (err error) {
	// The last leader may have gone before it heard of a departure that this unit did.
	for id, n := range t.local.Notes {
		if t.Record(id) == nil && n.Since > 0 {
			*t.Meet(id) = state.Record[R]{ID: id, App: n.App, State: Waiting, Since: n.Since}
		}
		applyDepartures(t.Record(id), n)
	}
	t.local.Notes = nil
	t.observeEvent()
	if t.depth > quick {
		err = t.survey()
	}
	t.readOwnPeerBag()
	return err
}

// readOwnPeerBag reads our application's bag on a peer relation, in every hook. Juju may run
// many others before it tells a leader of its own write, or a new leader of the last one's.
func (t *Tracker[R]) readOwnPeerBag() {
	l := t.ledger
	if rel, _ := l.Peers(); rel.Endpoint == t.Name {
		t.Meet(rel.ID).App = l.hook.Unit.App()
	}
	for rec := range t.Live() {
		if rec.App == l.hook.Unit.App() {
			t.read(rec, "")
		}
	}
}

// event returns the hook's event, if it is of this endpoint.
func (t *Tracker[R]) event() (event hooks.Event, ours bool) {
	event = t.ledger.hook.Event
	return event, event.Kind.IsRelation() && event.Relation.Endpoint == t.Name
}

func (t *Tracker[R]) observeEvent() {
	event, ours := t.event()
	if !ours {
		return
	}
	unknown := t.Record(event.Relation.ID) == nil
	rec := t.Meet(event.Relation.ID)
	if event.Kind == hooks.RelationBroken {
		rec.End()
		return
	}
	t.reopen(rec)
	rec.App = cmp.Or(event.RemoteApp, rec.App)
	if rec.Mends(event.RemoteUnit) {
		rec.Pardon()
	}
	switch {
	case event.Kind == hooks.RelationChanged && unknown: // relation-created was skipped.
		t.surveyRelation(rec, true)
	case event.Kind == hooks.RelationChanged:
		t.read(rec, event.RemoteUnit)
	case event.Kind == hooks.RelationDeparted && event.RemoteUnit != "":
		depart(rec.Sender(event.RemoteUnit))
	}
}

// depart takes a sender that may be nil.
func depart[R any](s *state.Sender[R]) {
	if s != nil {
		s.Hear(state.Seen[R]{Reading: state.Gone}, false)
	}
}

// reopen is for a relation that Juju has just shown, so that our bags there are tried again.
func (t *Tracker[R]) reopen(rec *state.Record[R]) {
	rec.Ended, rec.Shut = false, false
	t.retryBags(rec.ID)
}

func (t *Tracker[R]) retryBags(id int) {
	for _, marks := range []map[int]string{t.local.AppMarks, t.local.UnitMarks} {
		if marks[id] == refusedMark {
			delete(marks, id)
		}
	}
}

// list returns the endpoint's relations, or false if Juju would not list them. A failed
// listing shows nothing, so it must drop nothing.
func (t *Tracker[R]) list() (ids []int, listed bool, err error) {
	relations, err := t.ledger.hook.Relations(t.Name)
	if _, refused := errors.AsType[*hooks.ToolError](err); refused {
		if t.depth == resync {
			t.local.Role = "" // The next hook tries again.
		}
		return nil, false, nil
	}
	for _, rel := range relations {
		ids = append(ids, rel.ID)
	}
	return ids, err == nil, err
}

// survey lists the endpoint's relations, stands in for each relation-changed that Juju
// will never send, and drops what has gone without a hook.
func (t *Tracker[R]) survey() error {
	ids, listed, err := t.list()
	if !listed {
		return err
	}
	// A new leader's table may have senders that Juju has yet to tell this unit of. Only by
	// update-status is Juju sure to have caught up.
	sure := t.ledger.hook.Event.Kind == hooks.UpdateStatus || t.depth == resync && !t.ledger.peers.Heir && !t.ledger.peers.Alone
	t.due, t.listed = map[int]bool{}, map[int][]hooks.Unit{}
	for _, id := range ids {
		unknown := t.Record(id) == nil
		rec := t.Meet(id)
		t.due[id] = unknown || rec.Ended || t.inRound(rec)
		t.reopen(rec)
		rec.Pardon()
		if !t.isDue(rec) {
			continue
		}
		if units, known := t.surveyRelation(rec, t.depth == resync); sure && known {
			t.listed[id] = units
			t.dropUnlisted(rec)
		}
	}
	for _, rec := range t.Records {
		if _, there := t.due[rec.ID]; sure && !there {
			rec.End()
		}
	}
	return nil
}

// dropUnlisted has each unit depart that is sure to have left a relation.
func (t *Tracker[R]) dropUnlisted(rec *state.Record[R]) {
	units, known := t.listed[rec.ID]
	for _, s := range rec.Senders {
		if _, there := slices.BinarySearch(units, s.Unit); known && !there && s.Unit != "" {
			depart(s)
		}
	}
}

// surveyRelation judges a relation's bags that have yet to be judged, or with all every
// one. It returns the relation's units, if it could list them.
func (t *Tracker[R]) surveyRelation(rec *state.Record[R], all bool) (units []hooks.Unit, known bool) {
	h, rel := t.ledger.hook, t.Relation(rec)
	if t.spec.Unit != nil {
		found, err := h.RemoteUnits(rel)
		units, known = slices.Sorted(slices.Values(found)), err == nil
		if all && err != nil && !errors.Is(err, hooks.ErrRelationGone) {
			t.local.Role = "" // The next hook tries again.
		}
	}
	if rec.App == "" && len(units) > 0 {
		rec.App = units[0].App()
	}
	if rec.App == "" {
		rec.App, _ = h.RemoteApp(rel) // If this fails, the read of its bag fails too.
	}
	for _, unit := range append([]hooks.Unit{""}, units...) {
		s := rec.Sender(unit)
		if s == nil || all || !s.Reading.Judged() {
			t.read(rec, unit)
		}
	}
	return units, known
}

// read judges one bag. A request that would take the store past its quota is refused
// until there is room.
func (t *Tracker[R]) read(rec *state.Record[R], unit hooks.Unit) {
	seen, reads := t.judge(rec, unit)
	if !reads {
		return
	}
	// perSender is about what a served sender takes besides its request, and slack is how much
	// a served request may still grow when the store is full, so that a backend can always move.
	const perSender, slack = 200, 24
	s := rec.Meet(unit)
	next := *s
	next.Hear(seen, t.spec.Sticky)
	growth := encodedSize(next.Pending) + encodedSize(next.Salvage) - encodedSize(s.Pending) - encodedSize(s.Salvage)
	if next.Pending != nil && t.store.Size+growth > t.store.RequestQuota && encodedSize(next.Pending) > encodedSize(s.Accepted)+slack {
		fault := state.Faultf("", "does not fit: %s is full (requests may fill %d KiB)", t.store.Name, t.store.RequestQuota>>10)
		s.Hear(state.Seen[R]{Reading: state.Unfit, Fault: fault}, t.spec.Sticky)
		return
	}
	if s.Accepted == nil && s.Pending == nil && next.Pending != nil {
		growth += perSender
	}
	*s = next
	t.store.Size += growth
}

func encodedSize[R any](request *R) int {
	if request == nil {
		return 0
	}
	text, _ := json.Marshal(request) // A request that cannot be encoded fails Commit.
	return len(text)
}

func (t *Tracker[R]) bag(rec *state.Record[R], unit hooks.Unit) (hooks.Bag, error) {
	switch {
	case unit != "":
		return t.ledger.hook.UnitBag(t.Relation(rec), unit)
	case rec.App == "":
		return nil, hooks.ErrRelationGone
	case t.Name == t.ledger.opts.Peers && t.ledger.peers.bag != nil:
		return maps.Clone(t.ledger.peers.bag), nil
	}
	return t.ledger.hook.AppBag(t.Relation(rec), rec.App)
}

// judge reads and decodes one bag, unless the interface has no use for that kind. No other
// code decodes remote data.
func (t *Tracker[R]) judge(rec *state.Record[R], unit hooks.Unit) (seen state.Seen[R], reads bool) {
	decode := t.spec.Unit
	if unit == "" {
		decode = t.spec.App
	}
	if decode == nil || unit == t.ledger.hook.Unit {
		return seen, false
	}
	bag, err := t.bag(rec, unit)
	maps.DeleteFunc(bag, func(key, _ string) bool {
		// Juju writes the first three and the ledger the rest, so they are no word from the sender.
		return key == "ingress-address" || key == "egress-subnets" || key == "private-address" ||
			t.Name == t.ledger.opts.Peers && (store.OwnsKey(key) || key == progressKey)
	})
	if err == nil && len(bag) > 0 {
		err = cmp.Or(checkSize(bag, cmp.Or(t.spec.MaxBag, defaultMaxBag)), t.locate(rec))
	}
	if err == nil && (len(bag) > 0 || unit != "" && t.spec.SilentUnits) {
		seen.Request, err = decode(bag)
	}
	if err == nil && seen.Request != nil && t.spec.Vouch != nil {
		seen.Request, err = t.vouch(rec, unit, seen.Request)
	}
	switch fault, invalid := errors.AsType[*state.Fault](err); {
	case errors.Is(err, hooks.ErrRelationGone):
		return state.Seen[R]{Reading: state.Unreachable}, true
	case invalid && fault.Passing:
		return state.Seen[R]{Reading: state.Unfit, Fault: fault}, true
	case invalid:
		seen.Reading, seen.Fault = state.Invalid, fault
	case err != nil:
		return state.Seen[R]{Reading: state.Unread}, true
	case seen.Request == nil && len(bag) > 0 && !t.spec.Sticky && t.holds(rec.ID, unit):
		seen.Reading, seen.Fault = state.Invalid, state.Faultf("", "has none of the expected keys, only %s", listKeys(bag))
	case seen.Request == nil:
		seen.Reading = state.Empty
	}
	return seen, true
}

// vouch returns the request, or else its salvage and why it is refused.
func (t *Tracker[R]) vouch(rec *state.Record[R], unit hooks.Unit, request *R) (*R, error) {
	switch err := t.spec.Vouch(rec, unit, request); {
	case err == nil:
		return request, nil
	case t.spec.Salvage == nil:
		return nil, err
	default:
		return t.spec.Salvage(request), err
	}
}

// holds reports whether a request is accepted from a sender.
func (t *Tracker[R]) holds(id int, unit hooks.Unit) bool {
	s := senderOf(t.Record(id), unit)
	return s != nil && s.Accepted != nil
}

func checkSize(bag hooks.Bag, limit int) error {
	size := store.SizeOf(bag)
	if size <= limit {
		return nil
	}
	largest := slices.MaxFunc(slices.Sorted(maps.Keys(bag)), func(a, b string) int {
		return cmp.Compare(len(a)+len(bag[a]), len(b)+len(bag[b]))
	})
	return state.Faultf(largest, "too large: the bag holds %d bytes, and the limit is %d KiB", size, limit>>10)
}

// probe marks a relation's senders unreachable, and reports true, if Juju lists the relation
// and refuses to let us read it. It undoes the last decision if so.
func (t *Tracker[R]) probe(rel hooks.Relation, unit hooks.Unit) bool {
	rec := t.Record(rel.ID)
	if rel.Endpoint != t.Name || rec.Ended || t.probed[rel.ID] {
		return false
	}
	if t.probed == nil {
		t.probed = map[int]bool{}
	}
	t.probed[rel.ID] = true
	if _, err := t.bag(rec, unit); !errors.Is(err, hooks.ErrRelationGone) {
		return false
	}
	// Juju also refuses a new leader the relations that it has yet to tell it of.
	if ids, _, _ := t.list(); !slices.Contains(ids, rel.ID) {
		return false
	}
	t.table.Undo()
	for _, s := range rec.Senders {
		if s.Accepted != nil && !s.Withdrawn() {
			s.Hear(state.Seen[R]{Reading: state.Unreachable}, false)
		}
	}
	return true
}
