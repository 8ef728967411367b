package site

import (
	"slices"

	"github.com/holdfast-ingress/holdfast/internal/netname"
)

// useIP reaches units at the address that each sent, not by its name. A name of
// another cluster does not resolve here.
type useIP struct{ toggle }

func (useIP) scope() scope { return httpRoutes | defaults }

func (u useIP) render(d *draft) {
	if u.toggle == off || len(d.Backends) > 0 {
		return
	}
	addresses := slices.Clone(d.route.Backends)
	for i, name := range addresses {
		if i < len(d.IPs) && d.IPs[i] != "" {
			addresses[i] = d.IPs[i]
		} else if !netname.IsIP(name) {
			d.note("use_ip: %s came with no address, and is reached by name", name)
		}
	}
	slices.Sort(addresses)
	d.route.Backends = slices.Compact(addresses)
}
