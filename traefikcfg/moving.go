package traefikcfg

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/holdfast-ingress/holdfast/internal/schema"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// This file serves what is being moved away from.

// A place is where a route answers: a host and a path, or a TCP port.
type place struct {
	schema.Spot
	port int
}

// placesOf returns where a route answers, first where it is published.
func (c *Config) placesOf(r *Route) (places []place) {
	if r.ListenPort != 0 {
		return []place{{port: r.ListenPort}}
	}
	for _, s := range c.spotsOf(r) {
		places = append(places, place{Spot: s})
	}
	return places
}

// withFormer returns the routes, and after them a copy of each for every former address.
// An address that some route is served at already is left out.
func (c *Config) withFormer() []Route {
	if !slices.ContainsFunc(c.Routes, func(r Route) bool { return len(r.Former) > 0 }) {
		return c.Routes
	}
	routes, taken := slices.Clone(c.Routes), map[place]bool{}
	for i := range routes {
		routes[i].Former = nil
		for _, at := range c.placesOf(&routes[i]) {
			taken[at] = true
		}
	}
	for i := range c.Routes {
		for _, address := range c.Routes[i].Former {
			former := c.Routes[i].at(address, len(routes)-len(c.Routes))
			at := c.placesOf(&former)[0]
			if taken[at] {
				continue
			}
			routes, taken[at] = append(routes, former), true
			// A redirect would send clients to an address that other replicas may not serve yet.
			routes[i].RedirectFrom = slices.DeleteFunc(slices.Clone(routes[i].RedirectFrom), func(host string) bool {
				return at == place{Spot: schema.Spot{Host: host}}
			})
		}
	}
	return routes
}

// at returns a copy of the route for a former address. n tells it from every other copy, since
// an HTTP and a TCP route may have one name.
func (r *Route) at(address state.Address, n int) Route {
	former := *r
	former.original, former.Name, former.Port = r, schema.OwnPrefix+"former-"+strconv.Itoa(n)+"-"+r.Name, r.backendPort()
	former.Host, former.Path, former.ListenPort = address.Host, cmp.Or(address.Path, "/"+r.Name), 0
	former.Aliases, former.RedirectFrom, former.Former, former.Solves = nil, nil, nil, SolvesNone
	if address.Scheme != state.TCP {
		return former
	}
	former.ListenPort = address.Port
	if r.ListenPort == 0 { // The port would be a way round the guards that only HTTP has.
		g := &former.Guard
		g.Closed, former.URLs = g.Closed || g.BasicAuth || g.ForwardAuth || g.Unjudged || len(r.URLs)+len(r.Parts) > 0, nil
	}
	return former
}

// owner returns the name that the caller knows a route by.
func (r *Route) owner() string { return cmp.Or(r.original, r).Name }

// pool returns the route whose service takes an HTTP route's requests. A former address
// shares the service of its route, since Traefik names a sticky cookie after the service.
func (r *Route) pool() *Route {
	if r.original != nil && r.original.ListenPort == 0 {
		return r.original
	}
	return r
}

// secondEntryPoint stands beside web or websecure while its port is moved.
type secondEntryPoint struct {
	schema.EntryPoint
	beside string
}

func secondName(port int) string { return schema.OwnPrefix + "tcp-" + strconv.Itoa(port) }

// secondEntryPoints returns the entry points for those of AlsoHTTP and AlsoHTTPS that have
// a target of their own.
func (c *Config) secondEntryPoints() (second []secondEntryPoint) {
	add := func(ports []int, first int, beside string) {
		for _, port := range ports {
			if target := c.Target(port); target != c.Target(first) {
				second = append(second, secondEntryPoint{schema.EntryPoint{Name: secondName(port), Port: target}, beside})
			}
		}
	}
	add(c.AlsoHTTP, c.HTTPPort, schema.Web)
	add(c.AlsoHTTPS, c.HTTPSPort, schema.WebSecure)
	return second
}

// ownEntryPoints returns the entry points that all routes share.
func (c *Config) ownEntryPoints() []schema.EntryPoint {
	own := []schema.EntryPoint{{Name: schema.Web, Port: c.Target(c.HTTPPort)}, {Name: schema.WebSecure, Port: c.Target(c.HTTPSPort)}}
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
