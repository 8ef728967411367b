package traefikcfg

import (
	"cmp"
	"fmt"
	"math"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/holdfast-ingress/holdfast/relation/state"
)

// This file takes routes as the author of another proxy charm gives them.

// RouteOf returns the route for a request that package relation has accepted, at its place.
func RouteOf(r state.Route) Route {
	return Route{
		Name: r.Prefix, App: r.App, Host: r.Place.Host, Path: r.Place.Path, ListenPort: r.ListenPort(), Former: r.Former,
		Backends: r.Hosts, Port: r.Port, Scheme: string(r.Scheme), StripPrefix: r.StripPrefix, HealthCheck: r.HealthCheck,
	}
}

// withoutPorts returns the routes with the port of any backend such as "10.1.0.7:8080" moved to Port.
func withoutPorts(routes []Route) []Route {
	if !slices.ContainsFunc(routes, func(r Route) bool { return slices.ContainsFunc(r.Backends, hasPort) }) {
		return routes
	}
	routes = slices.Clone(routes)
	for i := range routes {
		r := &routes[i]
		r.Backends = slices.Clone(r.Backends)
		for j, backend := range r.Backends {
			host, port, err := net.SplitHostPort(backend)
			if err == nil {
				r.Backends[j] = host
				r.Port, _ = strconv.Atoi(port) // Route.flaw refuses one that is no number.
			}
		}
	}
	return routes
}

func hasPort(backend string) bool {
	if !strings.Contains(backend, ":") { // Most have none, and an error would cost an allocation.
		return false
	}
	_, _, err := net.SplitHostPort(backend)
	return err == nil
}

// flaw returns an error for a route that Traefik would serve wrongly, or not at all.
func (r *Route) flaw() error {
	for _, port := range [...]int{r.Port, r.ListenPort} {
		if port < 0 || port > math.MaxUint16 {
			return fmt.Errorf("route %s has the port %d, which is not from 1 to 65535", r.Name, port)
		}
	}
	if slices.ContainsFunc(r.Guard.Before, func(m Middleware) bool { return m.Name == "" || m.Definition == nil }) {
		return fmt.Errorf("a middleware of %s needs both a Name and a Definition", r.Name)
	}
	if slices.Contains(r.Backends, "") {
		return fmt.Errorf("route %s has a backend with no host", r.Name)
	}
	if !slices.ContainsFunc(r.Backends, hasPort) {
		return nil
	}
	shared := uint64(r.Port)
	for _, backend := range r.Backends {
		host, text, _ := net.SplitHostPort(backend) // Without a port it gives neither.
		port, err := strconv.ParseUint(text, 10, 16)
		shared = cmp.Or(shared, port)
		if err != nil || host == "" || port == 0 || port != shared {
			return fmt.Errorf("route %s has the backend %q, and all need a host and the same port from 1 to 65535", r.Name, backend)
		}
	}
	return nil
}
