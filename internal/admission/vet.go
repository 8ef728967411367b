package admission

import (
	"cmp"
	"crypto/x509"
	"slices"
	"strconv"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/netname"
	"github.com/holdfast-ingress/holdfast/internal/pki"
	"github.com/holdfast-ingress/holdfast/internal/schema"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// vet refuses what no tenant may do, and gives each router its entry points.
func (t *Tenant) vet() error {
	for _, protocol := range schema.Protocols {
		s := t.Vetted.Section(protocol)
		for name, r := range schema.Sorted(s.Routers) {
			field := routerField(protocol, name)
			if err := cmp.Or(checkName(field, name), vetText(field+".service", r.Service), t.vetRouter(protocol, field, r)); err != nil {
				return err
			}
		}
		for kind, objects := range schema.Sorted(objectsOf(s)) {
			if err := vetObjects("config."+protocol+"."+kind, objects); err != nil {
				return err
			}
		}
	}
	for name := range schema.Sorted(t.Vetted.TLS.Options) {
		if strings.EqualFold(name, "default") {
			return state.Faultf("config.tls.options."+name, "the default TLS options apply to every route")
		}
	}
	for _, cert := range t.Vetted.TLS.Certificates {
		chain, err := pki.ParsePair(cert.Chain, cert.Key)
		if err != nil {
			return state.Faultf(certificatesField, "give certFile and keyFile inline: %v", err)
		}
		t.certified = append(t.certified, servedFor(chain[0])...)
	}
	for _, name := range t.certified {
		if strings.Contains(name[1:], "*") { // Traefik 2 would serve it for names at any such place
			return state.Faultf(certificatesField, "%q has a star that is not its first label", name)
		}
	}
	if len(t.Vetted.UDP.Middlewares)+len(t.Vetted.UDP.Transports) > 0 {
		return state.Faultf("config.udp", "expected only routers and services")
	}
	return vetObjects("config.tls.options", t.Vetted.TLS.Options)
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

// objectsOf returns all but the routers, by the key of their kind.
func objectsOf(s *schema.Section) map[string]map[string]any {
	return map[string]map[string]any{"middlewares": s.Middlewares, "services": s.Services, "serversTransports": s.Transports}
}

func vetObjects(field string, objects map[string]any) error {
	for name, object := range schema.Sorted(objects) {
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
		for _, child := range schema.Sorted(value) {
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
		return state.Faultf(field, "%s@internal is one of Traefik's internal services", name)
	}
	for _, after := range strings.Split(text, ":")[1:] {
		digits := strings.TrimLeft(after, "+")
		digits = digits[:len(digits)-len(strings.TrimLeft(digits, "0123456789"))]
		port, _ := strconv.Atoi(digits)
		if err := CheckBackendPort(port); err != nil {
			return state.Faultf(field, "%v", err)
		}
	}
	return nil
}

func (t *Tenant) vetRouter(protocol, field string, r *schema.Router) (err error) {
	if protocol != "udp" {
		if r.Parsed, err = schema.ParseRule(r.Rule); err != nil {
			return state.Faultf(field+".rule", "%v", err)
		}
	}
	if n, err := cmp.Or(r.Priority, "0").Int64(); err != nil || n >= schema.PriorityLimit {
		return state.Faultf(field+".priority", "expected an integer below %d", schema.PriorityLimit)
	}
	if len(r.ParentRefs) > 0 && len(r.EntryPoints) == 0 && protocol == "http" {
		return nil // it gets its requests from its parents
	}
	if r.TLS != nil && tlsOptionsOf(r) != schema.DefaultTLS && protocol == "http" && slices.Contains(r.Parsed.Hosts(), schema.AnyHost) {
		return state.Faultf(field+".tls.options", "on Host(`*`) they would apply to every route")
	}
	var own schema.Names
	for _, ep := range t.Vetted.EntryPoints {
		if ep.UDP == (protocol == "udp") {
			own = append(own, ep.Name)
		}
	}
	if len(r.EntryPoints) == 0 {
		// Traefik would put it on every entry point, other tenants' too.
		r.EntryPoints = slices.Concat(defaultEntryPoint(r, protocol), own)
		if len(r.EntryPoints) == 0 {
			return state.Faultf(field+".entryPoints", "missing: a %s catch-all needs an entry point of its own, declared in static", strings.ToUpper(protocol))
		}
	}
	for _, name := range r.EntryPoints {
		shared := schema.IsShared(name)
		switch {
		case shared && protocol == "tcp" && !r.Parsed.Named():
			return state.Faultf(field+".rule", "a TCP catch-all on %s would take every route's traffic: name the hosts with HostSNI", name)
		case shared && protocol != "udp", slices.Contains(own, name):
		default:
			return state.Faultf(field+".entryPoints", "%q is not web, websecure or a %s entry point that this relation declares in static", name, strings.ToUpper(protocol))
		}
	}
	return nil
}

func defaultEntryPoint(r *schema.Router, protocol string) schema.Names {
	switch {
	case protocol == "http" && r.TLS == nil:
		return schema.Names{schema.Web}
	case protocol == "http", protocol == "tcp" && r.Parsed.Named():
		return schema.Names{schema.WebSecure}
	}
	return nil
}

func checkName(field, name string) error {
	switch {
	case len(name) > 200 || !netname.Only(name, "-_.:+~"):
		return state.Faultf(field, "a name may hold up to 200 letters, digits and any of - _ . : + ~")
	case strings.HasPrefix(strings.ToLower(name), schema.OwnPrefix):
		return state.Faultf(field, "names that start with %s are reserved", schema.OwnPrefix)
	}
	return nil
}
