package plan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/holdfast-ingress/holdfast/charm/internal/site"
	"github.com/holdfast-ingress/holdfast/internal/netname"
	"github.com/holdfast-ingress/holdfast/relation/state"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// This file is what a table has a replica serve. It is the same on the leader and on its followers.

// served is Traefik's whole configuration, and how it came about.
type served struct {
	// config starts its routes and its tenants with the accepted ones, in their order.
	config traefikcfg.Config
	// applied is what became of the routes option.
	applied site.Applied
	// bypasses names the routes and tenants whose TCP is closed, as a way round authentication.
	bypasses []string
}

// serve turns what is accepted into Traefik's configuration.
func serve(f *Facts, t *terms, accepted *Accepted, c *credentials) served {
	s := served{config: t.config}
	s.config.Process.Scraped = accepted.Related(MetricsEndpoint)
	s.secure(c)
	routes, tenants := make([]site.Sender, len(accepted.Routes)), make([]site.Sender, len(accepted.Tenants))
	s.config.Routes = make([]traefikcfg.Route, len(accepted.Routes))
	for i := range accepted.Routes {
		r := &accepted.Routes[i]
		s.config.Routes[i], routes[i] = traefikRoute(f, t, r), f.Unit.senderOf(r)
	}
	for i, tenant := range accepted.Tenants {
		s.config.Tenants, tenants[i] = append(s.config.Tenants, traefikTenant(f, t, tenant)), t.senderNamed(f.Unit, tenant.App)
	}
	option := t.Settings.Sites()
	option.Self, option.SkipsClientCA = t.self(f), skipsClientCA(t.Version)
	sites := t.charmlessSites(f, accepted)
	t.markSolver(accepted, s.config.Routes, sites)
	s.config.External = t.External
	s.applied = option.Apply(&s.config, routes, tenants, sites)
	s.bypasses = s.config.CloseBypasses()
	t.reserve(f, accepted, &s.config)
	if len(s.config.Certificates) > 0 || t.External {
		s.config.Plain = t.plainHosts(accepted, &s.config)
	}
	s.config.Ready = f.Role.Informed && !c.lacking
	if !s.config.Ready {
		s.closeAll()
	}
	return s
}

// secure adds the users and the certificates. Where the application serves TLS and
// this unit has no key, it serves the placeholder, and so nothing in the clear.
func (s *served) secure(c *credentials) {
	s.config.Users, s.config.Placeholder, s.config.Certificates = c.Users, c.Placeholder, c.pairs
	if c.secure && len(c.pairs) == 0 {
		s.config.Certificates = []traefikcfg.Certificate{c.Placeholder}
	}
	for _, cert := range c.certificates { // Backends are usually signed by the same authorities.
		if cert.CA != "" && !slices.Contains(s.config.CAs, cert.CA) {
			s.config.CAs = append(slices.Clip(s.config.CAs), cert.CA)
		}
	}
}

// plainHosts returns the hosts whose clients are not sent on to HTTPS: those with an HTTP
// address to stay at, and those with an HTTP URL and no HTTPS URL yet. Until one is published,
// some replica may lack the certificate, or the Service the port.
func (t *terms) plainHosts(accepted *Accepted, config *traefikcfg.Config) []string {
	plain, published := map[string]bool{}, map[state.Scheme]map[string]bool{state.HTTP: {}, state.HTTPS: {}}
	upstreams := map[string]bool{hostIn(state.Address{URL: t.upstream}): true}
	for now := range t.everyWhereabouts(accepted) {
		for _, address := range []state.Address{now.published, now.target} {
			if address.Scheme == state.HTTP && !direct(address) {
				upstreams[hostIn(address)] = true
			}
		}
		if direct(now.target) && now.target.Scheme == state.HTTP {
			plain[t.hostOf(now.target)] = true
		}
		if direct(now.published) && now.published.Scheme != "" {
			published[now.published.Scheme][hostIn(now.published)] = true
		}
	}
	for host := range published[state.HTTP] {
		// A route that needs the password would be closed on HTTP, so it is better off redirected.
		hurried := config.SecureOnly && t.Settings.BasicAuth() && !t.tls.lacks(host)
		plain[host] = plain[host] || !published[state.HTTPS][host] && !hurried
	}
	for i := range config.Routes {
		r := &config.Routes[i]
		for _, host := range slices.Concat(r.Aliases, r.RedirectFrom) {
			plain[host] = plain[host] || plain[r.Host] || t.tls.leavesOut(host) && !t.tls.leavesOut(r.Host) || netname.IsWildcard(host) && t.tls.lacks(host)
		}
	}
	// An upstream passes on its own host, in the scheme of the gateway.
	gateway := t.whereaboutsOfOwn("", accepted.Own[gatewayName])
	for host := range upstreams {
		plain[host] = plain[host] || gateway.published.Scheme != state.HTTPS || gateway.target.Scheme != state.HTTPS
	}
	maps.DeleteFunc(plain, func(host string, is bool) bool { return !is || host == "" })
	return slices.Sorted(maps.Keys(plain))
}

// everyWhereabouts yields those of each route, of each site, and of the gateway.
func (t *terms) everyWhereabouts(accepted *Accepted) func(func(whereabouts) bool) {
	return func(yield func(whereabouts) bool) {
		for i := range accepted.Routes {
			if !yield(t.whereaboutsOf(&accepted.Routes[i])) {
				return
			}
		}
		for _, key := range t.Settings.Sites().Charmless() {
			if !yield(t.whereaboutsOfOwn(key, accepted.Own[siteName(key)])) {
				return
			}
		}
		yield(t.whereaboutsOfOwn("", accepted.Own[gatewayName]))
	}
}

// closeAll is for a unit that is not ready. It may not know every guard or certificate,
// and a load balancer is slow to learn that it must send it nothing.
func (s *served) closeAll() {
	for i := range s.config.Routes {
		s.config.Routes[i].Guard.Closed = true
	}
	for i := range s.config.Tenants {
		s.config.Tenants[i].Guard.Closed = true
	}
}

// routeAt returns a route with its addresses and nothing else.
func (t *terms) routeAt(label string, place state.Address, former []state.Address) traefikcfg.Route {
	route := traefikcfg.Route{Name: label, Host: place.Host, Path: place.Path}
	if place.Scheme == state.TCP {
		route = traefikcfg.Route{Name: cmp.Or(place.Name, label), ListenPort: place.Port}
	}
	for _, address := range former {
		address = t.locate(label, address)
		if address.Scheme != "" {
			route.Former = append(route.Former, address)
		}
	}
	return route
}

// charmlessSites returns the route of each key that has backends of its own.
func (t *terms) charmlessSites(f *Facts, accepted *Accepted) (routes []traefikcfg.Route) {
	for _, key := range t.Settings.Sites().Charmless() {
		binding := accepted.Own[siteName(key)]
		route := t.routeAt(key, t.whereaboutsOfOwn(key, binding).target, binding.Former())
		route.Guard = t.siteGuard(f, key)
		routes = append(routes, route)
	}
	return routes
}

func traefikRoute(f *Facts, t *terms, r *state.Route) traefikcfg.Route {
	route := t.routeAt(r.Prefix, t.placeOf(r), r.Former)
	route.App, route.Backends, route.Port, route.Scheme = r.App, r.Hosts, r.Port, string(r.Scheme)
	route.StripPrefix, route.HealthCheck = r.StripPrefix, r.HealthCheck
	route.Guard = t.routeGuard(f, r)
	t.serveAsked(r, &route)
	return route
}

func traefikTenant(f *Facts, t *terms, tenant state.Tenant) traefikcfg.Tenant {
	parsed := t.tenant(f, &tenant)
	parsed.Guard = t.guard(f, func(name string) bool { return t.isApp(name, tenant.App) })
	return parsed.Tenant
}
