package traefikcfg

import (
	"cmp"
	"crypto/x509"
	"slices"
	"strconv"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/pki"
)

// vet refuses what no tenant may do, and gives each router its entry points.
func (t *Tenant) vet() error {
	for i, protocol := range protocols {
		s := t.section(i)
		for name, r := range sorted(s.Routers) {
			field := routerField(protocol, name)
			if err := cmp.Or(checkName(field, name), vetText(field+".service", r.Service), t.vetRouter(protocol, field, r)); err != nil {
				return err
			}
		}
		for kind, objects := range sorted(s.objects()) {
			if err := vetObjects("config."+protocol+"."+kind, objects); err != nil {
				return err
			}
		}
	}
	for name := range sorted(t.config.TLS.Options) {
		if strings.EqualFold(name, "default") {
			return refuse("config.tls.options."+name, "the default TLS options apply to every route")
		}
	}
	for _, cert := range t.config.TLS.Certificates {
		chain, err := pki.ParsePair(cert.Chain, cert.Key)
		if err != nil {
			return refuse(certificatesField, "give certFile and keyFile inline: %v", err)
		}
		t.certified = append(t.certified, servedFor(chain[0])...)
	}
	for _, name := range t.certified {
		if strings.Contains(name[1:], "*") { // Traefik 2 would serve it for names at any such place
			return refuse(certificatesField, "%q has a star that is not its first label", name)
		}
	}
	if len(t.config.UDP.Middlewares)+len(t.config.UDP.Transports) > 0 {
		return refuse("config.udp", "expected only routers and services")
	}
	return vetObjects("config.tls.options", t.config.TLS.Options)
}

const certificatesField = "config.tls.certificates"

// servedFor returns the names that Traefik may serve a certificate for. It keeps
// them as one text with commas, so a name with a comma in it is several.
func servedFor(leaf *x509.Certificate) (hosts []string) {
	for name := range strings.SplitSeq(strings.Join(append(pki.Names(leaf), leaf.Subject.CommonName), ","), ",") {
		if name = strings.TrimRight(strings.ToLower(strings.TrimSpace(name)), "."); name != "" {
			hosts = append(hosts, name)
		}
	}
	return hosts
}

// objects returns all but the routers, by the key of their kind.
func (s *section) objects() map[string]map[string]any {
	return map[string]map[string]any{"middlewares": s.Middlewares, "services": s.Services, "serversTransports": s.Transports}
}

func vetObjects(field string, objects map[string]any) error {
	for name, object := range sorted(objects) {
		if err := cmp.Or(checkName(field+"."+name, name), vetValue(field+"."+name, object)); err != nil {
			return err
		}
	}
	return nil
}

// vetValue looks at every string, since services and middlewares can name a
// service or an address in many places, and Traefik keeps adding more.
func vetValue(field string, value any) error {
	var children []any
	switch value := value.(type) {
	case string:
		return vetText(field, value)
	case []any:
		children = value
	case map[string]any:
		for _, child := range sorted(value) {
			children = append(children, child)
		}
	}
	for _, child := range children {
		if err := vetValue(field, child); err != nil {
			return err
		}
	}
	return nil
}

func vetText(field, text string) error {
	if name, ok := strings.CutSuffix(strings.ToLower(strings.TrimSpace(text)), "@internal"); ok && name != "noop" {
		return refuse(field, "%s@internal is one of Traefik's internal services", name)
	}
	for _, after := range strings.Split(text, ":")[1:] {
		digits := strings.TrimLeft(after, "+")
		digits = digits[:len(digits)-len(strings.TrimLeft(digits, "0123456789"))]
		if port, _ := strconv.Atoi(digits); port == APIPort {
			return refuse(field, "%v", errAPIPort)
		}
	}
	return nil
}

func (t *Tenant) vetRouter(protocol, field string, r *router) (err error) {
	if protocol != "udp" {
		if r.rule, err = parseRule(r.Rule); err != nil {
			return refuse(field+".rule", "%v", err)
		}
	}
	if n, err := cmp.Or(r.Priority, "0").Int64(); err != nil || n >= pathBand {
		return refuse(field+".priority", "expected an integer below %d", pathBand)
	}
	if len(r.ParentRefs) > 0 && len(r.EntryPoints) == 0 && protocol == "http" {
		return nil // it gets its requests from its parents
	}
	if r.TLS != nil && r.tlsOptions() != defaultTLS && protocol == "http" && slices.Contains(r.rule.hosts(), anyHost) {
		return refuse(field+".tls.options", "on Host(`*`) they would apply to every route")
	}
	var own names
	for _, ep := range t.entryPoints {
		if ep.udp == (protocol == "udp") {
			own = append(own, ep.name)
		}
	}
	if len(r.EntryPoints) == 0 {
		// Traefik would put it on every entry point, other tenants' too.
		r.EntryPoints = slices.Concat(r.defaultEntryPoint(protocol), own)
		if len(r.EntryPoints) == 0 {
			return refuse(field+".entryPoints", "missing: a %s catch-all needs an entry point of its own, declared in static", strings.ToUpper(protocol))
		}
	}
	for _, name := range r.EntryPoints {
		shared := isShared(name)
		switch {
		case shared && protocol == "tcp" && !r.rule.named():
			return refuse(field+".rule", "a TCP catch-all on %s would take every route's traffic: name the hosts with HostSNI", name)
		case shared && protocol != "udp", slices.Contains(own, name):
		default:
			return refuse(field+".entryPoints", "%q is not web, websecure or a %s entry point that this relation declares in static", name, strings.ToUpper(protocol))
		}
	}
	return nil
}

func (r *router) defaultEntryPoint(protocol string) names {
	switch {
	case protocol == "http" && r.TLS == nil:
		return names{web}
	case protocol == "http", protocol == "tcp" && r.rule.named():
		return names{websecure}
	}
	return nil
}

// Admit refuses, with a [*Refusal], a tenant that sets a section of static
// configuration that is not among the allowed ones, that has the proxy itself
// for a backend, or whose rules this version of Traefik would load and then never match.
func (c *Config) Admit(t *Tenant, allowedSections []string) error {
	for name := range sorted(t.sections) {
		if !slices.ContainsFunc(allowedSections, func(allowed string) bool { return strings.EqualFold(allowed, name) }) {
			return refuse("static."+name, "only new entry points may be set, unless the operator allows this section in route_static_sections")
		}
	}
	if err := c.admitBackends(t); err != nil {
		return err
	}
	if _, core := lookup(t.sections, "core"); c.Major < 3 || core != nil {
		return nil
	}
	for name, r := range sorted(t.config.HTTP.Routers) {
		if r.RuleSyntax != "v2" && slices.ContainsFunc(r.rule.values("path", "pathprefix", "hostregexp"), hasPlaceholder) {
			return refuse(routerField("http", name)+".rule", "Traefik 3 never matches {name:pattern}: use PathRegexp, or set ruleSyntax: v2")
		}
	}
	return nil
}
