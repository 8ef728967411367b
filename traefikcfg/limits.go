package traefikcfg

import "github.com/holdfast-ingress/holdfast/internal/period"

// Every reload builds all of every tenant again, so one that is too large slows
// the changes of all. The largest published charms have some twenty routers.
const (
	maxRouters = 1000
	// maxListenings counts a router once for each of its entry points.
	maxListenings = 4 * maxRouters
	maxObjects    = 2 * maxRouters // of each other kind
	maxServers    = 10_000
)

var intervalSettings = []setting{
	{services, "loadBalancer.healthCheck.interval"}, {services, "loadBalancer.healthCheck.unhealthyInterval"},
}

// CheckLimits refuses, with a [*Refusal], a tenant that asks too much of Traefik.
// Unlike what [ParseTenant] refuses, such a tenant is safe to go on serving.
func (t *Tenant) CheckLimits() error {
	const tooMany = "%d are more than the limit of %d"
	count, listenings := 0, 0
	for _, protocol := range protocols {
		field := "config." + protocol + "." + routers
		for _, r := range t.config.section(protocol).Routers {
			count, listenings = count+1, listenings+len(r.EntryPoints)
		}
		if count > maxRouters {
			return refuse(field, tooMany, t.routerCount(), maxRouters)
		}
		if listenings > maxListenings {
			return refuse(field, "counted once for each entry point, "+tooMany, listenings, maxListenings)
		}
	}
	for _, s := range objectSpaces {
		if n := len(t.config.objects(s)); n > maxObjects {
			return refuse("config."+s.protocol+"."+s.kind, tooMany, n, maxObjects)
		}
	}
	if n := len(t.backends); n > maxServers {
		return refuse(t.backends[maxServers].field, "%d servers in all are more than the limit of %d", n, maxServers)
	}
	for _, u := range t.uses(intervalSettings...) {
		if period.BelowFloor(u.value) {
			return refuse(u.field, "expected at least %v, got %s", period.Floor, u.value)
		}
	}
	return nil
}
