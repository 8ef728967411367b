package traefikcfg

import (
	"slices"

	"github.com/holdfast-ingress/holdfast/internal/digest"
	"github.com/holdfast-ingress/holdfast/internal/schema"
)

// ownReserved is a service with no servers, which answers 503.
const ownReserved = schema.OwnPrefix + "reserved"

// withReserved returns the routes, and after them one for each reserved address that is free.
func (c *Config) withReserved() []Route {
	if len(c.Reserved) == 0 {
		return c.Routes
	}
	taken := make(map[place]bool, len(c.Routes))
	for i := range c.Routes {
		for _, at := range c.placesOf(&c.Routes[i]) {
			taken[at] = true
		}
		for _, host := range c.Routes[i].RedirectFrom {
			taken[place{Spot: schema.Spot{Host: host}}] = true
		}
	}
	routes := slices.Clip(c.Routes)
	for i := range c.Reserved {
		absent := &c.Reserved[i]
		host, path := c.HostAndPath(absent)
		at := place{Spot: schema.Spot{Host: host, Path: path}}
		if taken[at] {
			continue
		}
		taken[at] = true
		routes = append(routes, Route{
			Name: ownReserved + "-" + digest.Of(host+path), keptFor: absent.Name,
			App: absent.App, Shared: absent.Shared, Host: host, Path: path + "/",
		})
	}
	return routes
}

// addService adds what an HTTP route's requests go to, as [builder.addBackends] does.
func (b *builder) addService(r *Route) (name string, several bool) {
	if r.keptFor == "" {
		return b.addBackends(r.pool())
	}
	b.HTTP.Services[ownReserved] = service{LoadBalancer: &loadBalancer{Servers: []server{}}}
	return ownReserved, false
}
