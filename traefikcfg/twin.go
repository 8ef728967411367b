package traefikcfg

import (
	"maps"
	"slices"
)

func (b *builder) addTenant(t *Tenant) {
	for name, r := range t.routers(&t.config.HTTP, b.secure()) {
		r.owner = t.Name
		if len(r.EntryPoints) == 0 {
			b.HTTP.Routers[name] = &r // a child router, behind its parents' guard
			continue
		}
		if r.rule.below(b.paths) { // the more exact path wins, as it does between routes
			r.Priority = priority(pathBand + r.rank())
		}
		b.addRouter(name, r, t.Guard)
	}
	for name, r := range t.routers(&t.config.TCP, b.secure()) {
		r.owner = t.Name
		b.addTCPRouter(name, r, t.Guard)
	}
	if !t.Guard.Closed && len(t.Guard.Allow) == 0 { // Traefik cannot filter UDP by source
		maps.Copy(b.UDP.Routers, t.config.UDP.Routers)
	}

	// Backends are verified against the CAs that the proxy was given.
	for name, object := range t.config.HTTP.Services {
		if service, ok := object.(map[string]any); ok {
			if key, balancer := lookup(service, "loadBalancer"); balancer != nil {
				object = with(service, key, withDefault(balancer, "serversTransport", ownTransport))
			}
		}
		b.HTTP.Services[name] = object
	}
	for name, object := range t.config.HTTP.Transports {
		b.HTTP.Transports[name] = withDefault(object, "rootCAs", b.rootCAs())
	}
	maps.Copy(b.HTTP.Middlewares, t.config.HTTP.Middlewares)
	maps.Copy(b.TCP.Middlewares, t.config.TCP.Middlewares)
	maps.Copy(b.TCP.Services, t.config.TCP.Services)
	maps.Copy(b.TCP.Transports, t.config.TCP.Transports)
	maps.Copy(b.UDP.Services, t.config.UDP.Services)
	maps.Copy(b.TLS.Options, t.config.TLS.Options)
	b.TLS.Certificates = append(b.TLS.Certificates, t.config.TLS.Certificates...)
}

// with returns a copy of a tenant's map with one key set.
func with(m map[string]any, key string, value any) map[string]any {
	m = maps.Clone(m)
	m[key] = value
	return m
}

// withDefault sets a key that a tenant's map leaves out. Anything else, an
// empty map included, is left for Traefik to judge.
func withDefault(object any, key string, value any) any {
	m, _ := object.(map[string]any)
	if _, given := lookup(m, key); len(m) == 0 || given != nil {
		return object
	}
	return with(m, key, value)
}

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
	for name, r := range s.Routers {
		if r.TLS != nil || r.Service == "" || s.Routers[name+"-tls"] != nil {
			continue
		}
		twin := *r
		twin.TLS, twin.EntryPoints = &routerTLS{}, nil
		for _, entryPoint := range r.EntryPoints {
			if entryPoint == web {
				entryPoint = websecure
			}
			taken := secured[[2]string{entryPoint, r.rule.String()}] || slices.Contains(twin.EntryPoints, entryPoint)
			if !taken && !t.passesThrough(entryPoint, r, s == &t.config.TCP) {
				twin.EntryPoints = append(twin.EntryPoints, entryPoint)
			}
		}
		if len(twin.EntryPoints) > 0 {
			routers[name+"-tls"] = twin
		}
	}
	return routers
}

// passesThrough reports whether a twin of r on the entry point would end TLS
// for connections that one of the tenant's routers passes through.
func (t *Tenant) passesThrough(entryPoint string, r *router, tcp bool) bool {
	for _, other := range t.config.TCP.Routers {
		if other.TLS == nil || !other.TLS.Passthrough || !slices.Contains(other.EntryPoints, entryPoint) {
			continue
		}
		// Traefik tries HTTPS routers with a host first, then TCP routers with a
		// name, then the other HTTPS routers, then the other TCP routers.
		if tcp || !other.rule.named() || slices.ContainsFunc(r.rule.hosts(), func(host string) bool {
			return slices.Contains(other.rule.values("hostsni"), host)
		}) {
			return true
		}
	}
	return false
}
