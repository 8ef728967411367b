package traefikcfg

import (
	"slices"
	"strconv"

	"github.com/holdfast-ingress/holdfast/internal/schema"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// This file serves what is being moved away from.

// withFormer returns the routes, and after them a copy of each for every former address.
// An address that some route is served at already is left out.
func (c *Config) withFormer() []Route {
	if !slices.ContainsFunc(c.Routes, func(r Route) bool { return len(r.Former) > 0 }) {
		return c.Routes
	}
	type place struct {
		host, path string
		port       int
	}
	placeOf := func(r *Route) place {
		if r.ListenPort != 0 {
			return place{port: r.ListenPort}
		}
		host, path := c.HostAndPath(r)
		return place{host: host, path: path}
	}
	routes, taken := slices.Clone(c.Routes), map[place]bool{}
	for i := range routes {
		routes[i].Former, taken[placeOf(&routes[i])] = nil, true
	}
	for i := range c.Routes {
		for n, address := range c.Routes[i].Former {
			former := routes[i].at(address, n)
			if !taken[placeOf(&former)] {
				routes, taken[placeOf(&former)] = append(routes, former), true
			}
		}
	}
	return routes
}

// at returns a copy of the route for its nth former address.
func (r Route) at(address state.Address, n int) Route {
	wasTCP := r.ListenPort != 0
	r.Name, r.Port = schema.OwnPrefix+"former-"+strconv.Itoa(n)+"-"+r.Name, r.backendPort()
	r.Host, r.Path, r.ListenPort, r.Aliases, r.RedirectFrom = address.Host, address.Path, 0, nil, nil
	if address.Scheme != state.TCP {
		return r
	}
	r.ListenPort = address.Port
	if !wasTCP { // The port would be a way round the guards that only HTTP has.
		g := &r.Guard
		g.Closed, r.URLs = g.Closed || g.BasicAuth || g.ForwardAuth || g.Unjudged || len(r.URLs) > 0, nil
	}
	return r
}

// secondEntryPoint stands beside web or websecure while its port is moved.
type secondEntryPoint struct {
	schema.EntryPoint
	beside string
}

// secondEntryPoints returns the entry points for AlsoHTTP and AlsoHTTPS.
func (c *Config) secondEntryPoints() (second []secondEntryPoint) {
	add := func(ports []int, beside string) {
		for _, port := range ports {
			second = append(second, secondEntryPoint{schema.EntryPoint{Name: schema.OwnPrefix + "tcp-" + strconv.Itoa(port), Port: port}, beside})
		}
	}
	add(c.AlsoHTTP, schema.Web)
	add(c.AlsoHTTPS, schema.WebSecure)
	return second
}

// ownEntryPoints returns the entry points that all routes share.
func (c *Config) ownEntryPoints() []schema.EntryPoint {
	own := []schema.EntryPoint{{Name: schema.Web, Port: c.HTTPPort}, {Name: schema.WebSecure, Port: c.HTTPSPort}}
	for _, second := range c.secondEntryPoints() {
		own = append(own, second.EntryPoint)
	}
	return own
}

// addSecondEntryPoints has every router of web or websecure answer on the entry
// point beside it too. It is the last step, so that no router is missed.
func (b *builder) addSecondEntryPoints() {
	for _, second := range b.secondEntryPoints() {
		for _, routers := range []map[string]*schema.Router{b.HTTP.Routers, b.TCP.Routers} {
			for _, r := range routers {
				if slices.Contains(r.EntryPoints, second.beside) {
					r.EntryPoints = slices.Concat(r.EntryPoints, schema.Names{second.Name})
				}
			}
		}
	}
}
