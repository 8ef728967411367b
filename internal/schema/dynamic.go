package schema

import (
	"encoding/json"
	"slices"
	"strings"
)

// The proxy's own entry points.
const (
	Web         = "web"
	WebSecure   = "websecure"
	Diagnostics = "diagnostics"
	API         = "traefik" // the entry point that Traefik serves its API on
)

// OwnPrefix starts every name that we add and that traefik-k8s did not have.
const OwnPrefix = "holdfast-"

// Dynamic is Traefik's dynamic configuration, as far as we write it.
type Dynamic struct {
	HTTP Section    `json:"http"`
	TCP  Section    `json:"tcp,omitzero"`
	UDP  Section    `json:"udp,omitzero"`
	TLS  TLSSection `json:"tls,omitzero"`
}

// Section is one protocol's. The values of its maps are the proxy's own types, or
// whatever a tenant wrote, whose shape only Traefik knows.
type Section struct {
	Middlewares map[string]any     `json:"middlewares,omitempty"`
	Routers     map[string]*Router `json:"routers,omitempty"`
	Services    map[string]any     `json:"services,omitempty"`
	Transports  map[string]any     `json:"serversTransports,omitempty"`
}

// IsZero has an empty section left out, since Traefik refuses one.
func (s Section) IsZero() bool {
	return len(s.Middlewares)+len(s.Routers)+len(s.Services)+len(s.Transports) == 0
}

// Router has every field that Traefik's has, so that what is judged of a
// tenant's router is all that is written of it.
type Router struct {
	EntryPoints   Names           `json:"entryPoints,omitempty"`
	Rule          string          `json:"rule,omitempty"`
	RuleSyntax    string          `json:"ruleSyntax,omitempty"`
	Priority      json.Number     `json:"priority,omitempty"`
	Middlewares   Names           `json:"middlewares,omitempty"`
	Service       string          `json:"service,omitempty"`
	ParentRefs    Names           `json:"parentRefs,omitempty"`
	TLS           *RouterTLS      `json:"tls,omitempty"`
	Observability json.RawMessage `json:"observability,omitempty"`

	// The rest is neither read from a tenant nor written for Traefik.
	Parsed  *Rule  `json:"-"` // Rule, parsed; only in a tenant's
	Owner   string `json:"-"` // the name of its route or tenant
	Part    string `json:"-"` // tells a part of its route from the others, and from the rest
	Spot    *Spot  `json:"-"` // all that it matches is there; only in a route's
	Asked   string `json:"-"` // Rule as it is to be matched against a URL, if that differs
	Copy    bool   `json:"-"` // of another router, for requests with certain headers
	Fence   bool   `json:"-"` // it answers 404
	Refusal bool   `json:"-"` // it answers 400, to a path that could pass a guard
	// StaysPlain says that its clients are not redirected to HTTPS.
	StaysPlain bool `json:"-"`
	// Encrypted says that TLS has ended before it, at its entry point or in front of the proxy. KeptFor is the name of the
	// absent route whose address it answers 503 at.
	Encrypted bool   `json:"-"`
	KeptFor   string `json:"-"`
}

// Rank returns the priority that Traefik gives a router.
func (r *Router) Rank() int {
	if n, err := r.Priority.Int64(); err == nil && n != 0 {
		return int(n)
	}
	return len(r.Rule)
}

// Shared reports whether a router is on an entry point that routes are on.
func (r *Router) Shared() bool { return slices.ContainsFunc(r.EntryPoints, IsShared) }

// IsShared reports whether an entry point is one that routes are on.
func IsShared(entryPoint string) bool { return entryPoint == Web || entryPoint == WebSecure }

// RouterTLS is how a router ends TLS, or passes it through.
type RouterTLS struct {
	Passthrough  bool            `json:"passthrough,omitempty"`
	Options      string          `json:"options,omitempty"`
	CertResolver string          `json:"certResolver,omitempty"`
	Domains      json.RawMessage `json:"domains,omitempty"`
}

// Names is a list, which Traefik also takes as one string with commas.
type Names []string

// UnmarshalJSON reads either form.
func (n *Names) UnmarshalJSON(text []byte) error {
	var joined string
	if json.Unmarshal(text, &joined) != nil {
		return json.Unmarshal(text, (*[]string)(n))
	}
	*n = strings.FieldsFunc(joined, func(r rune) bool { return r == ',' || r == ' ' })
	return nil
}

// TLSSection is the part of dynamic configuration under the key tls.
type TLSSection struct {
	Certificates []Certificate       `json:"certificates,omitempty"`
	Options      map[string]any      `json:"options,omitempty"`
	Stores       map[string]TLSStore `json:"stores,omitempty"`
}

// A Certificate is a chain and its private key.
type Certificate struct {
	Chain  string `json:"certFile"` // Traefik takes the content in place of a path
	Key    string `json:"keyFile"`
	Stores Names  `json:"stores,omitempty"`
}

// A TLSStore names the certificate for clients that no other one fits.
type TLSStore struct {
	DefaultCertificate Certificate `json:"defaultCertificate"`
}

// PriorityLimit is above the priority of every tenant's router, and below that of the routes.
const PriorityLimit = 100_000_000

// Protocols are the keys of the sections that have routers.
var Protocols = [...]string{"http", "tcp", "udp"}

// DefaultTLS names the TLS options of a router that names none.
const DefaultTLS = "default"
