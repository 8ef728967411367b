package admission

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/schema"
	"github.com/holdfast-ingress/holdfast/relation/state"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// A Tenant is a requirer's vetted configuration, with what its claims depend on.
// The embedded value is what [traefikcfg.Config] serves.
type Tenant struct {
	traefikcfg.Tenant
	// Home is the path that is the application's by name. If the tenant serves it,
	// no other application's tenant may take a path below it, unless Shared is set.
	Home   string
	Shared bool
	// Foreign stands for the application's model, and is empty for the proxy's own. Unless
	// Shared is set, no other model's tenant may take a path below any of this tenant's.
	Foreign string

	backends  []backend
	certified []string // the names in its certificates
}

// Parse reads a tenant's configuration. It refuses, with a [*state.Fault], what is
// past a limit, and what would take others' traffic or open the proxy whatever else
// is configured. [Proxy.CheckTenant] and [Proxy.TenantClaims] cover the rest.
// Whether Traefik can load the configuration is for Traefik to say.
func Parse(config state.TenantConfig) (Tenant, error) {
	var t Tenant
	t.Vetted.Raw = config.Raw
	err := t.parseStatic(config.Static)
	if err != nil {
		return Tenant{}, err
	}
	err = t.parseDynamic(config.Dynamic)
	if err != nil {
		return Tenant{}, err
	}
	t.backends = t.findBackends()
	err = cmp.Or(t.vet(), t.vetFiles(), t.checkLimits())
	if err != nil {
		return Tenant{}, err
	}
	return t, nil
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
		return state.Faultf("config", "expected a map")
	}
	for i, text := range []json.RawMessage{top.HTTP, top.TCP, top.UDP} {
		protocol, s := schema.Protocols[i], t.Vetted.Section(schema.Protocols[i])
		var given rawSection
		if err := decodeStrictly("config."+protocol, text, &given); err != nil {
			return err
		}
		*s = schema.Section{Middlewares: given.Middlewares, Routers: map[string]*schema.Router{}, Services: given.Services, Transports: given.ServersTransports}
		for name, text := range schema.Sorted(given.Routers) {
			s.Routers[name] = &schema.Router{}
			if err := decodeStrictly(routerField(protocol, name), text, s.Routers[name]); err != nil {
				return err
			}
		}
	}
	var tls struct {
		Certificates []schema.Certificate `json:"certificates"`
		Options      map[string]any       `json:"options"`
		Stores       map[string]any       `json:"stores"`
	}
	if err := decodeStrictly("config.tls", top.TLS, &tls); err != nil {
		return err
	}
	if len(tls.Stores) > 0 {
		return state.Faultf("config.tls.stores", "the default certificate is the operator's to set")
	}
	t.Vetted.TLS = schema.TLSSection{Certificates: tls.Certificates, Options: tls.Options}
	return nil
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
		return state.Faultf(strings.TrimSuffix(field+"."+wrong.Field, "."), "a value of type %s is not valid here", wrong.Value)
	}
	if err != nil {
		return state.Faultf(field, "%v", err)
	}
	return nil
}
