package relation

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/digest"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// This file is a follower's side of an endpoint. A follower serves the table, and keeps
// notes of what it has heard and the table does not show yet. They are of two kinds:
//
//   - Its own reading of a sender that claims nothing, such as a backend. It acts on that
//     at once, so that a slow leader costs no request.
//   - Departures. It needs those if it is elected, since Juju tells of each only once.

// A note is what a unit has heard on one relation. The leader's is of one that has yet to send anything.
type note struct {
	App     string                   `json:"app,omitempty"`
	Since   int64                    `json:"since,omitempty"` // on the leader, when it began to wait
	Ended   bool                     `json:"ended,omitempty"`
	Senders map[hooks.Unit]noteEntry `json:"senders,omitempty"`
}

// noteEntry is a reading that is Valid, Empty or Gone.
type noteEntry struct {
	Reading state.Reading    `json:"reading,omitempty"`
	Request *json.RawMessage `json:"request,omitempty"`
	// Over is a digest of the table's entry at the time. Once that changes, the leader has spoken.
	Over string `json:"over,omitempty"`
}

// applyDepartures gives a new leader's record, which may be nil, the departures in a note.
func applyDepartures[R any](rec *state.Record[R], n *note) {
	for unit, entry := range n.Senders {
		if entry.Reading == state.Gone {
			depart(senderOf(rec, unit))
		}
	}
	if n.Ended && rec != nil {
		rec.End()
	}
}

// actsAlone reports whether a follower goes by its own reading of a sender. A sticky
// interface has certificates or guards, on which all replicas must agree.
func (t *Tracker[R]) actsAlone(unit hooks.Unit) bool {
	return !t.spec.Sticky && (t.spec.Claims == nil || t.spec.Backends && unit != "")
}

// listen brings a follower's notes up to date, and lays them over the table's records.
func (t *Tracker[R]) listen() error {
	t.listenToEvent()
	if t.depth > quick {
		if err := t.checkNotes(); err != nil {
			return err
		}
	}
	for _, id := range slices.Sorted(maps.Keys(t.local.Notes)) {
		n, rec := t.local.Notes[id], t.Record(id)
		maps.DeleteFunc(n.Senders, func(unit hooks.Unit, entry noteEntry) bool { return settles(rec, unit, entry) })
		switch {
		case n.Ended && rec == nil, !n.Ended && rec != nil && len(n.Senders) == 0:
			delete(t.local.Notes, id)
		case !n.Ended:
			t.overlay(t.Meet(id), n)
		case t.actsAlone(""):
			rec.End()
		}
	}
	return nil
}

// note returns the note on a relation that exists.
func (t *Tracker[R]) note(id int) *note {
	if t.local.Notes == nil {
		t.local.Notes = map[int]*note{}
	}
	n := cmp.Or(t.local.Notes[id], &note{})
	if n.Senders == nil {
		n.Senders = map[hooks.Unit]noteEntry{}
	}
	if rec := t.Record(id); rec != nil {
		n.App = cmp.Or(n.App, rec.App)
	}
	n.Ended, t.local.Notes[id] = false, n
	return n
}

func (t *Tracker[R]) listenToEvent() {
	event, ours := t.event()
	if !ours {
		return
	}
	n := t.note(event.Relation.ID)
	t.retryBags(event.Relation.ID)
	n.App = cmp.Or(event.RemoteApp, n.App)
	switch event.Kind {
	case hooks.RelationBroken:
		n.Ended = true
	case hooks.RelationDeparted:
		if event.RemoteUnit != "" {
			n.Senders[event.RemoteUnit] = noteEntry{Reading: state.Gone}
		}
	case hooks.RelationChanged:
		t.noteReading(event.Relation.ID, n, event.RemoteUnit)
	}
}

// noteReading notes a valid or an empty bag. What becomes of any other is the leader's to say.
func (t *Tracker[R]) noteReading(id int, n *note, unit hooks.Unit) {
	delete(n.Senders, unit)
	if !t.actsAlone(unit) {
		return
	}
	seen, reads := t.judge(&state.Record[R]{ID: id, App: n.App}, unit)
	if reads && (seen.Reading == state.Valid || seen.Reading == state.Empty) {
		entry := noteEntry{Reading: seen.Reading, Over: digestOf(t.Record(id), unit)}
		if seen.Request != nil {
			text, _ := json.Marshal(seen.Request) // A request that cannot be encoded fails the leader's Commit.
			entry.Request = new(json.RawMessage(text))
		}
		n.Senders[unit] = entry
	}
}

// checkNotes is a follower's round. It lists the relations, for the sake of its own bags,
// and reads again whatever it has notes on, in case a hook was skipped.
func (t *Tracker[R]) checkNotes() error {
	ids, listed, err := t.list()
	if !listed {
		return err
	}
	t.due = map[int]bool{}
	for _, id := range ids {
		n := t.note(id)
		t.retryBags(id)
		t.due[id] = t.inTurn(id)
		if len(n.Senders) == 0 {
			continue
		}
		units, err := t.ledger.hook.RemoteUnits(hooks.Relation{Endpoint: t.Name, ID: id})
		for _, unit := range slices.Sorted(maps.Keys(n.Senders)) {
			if unit == "" || slices.Contains(units, unit) {
				t.noteReading(id, n, unit)
			} else if err == nil {
				n.Senders[unit] = noteEntry{Reading: state.Gone}
			}
		}
	}
	for id, n := range t.local.Notes {
		_, there := t.due[id]
		n.Ended = !there
	}
	return nil
}

func senderOf[R any](rec *state.Record[R], unit hooks.Unit) *state.Sender[R] {
	if rec == nil {
		return nil
	}
	return rec.Sender(unit)
}

func digestOf[R any](rec *state.Record[R], unit hooks.Unit) string {
	text, _ := json.Marshal(senderOf(rec, unit)) // It was decoded from JSON.
	return digest.Of(text)
}

// settles reports whether the table's record, which may be nil, has made a note needless.
func settles[R any](rec *state.Record[R], unit hooks.Unit, entry noteEntry) bool {
	s := senderOf(rec, unit)
	if entry.Reading == state.Gone {
		return s == nil
	}
	agrees := s != nil && s.Reading == entry.Reading && reflect.DeepEqual(s.Wants(), stored[R](entry.Request))
	return agrees || entry.Over != digestOf(rec, unit)
}

func (t *Tracker[R]) overlay(rec *state.Record[R], n *note) {
	rec.App = cmp.Or(rec.App, n.App)
	for unit, entry := range n.Senders {
		if t.actsAlone(unit) {
			rec.Meet(unit).Hear(state.Seen[R]{Reading: entry.Reading, Request: stored[R](entry.Request)}, false)
		}
	}
}
