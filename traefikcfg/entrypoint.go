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
	for i := range c.Tenants {
		all = append(all, c.Tenants[i].Vetted.ScopedEntryPoints(c.Tenants[i].Name)...)
	}
	slices.SortFunc(all, func(a, b schema.EntryPoint) int {
		return cmp.Or(cmp.Compare(a.Port, b.Port), cmp.Compare(a.Name, b.Name))
	})
	return slices.CompactFunc(all, func(a, b schema.EntryPoint) bool { return a.Name == b.Name })
}
