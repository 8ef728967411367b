package traefikcfg

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/netname"
)

// A Tenant is configuration that a related application wrote itself.
type Tenant struct {
	Name  string // tells it from every other tenant
	Guard Guard
	// App is the application that it is of. Tenants of one application may overlap,
	// and may take paths below that application's routes.
	App string
	// Home is the path that is the application's by name. If the tenant serves it,
	// no other application's may take a path below it, unless Shared is set.
	Home   string
	Shared bool
	// Kept are paths that it may have although they are below another's.
	Kept []string
	// NoTwins gives its routers no TLS twins, as if it were raw, but leaves its claims.
	NoTwins bool

	raw         bool // it makes its own TLS routers
	config      dynamic
	entryPoints []entryPoint
	sections    map[string]any // of static configuration, besides entry points
	backends    []backend
	certified   []string // the names in its certificates
}

// A Refusal is why a tenant's configuration cannot be used.
type Refusal struct {
	Field string // such as "config.http.routers.shop.rule"
	Cause string
}

func (r *Refusal) Error() string { return r.Field + ": " + r.Cause }

func refuse(field, format string, args ...any) error {
	return &Refusal{Field: field, Cause: fmt.Sprintf(format, args...)}
}

// ParseTenant reads dynamic and static configuration, each as JSON or empty. It
// refuses, with a [*Refusal], what would take others' traffic or open the proxy
// whatever else is configured; [Tenant.CheckLimits], [Config.Admit] and
// [Config.TenantClaims] cover the rest.
// Whether Traefik can load it is for Traefik to say.
//
// Unless it is raw, a tenant's routers get TLS twins while TLS is on.
func ParseTenant(dynamicJSON, staticJSON string, raw bool) (Tenant, error) {
	t := Tenant{raw: raw}
	if err := t.parseStatic(staticJSON); err != nil {
		return Tenant{}, err
	}
	if err := t.parseDynamic(dynamicJSON); err != nil {
		return Tenant{}, err
	}
	if err := cmp.Or(t.vet(), t.vetFiles()); err != nil {
		return Tenant{}, err
	}
	t.backends = t.findBackends()
	return t, nil
}

// Services returns the names that the tenant gives its services. [Config.Tenancies]
// has the names that they are served under.
func (t *Tenant) Services() []string {
	var names []string
	for i := range protocols {
		names = slices.AppendSeq(names, maps.Keys(t.section(i).Services))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Rules describes each of the tenant's own routers, such as "PathPrefix(`/x`) on web".
func (t *Tenant) Rules() []string {
	var rules []string
	for i := range protocols {
		for _, r := range sorted(t.section(i).Routers) {
			rules = append(rules, cmp.Or(r.Rule, "UDP")+" on "+cmp.Or(strings.Join(r.EntryPoints, ","), "its parents"))
		}
	}
	return rules
}

// Carries reports whether the tenant has TCP routers, and UDP routers.
func (t *Tenant) Carries() (tcp, udp bool) {
	return len(t.config.TCP.Routers) > 0, len(t.config.UDP.Routers) > 0
}

func (t *Tenant) parseDynamic(text string) error {
	type rawSection struct {
		Middlewares       map[string]any             `json:"middlewares"`
		Routers           map[string]json.RawMessage `json:"routers"`
		Services          map[string]any             `json:"services"`
		ServersTransports map[string]any             `json:"serversTransports"`
	}
	// Traefik ignores a top-level key that it does not know, and no other.
	var top struct{ HTTP, TCP, UDP, TLS json.RawMessage }
	if err := json.Unmarshal([]byte(text), &top); err != nil && text != "" {
		return refuse("config", "expected a map")
	}
	for i, text := range []json.RawMessage{top.HTTP, top.TCP, top.UDP} {
		protocol, s := protocols[i], t.section(i)
		var given rawSection
		if err := decodeStrictly("config."+protocol, text, &given); err != nil {
			return err
		}
		*s = section{given.Middlewares, map[string]*router{}, given.Services, given.ServersTransports}
		for name, text := range sorted(given.Routers) {
			s.Routers[name] = &router{}
			if err := decodeStrictly(routerField(protocol, name), text, s.Routers[name]); err != nil {
				return err
			}
		}
	}
	var tls struct {
		Certificates []certificate  `json:"certificates"`
		Options      map[string]any `json:"options"`
		Stores       map[string]any `json:"stores"`
	}
	if err := decodeStrictly("config.tls", top.TLS, &tls); err != nil {
		return err
	}
	if len(tls.Stores) > 0 {
		return refuse("config.tls.stores", "the default certificate is the operator's to set")
	}
	t.config.TLS = tlsSection{Certificates: tls.Certificates, Options: tls.Options}
	return nil
}

var protocols = [...]string{"http", "tcp", "udp"}

// section returns the section of protocols[i].
func (t *Tenant) section(i int) *section {
	return t.config.section(protocols[i])
}

func routerField(protocol, name string) string { return "config." + protocol + ".routers." + name }

// decodeStrictly ignores letter case in keys and refuses unknown ones, as
// Traefik does.
func decodeStrictly(field string, text []byte, into any) error {
	if len(text) == 0 {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	decoder.UseNumber()
	err := decoder.Decode(into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return refuse(strings.TrimSuffix(field+"."+wrong.Field, "."), "a value of type %s is not valid here", wrong.Value)
	}
	if err != nil {
		return refuse(field, "%s", strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}

// sorted ranges over a map in the order of its keys, so that the same fault is
// always the first.
func sorted[V any](m map[string]V) iter.Seq2[string, V] {
	return func(yield func(string, V) bool) {
		for _, key := range slices.Sorted(maps.Keys(m)) {
			if !yield(key, m[key]) {
				return
			}
		}
	}
}

// lookup finds a key of a tenant's map in whatever letter case it has.
func lookup(m map[string]any, key string) (string, any) {
	for given, value := range sorted(m) {
		if strings.EqualFold(given, key) && value != nil {
			return given, value
		}
	}
	return key, nil
}

func checkName(field, name string) error {
	switch {
	case len(name) > 200 || !netname.Only(name, "-_.:+~"):
		return refuse(field, "a name may hold up to 200 letters, digits and any of - _ . : + ~")
	case strings.HasPrefix(strings.ToLower(name), ownPrefix):
		return refuse(field, "names that start with %s are reserved", ownPrefix)
	}
	return nil
}
