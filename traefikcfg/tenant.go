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

// AnswersFor reports whether any of the tenant's routers may take a client of a host.
func (t *Tenant) AnswersFor(host string) bool {
	for _, s := range []*schema.Section{&t.Vetted.HTTP, &t.Vetted.TCP} {
		for _, r := range s.Routers {
			if r.Parsed != nil && slices.ContainsFunc(r.Parsed.Spots(), func(at schema.Spot) bool {
				return at.Host == "" || at.Host == host || strings.Contains(at.Host, schema.AnyHost) || strings.HasSuffix(at.Host, "."+host)
			}) {
				return true
			}
		}
	}
	return false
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
	vetted, twins := t.Vetted, !t.NoTwins && protocol != "udp"
	if protocol == "http" && t.Guard.BasicAuth && t.lacksHTTPS() { // Its password can be asked for nowhere else.
		vetted.Raw, twins = false, true
	}
	routers := vetted.Routers(vetted.Section(protocol), secure && twins)
	if protocol == "http" && t.staysPlain() {
		for name, r := range routers {
			r.StaysPlain = true
			routers[name] = r
		}
	}
	return routers
}

// lacksHTTPS reports whether the tenant has routers on the HTTP port, and neither twins nor
// routers of its own on the HTTPS port.
func (t *Tenant) lacksHTTPS() bool {
	on := func(s *schema.Section, entryPoint string) bool {
		for _, r := range s.Routers {
			if slices.Contains(r.EntryPoints, entryPoint) {
				return true
			}
		}
		return false
	}
	v := &t.Vetted
	return (v.Raw || t.NoTwins) && on(&v.HTTP, schema.Web) && !on(&v.HTTP, schema.WebSecure) && !on(&v.TCP, schema.WebSecure)
}

// staysPlain reports whether the tenant's clients are not sent on to HTTPS.
func (t *Tenant) staysPlain() bool { return !t.Guard.BasicAuth && t.lacksHTTPS() }
