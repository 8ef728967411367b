package plan

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/holdfast-ingress/holdfast/relation/state"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// This file gathers the evidence by which the table publishes an address.

// Evidence is what the library is told of this hook's work. relation.Outcome documents the fields.
type Evidence struct {
	Loaded   bool
	Unbound  []int
	Idle     []state.Unit
	Obstacle func(state.Address) string
}

// waiting yields the addresses that are to be published.
func (a *Accepted) waiting(yield func(state.Address) bool) {
	for i := range a.Routes {
		r := &a.Routes[i]
		if r.Place.URL != "" && (r.Place.URL != r.URL || len(r.Former) > 0) && !yield(r.Place) {
			return
		}
	}
	for _, binding := range a.Own {
		if binding.Awaited() > 0 && !yield(*binding.Next) {
			return
		}
	}
}

// moving reports whether any address is to be published.
func (a *Accepted) moving() bool {
	for range a.waiting {
		return true
	}
	return false
}

// publishedPorts returns the ports that the committed table has published.
func (p *Plan) publishedPorts() map[int]bool {
	held, ports := &p.facts.Held, map[int]bool{}
	for i := range held.Routes {
		ports[p.terms.locate(held.Routes[i].Prefix, held.Routes[i].Published()).Port] = true
	}
	for _, binding := range held.Own {
		ports[cmp.Or(binding.Published, &state.Address{}).Port] = true
	}
	return ports
}

// leads reports whether a TCP port of the Service led to one of the pods' when it was last seen.
func (b *BalancerMemory) leads(port, target int) bool {
	return !b.Missing && slices.ContainsFunc(b.Ports, func(p traefikcfg.Port) bool { return p.Number == port && p.Listener() == target && !p.UDP })
}

// askForEvidence asks for the facts that only a move needs.
func (p *Plan) askForEvidence(q *inquiry) {
	if !q.Role.Decides || !p.accepted.moving() {
		return
	}
	if q.Role.Leader && q.Role.Replicated && (len(q.Behind) > 0 || q.Workload == nil) {
		q.needs.Fleet = q.Fleet == nil
	}
	published := p.publishedPorts()
	for address := range p.accepted.waiting {
		if !published[address.Port] && p.terms.Balancer.leads(address.Port, p.terms.config.Target(address.Port)) && !p.terms.serviceOff() {
			q.service()
		}
	}
}

// evidence returns what came of the plan, given what is now known of the Service.
func (p *Plan) evidence(o Outcome, balancer *BalancerMemory) Evidence {
	f := p.facts
	e := Evidence{Loaded: o.Traefik.Loaded && !p.credentials.behind, Unbound: o.Traefik.Unbound, Idle: p.idle(o)}
	if p.terms.serviceOff() || !f.Role.Decides || !p.accepted.moving() {
		return e // Each replica opens its ports in Juju's Service as it commits.
	}
	// A hook that was killed may have taken from the Service any port that the table had not
	// published. So for a new port only this hook's own look counts.
	seen, published := f.Service != nil && f.Service.Err == nil, p.publishedPorts()
	e.Obstacle = func(address state.Address) string {
		port := cmp.Or(address.Port, p.terms.gateway.Port)
		if balancer.leads(port, p.terms.config.Target(port)) && (seen || published[port]) {
			return ""
		}
		return "Service " + ServiceName(f.Unit.App()) + " to forward port " + strconv.Itoa(port)
	}
	return e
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

// toBar returns the pods that are to miss a move: those that are down, those with no label yet,
// which another unit would give them once their Traefik answers, and those whose units are being
// removed. Any could take traffic with old routes. labelled are about to get the label.
func (p *Plan) toBar(traefik TraefikOutcome, labelled []int) (ordinals []int) {
	f := p.facts
	for _, unit := range p.lagging(traefik) {
		pod := f.Fleet.podOf(unit)
		if pod == nil {
			continue
		}
		unmarked := !pod.Labelled && !pod.Barred && !pod.Deleting && !slices.Contains(labelled, pod.Ordinal)
		if pod.Labelled && pod.Unready || unmarked && p.terms.Fleet.ServingOnly && !p.terms.serviceOff() {
			ordinals = append(ordinals, pod.Ordinal)
		}
	}
	for _, unit := range f.Dropped {
		if pod := f.Fleet.podOf(unit); pod != nil && (pod.Labelled || slices.Contains(labelled, pod.Ordinal)) {
			ordinals = append(ordinals, pod.Ordinal)
		}
	}
	if len(f.Dropped) > 0 && traefik.Loaded && p.fit(traefik) { // This pod serves, though Kubernetes may have yet to see that.
		return ordinals
	}
	return f.Fleet.unlessLast(ordinals)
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
// loaded the table. Juju's own Service goes by readiness alone.
func (p *Plan) idle(o Outcome) (units []state.Unit) {
	f, order := p.facts, p.Fleet(o.Traefik)
	if p.credentials.lacking && o.Traefik.Loaded {
		units = append(units, state.Unit(f.Unit.Name))
	}
	selective := p.terms.Fleet.ServingOnly && !p.terms.serviceOff()
	for _, unit := range p.lagging(o.Traefik) {
		switch pod := f.Fleet.podOf(unit); {
		case pod == nil,
			!selective && pod.Unready,
			selective && !pod.Labelled && !slices.Contains(order.Label, pod.Ordinal),
			selective && slices.Contains(order.Bar, pod.Ordinal) && o.Fleet.Label == nil:
			units = append(units, unit)
		}
	}
	return units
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

// Withdraw returns the order for the pod of a unit that is being removed. That unit follows
// the table no longer, so it leaves the traffic to the others.
func (f *Fleet) Withdraw(unit Unit) FleetOrder {
	if own := f.pod(unit.ordinal()); own == nil || !own.Labelled {
		return FleetOrder{}
	}
	return FleetOrder{Bar: f.unlessLast([]int{unit.ordinal()})}
}
