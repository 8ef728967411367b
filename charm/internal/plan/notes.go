package plan

import (
	"fmt"
	"slices"

	"github.com/holdfast-ingress/holdfast/charm/internal/options"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// This file finds whatever was asked for and is not in effect.

// notes collects reasons, each under a condition.
type notes []string

func (n *notes) when(condition bool, format string, args ...any) {
	if condition {
		*n = append(*n, fmt.Sprintf(format, args...))
	}
}

// proxyNotes are those that belong to no one relation.
func (s *Settlement) proxyNotes() (n notes) {
	p, settings := s.plan, &s.Shared.Settings
	for _, problem := range settings.Problems {
		n.when(true, "%s; the last good %s options stay", problem.String(), problem.Group)
	}
	nearest := p.nearestKey()
	for _, key := range slices.DeleteFunc(slices.Clone(p.served.applied.Unused()), settings.Sites().IsCharmless) {
		n.when(true, "routes: %s: no application of that name is related and served%s", key, nearest(key))
	}
	routing, config := &settings.Good.Routing, &p.served.config
	if config.HTTPPort != routing.HTTPPort || config.HTTPSPort != routing.HTTPSPort {
		n.when(true, "http_port and https_port: URLs keep %d and %d until every replica and the Service have the new ports", config.HTTPPort, config.HTTPSPort)
	}
	n.when(p.terms.host() == "" && p.accepted.Own[gatewayName].Published != nil, "URLs stay as they are until there is an address or a hostname")
	s.processNotes(&n)
	p.authNotes(&n)
	advisoryNote(&n, s.Memory.Version, &s.plan.served.config)
	n.when(routing.Subdomains && p.related(UpstreamEndpoint), "upstream-ingress: it needs routing_mode=path")
	s.certificateNotes(&n)
	s.overlapNotes(&n)
	serviceNotes(&n, settings.Good.Balancer)
	return n
}

// processNotes are those of Traefik's process and of the proxy's own pods.
func (s *Settlement) processNotes(n *notes) {
	f, good := s.plan.facts, &s.Shared.Settings.Good
	n.when(s.restarts != "", "handover: a change of ports or of static options restarts Traefik, one replica at a time, because %s", s.restarts)
	n.when(good.Connections.ReadTimeout > 0 && s.plan.served.config.Major < 3 && len(s.plan.served.config.Tenants) > 0,
		"read_timeout: on Traefik 2 it does not cover the ports that requirers open, where it would cut TCP streams")
	n.when(good.Logging.JSON && !good.Logging.Access, "access_log_format: access_log is false")
	for _, port := range f.obstructedPorts() {
		n.when(true, "%s %s %s", port.Claim().Kind, port.Claim().Name, f.whyObstructed(port))
	}
	*n = append(*n, s.Memory.Fleet.Notes...)
}

func (p *Plan) authNotes(n *notes) {
	settings, related := &p.terms.Settings, p.related(ForwardAuthEndpoint)
	n.when(related && !settings.ForwardAuth(), "forward-auth: related, but enable_experimental_forward_auth is false")
	guardable := p.guardable()
	for _, app := range p.facts.Providers.ForwardAuth.Apps {
		n.when(guardable != nil && !slices.Contains(guardable, app), "forward-auth: it names %q, which has no HTTP route here", app)
	}
	n.when(settings.BasicAuth() && !settings.Good.Auth.Basic, "basic_auth_user: it has never been valid, so no password opens any route")
}

// routeNotes are those of the accepted route with this index.
func (p *Plan) routeNotes(i int) notes {
	r, guard := &p.accepted.Routes[i], p.served.config.Routes[i].Guard
	n := notes(p.served.applied.Route(i).NotInEffect)
	p.guardNotes(&n, p.served.config.Routes[i].Guards()...)
	p.terms.askedNotes(&n, r)
	if r.TCP {
		n.when(guard.BasicAuth || guard.ForwardAuth, "authentication: it does not cover a TCP route")
		n.when(slices.Contains(p.served.bypasses, p.served.config.Routes[i].Name), "closed to all: "+bypassNote)
		n.when(r.StripPrefix || r.RedirectHTTPS, "strip-prefix and redirect-https: a TCP route has no requests to change")
		n.when(r.ListenPort() != r.Port, "port %d: it was taken, so this unit has %d from tcp_port_range", r.Port, r.Place.Port)
		return n
	}
	subdomain := domainOf(r.Prefix, r.Place) != ""
	n.when(r.RedirectHTTPS && !p.served.config.SecureAt(p.served.config.HostOf(&p.served.config.Routes[i])), "redirect-https: TLS is off, so there is nothing to redirect to")
	n.when(r.StripPrefix && subdomain && r.Place.Path == "/", "strip-prefix: in subdomain mode there is no prefix to strip")
	n.when(r.StripPrefix && !subdomain && r.Place.Path == "/", "strip-prefix: at the path / there is no prefix to strip")
	n.when(r.Place.Host != "" && p.terms.upstream != "", "upstream-ingress: a route with its own host is published without it")
	return n
}

// tenantNotes are those of the accepted tenant with this index.
func (p *Plan) tenantNotes(i int) notes {
	t := &p.served.config.Tenants[i]
	n := notes(p.served.applied.Tenant(i).NotInEffect)
	p.guardNotes(&n, t.Guard)
	tcp, udp := t.Carries()
	n.when((tcp || udp) && (t.Guard.BasicAuth || t.Guard.ForwardAuth), "authentication: it does not cover TCP and UDP routers")
	n.when(slices.Contains(p.served.bypasses, t.Name), "a TCP router is closed to all: "+bypassNote)
	n.when(udp && len(t.Guard.Allow) > 0, "UDP routers: closed, since allow cannot be applied to them")
	return n
}

const bypassNote = "it leads to a port that is behind authentication, and has no allow"

// guardNotes takes the guard of a route or a tenant, and then those of its paths.
func (p *Plan) guardNotes(n *notes, guards ...traefikcfg.Guard) {
	n.when(guards[0].Unjudged, "closed to all: forward-auth may be meant for it, and the provider %s", p.facts.Providers.ForwardAuth.Absence)
	b := p.terms.Settings.Good.Balancer
	masked := b != nil && !b.Off && b.Type != options.ClusterIP && b.TrafficPolicy == "Cluster" && len(b.TrustedProxies) == 0 &&
		len(p.served.config.ProxyProtocol) == 0
	n.when(masked && slices.ContainsFunc(guards, func(g traefikcfg.Guard) bool { return len(g.Allow) > 0 || g.RateLimit > 0 }),
		"allow and rate_limit: behind most load balancers they see a node's address, not the client's, "+
			"since loadbalancer_external_traffic_policy is Cluster")
}
