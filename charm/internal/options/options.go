// Package options judges the charm's configuration. It does no I/O.
//
// Options are judged in groups. An invalid group keeps its last good values
// while the others apply, and whatever would have restricted access fails closed.
package options

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/holdfast-ingress/holdfast/charm/internal/site"
	"github.com/holdfast-ingress/holdfast/internal/quote"
	"github.com/holdfast-ingress/holdfast/internal/typed"
)

// Raw is the configuration as Juju gives it. config.yaml describes each option.
type Raw struct {
	ExternalHostname string `json:"external_hostname"`
	RoutingMode      string `json:"routing_mode"`
	HTTPPort         int    `json:"http_port"`
	HTTPSPort        int    `json:"https_port"`
	TCPPortRange     string `json:"tcp_port_range"`
	StaticSections   string `json:"route_static_sections"`

	Routes string `json:"routes"`

	TLS          string `json:"tls"`
	TLSCert      string `json:"tls-cert"`
	TLSKey       string `json:"tls-key"`
	TLSKeySecret string `json:"tls-key-secret"`
	TLSCA        string `json:"tls-ca"`

	TLSWildcard bool   `json:"tls_wildcard"`
	TLSKeyType  string `json:"tls_key_type"`
	CSRSubject  string `json:"csr_subject"`

	BasicAuthUser string `json:"basic_auth_user"`
	ForwardAuth   bool   `json:"enable_experimental_forward_auth"`

	BalancerEnabled     bool   `json:"loadbalancer_enabled"`
	ServiceType         string `json:"service_type"`
	BalancerClass       string `json:"loadbalancer_class"`
	BalancerIP          string `json:"loadbalancer_ip"`
	SourceRanges        string `json:"loadbalancer_source_ranges"`
	IPFamilies          string `json:"ip_families"`
	Annotations         string `json:"loadbalancer_annotations"`
	TrafficPolicy       string `json:"loadbalancer_external_traffic_policy"`
	TrafficDistribution string `json:"loadbalancer_traffic_distribution"`
	TrustedProxies      string `json:"trusted_proxies"`

	ProxyProtocol string `json:"proxy_protocol"`
	ReadTimeout   string `json:"read_timeout"`

	CPU    string `json:"cpu"`
	Memory string `json:"memory"`

	LogLevel        string `json:"log_level"`
	AccessLog       bool   `json:"access_log"`
	AccessLogFormat string `json:"access_log_format"`
}

// Unset returns the configuration with every option at its default.
func Unset() Raw {
	return Raw{
		RoutingMode: "path", HTTPPort: 80, HTTPSPort: 443, TLS: "auto", TLSWildcard: true, TLSKeyType: "ecdsa", ForwardAuth: true,
		BalancerEnabled: true, ServiceType: LoadBalancer, LogLevel: "info",
	}
}

// Group is a set of options that apply together or not at all.
type Group string

// The groups.
const (
	GroupRouting     Group = "routing"
	GroupRoutes      Group = "routes"
	GroupTLSMode     Group = "TLS mode"
	GroupTLS         Group = "tls"
	GroupRequests    Group = "certificate request"
	GroupAuth        Group = "authentication"
	GroupBalancer    Group = "load balancer"
	GroupConnections Group = "connections"
	GroupResources   Group = "resources"
	GroupLogging     Group = "logging"
)

// Values is a good value of each group. It is stored and shared with peers, so
// it holds nothing secret.
type Values struct {
	Routing Routing     `json:"routing"`
	Routes  site.Routes `json:"routes,omitempty"`
	TLS     *TLS        `json:"tls,omitempty"`
	// NoTLS says that the operator has turned TLS off, whatever certificates there are.
	NoTLS bool `json:"no-tls,omitempty"`
	// ExternalTLS says that it ends in front of the proxy.
	ExternalTLS bool `json:"external-tls,omitempty"`
	Auth        Auth `json:"auth,omitzero"`
	// Balancer is nil until the group is first valid. Defaults would not do: a
	// mistyped annotation must not leave an internal proxy with a public address.
	Balancer *Balancer `json:"balancer,omitempty"`
	Logging  Logging   `json:"logging,omitzero"`

	Requests    Requests    `json:"requests,omitzero"`
	Connections Connections `json:"connections,omitzero"`
	Resources   Resources   `json:"resources,omitzero"`
}

// Problem is what is wrong with one option.
type Problem struct {
	Group  Group  `json:"group"`
	Option string `json:"option"`
	Cause  string `json:"cause"`
	// Port, if set, is one that the option waits for another to let go of.
	Port int `json:"port,omitempty"`
	// Mistyped says that a key of the routes option matches no application, which may change.
	Mistyped bool `json:"mistyped,omitempty"`
}

func (p *Problem) String() string { return "option " + p.Option + ": " + p.Cause }

func problemf(option, format string, args ...any) *Problem {
	return &Problem{Option: option, Cause: quote.Line(fmt.Sprintf(format, args...), 300)}
}

func expected(option, want, got string) *Problem {
	return problemf(option, "expected %s, got %s%s", want, quote.Value(got), typed.Hint(got))
}

// Settings is the outcome of judging the options, and what a unit remembers of them.
type Settings struct {
	Good     Values    `json:"good"`
	Problems []Problem `json:"problems,omitempty"`
	// Restricted names the guards that an invalid routes option asks for.
	Restricted []string `json:"restricted,omitempty"`
	// ForwardAuthAsked is that option's value, whatever is wrong with its group.
	ForwardAuthAsked bool `json:"forward-auth-asked,omitempty"`
}

// Defaults returns the settings of a unit that has judged nothing yet.
func Defaults() Settings {
	unset := Unset()
	return Settings{Good: Values{Routing: Routing{HTTPPort: unset.HTTPPort, HTTPSPort: unset.HTTPSPort}, Auth: Auth{Forward: unset.ForwardAuth}}}
}

// Secrets is the part of the valid groups that may not be stored.
type Secrets struct {
	Users []string
	// Key has the keys of all the operator's certificates, in PEM.
	Key string
	// Serial counts the changes of the Juju secret that keeps these.
	Serial int
}

// ErrNoSecret is a secret that does not exist, or that the application may not read.
var ErrNoSecret = errors.New("no such secret")

// Context is what the options must be consistent with.
type Context struct {
	Now time.Time
	// PortHolder returns who has a TCP port other than these options, or "".
	PortHolder func(port int) string
	// Upstream says that our URLs are built on another proxy's.
	Upstream bool
	// Secret reads a Juju user secret, or fails with [ErrNoSecret].
	Secret func(uri string) (map[string]string, error)
	// Mistyped, if set, refuses a routes option that lifts a guard by a slip in a key.
	Mistyped func(site.Routes) error
}

// Judge returns the settings that follow s when the configuration is raw.
func (s Settings) Judge(raw Raw, ctx Context) (Settings, Secrets) {
	next := Settings{Good: s.Good, ForwardAuthAsked: raw.ForwardAuth}
	valid := func(group Group, problem *Problem) bool {
		if problem != nil {
			problem.Group = group
			next.Problems = append(next.Problems, *problem)
		}
		return problem == nil
	}
	var secrets Secrets
	if routing, problem := parseRouting(raw, ctx); valid(GroupRouting, problem) {
		next.Good.Routing = routing
	}
	if routes, problem := parseRoutes(raw.Routes, ctx); valid(GroupRoutes, problem) {
		next.Good.Routes = routes
	} else {
		next.Restricted = site.Restricted(raw.Routes)
	}
	if mode, problem := oneOf("tls", raw.TLS, "auto", "none", "external"); valid(GroupTLSMode, problem) {
		next.Good.NoTLS, next.Good.ExternalTLS = mode == "none", mode == "external"
	}
	if tls, key, problem := parseTLS(raw, ctx, next.Good.TLS); valid(GroupTLS, problem) {
		next.Good.TLS, secrets.Key = tls, key
	}
	if requests, problem := parseRequests(raw); valid(GroupRequests, problem) {
		next.Good.Requests = requests
	}
	if users, problem := parseUsers(raw.BasicAuthUser); valid(GroupAuth, problem) {
		next.Good.Auth, secrets.Users = Auth{Basic: len(users) > 0, Forward: raw.ForwardAuth}, users
	}
	if balancer, problem := parseBalancer(raw, next.Good.Routing); valid(GroupBalancer, problem) {
		next.Good.Balancer = balancer
	}
	if connections, problem := parseConnections(raw); valid(GroupConnections, problem) {
		next.Good.Connections = connections
	}
	if resources, problem := parseResources(raw); valid(GroupResources, problem) {
		next.Good.Resources = resources
	}
	if logging, problem := parseLogging(raw); valid(GroupLogging, problem) {
		next.Good.Logging = logging
	}
	return next, secrets
}

// Invalid reports whether a group is running on its last good values.
func (s *Settings) Invalid(group Group) bool {
	return slices.ContainsFunc(s.Problems, func(p Problem) bool { return p.Group == group })
}

// BasicAuth reports whether routes must ask for a password. If the option has
// never been valid, there is none that will do.
func (s *Settings) BasicAuth() bool { return s.Good.Auth.Basic || s.Invalid(GroupAuth) }

// ForwardAuth reports whether the forward-auth provider is to be obeyed.
func (s *Settings) ForwardAuth() bool { return s.Good.Auth.Forward || s.ForwardAuthAsked }
