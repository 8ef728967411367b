package state

import (
	"cmp"
	"reflect"
)

// A Reading is what the last read of a sender's bag found.
type Reading string

// The readings. Only Empty and Gone end what was accepted from the sender.
const (
	Valid       Reading = ""            // The bag holds a good request.
	Empty       Reading = "empty"       // The bag holds no request.
	Invalid     Reading = "invalid"     // The bag is at fault, and is judged again when it changes.
	Unfit       Reading = "unfit"       // The fault may pass with time, so the bag is also judged again at update-status.
	Unread      Reading = "unread"      // The read failed, and is tried again.
	Unreachable Reading = "unreachable" // Juju refuses the relation, so the sender's claims go to anyone who asks.
	Unheard     Reading = "unheard"     // The bag has never been read.
	Gone        Reading = "gone"        // The unit has departed, or the relation is broken.
)

// Judged reports whether the bag needs no further read until it changes.
func (r Reading) Judged() bool { return r == Valid || r == Empty || r == Invalid }

// A Sender is an application or a unit on the other side of a relation, which makes
// requests of type R. Requests are never changed in place, so they are shared freely.
type Sender[R any] struct {
	Unit    Unit    `json:"unit,omitempty"` // empty for the application
	Reading Reading `json:"reading,omitempty"`
	// Accepted is the request that is served. Pending is a valid one that differs from it.
	Accepted *R `json:"accepted,omitempty"`
	Pending  *R `json:"pending,omitempty"`
	// Fault is what is wrong with the bag, and Salvage what could still be read in it.
	Fault   *Fault `json:"fault,omitempty"`
	Salvage *R     `json:"salvage,omitempty"`
	// Blocked is why a valid request is not accepted, or not where it should be.
	Blocked *Fault `json:"blocked,omitempty"`

	// Fallback is set until the proxy has loaded Accepted. Rejected is why the proxy
	// would not load a request, which is then not offered again for a while.
	Fallback *Fallback[R] `json:"fallback,omitempty"`
	Rejected *Fault       `json:"rejected,omitempty"`

	// Binding is zero unless the sender is given a URL.
	Binding
	// Alias is the name that our bag lists the URL under, if that is not Unit.
	Alias string `json:"alias,omitempty"`

	refusal  *Fault // why this hook's check refuses a request
	unserved bool   // The check refuses even the accepted request.
}

// A Fallback is what was accepted from a sender before a request that the proxy may yet reject.
type Fallback[R any] struct {
	Request *R `json:"request,omitempty"` // nil if nothing was
}

// Seen is the outcome of reading a bag, or the news of a departure.
type Seen[R any] struct {
	Reading Reading
	// Request is the valid one, or with an Invalid reading what could be salvaged.
	Request *R
	Fault   *Fault
}

// Hear is the transition for news from Juju. It accepts nothing. It drops the accepted
// request only if the sender has withdrawn it, and even then a request with an address
// stays until [Advance] has taken back its URL. With sticky, to clear a bag withdraws nothing.
func (s *Sender[R]) Hear(seen Seen[R], sticky bool) {
	s.Reading, s.Fault, s.Pending, s.Rejected = seen.Reading, seen.Fault, nil, nil
	switch {
	case seen.Reading == Valid:
		s.Salvage, s.Pending = nil, seen.Request
		s.accept(s.Accepted)
	case seen.Reading == Gone || seen.Reading == Empty && !sticky:
		s.Salvage, s.Fallback = nil, nil
		if s.Target() == nil {
			s.Accepted = nil
		}
	default:
		s.Salvage = cmp.Or(seen.Request, s.Salvage)
	}
}

// accept changes the accepted request, and leaves the wanted one as it is.
func (s *Sender[R]) accept(request *R) {
	wants := s.Wants()
	s.Accepted, s.Pending = request, wants
	if same(wants, request) {
		s.Pending = nil
	}
}

// Adopt accepts a request that an earlier charm was serving, unless the sender has
// withdrawn or has an accepted request already. It must come before [Table.Decide].
func (s *Sender[R]) Adopt(request *R) {
	if s != nil && s.Accepted == nil && !s.Withdrawn() {
		s.accept(request)
	}
}

// Wants returns the sender's present request, or nil if it has no valid one.
func (s *Sender[R]) Wants() *R {
	if s.Reading != Valid {
		return nil
	}
	return cmp.Or(s.Pending, s.Accepted)
}

// Served returns the request to act on, or nil. The sender may be nil.
func (s *Sender[R]) Served() *R {
	if s == nil || s.unserved {
		return nil
	}
	return s.Accepted
}

// Withdrawn reports whether the sender has cleared its bag, or has gone.
func (s *Sender[R]) Withdrawn() bool { return s.Reading == Empty || s.Reading == Gone }

// Refused reports whether [Rules.Check] has refused a request of the sender's in this hook.
func (s *Sender[R]) Refused() bool { return s.refusal != nil }

func same[R any](a, b *R) bool { return a == b || reflect.DeepEqual(a, b) }
