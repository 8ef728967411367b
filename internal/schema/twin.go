package schema

import (
	"slices"
	"strings"
)

// A twin is a copy of a tenant's plain router that takes the same requests over TLS.

const twinSuffix = "-tls"

// Routers returns copies of a section's routers, with their TLS twins if asked.
func (d *Document) Routers(s *Section, twins bool) map[string]Router {
	routers := make(map[string]Router, 2*len(s.Routers))
	secured := map[[2]string]bool{} // by entry point and rule
	for name, r := range s.Routers {
		routers[name] = *r
		for _, entryPoint := range r.EntryPoints {
			if r.TLS != nil {
				secured[[2]string{entryPoint, r.Parsed.String()}] = true
			}
		}
	}
	if !twins || d.Raw {
		return routers
	}
	passed := d.passedThrough()
	for name, r := range s.Routers {
		if r.TLS != nil || r.Service == "" || s.Routers[name+twinSuffix] != nil || d.onlyRedirects(r) {
			continue
		}
		twin, rule := *r, r.Parsed.String()
		twin.TLS, twin.EntryPoints = &RouterTLS{}, nil
		for _, entryPoint := range r.EntryPoints {
			if entryPoint == Web {
				entryPoint = WebSecure
			}
			taken := secured[[2]string{entryPoint, rule}] || slices.Contains(twin.EntryPoints, entryPoint)
			if !taken && !passed[entryPoint].endedBy(r, s == &d.TCP) {
				twin.EntryPoints = append(twin.EntryPoints, entryPoint)
			}
		}
		if len(twin.EntryPoints) > 0 {
			routers[name+twinSuffix] = twin
		}
	}
	return routers
}

// Origin returns the name of the router that the tenant wrote, given that or its twin's.
func (s *Section) Origin(name string) string {
	if s.Routers[name] != nil {
		return name
	}
	return strings.TrimSuffix(name, twinSuffix)
}

// passage is the server names whose TLS is passed through on one entry point.
type passage map[string]bool

// AnyHost is how a rule names every host.
const AnyHost = "*"

// passedThrough returns the tenant's passages by entry point.
func (d *Document) passedThrough() map[string]passage {
	passed := map[string]passage{}
	for _, r := range d.TCP.Routers {
		if r.TLS == nil || !r.TLS.Passthrough {
			continue
		}
		hosts := r.Parsed.Values("hostsni")
		if !r.Parsed.Named() {
			hosts = []string{AnyHost}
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
func (p passage) endedBy(r *Router, tcp bool) bool {
	return len(p) > 0 && (tcp || p[AnyHost] || slices.ContainsFunc(r.Parsed.Hosts(), func(host string) bool { return p[host] }))
}

// RedirectsToHTTPS reports whether a reference leads to a middleware that does.
func (d *Document) RedirectsToHTTPS(reference string) bool {
	schemes := ValuesAt(d.HTTP.Middlewares[strings.TrimSuffix(reference, FileProvider)], "redirectScheme.scheme")
	return slices.ContainsFunc(schemes, func(scheme string) bool { return strings.EqualFold(scheme, "https") })
}

// onlyRedirects reports whether a router has nothing to do once a client speaks TLS.
func (d *Document) onlyRedirects(r *Router) bool {
	return strings.EqualFold(r.Service, "noop@internal") && slices.ContainsFunc(r.Middlewares, d.RedirectsToHTTPS)
}
