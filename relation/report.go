package relation

import (
	"fmt"
	"strings"
	"time"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/ledger"
)

// State is a relation's place in the state machine.
type State string

// The states of a relation.
const (
	// Waiting means that no complete request has come yet. That is normal.
	Waiting = State(ledger.Waiting)
	// Ready means that all it sent is accepted.
	Ready = State(ledger.Ready)
	// Blocked means that something it sent is invalid, or claims what another
	// holds. What was last accepted stays in effect.
	Blocked = State(ledger.Blocked)
)

// A Problem is why one sender's data is not accepted.
type Problem struct {
	Relation hooks.Relation
	Sender   string // the remote application or unit
	Field    string // the key at fault, if one is
	Cause    string // what was expected, or what is contested
	Holder   string // who holds a contested claim, such as "ingress:3 shop"
	Held     bool   // whether an earlier request of this sender is still in effect
}

// String names the relation, the sender, the field and the cause.
func (p Problem) String() string { return ledger.Problem(p).String() }

// A Report is the state of one relation.
type Report struct {
	Relation hooks.Relation
	App      string // Juju's name for the other side
	State    State
	Since    time.Time
	Problems []Problem
	// Unreadable means that Juju lists the relation but would not show a bag,
	// as when it is suspended. Its routes stay.
	Unreadable bool
}

// Reports returns the state of every relation, in the order of their IDs.
func (l *Ledger) Reports() []Report {
	inner := l.inner().Reports()
	reports := make([]Report, len(inner))
	for i, r := range inner {
		reports[i] = Report{Relation: r.Relation, App: r.App, State: State(r.State), Since: r.Since, Unreadable: r.Unreadable}
		for _, p := range r.Problems {
			reports[i].Problems = append(reports[i].Problems, Problem(p))
		}
	}
	return reports
}

// mostProblems is how many problems a status spells out.
const mostProblems = 3

// Status sums up the ledger after [Ledger.Commit]. It is blocked, naming the
// first few problems, if any relation is; else waiting, if a failure was
// reported; else active, with a count of the relations that are waiting.
func (l *Ledger) Status() hooks.Status {
	var problems, counts []string
	var more, waiting, unreadable int
	for _, r := range l.inner().Reports() {
		for _, p := range r.Problems {
			if len(problems) < mostProblems {
				problems = append(problems, p.String())
			} else {
				more++
			}
		}
		if r.Unreadable {
			unreadable++
		} else if r.State == ledger.Waiting {
			waiting++
		}
	}
	if more > 0 {
		problems = append(problems, fmt.Sprintf("and %d more", more))
	}
	reasons := append(l.inner().Alarms(), problems...)
	blocked := len(reasons) > 0
	for _, err := range l.inner().Troubles() {
		reasons = append(reasons, err.Error())
	}
	switch {
	case blocked:
		return hooks.Blocked(strings.Join(reasons, "; "))
	case len(reasons) > 0:
		return hooks.Waiting(strings.Join(reasons, "; "))
	}
	if waiting > 0 {
		counts = append(counts, count(waiting)+" waiting for data")
	}
	if unreadable > 0 {
		counts = append(counts, count(unreadable)+" unreadable")
	}
	return hooks.Active(strings.Join(counts, ", "))
}

func count(relations int) string {
	if relations == 1 {
		return "1 relation"
	}
	return fmt.Sprintf("%d relations", relations)
}
