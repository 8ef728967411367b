package traefikcfg

import (
	"cmp"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/schema"
)

// A Tenant is configuration that a requirer on traefik_route wrote itself.
type Tenant struct {
	Name  string // tells it from every other tenant
	Guard Guard
	// App is the application that it is of. Tenants of one application may overlap,
	// and may take paths below that application's routes.
	App string
	// NoTwins gives its routers no TLS twins, as if it were raw, but leaves its claims.
	NoTwins bool
	// Vetted is what the requirer wrote. It is served unchecked, so it must come
	// from the Holdfast charm's own vetting.
	Vetted schema.Document

	bypasses map[string]bool // the TCP routers that [Config.CloseBypasses] has closed
}

// Rules describes each of the tenant's own routers, such as "PathPrefix(`/x`) on web".
func (t *Tenant) Rules() []string {
	var rules []string
	for _, protocol := range schema.Protocols {
		for _, r := range schema.Sorted(t.Vetted.Section(protocol).Routers) {
			rules = append(rules, cmp.Or(r.Rule, "UDP")+" on "+cmp.Or(strings.Join(r.EntryPoints, ","), "its parents"))
		}
	}
	return rules
}

// Carries reports whether the tenant has TCP routers, and UDP routers.
func (t *Tenant) Carries() (tcp, udp bool) {
	return len(t.Vetted.TCP.Routers) > 0, len(t.Vetted.UDP.Routers) > 0
}

// guardedOn reports whether a guard stands before any router on one of the tenant's entry points.
func (t *Tenant) guardedOn(entryPoint string) bool {
	g := &t.Guard
	for _, r := range t.Vetted.HTTP.Routers {
		if slices.Contains(r.EntryPoints, entryPoint) && (g.BasicAuth || g.ForwardAuth || g.Unjudged || g.RateLimit > 0) {
			return true
		}
	}
	return len(g.Allow) > 0
}

// routers returns the tenant's routers of one protocol, with any TLS twins.
func (t *Tenant) routers(protocol string, secure bool) map[string]schema.Router {
	return t.Vetted.Routers(t.Vetted.Section(protocol), secure && !t.NoTwins && protocol != "udp")
}
