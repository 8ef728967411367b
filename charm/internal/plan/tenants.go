package plan

import (
	"cmp"
	"slices"

	"github.com/holdfast-ingress/holdfast/internal/netname"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// parsedTenant is a tenant's configuration as traefikcfg reads it.
type parsedTenant struct {
	tenant traefikcfg.Tenant
	err    error
}

// parse reads a tenant's configuration, once in a hook.
func (f *Facts) parse(config TenantConfig) parsedTenant {
	parsed, done := f.memo.tenants[config]
	if done {
		return parsed
	}
	parsed.tenant, parsed.err = traefikcfg.ParseTenant(config.Dynamic, config.Static, config.Raw)
	if f.memo.tenants == nil {
		f.memo.tenants = map[TenantConfig]parsedTenant{}
	}
	f.memo.tenants[config] = parsed
	return parsed
}

// portClaims returns claims that include those on every port of an accepted tenant.
func (f *Facts) portClaims(tenant Tenant) []traefikcfg.Claim {
	return new(new(f.parse(tenant.Config).tenant).Without(tenant.Without)).Claims()
}

// ScreenTenant refuses a configuration that is past a limit. It is asked while the
// relations are read, so that such a one is never stored and one from before is held.
func (f *Facts) ScreenTenant(config TenantConfig) error {
	return new(f.parse(config).tenant).CheckLimits()
}

// tenant returns as much of a tenant as its claims depend on.
func (t *terms) tenant(f *Facts, tenant *Tenant) *traefikcfg.Tenant {
	parsed := f.parse(tenant.Config).tenant
	parsed = parsed.Without(tenant.Without)
	parsed.Name, parsed.App, parsed.Kept = tenant.Relation.String(), tenant.App, t.Kept[tenant.Relation.ID]
	parsed.Home, parsed.Shared = "/"+f.Unit.Model+"-"+tenant.App, t.Settings.Sites().Shared(tenant.key(f.Unit))
	return &parsed
}

func (t *terms) tenants(f *Facts, tenants []Tenant) []traefikcfg.Tenant {
	converted := make([]traefikcfg.Tenant, len(tenants))
	for i := range tenants {
		converted[i] = *t.tenant(f, &tenants[i])
	}
	return converted
}

// keepPlaces lets a tenant stay below another's path if an earlier charm served it
// there. It has that place for as long as it asks for it.
func (t *terms) keepPlaces(f *Facts) {
	switch leaders := f.Leaders; {
	case leaders != nil && leaders.Kept != nil:
		t.Kept, t.KeptUnsure = leaders.Kept, false
	case leaders != nil || t.Kept == nil || t.KeptUnsure: // What is accepted may be an earlier charm's doing.
		t.Kept, t.KeptUnsure = t.trespasses(f), f.Workload == nil
		return
	}
	kept := map[int][]string{}
	for i := range f.Candidates {
		tenant := &f.Candidates[i]
		id := tenant.Relation.ID
		for _, path := range t.Kept[id] {
			if slices.Contains(t.tenant(f, tenant).Paths(), path) && !slices.Contains(kept[id], path) {
				kept[id] = append(kept[id], path)
			}
		}
		slices.Sort(kept[id])
	}
	t.Kept = kept
}

// trespasses returns the paths that accepted tenants have below others'.
func (t *terms) trespasses(f *Facts) map[int][]string {
	config, found := t.config, map[int][]string{}
	config.Tenants = t.tenants(f, f.Held.Tenants)
	for i := range f.Held.Routes {
		config.Routes = append(config.Routes, f.Held.Routes[i].placed())
	}
	for i, tenant := range f.Held.Tenants {
		if paths := config.Trespasses(&config.Tenants[i]); len(paths) > 0 {
			found[tenant.Relation.ID] = paths
		}
	}
	return found
}

// self returns the names and addresses, other than its host, that lead to the proxy.
func (t *terms) self(f *Facts) []string {
	app := f.Unit.App()
	self := slices.Clone(f.Addresses)
	for _, name := range []string{app, ServiceName(app), app + "-endpoints", "*." + app + "-endpoints"} {
		self = append(self, name, name+"."+f.Unit.Model)
	}
	for _, address := range []string{t.Balancer.Address, t.Balancer.IP} {
		if address != "" && address != t.host() {
			self = append(self, netname.Host(address))
		}
	}
	return self
}

// CheckTenant implements [Policy]. It refuses what is not a tenant's to ask, and then
// what Traefik will not load, since one bad field would have it refuse every route.
func (a *admission) CheckTenant(config TenantConfig) error {
	parsed := a.q.parse(config)
	if err := cmp.Or(parsed.err, a.config.Admit(&parsed.tenant, a.terms.Settings.Good.Routing.StaticSections)); err != nil {
		return err
	}
	return a.trials.check(config, parsed.tenant)
}

// TenantClaims implements [Policy].
func (a *admission) TenantClaims(tenant *Tenant) []traefikcfg.Claim {
	return a.config.TenantClaims(a.terms.tenant(a.q.Facts, tenant))
}

// Concede implements [Policy].
func (a *admission) Concede(tenant, held *Tenant, contested func(traefikcfg.Claim) bool) string {
	var has *traefikcfg.Tenant
	if held != nil {
		has = a.terms.tenant(a.q.Facts, held)
	}
	return a.config.Concede(a.terms.tenant(a.q.Facts, tenant), has, contested)
}

// Yields implements [Policy].
func (a *admission) Yields(tenant *Tenant) bool {
	return a.config.Yields(a.terms.tenant(a.q.Facts, tenant))
}
