package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/charm/internal/options"
	"github.com/holdfast-ingress/holdfast/internal/digest"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// This file keeps traffic from a pod until it serves, and a rollout from moving on
// before then. Kubernetes takes a new pod for ready before the charm's first hook, so
// a pod that serves gets a label, which the Service selects. partition.go
// says how far a rollout may go.

// ServingLabel is on each pod that serves its routes, with the value "true". A pod that
// may have missed a move has another value; see bar.go.
const ServingLabel = "holdfast.invalid/serving"

// Fleet is what Kubernetes says of the application's own pods.
type Fleet struct {
	Pods Reply[[]PodState]
	Set  Reply[SetState]
	// Budget says whether there is a PodDisruptionBudget of ours. Only a leader asks.
	Budget Reply[bool]
	// BudgetOrphaned says that the StatefulSet does not own the budget, as after Juju
	// has made the set anew.
	BudgetOrphaned bool
}

// PodState is what a pod is.
type PodState struct {
	Ordinal  int // which is its unit's number
	Revision string
	Deleting bool
	Labelled bool
	// Barred says that it is to get no traffic before its unit has loaded the revision Until.
	Barred bool
	Until  uint64
	// Unready says that Kubernetes sends it no traffic, whatever its label.
	Unready bool
	// Answers says that it has no label, though it is ready and a Traefik answers in
	// it. It runs another version of the charm, or cannot reach Kubernetes.
	Answers bool
}

// SetState is what Juju's StatefulSet is.
type SetState struct {
	// Replicas is the number of pods, and Start the ordinal of the first.
	Replicas, Start int
	// Revision is that of the template. Rolling says that not every pod has had it yet.
	Revision string
	Rolling  bool
	// Partition is how many of the first pods a rollout leaves alone. OnDelete says
	// that the operator replaces pods by hand.
	Partition int
	OnDelete  bool
	// Resources are those of the workload's container that this charm has set.
	Resources options.Resources
}

// A FleetOrder is what to do about the pods, in the order of its fields.
type FleetOrder struct {
	// Label and Bar have the ordinals of the pods to give traffic to, and to take it from.
	// Until is [PodState.Until] for the latter. A pod that was barred after it was seen gets no label.
	Label, Bar []int
	Until      uint64
	// Partition is set only if every label was. CatchUp says that load balancers are
	// first to be given a moment to take up the labelled pods.
	Partition *int
	CatchUp   bool
	Resources *options.Resources
	Budget    *bool // whether there is to be one
}

// Empty reports whether the order asks for nothing.
func (o FleetOrder) Empty() bool {
	return len(o.Label)+len(o.Bar) == 0 && o.Partition == nil && o.Resources == nil && o.Budget == nil
}

// FleetOutcome has the failure of each part of a [FleetOrder].
type FleetOutcome struct {
	Label, Partition, Resources, Budget error
}

// FleetMemory is what was last learnt of the pods.
type FleetMemory struct {
	// Mark stands for what they were last seen to, once this unit served.
	Mark string `json:"mark,omitempty"`
	// ServingOnly says that the Service is to select labelled pods only.
	ServingOnly bool `json:"serving-only,omitempty"`
	// Holding says that the partition was above 0 when it was last seen.
	Holding bool `json:"holding,omitempty"`
	// Stuck is the blocked status of a leader that has lost the trust to move that partition.
	Stuck string `json:"stuck,omitempty"`
	// Trouble is for the status, and Notes say what is not in effect, for explain.
	Trouble string   `json:"trouble,omitempty"`
	Notes   []string `json:"notes,omitempty"`
}

// ordinal returns the number of the unit's pod.
func (u Unit) ordinal() (number int) {
	_, _ = fmt.Sscanf(strings.TrimPrefix(u.Name, u.App()), "/%d", &number) // Juju's names all have one.
	return number
}

func (f *Fleet) podOf(unit state.Unit) *PodState { return f.pod(Unit{Name: string(unit)}.ordinal()) }

// pod returns the pod with an ordinal, or nil.
func (f *Fleet) pod(ordinal int) *PodState {
	i := slices.IndexFunc(f.Pods.Value, func(pod PodState) bool { return pod.Ordinal == ordinal })
	if i < 0 {
		return nil
	}
	return &f.Pods.Value[i]
}

// Admit returns the order that gives traffic to the pods that serve, and lets a
// rollout go as far as they allow. ready says that this unit's pod is one.
func (f *Fleet) Admit(unit Unit, ready bool) (order FleetOrder) {
	if f.Pods.Err != nil {
		return order
	}
	pods := slices.Clone(f.Pods.Value)
	for i := range pods {
		pod := &pods[i]
		serves := pod.Answers
		if pod.Ordinal == unit.ordinal() {
			serves = ready
		}
		if serves && !pod.Labelled && !pod.Deleting {
			pod.Labelled, order.Label = true, append(order.Label, pod.Ordinal)
		}
	}
	if set := f.Set.Value; f.Set.Err == nil && !set.OnDelete {
		if partition, _ := set.partitionFor(pods); partition != set.Partition {
			order.Partition, order.CatchUp = &partition, partition < set.Partition && set.Rolling && len(order.Label) > 0
		}
	}
	return order
}

// fleetMark changes whenever a unit that serves has something new to do about the pods.
func (t *terms) fleetMark(role Role) string {
	return digest.Of(fmt.Sprint(role.Leader, role.Replicated, t.Settings.Good.Resources, t.serviceOff(), t.Bars))
}

// learnFleet asks for the pods when a hook may have to see to them.
func (t *terms) learnFleet(q *inquiry) {
	due := q.Role.Thorough || len(q.Dropped) > 0 || q.Workload != nil && q.Role.Informed && t.Fleet.Mark != t.fleetMark(q.Role)
	if q.needs.Fleet = due && q.Fleet == nil; due && q.Role.Leader && !t.serviceOff() {
		q.service() // Its selector may have to follow.
	}
}

// Fleet returns what to do about the pods, given what Traefik achieved.
func (p *Plan) Fleet(traefik TraefikOutcome) FleetOrder {
	f := p.facts
	if f.Fleet == nil {
		return FleetOrder{}
	}
	order, set := f.Fleet.Admit(f.Unit, p.fit(traefik)), f.Fleet.Set
	order.Bar, order.Until = p.toBar(traefik, order.Label), f.Awaited
	if p.terms.serviceOff() {
		// Without its Service the charm must do without trust, and then nothing could move a partition.
		order.Partition, order.CatchUp = nil, false
		if set.Err == nil && set.Value.Partition > 0 {
			order.Partition = new(0)
		}
	}
	if !f.Role.Leader || set.Err != nil {
		return order
	}
	// While the options are invalid, the StatefulSet is what has their last good values.
	if settings := &p.terms.Settings; !settings.Invalid(options.GroupResources) && settings.Good.Resources != set.Value.Resources {
		order.Resources = &settings.Good.Resources
	}
	wanted := f.Role.Replicated && set.Value.Replicas > 1
	if f.Fleet.Budget.Err == nil && (wanted != f.Fleet.Budget.Value || f.Fleet.BudgetOrphaned) {
		order.Budget = &wanted
	}
	return order
}

// concludeFleet returns what to remember of the pods after a hook.
func (p *Plan) concludeFleet(o Outcome) FleetMemory {
	f, was := p.facts, p.terms.Fleet
	if f.Fleet == nil {
		return was
	}
	m := FleetMemory{ServingOnly: was.ServingOnly}
	if p.fit(o.Traefik) {
		m.Mark = p.terms.fleetMark(f.Role)
	}
	pods, order := f.Fleet.Pods, p.Fleet(o.Traefik)
	if o.Fleet.Label != nil {
		m.Mark = "" // The next hook tries again.
	}
	if pods.Err == nil {
		// Were no pod to get its label, the Service would have none to select.
		m.ServingOnly = len(order.Label) > 0 && o.Fleet.Label == nil ||
			slices.ContainsFunc(pods.Value, func(pod PodState) bool { return pod.Labelled && !pod.Deleting })
	}
	note := func(lack string, err error) {
		if err != nil {
			m.Notes = append(m.Notes, lack+": "+causeFor(f.Unit.App(), err))
		}
	}
	switch {
	case o.Fleet.Label != nil && m.ServingOnly && !p.terms.serviceOff() && slices.Contains(order.Label, f.Unit.ordinal()):
		m.Trouble = "cannot label this pod, which gets no traffic until then: " + causeFor(f.Unit.App(), o.Fleet.Label)
	case p.terms.serviceOff() && f.Role.Replicated:
		note("a new pod may get traffic before it serves, and a rollout does not wait for it", errors.New("only the charm's own Service can tell, and it is turned off"))
	case !p.terms.serviceOff():
		note("a new pod may get traffic before it serves", cmp.Or(pods.Err, o.Fleet.Label))
	}
	set := f.Fleet.Set
	m.Holding, m.Stuck = p.concludePartition(order, o.Fleet)
	if f.Role.Replicated {
		note("a rollout is not moved on pod by pod, nor do replicas take turns to restart", cmp.Or(set.Err, o.Fleet.Partition))
		if _, awaited := set.Value.partitionFor(pods.Value); awaited >= 0 && !slices.Contains(order.Label, awaited) && !p.terms.serviceOff() {
			m.Notes = append(m.Notes, fmt.Sprintf("the rollout waits for %s/%d to serve", f.Unit.App(), awaited))
		}
	}
	if f.Role.Leader && f.Role.Replicated {
		note("the PodDisruptionBudget is not kept", cmp.Or(set.Err, f.Fleet.Budget.Err, o.Fleet.Budget))
	}
	if p.terms.Settings.Good.Resources != (options.Resources{}) || order.Resources != nil {
		note("the options cpu and memory are not in effect", cmp.Or(set.Err, o.Fleet.Resources))
	}
	return m
}

// concludePartition returns [FleetMemory.Holding] and [FleetMemory.Stuck].
func (p *Plan) concludePartition(order FleetOrder, outcome FleetOutcome) (holding bool, stuck string) {
	f, set := p.facts, p.facts.Fleet.Set
	switch {
	case set.Err != nil:
		holding = p.terms.Fleet.Holding
	case order.Partition != nil && outcome.Label == nil && outcome.Partition == nil:
		holding = *order.Partition > 0
	default:
		holding = set.Value.Partition > 0
	}
	if !holding || !f.Role.Leader || !errors.Is(cmp.Or(set.Err, outcome.Partition), ErrUntrusted) {
		return holding, ""
	}
	return true, "the next refresh would stop at the StatefulSet's partition: " + causeFor(f.Unit.App(), ErrUntrusted) +
		", and take trust away only with loadbalancer_enabled=false"
}

// causeFor words a failure of Kubernetes, with its remedy if it has one.
func causeFor(app string, err error) string {
	if errors.Is(err, ErrUntrusted) {
		return fmt.Sprintf("%v; run juju trust %s --scope=cluster", err, app)
	}
	return Failure(err)
}
