package charm

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/charm/internal/options"
	"github.com/holdfast-ingress/holdfast/relation"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// This file finds whatever was asked for and is not in effect.

// routeKeys returns the keys of the routes option that would mean something.
func (p *pass) routeKeys() map[string]bool {
	keys := map[string]bool{}
	for i := range p.routes {
		keys[routeKey(&p.routes[i])], keys[appKey(&p.routes[i])] = true, true
	}
	for _, tenant := range p.tenants {
		keys[p.tenantKey(tenant)] = true
	}
	return keys
}

// notes collects reasons, each under a condition.
type notes []string

func (n *notes) when(condition bool, format string, args ...any) {
	if condition {
		*n = append(*n, fmt.Sprintf(format, args...))
	}
}

// proxyNotes are those that belong to no one relation.
func (p *pass) proxyNotes() (n notes) {
	settings := &p.memory.Settings
	for _, problem := range settings.Problems {
		n.when(true, "%s; the last good %s options stay", problem.String(), problem.Group)
	}
	keys := slices.Sorted(maps.Keys(p.routeKeys()))
	for _, key := range p.applied.Unused() {
		n.when(len(keys) == 0, "routes: %s: no application of that name is related and served", key)
		if len(keys) > 0 {
			n.when(true, "routes: %s: no application of that name is related and served; the nearest is %s", key, options.Nearest(key, keys))
		}
	}
	forwardAuth := p.related(forwardAuthEndpoint)
	n.when(forwardAuth && !settings.ForwardAuth(), "forward-auth: related, but enable_experimental_forward_auth is false")
	n.when(!forwardAuth && settings.ForwardAuth(), "enable_experimental_forward_auth: nothing is related on %s", forwardAuthEndpoint)
	guardable := p.guardable()
	for _, app := range p.forwardAuth.Service().Apps {
		n.when(guardable != nil && !slices.Contains(guardable, app), "forward-auth: it names %q, which has no HTTP route here", app)
	}
	n.when(settings.BasicAuth() && !settings.Good.Auth.Basic, "basic_auth_user: it has never been valid, so no password opens any route")
	n.when(p.config.Subdomains && p.related(upstreamEndpoint), "upstream-ingress: it needs routing_mode=path")
	if missing := p.uncovered(p.publishedNames()); len(p.served) > 0 && len(missing) > 0 {
		n.when(!p.memory.NoWildcard, "TLS: no certificate is for %s", strings.Join(missing, ", "))
		n.when(p.memory.NoWildcard, "TLS: no certificate is for %s; the resync action on the leader asks for one", strings.Join(missing, ", "))
	}
	if b := settings.Good.Balancer; b != nil && b.Off {
		n.when(len(b.Annotations) > 0 || b.TrafficPolicy != "" || b.Distribution != "", "the Service's options: loadbalancer_enabled is false")
	}
	return n
}

func (p *pass) routeNotes(r *relation.Route, served *traefikcfg.Route) (n notes) {
	p.guardNotes(&n, served.Guard)
	if r.TCP {
		n.when(served.Guard.BasicAuth || served.Guard.ForwardAuth, "authentication: it does not cover a TCP route")
		n.when(r.StripPrefix || r.RedirectHTTPS, "strip-prefix and redirect-https: a TCP route has no requests to change")
		n.when(r.Place.Port != 0, "port %d: it was taken, so this unit has %d from tcp_port_range", r.Port, r.Place.Port)
		return n
	}
	n.when(r.RedirectHTTPS && len(p.served) == 0, "redirect-https: TLS is off, so there is nothing to redirect to")
	n.when(r.StripPrefix && p.config.Subdomains && r.Place.Path == "", "strip-prefix: in subdomain mode there is no prefix to strip")
	n.when(r.StripPrefix && r.Place.Path == "/", "strip-prefix: at the path / there is no prefix to strip")
	n.when(r.Place.Host != "" && p.behindUpstream(), "upstream-ingress: a route with its own host is published without it")
	return n
}

func (p *pass) tenantNotes(t *traefikcfg.Tenant) (n notes) {
	p.guardNotes(&n, t.Guard)
	tcp, udp := t.Carries()
	n.when((tcp || udp) && (t.Guard.BasicAuth || t.Guard.ForwardAuth), "authentication: it does not cover TCP and UDP routers")
	n.when(udp && len(t.Guard.Allow) > 0, "UDP routers: closed, since allow cannot be applied to them")
	return n
}

func (p *pass) guardNotes(n *notes, guard traefikcfg.Guard) {
	n.when(guard.Unjudged, "closed to all: forward-auth may be meant for it, and the provider's data is invalid")
	b := p.memory.Settings.Good.Balancer
	masked := b != nil && !b.Off && b.TrafficPolicy != "Local" && len(b.TrustedProxies) == 0
	n.when(masked && (len(guard.Allow) > 0 || guard.RateLimit > 0),
		"allow and rate_limit: behind most load balancers they see a node's address, not the client's, "+
			"unless the external traffic policy is Local: set loadbalancer_external_traffic_policy=Local")
}
