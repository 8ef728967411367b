package admission

import (
	"github.com/holdfast-ingress/holdfast/internal/period"
	"github.com/holdfast-ingress/holdfast/internal/schema"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// Every reload builds all of every tenant again, so one that is too large slows
// the changes of all. The largest published charms have some twenty routers.
const (
	maxRouters = 1000
	// maxListenings counts a router once for each of its entry points.
	maxListenings = 4 * maxRouters
	maxObjects    = 2 * maxRouters // of each other kind
	maxServers    = 10_000
)

var intervalSettings = []schema.Setting{
	{Kind: schema.Services, Path: "loadBalancer.healthCheck.interval"}, {Kind: schema.Services, Path: "loadBalancer.healthCheck.unhealthyInterval"},
}

// checkLimits refuses a tenant that asks too much of Traefik.
func (t *Tenant) checkLimits() error {
	const tooMany = "%d are more than the limit of %d"
	count, listenings := 0, 0
	for _, protocol := range schema.Protocols {
		field := "config." + protocol + "." + schema.Routers
		for _, r := range t.Vetted.Section(protocol).Routers {
			count, listenings = count+1, listenings+len(r.EntryPoints)
		}
		if count > maxRouters {
			return state.Faultf(field, tooMany, t.routerCount(), maxRouters)
		}
		if listenings > maxListenings {
			return state.Faultf(field, "counted once for each entry point, "+tooMany, listenings, maxListenings)
		}
	}
	for _, s := range schema.ObjectSpaces {
		if n := len(t.Vetted.Objects(s)); n > maxObjects {
			return state.Faultf("config."+s.Protocol+"."+s.Kind, tooMany, n, maxObjects)
		}
	}
	if n := len(t.backends); n > maxServers {
		return state.Faultf(t.backends[maxServers].field, "%d servers in all are more than the limit of %d", n, maxServers)
	}
	for _, u := range t.uses(intervalSettings...) {
		if period.BelowFloor(u.value) {
			return state.Faultf(u.field, "expected at least %v, got %s", period.Floor, u.value)
		}
	}
	return nil
}
