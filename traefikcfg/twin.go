package traefikcfg

import (
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/schema"
)

// twinMiddlewares leaves the redirects to HTTPS out of a twin's middlewares.
// Traefik would redirect again whenever the client's port is not the redirect's.
type twinMiddlewares struct {
	tenant *Tenant
	chains map[string]any    // copies of the chains that hold such a redirect, without it
	known  map[string]string // what a twin has in place of each name; empty for nothing
}

func (m *twinMiddlewares) of(references schema.Names) (kept schema.Names) {
	for _, reference := range references {
		name := strings.TrimSuffix(reference, schema.FileProvider)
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
	members := referents(m.tenant.Vetted.HTTP.Middlewares[name], chainPath)
	switch kept := m.of(members); {
	case m.tenant.Vetted.RedirectsToHTTPS(name), len(members) > 0 && len(kept) == 0:
		m.known[name] = ""
	case !slices.Equal(kept, members):
		m.known[name] = schema.OwnPrefix + "twin-" + name
		var list []any // as a tenant's own would be, so that its references are followed
		for _, member := range kept {
			list = append(list, member)
		}
		m.chains[m.known[name]] = map[string]any{"chain": map[string]any{"middlewares": list}}
	}
	return m.known[name]
}
