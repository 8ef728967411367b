package ledger

import (
	"cmp"
	"reflect"

	"github.com/holdfast-ingress/holdfast/hooks"
)

// Reading is what this unit last made of a sender's bag.
type Reading string

// The readings. Under all but Valid, Empty and Gone, what was accepted is held.
const (
	Valid       Reading = ""
	Empty       Reading = "empty"
	Invalid     Reading = "invalid"
	Unfit       Reading = "unfit"       // invalid for now, so thorough hooks judge it again
	Unread      Reading = "unread"      // the read failed
	Unreachable Reading = "unreachable" // Juju refuses the relation; its claims yield
	Inherited   Reading = "inherited"   // known only from a ruling
	Gone        Reading = "gone"        // departed; kept so that no ruling brings it back
)

// Sender is an application or a unit on the other side of a relation.
// Requests are never changed in place, so they are shared freely.
type Sender[R any] struct {
	Unit     hooks.Unit `json:"unit,omitempty"` // empty for the application
	Reading  Reading    `json:"reading,omitempty"`
	Accepted *R         `json:"accepted,omitempty"`
	// Pending is a valid request that differs from the accepted one.
	Pending *R     `json:"pending,omitempty"`
	Fault   *Fault `json:"fault,omitempty"`
	// Salvage is what a decoder could still read in an invalid bag.
	Salvage *R `json:"salvage,omitempty"`

	// The rest is worked out afresh in each hook.
	ruled    bool   // Accepted is the leader's word
	refusal  *Fault // from the caller's check
	unserved bool   // the check refuses even what was accepted
	clash    *clash
}

// Wants returns the sender's present request, or nil if it has no valid one.
func (s *Sender[R]) Wants() *R {
	switch {
	case s.Reading != Valid:
		return nil
	case s.Pending != nil:
		return s.Pending
	}
	return s.Accepted
}

// Served returns the request to act on, which may be a held one, or nil.
func (s *Sender[R]) Served() *R {
	if s == nil || s.unserved {
		return nil
	}
	return s.Accepted
}

// Withdrawn reports whether the sender has cleared its bag, or has gone.
func (s *Sender[R]) Withdrawn() bool { return s.Reading == Empty || s.Reading == Gone }

// Displaced reports whether what the sender asks for is another's, or cannot be served.
func (s *Sender[R]) Displaced() bool { return s.unserved || s.clash != nil }

// accept changes what is accepted, and leaves what is wanted as it was.
func (s *Sender[R]) accept(request *R) {
	wants := s.Wants()
	s.Accepted, s.Pending = request, wants
	if same(wants, request) {
		s.Pending = nil
	}
}

func same[R any](a, b *R) bool { return a == b || reflect.DeepEqual(a, b) }

// observation is the outcome of reading and decoding one bag.
type observation[R any] struct {
	reading Reading
	request *R // with Invalid, the salvage
	fault   *Fault
}

// next is the transition. It accepts nothing, which is for the allocation to
// do, and lets go of what was accepted only on the sender's own word.
func (s Sender[R]) next(seen observation[R], sticky bool) Sender[R] {
	next := Sender[R]{Unit: s.Unit, Reading: seen.reading, Accepted: s.Accepted, Fault: seen.fault}
	switch seen.reading {
	case Valid:
		if !same(seen.request, s.Accepted) {
			next.Pending = seen.request
		}
	case Gone:
		next.Accepted = nil
	default:
		next.Salvage = cmp.Or(seen.request, s.Salvage)
	}
	if seen.reading == Empty && !sticky {
		next.Accepted, next.Salvage = nil, nil
	}
	return next
}
