package traefikcfg

import (
	"cmp"
	"slices"

	"github.com/holdfast-ingress/holdfast/internal/schema"
)

// extraEntryPoints returns all that Traefik listens on for TCP routes and tenants, and the
// spares that nothing else has.
func (c *Config) extraEntryPoints() []schema.EntryPoint {
	all, taken := c.tenantEntryPoints(), map[int]bool{}
	for i := range all {
		if !all[i].UDP {
			all[i].Port = c.Target(all[i].Port)
			taken[all[i].Port] = true
		}
	}
	for _, ep := range c.ownEntryPoints() {
		taken[ep.Port] = true
	}
	for _, asked := range c.routeEntryPoints() {
		all = append(all, c.entryPointFor(asked))
	}
	for port := FirstSparePort; c.IsSpare(port); port++ {
		if !taken[port] {
			all = append(all, spareEntryPoint(port))
		}
	}
	return sortedOnce(all)
}

// sortedOnce puts entry points in the order of their ports, and lists one that is shared once.
func sortedOnce(all []schema.EntryPoint) []schema.EntryPoint {
	slices.SortFunc(all, func(a, b schema.EntryPoint) int {
		return cmp.Or(cmp.Compare(a.Port, b.Port), cmp.Compare(a.Name, b.Name))
	})
	return slices.CompactFunc(all, func(a, b schema.EntryPoint) bool { return a.Name == b.Name })
}

// routeEntryPoints returns what the TCP routes ask for.
func (c *Config) routeEntryPoints() (all []schema.EntryPoint) {
	for i := range c.Routes {
		if r := &c.Routes[i]; r.ListenPort != 0 {
			all = append(all, r.entryPoint())
		}
	}
	return all
}

// tenantEntryPoints returns the tenants' entry points, less the settings that would come
// before a guard.
//
// Traefik runs an entry point's middlewares first, so those go to its routers instead. And
// under a guard, only the operator says who may name a client or its scheme.
func (c *Config) tenantEntryPoints() (all []schema.EntryPoint) {
	guarded := map[string]bool{}
	for i := range c.Tenants {
		t := &c.Tenants[i]
		for _, ep := range t.Vetted.ScopedEntryPoints(t.Name) {
			guarded[ep.Name] = guarded[ep.Name] || t.guardedOn(ep.Name)
			ep.Options = schema.Without(ep.Options, "http", "middlewares")
			all = append(all, ep)
		}
	}
	for i := range all {
		if guarded[all[i].Name] {
			all[i].Options = schema.Without(schema.Without(all[i].Options, "proxyProtocol"), "forwardedHeaders")
		}
	}
	return all
}
