package plan

import (
	"slices"

	"github.com/holdfast-ingress/holdfast/relation/state"
)

// This file lets a move go on without a pod that takes no traffic.
//
// The leader first bars the pod, which takes it out of the Service. The bar names the revision
// that the move waits for, and only the pod's own unit lifts it, once it has loaded that revision.

// A standing is what a lagging replica's pod means for a move.
type standing int

const (
	// takesTraffic holds the move up.
	takesTraffic standing = iota
	// needsBar takes none now, but could come to with old routes.
	needsBar
	// keptOut can get none before it has loaded the move.
	keptOut
)

// selective reports whether the Service goes by the label. Juju's own goes by readiness alone.
func (p *Plan) selective() bool { return p.terms.Fleet.ServingOnly && !p.terms.serviceOff() }

// standingOf takes a pod that may be nil, and the ordinals that this hook gives the label.
func (p *Plan) standingOf(pod *PodState, labelled []int) standing {
	switch {
	case pod == nil:
		return keptOut
	case pod.Labelled && pod.Unready:
		return needsBar
	case !p.selective() && pod.Unready:
		return keptOut
	case !p.selective(), pod.Labelled, slices.Contains(labelled, pod.Ordinal):
		return takesTraffic
	case pod.Deleting, pod.Barred && pod.Until >= p.facts.Awaited:
		return keptOut
	}
	return needsBar // With no label, any unit would give it one once its Traefik answers.
}

// lagging returns the replicas that a move may be waiting for, if the pods have been seen.
func (p *Plan) lagging(traefik TraefikOutcome) []state.Unit {
	f := p.facts
	if f.Fleet == nil || f.Fleet.Pods.Err != nil || f.Fleet.pod(f.Unit.ordinal()) == nil || !f.Role.Leader || !p.accepted.moving() {
		return nil
	}
	if !traefik.Loaded && f.Role.Replicated {
		return append(slices.Clone(f.Behind), state.Unit(f.Unit.Name))
	}
	return f.Behind
}

// toBar returns the pods that are to miss a move, and those whose units are being removed.
func (p *Plan) toBar(traefik TraefikOutcome, labelled []int) []int {
	f := p.facts
	var selected, others []int // by whether they have the label, or are about to
	for _, unit := range p.lagging(traefik) {
		switch pod := f.Fleet.podOf(unit); {
		case p.standingOf(pod, labelled) != needsBar:
		case pod.Labelled:
			selected = append(selected, pod.Ordinal)
		default:
			others = append(others, pod.Ordinal)
		}
	}
	for _, unit := range f.Dropped {
		if pod := f.Fleet.podOf(unit); pod != nil && (pod.Labelled || slices.Contains(labelled, pod.Ordinal)) {
			selected = append(selected, pod.Ordinal)
		}
	}
	if len(f.Dropped) > 0 && traefik.Loaded && p.fit(traefik) { // This pod serves, though Kubernetes may have yet to see that.
		return append(selected, others...)
	}
	return append(f.Fleet.unlessLast(selected), others...)
}

// unlessLast returns the pods to bar, or none if no other pod has the label. The Service would
// then select every pod.
func (f *Fleet) unlessLast(ordinals []int) []int {
	if f.Pods.Err != nil || !slices.ContainsFunc(f.Pods.Value, func(pod PodState) bool {
		return pod.Labelled && !pod.Unready && !pod.Deleting && !slices.Contains(ordinals, pod.Ordinal)
	}) {
		return nil
	}
	return ordinals
}

// idle returns the replicas whose pods take no traffic, and can get none before they have
// loaded the moves of the committed table.
func (p *Plan) idle(o Outcome) (units []state.Unit) {
	f, order := p.facts, p.Fleet(o.Traefik)
	if p.credentials.lacking && o.Traefik.Loaded {
		units = append(units, state.Unit(f.Unit.Name))
	}
	for _, unit := range p.lagging(o.Traefik) {
		pod := f.Fleet.podOf(unit)
		standing := p.standingOf(pod, order.Label)
		if standing == keptOut || standing == needsBar && (!p.selective() || slices.Contains(order.Bar, pod.Ordinal) && o.Fleet.Label == nil) {
			units = append(units, unit)
		}
	}
	return units
}

// fit reports whether this unit's pod may be given traffic. Older routes will do, unless
// the pod has been barred. The bar may be newer than the table that this hook has read.
func (p *Plan) fit(traefik TraefikOutcome) bool {
	own := p.facts.Fleet.pod(p.facts.Unit.ordinal())
	if own == nil || !own.Barred {
		return traefik.Ready
	}
	return traefik.Ready && traefik.Serving() && !p.credentials.behind && p.facts.Rev >= own.Until
}

// StandBy returns the order for a unit that serves what a later version of the charm left it.
// It cannot load the table, so it lifts no bar.
func (f *Fleet) StandBy(unit Unit) FleetOrder {
	own := f.pod(unit.ordinal())
	return f.Admit(unit, own == nil || !own.Barred)
}

// Withdraw returns the order for the pod of a unit that is being removed. That unit follows
// the table no longer, so it leaves the traffic to the others.
func (f *Fleet) Withdraw(unit Unit) FleetOrder {
	if own := f.pod(unit.ordinal()); own == nil || !own.Labelled {
		return FleetOrder{}
	}
	return FleetOrder{Bar: f.unlessLast([]int{unit.ordinal()})}
}
