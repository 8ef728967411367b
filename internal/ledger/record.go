package ledger

import (
	"cmp"
	"slices"

	"github.com/holdfast-ingress/holdfast/hooks"
)

// Presence is whether a relation is there to be used.
type Presence string

// These are the presences. Our own bags are written only where a relation is Present.
const (
	Present  Presence = ""
	Rumoured Presence = "inherited"   // A ruling has it, and Juju has yet to tell this unit of it.
	Refused  Presence = "unreachable" // Juju lists it, but refused us our own bag there.
	Broken   Presence = "gone"        // It is over, and its record stays so that no ruling brings it back.
)

// Record is what is known of one relation.
type Record[R any] struct {
	ID       int          `json:"id"`
	App      string       `json:"app,omitempty"` // App is Juju's name for the other side.
	Presence Presence     `json:"reading,omitempty"`
	Senders  []*Sender[R] `json:"senders,omitempty"` // They are in order of unit name, so the application is first.

	// State is the one that was last logged, and Since is when it began, in Unix time.
	State State `json:"state,omitempty"`
	Since int64 `json:"since,omitempty"`

	// Answers is what a provider of ingress has published here.
	Answers []Answer `json:"answers,omitempty"`
	// AppMark and UnitMark stand for what [Table.Publish] last wrote.
	AppMark  string `json:"app-mark,omitempty"`
	UnitMark string `json:"unit-mark,omitempty"`

	due bool // This hook's round checks the relation.
}

// Answer is one published URL.
type Answer struct {
	Name string     `json:"name,omitempty"` // Name is its key in a per-unit answer.
	Unit hooks.Unit `json:"unit,omitempty"` // Unit is whose URL it is, where that is known.
	URL  string     `json:"url"`
	// Left marks a URL that we found in our bag and have no record of publishing.
	Left bool `json:"left,omitempty"`
}

func (r *Record[R]) search(unit hooks.Unit) (int, bool) {
	return slices.BinarySearchFunc(r.Senders, unit, func(s *Sender[R], unit hooks.Unit) int {
		return cmp.Compare(s.Unit, unit)
	})
}

// Sender returns a unit's entry, or for "" the application's, or nil.
func (r *Record[R]) Sender(unit hooks.Unit) *Sender[R] {
	if i, found := r.search(unit); found {
		return r.Senders[i]
	}
	return nil
}

// sender returns a unit's entry. A new one is Inherited, since we have yet to read its bag.
func (r *Record[R]) sender(unit hooks.Unit) *Sender[R] {
	i, found := r.search(unit)
	if !found {
		r.Senders = slices.Insert(r.Senders, i, &Sender[R]{Unit: unit, Reading: Inherited})
	}
	return r.Senders[i]
}

// name is how a sender is called in a message.
func (r *Record[R]) name(s *Sender[R]) string { return cmp.Or(string(s.Unit), r.App) }

// records holds one endpoint's relations, in the order of their IDs.
type records[R any] []*Record[R]

func (rs records[R]) search(id int) (int, bool) {
	return slices.BinarySearchFunc(rs, id, func(r *Record[R], id int) int { return cmp.Compare(r.ID, id) })
}

func (rs records[R]) find(id int) *Record[R] {
	if i, found := rs.search(id); found {
		return rs[i]
	}
	return nil
}

// record returns a relation's record, added with the given presence if it is new.
func (rs *records[R]) record(id int, presence Presence) *Record[R] {
	i, found := rs.search(id)
	if !found {
		*rs = slices.Insert(*rs, i, &Record[R]{ID: id, Presence: presence})
	}
	return (*rs)[i]
}

// sound reports whether decoded records keep the order that lookups rely on.
func (rs records[R]) sound() bool {
	for i, r := range rs {
		if r == nil || i > 0 && rs[i-1].ID >= r.ID {
			return false
		}
		for j, s := range r.Senders {
			if s == nil || j > 0 && r.Senders[j-1].Unit >= s.Unit {
				return false
			}
		}
	}
	return true
}
