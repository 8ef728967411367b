package fake

import (
	"cmp"
	"slices"

	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
)

// Fleet is what Kubernetes has for an application's pods. The zero value has no pods.
type Fleet struct {
	Pods   []plan.PodState
	Set    plan.SetState
	Budget bool
	// Orphaned says that the StatefulSet does not own the budget.
	Orphaned bool
	// Err, if set, is the answer to every request, and Untrusted to all but those about pods.
	Err, Untrusted error
	// ReadOnly, if set, is the answer to every request for a change.
	ReadOnly error

	Looks, Turns int
}

// Look implements [world.Fleet].
func (f *Fleet) Look(bool) plan.Fleet {
	f.Looks++
	denied := cmp.Or(f.Err, f.Untrusted)
	return plan.Fleet{
		Pods:   plan.Reply[[]plan.PodState]{Value: slices.Clone(f.Pods), Err: f.Err},
		Set:    plan.Reply[plan.SetState]{Value: f.Set, Err: denied},
		Budget: plan.Reply[bool]{Value: f.Budget, Err: denied},

		BudgetOrphaned: f.Orphaned,
	}
}

// Apply implements [world.Fleet].
func (f *Fleet) Apply(order plan.FleetOrder) (outcome plan.FleetOutcome) {
	change := func(asked bool, failure *error, do func()) {
		if asked && f.ReadOnly == nil {
			do()
		} else if asked {
			*failure = f.ReadOnly
		}
	}
	for i := range f.Pods {
		pod := &f.Pods[i]
		change(slices.Contains(order.Label, pod.Ordinal), &outcome.Label, func() { pod.Labelled, pod.Barred, pod.Until = true, false, 0 })
		change(slices.Contains(order.Bar, pod.Ordinal), &outcome.Label, func() { pod.Labelled, pod.Barred, pod.Until = false, true, order.Until })
	}
	change(order.Partition != nil, &outcome.Partition, func() { f.Set.Partition = *order.Partition })
	change(order.Resources != nil, &outcome.Resources, func() { f.Set.Resources = *order.Resources })
	change(order.Budget != nil, &outcome.Budget, func() { f.Budget, f.Orphaned = *order.Budget, false })
	return outcome
}

// TakeTurn implements [world.Fleet].
func (f *Fleet) TakeTurn() (done func()) {
	f.Turns++
	return func() {}
}
