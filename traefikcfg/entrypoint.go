package traefikcfg

import (
	"cmp"
	"slices"

	"github.com/holdfast-ingress/holdfast/internal/schema"
)

// extraEntryPoints returns the entry points of TCP routes and tenants, in the order of
// their ports. One that tenants share is listed once.
func (c *Config) extraEntryPoints() []schema.EntryPoint {
	var all []schema.EntryPoint
	for i := range c.Routes {
		if r := &c.Routes[i]; r.ListenPort != 0 {
			all = append(all, schema.EntryPoint{Name: r.entryPoint(), Port: r.ListenPort})
		}
	}
	all = append(all, c.tenantEntryPoints()...)
	slices.SortFunc(all, func(a, b schema.EntryPoint) int {
		return cmp.Or(cmp.Compare(a.Port, b.Port), cmp.Compare(a.Name, b.Name))
	})
	return slices.CompactFunc(all, func(a, b schema.EntryPoint) bool { return a.Name == b.Name })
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
