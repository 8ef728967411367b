package plan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/holdfast-ingress/holdfast/internal/admission"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// This file keeps a port that something else in the pod has from whoever asks for it.
// Nothing is remembered of that, so each hook tries the port again.

// A PodPort is a port of the pod.
type PodPort = admission.Port

// Supervision is what Traefik's supervisor says of itself.
type Supervision struct {
	// Bound has the ports that it holds.
	Bound map[PodPort]bool
	// Restarts says why a change of static configuration restarts Traefik, if it does.
	Restarts string
	// Cuts has a line for each time lately that it had to cut streams.
	Cuts []string
}

// obstacle returns why a port cannot be bound, or "". While Pebble is away there is no
// telling whose it is.
func (q *inquiry) obstacle(port PodPort) string {
	if q.Workload == nil || q.Workload.Bound[port] {
		return ""
	}
	cause, probed := q.Obstacles[port]
	if !probed && !slices.Contains(q.needs.Ports, port) {
		q.needs.Ports = append(q.needs.Ports, port)
	}
	return cause
}

// probePorts asks about each port that is accepted and not yet bound.
func (q *inquiry) probePorts(t *terms, accepted *Accepted) {
	for i := range accepted.Routes {
		r := &accepted.Routes[i]
		if r.TCP {
			q.obstacle(PodPort{Number: t.config.Target(t.placeOf(r).Port)})
		}
	}
	for _, tenant := range accepted.Tenants {
		for _, port := range q.tenantPorts(tenant) {
			if !port.UDP {
				port.Number = t.config.Target(port.Number)
			}
			q.obstacle(port)
		}
	}
}

// obstructed returns the claims on the ports that were found not to bind.
func (f *Facts) obstructed() (claims []state.Claim) {
	for _, port := range f.obstructedPorts() {
		claim := port.Claim()
		claim.Why = f.whyObstructed(port)
		claims = append(claims, claim)
	}
	return claims
}

func (f *Facts) obstructedPorts() []PodPort {
	ports := slices.DeleteFunc(slices.Collect(maps.Keys(f.Obstacles)), func(port PodPort) bool { return f.Obstacles[port] == "" })
	slices.SortFunc(ports, func(a, b PodPort) int {
		return cmp.Or(cmp.Compare(a.Number, b.Number), cmp.Compare(a.Claim().Kind, b.Claim().Kind))
	})
	return ports
}

// whyObstructed completes a sentence about a port that does not bind.
func (f *Facts) whyObstructed(port PodPort) string {
	return "cannot be bound in this pod (" + f.Obstacles[port] + ")"
}
