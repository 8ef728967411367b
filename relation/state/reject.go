package state

import "slices"

// A proxy may learn only by trying that it cannot serve a request. So a sender keeps what
// it had before as its fallback, until the proxy has loaded the new request.

// Confirm notes that the proxy has loaded every accepted request.
func (e *Endpoint[R]) Confirm() {
	for _, s := range e.senders() {
		s.Fallback = nil
	}
}

// Reject takes back a route that t has decided, and undoes that decision, since another
// sender may have been granted what this route let go of. Each group is the senders that
// make up the route on one relation, with its owner first. Those that have a fallback
// return to it. If none has, the owners lose what they had.
func Reject[R any](t *Table, groups [][]*Sender[R], fault *Fault) {
	unconfirmed := func(s *Sender[R]) bool { return s.Fallback != nil && s.Accepted != nil }
	anyUnconfirmed := slices.ContainsFunc(slices.Concat(groups...), unconfirmed)
	type verdict struct {
		sender  *Sender[R]
		request *R
		fault   *Fault
	}
	var verdicts []verdict
	for _, senders := range groups {
		shown := fault
		for i, s := range senders {
			switch {
			case unconfirmed(s):
				verdicts = append(verdicts, verdict{s, s.Fallback.Request, shown})
			case !anyUnconfirmed && i == 0:
				verdicts = append(verdicts, verdict{s, nil, shown})
			default:
				continue
			}
			shown = &Fault{} // The status gives the reason once for each relation.
		}
	}
	t.Undo()
	for _, v := range verdicts {
		s := v.sender
		if v.request == nil && s.Accepted != nil {
			s.loseAddress()
		}
		s.Fallback, s.Rejected = nil, v.fault
		s.accept(v.request)
	}
}

// Pardon lets the senders of a relation that were rejected try again.
func (r *Record[R]) Pardon() {
	for _, s := range r.Senders {
		s.Rejected = nil
	}
}

// Mends reports whether news of one sender may mend what was rejected on a relation.
// News of any other is tried by itself, so that a backend can still move.
func (r *Record[R]) Mends(unit Unit) bool {
	s, app := r.Sender(unit), r.Sender("")
	return s != nil && s.Rejected != nil || app != nil && app.Rejected != nil && app.Accepted == nil
}
