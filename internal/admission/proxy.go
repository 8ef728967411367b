package admission

import (
	"fmt"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/schema"
	"github.com/holdfast-ingress/holdfast/relation/state"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// StaticSectionsOption is the charm's name for [Proxy.StaticSections]. It is also the
// [state.Fault.Rule] of a tenant that sets another section.
const StaticSectionsOption = "route_static_sections"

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
	kept       []Kept
	keptAt     map[schema.Spot][]*Kept // by host, or for those on any host by path
}

// webPorts returns the ports that serve HTTP and HTTPS for all routes.
func (p *Proxy) webPorts() []traefikcfg.Port {
	bare := p.Config
	bare.Routes, bare.Tenants = nil, nil
	return bare.Ports()
}

func (p *Proxy) hasTLS() bool { return len(p.Config.Certificates) > 0 }

// MetricsPort is where the charm serves its own metrics, and passes Traefik's logs on.
const MetricsPort = 18083

// CheckBackendPort refuses a port at which the pod serves what is not for the proxy's clients.
// It does so on any host, since any name may resolve to the pod.
func CheckBackendPort(port int) error {
	switch port {
	case traefikcfg.APIPort:
		return fmt.Errorf("port %d is that of Traefik's own API, and no backend may have it", port)
	case MetricsPort:
		return fmt.Errorf("port %d is that of the charm's own metrics, and no backend may have it", port)
	}
	return nil
}

// CheckRoute refuses, with a [*state.Fault], a route that cannot be served.
func (p *Proxy) CheckRoute(r *traefikcfg.Route) error {
	if err := CheckBackendPort(r.Port); err != nil {
		return state.Faultf("port", "%v", err)
	}
	return p.checkBackends(r)
}

// CheckTenant refuses, with a [*state.Fault], a tenant that sets a section of static
// configuration that is not among the allowed ones, that has the proxy itself
// for a backend, or whose rules this version of Traefik would load and then never match.
func (p *Proxy) CheckTenant(t *Tenant) error {
	for name := range schema.Sorted(t.Vetted.Sections) {
		if !slices.ContainsFunc(p.StaticSections, func(allowed string) bool { return strings.EqualFold(allowed, name) }) {
			fault := state.Faultf("static."+name, "only new entry points may be set, unless the operator allows this section in %s", StaticSectionsOption)
			fault.Rule = StaticSectionsOption
			return fault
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
