package relation

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// Reports returns the state of every relation, in the order of their IDs.
func (l *Ledger) Reports() []Report {
	var all state.Table
	for _, t := range l.trackers {
		all.Parts = append(all.Parts, t)
	}
	reports := all.Reports()
	for i := range reports {
		reports[i].Since = cmp.Or(reports[i].Since, l.opts.Now)
	}
	return reports
}

// noteStates records each relation's state, and returns the reports on those where it is new.
func (t *Tracker[R]) noteStates() (changed []Report) {
	if t.role == follower {
		return nil
	}
	for rec := range t.Live() {
		report := t.Report(rec)
		if report.State != cmp.Or(rec.State, Waiting) {
			changed = append(changed, report)
		}
		if report.State != rec.State {
			rec.State, rec.Since = report.State, t.ledger.opts.Now.Unix()
		}
	}
	return changed
}

// logChanges logs each change of state once, in one call however many there are.
func (l *Ledger) logChanges() error {
	var lines []string
	level := hooks.LevelInfo
	for _, t := range l.trackers {
		for _, r := range t.noteStates() {
			if r.State == Blocked {
				lines, level = append(lines, "blocked: "+r.Problems[0].String()), hooks.LevelWarning
			} else {
				lines = append(lines, fmt.Sprintf("%s: %s %s", r.State, r.Relation, r.App))
			}
		}
	}
	if len(lines) == 0 {
		return nil
	}
	return l.hook.Log(level, strings.Join(lines, "\n"))
}

// mostProblems is how many problems a status spells out.
const mostProblems = 3

// Status sums up the ledger after [Ledger.Commit]. It is blocked, naming the first few
// problems, if any relation is. Else it is waiting, if a failure was reported or a move
// waits. Else it is active, with a count of the relations that are waiting.
func (l *Ledger) Status() hooks.Status {
	var problems, counts []string
	var more, waiting, unreadable int
	for _, r := range l.Reports() {
		for _, p := range r.Problems {
			if len(problems) < mostProblems {
				problems = append(problems, p.String())
			} else {
				more++
			}
		}
		if r.Unreadable {
			unreadable++
		} else if r.State == Waiting && r.App != l.hook.Unit.App() { // Peers need not have anything to say.
			waiting++
		}
	}
	if more > 0 {
		problems = append(problems, fmt.Sprintf("and %d more", more))
	}
	reasons := append([]string{}, l.alarms...)
	if l.unitHead.Overflow {
		reasons = append(reasons, l.shared.Name+" is full: remove relations, or move some to another proxy")
	}
	reasons = append(reasons, problems...)
	blocked := len(reasons) > 0
	for _, err := range l.troubles {
		reasons = append(reasons, err.Error())
	}
	reasons = append(reasons, l.Waits()...)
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

// Waits says what the moves that are under way wait for, once for each cause. It is
// complete after [Ledger.Advance] or [Ledger.Commit].
func (l *Ledger) Waits() (messages []string) {
	urls := map[string]map[string]bool{}
	for _, wait := range l.waits {
		if urls[wait.For] == nil {
			urls[wait.For] = map[string]bool{}
		}
		urls[wait.For][wait.URL] = true
	}
	for _, wait := range l.waits {
		others := len(urls[wait.For]) - 1
		switch delete(urls, wait.For); {
		case others < 0 || len(messages) == mostProblems:
		case others == 0:
			messages = append(messages, fmt.Sprintf("%s waits for %s", wait.URL, wait.For))
		default:
			messages = append(messages, fmt.Sprintf("%s waits for %s (and %d like it)", wait.URL, wait.For, others))
		}
	}
	return messages
}

func count(relations int) string {
	if relations == 1 {
		return "1 relation"
	}
	return fmt.Sprintf("%d relations", relations)
}
