package plan

import (
	"cmp"
	"slices"

	"github.com/holdfast-ingress/holdfast/internal/admission"
	"github.com/holdfast-ingress/holdfast/internal/netname"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// parsedTenant is a tenant's configuration as traefikcfg reads it.
type parsedTenant struct {
	tenant admission.Tenant
	err    error
}

// parse reads a tenant's configuration, once in a hook.
func (f *Facts) parse(config state.TenantConfig) parsedTenant {
	parsed, done := f.memo.tenants[config]
	if done {
		return parsed
	}
	parsed.tenant, parsed.err = admission.Parse(config)
	if f.memo.tenants == nil {
		f.memo.tenants = map[state.TenantConfig]parsedTenant{}
	}
	f.memo.tenants[config] = parsed
	return parsed
}

// tenantPorts returns the ports that an accepted tenant has.
func (f *Facts) tenantPorts(tenant state.Tenant) []admission.Port {
	parsed := f.parse(tenant.Config).tenant
	return new(parsed.Without(tenant.Without)).Ports()
}

// tenant returns as much of a tenant as its claims depend on.
func (t *terms) tenant(f *Facts, tenant *state.Tenant) *admission.Tenant {
	parsed := f.parse(tenant.Config).tenant
	parsed = parsed.Without(tenant.Without)
	key, option := t.senderNamed(f.Unit, tenant.App).Key, t.Settings.Sites()
	parsed.Name, parsed.App, parsed.Foreign = tenant.Relation.String(), tenant.App, tenant.Foreign
	parsed.Home, parsed.Shared, parsed.NoTwins = "/"+cmp.Or(t.Guests[tenant.App].Key, key), option.Shared(key), option.NoTwins(key)
	return &parsed
}

func (t *terms) tenants(f *Facts, tenants []state.Tenant) []admission.Tenant {
	converted := make([]admission.Tenant, len(tenants))
	for i := range tenants {
		converted[i] = *t.tenant(f, &tenants[i])
	}
	return converted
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
func (a *policy) CheckTenant(config state.TenantConfig) error {
	parsed := a.q.parse(config)
	if err := cmp.Or(parsed.err, a.proxy.CheckTenant(&parsed.tenant)); err != nil {
		return err
	}
	return a.trials.check(config, parsed.tenant.Tenant)
}

// TenantClaims implements [Policy].
func (a *policy) TenantClaims(tenant state.Tenant) []state.Claim {
	return a.proxy.TenantClaims(a.terms.tenant(a.q.Facts, &tenant))
}

// Concede implements [Policy].
func (a *policy) Concede(tenant state.Tenant, held *state.Tenant, contested func(state.Claim) bool) string {
	var has *admission.Tenant
	if held != nil {
		has = a.terms.tenant(a.q.Facts, held)
	}
	return a.proxy.Concede(a.terms.tenant(a.q.Facts, &tenant), has, contested)
}

// Yields implements [Policy].
func (a *policy) Yields(tenant state.Tenant) bool {
	return a.proxy.Yields(a.terms.tenant(a.q.Facts, &tenant))
}
