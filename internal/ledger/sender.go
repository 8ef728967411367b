package ledger

import (
	"cmp"
	"reflect"

	"github.com/holdfast-ingress/holdfast/hooks"
)

// Reading is a sender's state: what this unit last made of its bag.
// [Sender.next] is its one transition, and docs/states.md draws the machine.
type Reading string

// These are the readings. Under all but Valid, Empty and Gone, what was accepted is held.
const (
	Valid       Reading = ""            // The bag holds a good request.
	Empty       Reading = "empty"       // The bag holds no request.
	Invalid     Reading = "invalid"     // The bag is at fault, and is judged again when it changes.
	Unfit       Reading = "unfit"       // The fault may pass with time, so thorough hooks judge the bag again.
	Unread      Reading = "unread"      // The read failed, so thorough hooks try again.
	Unreachable Reading = "unreachable" // Juju refuses the relation, so the sender's claims yield to others.
	Inherited   Reading = "inherited"   // We know the sender only from a ruling, and have yet to read its bag.
	Gone        Reading = "gone"        // It has departed, and its entry stays so that no ruling brings it back.
)

// owesRead reports whether a listed sender's bag has yet to be judged for good.
func (r Reading) owesRead() bool { return r != Valid && r != Empty && r != Invalid }

// Sender is an application or a unit on the other side of a relation.
// Requests are never changed in place, so they are shared freely.
type Sender[R any] struct {
	Unit     hooks.Unit `json:"unit,omitempty"` // Unit is empty for the application.
	Reading  Reading    `json:"reading,omitempty"`
	Accepted *R         `json:"accepted,omitempty"`
	// Pending is a valid request that differs from the accepted one.
	Pending *R     `json:"pending,omitempty"`
	Fault   *Fault `json:"fault,omitempty"`
	// Salvage is what a decoder could still read in an invalid bag.
	Salvage *R `json:"salvage,omitempty"`
	// Fallback is set while the caller has yet to confirm what is accepted.
	Fallback *Fallback[R] `json:"fallback,omitempty"`
	// Rejected keeps a sender that the caller has rejected from bidding. Its cause is
	// empty if another sender of the same route shows the reason.
	Rejected *Fault `json:"rejected,omitempty"`

	// The rest is worked out afresh in each hook.
	ruled    bool   // Accepted comes from a ruling.
	refusal  *Fault // This is why the caller's check refuses a request.
	unserved bool   // The check refuses even what was accepted.
	clash    *clash // This claim keeps the sender from what it wants.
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

// Adopt holds a request that an earlier charm was serving for a sender that is
// still there and has none accepted. It must come before [Ledger.Decide].
func (s *Sender[R]) Adopt(request *R) {
	if s != nil {
		s.step(input[R]{kind: adopted, request: request}, false)
	}
}

// input is one thing that happens to a sender.
type input[R any] struct {
	kind    inputKind
	request *R
	salvage *R
	fault   *Fault
}

type inputKind string

const (
	// These are the outcomes of reading the sender's bag.
	sawRequest  inputKind = "a good request"
	sawNothing  inputKind = "no request"
	sawFault    inputKind = "a fault"
	sawPassing  inputKind = "a passing fault"
	readFailed  inputKind = "a failed read"
	readRefused inputKind = "a refused read"

	departed inputKind = "a departure" // Juju says that the sender has left.

	// These say what is accepted, which may be nothing.
	granted   inputKind = "a grant"             // The allocation of claims has decided.
	overruled inputKind = "a ruling"            // The leader, a peer or the backup has.
	adopted   inputKind = "an adoption"         // An earlier charm had.
	tried     inputKind = "a provisional grant" // The allocation has decided, and the caller may still object.
	rejected  inputKind = "a rejection"         // The caller has objected.
)

// next is the one transition of a sender. Reading a bag accepts nothing, and lets
// go of what was accepted only on the sender's own word. With sticky, not even a
// cleared bag is such a word.
func (s Sender[R]) next(in input[R], sticky bool) Sender[R] {
	holding := func(reading Reading) Sender[R] {
		return Sender[R]{
			Unit: s.Unit, Reading: reading, Accepted: s.Accepted, Fallback: s.Fallback,
			Fault: in.fault, Salvage: cmp.Or(in.salvage, s.Salvage),
		}
	}
	switch in.kind {
	case sawRequest:
		return Sender[R]{Unit: s.Unit, Reading: Valid, Pending: in.request, Fallback: s.Fallback}.accepting(s.Accepted)
	case sawNothing:
		if sticky {
			return holding(Empty)
		}
		return Sender[R]{Unit: s.Unit, Reading: Empty}
	case sawFault:
		return holding(Invalid)
	case sawPassing:
		return holding(Unfit)
	case readFailed:
		return holding(Unread)
	case readRefused:
		return holding(Unreachable)
	case departed:
		return Sender[R]{Unit: s.Unit, Reading: Gone}
	case granted:
		return s.accepting(in.request)
	case tried:
		if s.Fallback = cmp.Or(s.Fallback, &Fallback[R]{s.Accepted}); same(s.Fallback.Request, in.request) {
			s.Fallback = nil
		}
		return s.accepting(in.request)
	case rejected:
		s.Fallback, s.Rejected = nil, in.fault
		return s.accepting(in.request)
	case adopted:
		if s.Accepted == nil && !s.Withdrawn() {
			return s.accepting(in.request)
		}
	case overruled:
		if s.Reading == Gone || s.Reading == Empty && !sticky {
			return s // We have the sender's own word, which the ruling has yet to hear.
		}
		if s.Reading != Valid {
			s.Salvage = cmp.Or(s.Salvage, in.salvage)
		}
		if in.request == nil && sticky {
			return s // A certificate or a guard that we have is better than none.
		}
		s.ruled, s.Fallback = true, nil
		return s.accepting(in.request)
	}
	return s
}

// accepting returns s with another request accepted, and the same one wanted.
func (s Sender[R]) accepting(request *R) Sender[R] {
	wants := s.Wants()
	s.Accepted, s.Pending = request, wants
	if same(wants, request) {
		s.Pending = nil
	}
	return s
}

// step takes the transition in place.
func (s *Sender[R]) step(in input[R], sticky bool) { *s = s.next(in, sticky) }

func (s *Sender[R]) accept(request *R) { s.step(input[R]{kind: granted, request: request}, false) }

func (s *Sender[R]) depart() { s.step(input[R]{kind: departed}, false) }

func same[R any](a, b *R) bool { return a == b || reflect.DeepEqual(a, b) }
