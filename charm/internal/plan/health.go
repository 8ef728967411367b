package plan

import (
	"fmt"
	"maps"
	"slices"

	"github.com/holdfast-ingress/holdfast/charm/internal/site"
	"github.com/holdfast-ingress/holdfast/charm/internal/traefikapi"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// Traefik serves from all of a route's backends when its health check condemns every
// one. This file tells the operator so, since the check is then most likely wrong.

// wantsHealth reports whether a hook asks Traefik what its health checks have found.
// No hook is sent when they turn, so a quick one goes by what the last thorough one saw.
func (p *Plan) wantsHealth() bool {
	f := p.facts
	return f.Role.Thorough && f.Workload != nil && f.Memory.Synced.Dynamic != "" &&
		slices.ContainsFunc(p.served.config.Routes, func(r traefikcfg.Route) bool { return r.HealthCheck != nil })
}

// condemned returns the path of each health check that no backend passes, by route.
func (p *Plan) condemned() map[string]string {
	var found map[string]string
	seen := p.facts.Health
	for i := range p.served.config.Routes {
		r := &p.served.config.Routes[i]
		if r.HealthCheck == nil {
			continue
		}
		failing := p.facts.Memory.Condemned[r.Name] == r.HealthCheck.Path && len(r.Servers()) > 0
		if seen != nil && seen.Err == nil {
			failing = allFail(r, seen.Value)
		}
		if failing {
			if found == nil {
				found = map[string]string{}
			}
			found[r.Name] = r.HealthCheck.Path
		}
	}
	return found
}

func allFail(r *traefikcfg.Route, runtime traefikapi.Runtime) bool {
	return r.HealthCheck != nil && runtime.AllDown(r.Service(), r.HealthCheck.Path, r.Servers())
}

// healthRemark is for the status, and is empty if no route is condemned.
func healthRemark(condemned map[string]string) string {
	if len(condemned) == 0 {
		return ""
	}
	names := slices.Min(slices.Collect(maps.Keys(condemned)))
	if len(condemned) > 1 {
		names += fmt.Sprintf(" and %d more", len(condemned)-1)
	}
	return "every backend of " + names + " fails its health check, so all are used"
}

// backendNotes say what does not protect a route from a dead backend.
func backendNotes(n *notes, config *traefikcfg.Config, r *traefikcfg.Route, runtime traefikapi.Runtime) {
	if allFail(r, runtime) {
		n.when(true, "health check: every backend fails it at %s, so all are used; is that the right path?", r.HealthCheck.Path)
	}
	if path := config.LivenessPath(r); path != "" {
		n.when(runtime.AllDown(r.Service(), path, r.Servers()),
			"sticky: no backend answers %s with 2xx or 3xx, so a client may stay on a dead one; set health_check", path)
	}
	n.when(config.Hastens(r) && r.HealthCheck.Interval != site.DefaultCheckInterval.String(),
		"health check interval: a healthy backend is probed every %v, so that a sick one is found again soon after a reload", traefikcfg.ProbeGap)
	unchecked := r.ListenPort == 0 && r.HealthCheck == nil && !r.Sticky && len(r.Servers()) > 1
	n.when(unchecked && (config.Major < 3 || config.Major == 3 && config.Minor < 6),
		"resting a backend that does not answer: before Traefik 3.6 that takes a health_check, and without one its requests wait 4 s")
}
