package ledger

import (
	"slices"

	"github.com/holdfast-ingress/holdfast/hooks"
)

// A proxy may learn only by trying that it cannot serve a request. So in a wary
// ledger a grant is provisional until the caller confirms it, and the sender keeps
// what it had before, in case the caller rejects it instead.

// Fallback is what a sender had accepted before a grant that is still provisional.
type Fallback[R any] struct {
	Request *R `json:"request,omitempty"` // It is nil if the sender had nothing.
}

// Confirm makes every grant on the endpoint final.
func (t *Table[R]) Confirm() {
	for _, s := range t.senders() {
		s.Fallback = nil
	}
}

// Reject takes back a route that has been decided, and decides again. Each group is
// the senders that make up the route on one relation, with its owner first. Those
// whose grant is provisional fall back. If none is, the owners lose what they have.
func (t *Table[R]) Reject(groups [][]*Sender[R], fault *Fault) {
	l := t.ledger
	provisional := func(s *Sender[R]) bool { return s.Fallback != nil && s.Accepted != nil }
	anyProvisional := slices.ContainsFunc(slices.Concat(groups...), provisional)
	verdicts := map[*Sender[R]]input[R]{}
	for _, senders := range groups {
		shown := fault
		for i, s := range senders {
			switch {
			case provisional(s):
				verdicts[s] = input[R]{kind: rejected, request: s.Fallback.Request, fault: shown}
			case !anyProvisional && i == 0:
				verdicts[s] = input[R]{kind: rejected, fault: shown}
			default:
				continue
			}
			shown = &Fault{} // The status gives the reason once for each relation.
		}
	}
	// Another sender may have been granted what these let go of.
	if l.undecide != nil {
		l.undecide()
	}
	for s, verdict := range verdicts {
		s.step(verdict, false)
	}
	l.Decide(l.reserved)
}

// pardon lets the senders of a relation that were rejected try again.
func (r *Record[R]) pardon() {
	for _, s := range r.Senders {
		s.Rejected = nil
	}
}

// mends reports whether news of one sender may mend what was rejected on a relation.
// News of any other is tried by itself, so that a backend can still move.
func (r *Record[R]) mends(unit hooks.Unit) bool {
	s, app := r.Sender(unit), r.Sender("")
	return s != nil && s.Rejected != nil || app != nil && app.Rejected != nil && app.Accepted == nil
}
