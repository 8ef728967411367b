// Package costest helps to test the observability interfaces.
package costest

import (
	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation"
)

// Charm returns a charm that does nothing but use its ledger and show its status.
func Charm(use func(*relation.Ledger) error) func(*hooks.Hook) error {
	return func(h *hooks.Hook) error {
		l, err := relation.Open(h, relation.Options{})
		if err != nil {
			return err
		}
		if err := use(l); err != nil {
			return err
		}
		if err := l.Commit(); err != nil {
			return err
		}
		return h.SetStatus(l.Status())
	}
}

// Calls settles the model after an action, and counts the calls of each hook
// tool that followed.
func Calls(m *harness.Model, action func()) map[string]int {
	before := len(m.Runs())
	action()
	m.Settle()
	calls := map[string]int{}
	for _, run := range m.Runs()[before:] {
		for _, call := range run.Calls {
			calls[call.Tool]++
		}
	}
	return calls
}
