package traefikcfg

import (
	"slices"
	"strings"
)

// A twin is a copy of a tenant's plain router that takes the same requests over TLS.

const twinSuffix = "-tls"

// routers returns copies of a section's routers, with their TLS twins if asked.
func (t *Tenant) routers(s *section, twins bool) map[string]router {
	routers := make(map[string]router, 2*len(s.Routers))
	secured := map[[2]string]bool{} // by entry point and rule
	for name, r := range s.Routers {
		routers[name] = *r
		for _, entryPoint := range r.EntryPoints {
			if r.TLS != nil {
				secured[[2]string{entryPoint, r.rule.String()}] = true
			}
		}
	}
	if !twins || t.raw {
		return routers
	}
	passed := t.passedThrough()
	for name, r := range s.Routers {
		if r.TLS != nil || r.Service == "" || s.Routers[name+twinSuffix] != nil || t.onlyRedirects(r) {
			continue
		}
		twin, rule := *r, r.rule.String()
		twin.TLS, twin.EntryPoints = &routerTLS{}, nil
		for _, entryPoint := range r.EntryPoints {
			if entryPoint == web {
				entryPoint = websecure
			}
			taken := secured[[2]string{entryPoint, rule}] || slices.Contains(twin.EntryPoints, entryPoint)
			if !taken && !passed[entryPoint].endedBy(r, s == &t.config.TCP) {
				twin.EntryPoints = append(twin.EntryPoints, entryPoint)
			}
		}
		if len(twin.EntryPoints) > 0 {
			routers[name+twinSuffix] = twin
		}
	}
	return routers
}

// origin returns the name of the router that the tenant wrote, given that or its twin's.
func (s *section) origin(name string) string {
	if s.Routers[name] != nil {
		return name
	}
	return strings.TrimSuffix(name, twinSuffix)
}

// passage is the server names whose TLS is passed through on one entry point.
type passage map[string]bool

const anyHost = "*"

// passedThrough returns the tenant's passages by entry point.
func (t *Tenant) passedThrough() map[string]passage {
	passed := map[string]passage{}
	for _, r := range t.config.TCP.Routers {
		if r.TLS == nil || !r.TLS.Passthrough {
			continue
		}
		hosts := r.rule.values("hostsni")
		if !r.rule.named() {
			hosts = []string{anyHost}
		}
		for _, entryPoint := range r.EntryPoints {
			if passed[entryPoint] == nil {
				passed[entryPoint] = passage{}
			}
			for _, host := range hosts {
				passed[entryPoint][host] = true
			}
		}
	}
	return passed
}

// endedBy reports whether a twin of r would end TLS for connections in the passage.
// Traefik tries HTTPS routers with a host first, then TCP routers with a name,
// then the other HTTPS routers, then the other TCP routers.
func (p passage) endedBy(r *router, tcp bool) bool {
	return len(p) > 0 && (tcp || p[anyHost] || slices.ContainsFunc(r.rule.hosts(), func(host string) bool { return p[host] }))
}

// redirectsToHTTPS reports whether a reference leads to a middleware that does.
func (t *Tenant) redirectsToHTTPS(reference string) bool {
	schemes := valuesAt(t.config.HTTP.Middlewares[strings.TrimSuffix(reference, fileProvider)], "redirectScheme.scheme")
	return slices.ContainsFunc(schemes, func(scheme string) bool { return strings.EqualFold(scheme, "https") })
}

// onlyRedirects reports whether a router has nothing to do once a client speaks TLS.
func (t *Tenant) onlyRedirects(r *router) bool {
	return strings.EqualFold(r.Service, "noop@internal") && slices.ContainsFunc(r.Middlewares, t.redirectsToHTTPS)
}

// twinMiddlewares leaves the redirects to HTTPS out of a twin's middlewares.
// Traefik would redirect again whenever the client's port is not the redirect's.
type twinMiddlewares struct {
	tenant *Tenant
	chains map[string]any    // copies of the chains that hold such a redirect, without it
	known  map[string]string // what a twin has in place of each name; empty for nothing
}

func (m *twinMiddlewares) of(references names) (kept names) {
	for _, reference := range references {
		name := strings.TrimSuffix(reference, fileProvider)
		switch instead := m.insteadOf(name); instead {
		case name:
			kept = append(kept, reference)
		case "":
		default:
			kept = append(kept, instead)
		}
	}
	return kept
}

func (m *twinMiddlewares) insteadOf(name string) string {
	if instead, known := m.known[name]; known {
		return instead
	}
	m.known[name] = name // which is where a chain that holds itself ends
	members := referents(m.tenant.config.HTTP.Middlewares[name], chainPath)
	switch kept := m.of(members); {
	case m.tenant.redirectsToHTTPS(name), len(members) > 0 && len(kept) == 0:
		m.known[name] = ""
	case !slices.Equal(kept, members):
		m.known[name] = ownPrefix + "twin-" + name
		var list []any // as a tenant's own would be, so that its references are followed
		for _, member := range kept {
			list = append(list, member)
		}
		m.chains[m.known[name]] = map[string]any{"chain": map[string]any{"middlewares": list}}
	}
	return m.known[name]
}
