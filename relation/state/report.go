package state

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// State sums up a relation.
type State string

// The states of a relation.
const (
	// Waiting means that no complete request has come yet. That is normal.
	Waiting State = "waiting"
	// Ready means that all it sent is accepted.
	Ready State = "ready"
	// Blocked means that something it sent is invalid, or claims what another
	// holds. What was last accepted stays in effect.
	Blocked State = "blocked"
)

// A Problem is why one sender's data is not accepted.
type Problem struct {
	Relation Relation
	Sender   string // the remote application or unit
	Field    string // the key at fault, if one is
	Cause    string // what was expected, or what is contested
	// These are as in a [Fault].
	Rule, Contested, Holder, HolderEndpoint string
	// Held says that an earlier request of this sender is still in effect.
	Held bool
}

// String names the relation, the sender, the field and the cause.
func (p Problem) String() string {
	return fmt.Sprintf("%s %s: %v", p.Relation, p.Sender, &Fault{Field: p.Field, Cause: p.Cause})
}

// A Report is the state of one relation.
type Report struct {
	Relation Relation
	App      string // Juju's name for the other side
	Foreign  string // as in a [Route]
	State    State
	// Since is when the state began. It is zero in the hook that changes the state.
	Since    time.Time
	Problems []Problem
	// Unreadable means that Juju lists the relation but would not show a bag,
	// as when it is suspended. Its routes stay.
	Unreadable bool
}

// Reports returns the state of every relation, in the order of their IDs.
func (t *Table) Reports() (reports []Report) {
	for _, part := range t.Parts {
		reports = part.appendReports(reports)
	}
	slices.SortFunc(reports, func(x, y Report) int { return cmp.Compare(x.Relation.ID, y.Relation.ID) })
	return reports
}

func (e *Endpoint[R]) appendReports(reports []Report) []Report {
	reports = slices.Grow(reports, len(e.Records))
	for rec := range e.Live() {
		reports = append(reports, e.Report(rec))
	}
	return reports
}

// Report returns the state of one relation.
func (e *Endpoint[R]) Report(rec *Record[R]) Report {
	r := Report{Relation: e.Relation(rec), App: rec.App, Foreign: rec.Foreign(), State: Waiting, Unreadable: rec.Shut}
	served := false
	for _, s := range rec.Senders {
		served = served || s.Served() != nil && (!s.Withdrawn() || s.Target() == nil)
		r.Unreadable = r.Unreadable || s.Reading == Unread || s.Reading == Unreachable
		fault := cmp.Or(s.Fault, s.refusal, s.Rejected, s.Blocked)
		if fault != nil && fault.Cause != "" {
			r.Problems = append(r.Problems, Problem{
				Relation: r.Relation, Sender: rec.nameOf(s), Field: fault.Field, Cause: fault.Cause,
				Rule: fault.Rule, Contested: fault.Contested, Holder: fault.Holder, HolderEndpoint: fault.HolderEndpoint,
				Held: s.Served() != nil,
			})
		}
	}
	switch {
	case len(r.Problems) > 0:
		r.State = Blocked
	case e.Rules.Ready == nil && served, e.Rules.Ready != nil && e.Rules.Ready(rec):
		r.State = Ready
	}
	if r.State == rec.State {
		r.Since = time.Unix(rec.Since, 0)
	}
	return r
}
