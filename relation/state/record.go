package state

import (
	"cmp"
	"iter"
	"slices"
	"strings"
)

// A Record is the table's entry for one relation.
type Record[R any] struct {
	ID      int          `json:"-"`
	App     string       `json:"app,omitempty"`     // Juju's name for the other side
	Senders []*Sender[R] `json:"senders,omitempty"` // in order of unit name, so the application is first
	// Origin is [Here], or the UUID of the other side's model. It is empty until Juju has said.
	Origin string `json:"origin,omitempty"`
	// Shut says that Juju refused the last write to our own bag there.
	Shut bool `json:"shut,omitempty"`
	// State is the one that was last logged, and Since is when it began, in Unix time.
	State State `json:"state,omitempty"`
	Since int64 `json:"since,omitempty"`

	// Ended says that the relation is broken. The record leaves the table with this hook.
	Ended bool `json:"-"`
}

// Here is the [Record.Origin] of an application in this model.
const Here = "here"

// Foreign returns what stands for the other side's model, or "" if that is this model.
// Before Juju 3.6.2 the only sign of another model is a name such as "remote-1f0c…", and
// that name then stands for the model.
func (r *Record[R]) Foreign() string {
	const hexDigits = 32
	token, marked := strings.CutPrefix(r.App, "remote-")
	switch {
	case r.Origin == Here:
		return ""
	case r.Origin == "" && marked && len(token) == hexDigits:
		return r.App
	}
	return r.Origin
}

func (r *Record[R]) search(unit Unit) (int, bool) {
	return slices.BinarySearchFunc(r.Senders, unit, func(s *Sender[R], unit Unit) int { return cmp.Compare(s.Unit, unit) })
}

// Sender returns a unit's entry, or for "" the application's, or nil.
func (r *Record[R]) Sender(unit Unit) *Sender[R] {
	i, found := r.search(unit)
	if !found {
		return nil
	}
	return r.Senders[i]
}

// Meet is [Record.Sender], but adds an [Unheard] sender if there is none.
func (r *Record[R]) Meet(unit Unit) *Sender[R] {
	i, found := r.search(unit)
	if !found {
		r.Senders = slices.Insert(r.Senders, i, &Sender[R]{Unit: unit, Reading: Unheard})
	}
	return r.Senders[i]
}

// End is the transition for relation-broken. Senders without an address keep their
// requests, so that the rest of the hook can tell what has gone.
func (r *Record[R]) End() {
	r.Ended = true
	for _, s := range r.Senders {
		if s.Target() != nil {
			s.Hear(Seen[R]{Reading: Gone}, false)
		}
	}
}

// Refuse is for a write to our bag that Juju has refused. The routes of senders that have
// withdrawn go all the same, or they would keep their claims for as long as that lasts.
func (r *Record[R]) Refuse() {
	r.Shut = true
	for _, s := range r.Senders {
		if s.Withdrawn() && s.Target() != nil {
			s.Accepted = nil
			s.loseAddress()
		}
	}
}

// Sound reports whether a decoded record keeps the order that lookups rely on.
func (r *Record[R]) Sound() bool {
	return !slices.Contains(r.Senders, nil) && slices.IsSortedFunc(r.Senders, func(a, b *Sender[R]) int { return cmp.Compare(a.Unit, b.Unit) })
}

// nameOf returns what messages call a sender.
func (r *Record[R]) nameOf(s *Sender[R]) string { return cmp.Or(string(s.Unit), r.App) }

// An Endpoint is the table's part for one of the charm's endpoints.
type Endpoint[R any] struct {
	Name    string
	Rules   Rules[R]
	Records []*Record[R] // in the order of their IDs
}

func (e *Endpoint[R]) search(id int) (int, bool) {
	return slices.BinarySearchFunc(e.Records, id, func(r *Record[R], id int) int { return cmp.Compare(r.ID, id) })
}

// Record returns a relation's record, or nil.
func (e *Endpoint[R]) Record(id int) *Record[R] {
	i, found := e.search(id)
	if !found {
		return nil
	}
	return e.Records[i]
}

// Meet is [Endpoint.Record], but adds an empty record if there is none.
func (e *Endpoint[R]) Meet(id int) *Record[R] {
	i, found := e.search(id)
	if !found {
		e.Records = slices.Insert(e.Records, i, &Record[R]{ID: id})
	}
	return e.Records[i]
}

// Live yields the records of the relations that have not ended.
func (e *Endpoint[R]) Live() iter.Seq[*Record[R]] {
	return func(yield func(*Record[R]) bool) {
		for _, rec := range e.Records {
			if !rec.Ended && !yield(rec) {
				return
			}
		}
	}
}

// Oldest returns the application on the oldest live relation, or nil.
func (e *Endpoint[R]) Oldest() *Sender[R] {
	for rec := range e.Live() {
		return rec.Sender("")
	}
	return nil
}

// Relation returns Juju's handle for a record.
func (e *Endpoint[R]) Relation(rec *Record[R]) Relation {
	return Relation{Endpoint: e.Name, ID: rec.ID}
}

func (e *Endpoint[R]) senders() iter.Seq2[*Record[R], *Sender[R]] {
	return func(yield func(*Record[R], *Sender[R]) bool) {
		for _, rec := range e.Records {
			for _, s := range rec.Senders {
				if !yield(rec, s) {
					return
				}
			}
		}
	}
}
