package plan

import (
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/charm/internal/site"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// served is Traefik's whole configuration, and how it came about.
type served struct {
	// config starts its routes and its tenants with the accepted ones, in their order.
	config traefikcfg.Config
	// applied is what became of the routes option.
	applied site.Applied
	// moving has each TCP route's former port that stays open only because a URL names it.
	moving map[Sender]int
}

// serve turns what is accepted into Traefik's configuration.
func serve(f *Facts, t *terms, accepted *Accepted, c *credentials) served {
	s := served{config: t.config}
	s.secure(c)
	if !s.config.Subdomains {
		s.config.UpstreamPrefix = upstreamPrefix(f.Providers.Upstream)
	}
	routes, tenants := make([]site.Sender, len(accepted.Routes)), make([]site.Sender, len(accepted.Tenants))
	s.config.Routes = make([]traefikcfg.Route, len(accepted.Routes))
	for i := range accepted.Routes {
		r := &accepted.Routes[i]
		s.config.Routes[i], routes[i] = traefikRoute(f, t, r), r.sender()
	}
	for i, tenant := range accepted.Tenants {
		s.config.Tenants, tenants[i].Key = append(s.config.Tenants, traefikTenant(f, t, tenant)), tenant.key(f.Unit)
	}
	sites := t.sites()
	sites.Self = t.self(f)
	s.applied = sites.Apply(&s.config, routes, tenants)
	s.keepFormerPorts(accepted.Routes, f.Leaders, &t.Balancer, t.reserved)
	if s.config.Ready = f.Role.Informed && !c.lacking; !s.config.Ready {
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

// key returns a route's key in the routes option.
func (r *Route) key() string { return site.Key(r.Prefix) }

// appKey returns the key of the application that a route is of.
func (r *Route) appKey() string { return site.Key(r.Model + "-" + appOf(r.Name)) }

func (r *Route) sender() site.Sender {
	sender := site.Sender{Key: r.key(), IPs: r.IPs}
	if r.Unit != "" {
		sender.AppKey = r.appKey()
	}
	return sender
}

// key returns a tenant's key in the routes option. Its bag has no names.
func (t *Tenant) key(proxy Unit) string { return site.Key(proxy.Model + "-" + t.App) }

func traefikRoute(f *Facts, t *terms, r *Route) traefikcfg.Route {
	route := r.placed()
	route.Backends, route.Scheme, route.StripPrefix, route.HealthCheck = r.Hosts, r.Scheme, r.StripPrefix, r.HealthCheck
	route.Guard = guard(f, t, func(app string) bool {
		// An adopted route may have only its prefix, and is then guarded on suspicion.
		return app == r.App || app == r.Name || app == appOf(r.Name) ||
			r.Model == "" && strings.Contains(r.Prefix+"-", "-"+app+"-")
	})
	return route
}

func traefikTenant(f *Facts, t *terms, tenant Tenant) traefikcfg.Tenant {
	parsed := t.tenant(f, &tenant)
	parsed.Guard = guard(f, t, func(app string) bool { return app == tenant.App })
	return parsed.Tenant
}

// guard returns what stands before a route, until the routes option is applied.
// named reports whether an application that forward-auth names is the route's.
func guard(f *Facts, t *terms, named func(app string) bool) traefikcfg.Guard {
	guard := traefikcfg.Guard{BasicAuth: t.Settings.BasicAuth()}
	if t.Settings.ForwardAuth() {
		guard.ForwardAuth, guard.Unjudged = f.Providers.ForwardAuth.Verdict(named)
	}
	return guard
}
