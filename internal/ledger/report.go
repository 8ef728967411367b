package ledger

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/quote"
)

// State is a relation's place in the state machine.
type State string

// These are the states.
const (
	Waiting State = "waiting"
	Ready   State = "ready"
	Blocked State = "blocked"
)

// Problem is why one sender is blocked. relation.Problem documents its fields.
type Problem struct {
	Relation hooks.Relation
	Sender   string
	Field    string
	Cause    string
	Holder   string
	Held     bool
}

func (p Problem) String() string {
	return fmt.Sprintf("%s %s: %v", p.Relation, p.Sender, &Fault{Field: p.Field, Cause: p.Cause})
}

// Report is the state of one relation.
type Report struct {
	Relation   hooks.Relation
	App        string
	State      State
	Since      time.Time
	Problems   []Problem
	Unreadable bool
}

// Reports returns the state of every tracked relation, in the order of their IDs.
func (l *Ledger) Reports() []Report {
	var reports []Report
	for _, t := range l.tables {
		reports = slices.Grow(reports, t.RecordCount())
		t.reports(func(r Report, _ *State, _ *int64) { reports = append(reports, r) })
	}
	slices.SortFunc(reports, func(x, y Report) int { return cmp.Compare(x.Relation.ID, y.Relation.ID) })
	return reports
}

// reports calls each with every live record's report, and with where the record
// keeps the state that was last logged and its time.
func (t *Table[R]) reports(each func(Report, *State, *int64)) {
	for rec := range t.Records() {
		r := Report{Relation: t.Relation(rec), App: rec.App, State: Waiting, Since: time.Unix(rec.Since, 0)}
		served := false
		for _, s := range rec.Senders {
			served = served || s.Served() != nil
			r.Unreadable = r.Unreadable || s.Reading == Unread || s.Reading == Unreachable
			if p, blocked := s.problem(); blocked {
				p.Relation, p.Sender = r.Relation, rec.name(s)
				r.Problems = append(r.Problems, p)
			}
		}
		switch {
		case len(r.Problems) > 0:
			r.State = Blocked
		case t.spec.Ready == nil && served, t.spec.Ready != nil && t.spec.Ready(rec):
			r.State = Ready
		}
		if r.State != rec.State {
			r.Since = t.ledger.opts.Now
		}
		each(r, &rec.State, &rec.Since)
	}
}

// Problems returns why any of the endpoint's senders is blocked.
func (t *Table[R]) Problems() []Problem {
	var problems []Problem
	t.reports(func(r Report, _ *State, _ *int64) { problems = append(problems, r.Problems...) })
	return problems
}

// problem returns why the sender is blocked, and whether it is.
func (s *Sender[R]) problem() (Problem, bool) {
	p := Problem{Held: s.Served() != nil}
	if fault := cmp.Or(s.Fault, s.refusal, s.Rejected); fault != nil && *fault != (Fault{}) {
		p.Field, p.Cause = fault.Field, fault.Cause
		return p, true
	}
	if s.clash == nil || s.Reading == Unreachable {
		return p, false
	}
	claim := s.clash.claim.Kind + " " + quote.Line(s.clash.claim.Name, 120)
	if holder := s.clash.holder; holder != nil {
		p.Holder = holder.party.relation().String() + " " + holder.party.name()
		p.Cause = claim + " is held by " + p.Holder
	} else {
		p.Cause = claim + " is reserved for the proxy itself"
	}
	return p, true
}

// logChanges logs each change of state once, in one call however many there are.
func (l *Ledger) logChanges() error {
	var lines []string
	level := hooks.LevelInfo
	for _, t := range l.tables {
		t.reports(func(r Report, state *State, since *int64) {
			switch {
			case r.State == cmp.Or(*state, Waiting):
			case r.State == Blocked:
				lines, level = append(lines, "blocked: "+r.Problems[0].String()), hooks.LevelWarning
			default:
				lines = append(lines, fmt.Sprintf("%s: %s %s", r.State, r.Relation, r.App))
			}
			*state, *since = r.State, r.Since.Unix()
		})
	}
	if len(lines) == 0 {
		return nil
	}
	return l.hook.Log(level, strings.Join(lines, "\n"))
}

// Trouble notes a failure outside the relations, for the status.
func (l *Ledger) Trouble(err error) { l.troubles = append(l.troubles, err) }

// Troubles returns the failures that [Ledger.Trouble] noted in this hook.
func (l *Ledger) Troubles() []error { return l.troubles }

// Alarm notes something outside the relations that an operator must mend.
func (l *Ledger) Alarm(text string) { l.alarms = append(l.alarms, text) }

// Alarms returns what an operator must mend outside the relations. It is
// complete only after [Ledger.Commit].
func (l *Ledger) Alarms() []string {
	alarms := slices.Clone(l.alarms)
	if l.head.Overflow {
		alarms = append(alarms, "Juju's unit state is full: remove relations, or move some to another proxy")
	}
	if l.mirror.newer > 0 {
		alarms = append(alarms, fmt.Sprintf("peer data is format %d, and this version reads format %d: refresh to a newer charm", l.mirror.newer, Format))
	}
	return alarms
}
