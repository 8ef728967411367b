package admission

import (
	"fmt"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/schema"
	"github.com/holdfast-ingress/holdfast/relation/state"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// A Proxy is the Traefik that routes and tenants ask to be served by.
type Proxy struct {
	// Config gives the version, the host, the ports, and whether TLS is on. Its
	// routes and tenants are not looked at.
	Config traefikcfg.Config
	// Self is the names and addresses that lead to the proxy's own pods, besides
	// those of loopback. A name may start with "*.".
	Self []string
	// StaticSections are the sections of static configuration that tenants may set.
	StaticSections []string

	neighbours neighbours
}

// webPorts returns the ports that serve HTTP and HTTPS for all routes.
func (p *Proxy) webPorts() []traefikcfg.Port {
	bare := p.Config
	bare.Routes, bare.Tenants = nil, nil
	return bare.Ports()
}

func (p *Proxy) hasTLS() bool { return len(p.Config.Certificates) > 0 }

var errAPIPort = fmt.Errorf("port %d is that of Traefik's own API, and no backend may have it", traefikcfg.APIPort)

// CheckRoute refuses, with a [*state.Fault], a route that cannot be served.
func (p *Proxy) CheckRoute(r *traefikcfg.Route) error {
	if r.Port == traefikcfg.APIPort { // on any host, since any name may resolve to loopback
		return state.Faultf("port", "%v", errAPIPort)
	}
	return p.checkBackends(r)
}

// CheckTenant refuses, with a [*state.Fault], a tenant that sets a section of static
// configuration that is not among the allowed ones, that has the proxy itself
// for a backend, or whose rules this version of Traefik would load and then never match.
func (p *Proxy) CheckTenant(t *Tenant) error {
	for name := range schema.Sorted(t.Vetted.Sections) {
		if !slices.ContainsFunc(p.StaticSections, func(allowed string) bool { return strings.EqualFold(allowed, name) }) {
			return state.Faultf("static."+name, "only new entry points may be set, unless the operator allows this section in route_static_sections")
		}
	}
	if err := p.admitBackends(t); err != nil {
		return err
	}
	if _, core := schema.Lookup(t.Vetted.Sections, "core"); p.Config.Major < 3 || core != nil {
		return nil
	}
	for name, r := range schema.Sorted(t.Vetted.HTTP.Routers) {
		if r.RuleSyntax != "v2" && slices.ContainsFunc(r.Parsed.Values("path", "pathprefix", "hostregexp"), schema.HasPlaceholder) {
			return state.Faultf(routerField("http", name)+".rule", "Traefik 3 never matches {name:pattern}: use PathRegexp, or set ruleSyntax: v2")
		}
	}
	return nil
}
