package traefikcfg

import (
	"encoding/json"
	"strings"
)

// This file has the shape of Traefik's dynamic configuration, as far as we write
// it. Traefik refuses an empty section, so each is left out when it is.

const (
	web         = "web"
	websecure   = "websecure"
	diagnostics = "diagnostics"
	api         = "traefik" // the entry point that Traefik serves its API on

	// ownPrefix starts every name that we add and that traefik-k8s did not have.
	ownPrefix = "holdfast-"
)

type dynamic struct {
	HTTP section    `json:"http"`
	TCP  section    `json:"tcp,omitzero"`
	UDP  section    `json:"udp,omitzero"`
	TLS  tlsSection `json:"tls,omitzero"`
}

// section is one protocol's. The values of its maps are our own types below, or
// whatever a tenant wrote, whose shape only Traefik knows.
type section struct {
	Middlewares map[string]any     `json:"middlewares,omitempty"`
	Routers     map[string]*router `json:"routers,omitempty"`
	Services    map[string]any     `json:"services,omitempty"`
	Transports  map[string]any     `json:"serversTransports,omitempty"`
}

func newSection(routes int) section {
	return section{map[string]any{}, make(map[string]*router, routes), make(map[string]any, routes), map[string]any{}}
}

func (s section) IsZero() bool {
	return len(s.Middlewares)+len(s.Routers)+len(s.Services)+len(s.Transports) == 0
}

// router has every field that Traefik's has, so that what is judged of a
// tenant's router is all that is written of it.
type router struct {
	EntryPoints   names           `json:"entryPoints,omitempty"`
	Rule          string          `json:"rule,omitempty"`
	RuleSyntax    string          `json:"ruleSyntax,omitempty"`
	Priority      json.Number     `json:"priority,omitempty"`
	Middlewares   names           `json:"middlewares,omitempty"`
	Service       string          `json:"service,omitempty"`
	ParentRefs    names           `json:"parentRefs,omitempty"`
	TLS           *routerTLS      `json:"tls,omitempty"`
	Observability json.RawMessage `json:"observability,omitempty"`

	rule  *rule  // Rule, parsed; only in a tenant's
	owner string // the name of its route or tenant
	spot  *spot  // all that it matches is there; only in ours
	asked string // Rule as [Config.Match] is to read it, if that differs
	copy  bool   // of another router, for the requests that a trusted proxy passes on
	fence bool   // it answers 404
}

type routerTLS struct {
	Passthrough  bool            `json:"passthrough,omitempty"`
	Options      string          `json:"options,omitempty"`
	CertResolver string          `json:"certResolver,omitempty"`
	Domains      json.RawMessage `json:"domains,omitempty"`
}

// names is a list, which Traefik also takes as one string with commas.
type names []string

func (n *names) UnmarshalJSON(text []byte) error {
	var joined string
	if json.Unmarshal(text, &joined) != nil {
		return json.Unmarshal(text, (*[]string)(n))
	}
	*n = strings.FieldsFunc(joined, func(r rune) bool { return r == ',' || r == ' ' })
	return nil
}

// service has exactly one field set.
type service struct {
	LoadBalancer *loadBalancer `json:"loadBalancer,omitempty"`
	Failover     *failover     `json:"failover,omitempty"`
	Weighted     *weighted     `json:"weighted,omitempty"`
}

type loadBalancer struct {
	Servers            []server            `json:"servers"`               // none answers 503
	HealthCheck        any                 `json:"healthCheck,omitempty"` // a *HealthCheck or a *tcpHealthCheck
	PassiveHealthCheck *passiveHealthCheck `json:"passiveHealthCheck,omitempty"`
	Sticky             *sticky             `json:"sticky,omitempty"`
	Transport          string              `json:"serversTransport,omitempty"`
}

type server struct {
	URL     string `json:"url,omitempty"`
	Address string `json:"address,omitempty"`
	Weight  int    `json:"weight,omitempty"`
}

type passiveHealthCheck struct {
	MaxFailedAttempts int    `json:"maxFailedAttempts"`
	FailureWindow     string `json:"failureWindow"` // and how long the backend then rests
}

type tcpHealthCheck struct {
	Interval string `json:"interval"`
	Timeout  string `json:"timeout"`
}

type failover struct {
	Service  string `json:"service"`
	Fallback string `json:"fallback"`
}

type weighted struct {
	Services []weightedPart `json:"services"`
	Sticky   *sticky        `json:"sticky,omitempty"`
}

type weightedPart struct {
	Name   string `json:"name"`
	Weight int    `json:"weight"`
}

type sticky struct {
	Cookie cookie `json:"cookie"`
}

type cookie struct {
	HTTPOnly bool `json:"httpOnly"`
	Secure   bool `json:"secure,omitempty"`
}

type transport struct {
	RootCAs             []string           `json:"rootCAs"`
	MaxIdleConnsPerHost int                `json:"maxIdleConnsPerHost"`
	Timeouts            forwardingTimeouts `json:"forwardingTimeouts,omitzero"`
}

type forwardingTimeouts struct {
	Dial           string `json:"dialTimeout,omitempty"`
	ResponseHeader string `json:"responseHeaderTimeout,omitempty"`
}

// middleware has exactly one field set.
type middleware struct {
	StripPrefix    *stripPrefix    `json:"stripPrefix,omitempty"`
	RedirectScheme *redirectScheme `json:"redirectScheme,omitempty"`
	BasicAuth      *basicAuth      `json:"basicAuth,omitempty"`
	ForwardAuth    *forwardAuth    `json:"forwardAuth,omitempty"`
	IPAllowList    *ipAllowList    `json:"ipAllowList,omitempty"`
	RateLimit      *rateLimit      `json:"rateLimit,omitempty"`
	Compress       *struct{}       `json:"compress,omitempty"`
	RedirectRegex  *redirectRegex  `json:"redirectRegex,omitempty"`
	ReplacePath    *replacePath    `json:"replacePath,omitempty"`
	Headers        *headers        `json:"headers,omitempty"`
	Retry          *retry          `json:"retry,omitempty"`
}

type redirectRegex struct {
	Regex       string `json:"regex"`
	Replacement string `json:"replacement"`
	Permanent   bool   `json:"permanent"`
}

type replacePath struct {
	Path string `json:"path"`
}

type headers struct {
	Request map[string]string `json:"customRequestHeaders"` // an empty value removes one
}

type retry struct {
	Attempts int `json:"attempts"`
}

type stripPrefix struct {
	Prefixes []string `json:"prefixes"`
}

type redirectScheme struct {
	Scheme    string `json:"scheme"`
	Port      string `json:"port,omitempty"`
	Permanent bool   `json:"permanent"`
}

type basicAuth struct {
	Users        []string `json:"users,omitempty"`
	UsersFile    string   `json:"usersFile,omitempty"`
	RemoveHeader bool     `json:"removeHeader"`
}

type forwardAuth struct {
	Address string     `json:"address"`
	Trust   bool       `json:"trustForwardHeader"`
	Headers []string   `json:"authResponseHeaders,omitempty"`
	Pattern string     `json:"authResponseHeadersRegex,omitempty"`
	TLS     *clientTLS `json:"tls,omitempty"`
}

type clientTLS struct {
	CA string `json:"ca"`
}

type ipAllowList struct {
	SourceRange      []string    `json:"sourceRange"`
	IPStrategy       *ipStrategy `json:"ipStrategy,omitempty"`
	RejectStatusCode int         `json:"rejectStatusCode,omitempty"`
}

type rateLimit struct {
	Average         int              `json:"average"`
	Burst           int              `json:"burst"`
	SourceCriterion *sourceCriterion `json:"sourceCriterion,omitempty"`
}

type sourceCriterion struct {
	IPStrategy *ipStrategy `json:"ipStrategy"`
}

type ipStrategy struct {
	ExcludedIPs []string `json:"excludedIPs,omitempty"`
	Depth       int      `json:"depth,omitempty"`
}

type tlsSection struct {
	Certificates []certificate       `json:"certificates,omitempty"`
	Options      map[string]any      `json:"options,omitempty"`
	Stores       map[string]tlsStore `json:"stores,omitempty"`
}

type certificate struct {
	Chain  string `json:"certFile"` // Traefik takes the content in place of a path
	Key    string `json:"keyFile"`
	Stores names  `json:"stores,omitempty"`
}

type tlsOptions struct {
	MinVersion   string      `json:"minVersion"`
	CipherSuites []string    `json:"cipherSuites"`
	ClientAuth   *clientAuth `json:"clientAuth,omitempty"`
}

type clientAuth struct {
	CAs  []string `json:"caFiles"`
	Type string   `json:"clientAuthType"`
}

type tlsStore struct {
	DefaultCertificate certificate `json:"defaultCertificate"`
}
