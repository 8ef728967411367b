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
