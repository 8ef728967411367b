// Package traefikcfg turns routes and settings into the configuration of
// Traefik 3 or 2.11. It does no I/O, and equal input gives equal bytes.
//
// The names, hosts and paths of a [Route] go into rules as they are, so the
// caller validates them. A [Tenant] comes already vetted.
package traefikcfg

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/holdfast-ingress/holdfast/internal/netname"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// The ports that Traefik has for itself.
const (
	DiagnosticsPort = 8082  // /metrics and /ping, for the cluster
	APIPort         = 18082 // the read-only API, on loopback
)

// Config is all that Traefik is to do. Fields left at zero mean Traefik 3.0, the
// ports 80 and 443, /etc/traefik/dynamic.yaml and the API on [APIPort] of loopback.
type Config struct {
	// Major, Minor and Patch are Traefik's version. From 3.6, backends that fail are
	// rested and routes are grouped, so that a request costs the same among many.
	Major, Minor, Patch int

	// Host is the proxy's own name or address, if it has one.
	Host                string
	HTTPPort, HTTPSPort int
	TrustedProxies      []string // CIDR ranges whose X-Forwarded-* headers are believed
	ProxyProtocol       []string // CIDR ranges that may name the real client by the PROXY protocol

	// UpstreamPrefix is the path that a proxy in front takes off each request. It
	// starts the X-Forwarded-Prefix of the routes that have no host of their own.
	UpstreamPrefix string

	// AlsoHTTP and AlsoHTTPS are more ports that serve all that HTTPPort and HTTPSPort
	// do. With them a port can move without a gap.
	AlsoHTTP, AlsoHTTPS []int

	// Targets has, for a TCP port that a load balancer maps to another, the one to listen on.
	// Spares is how many ports from [FirstSparePort] are listened on in any case. A TCP route
	// whose target is one of those changes nothing in the static configuration.
	Targets map[int]int
	Spares  int

	Routes  []Route
	Tenants []Tenant
	// Reserved are the addresses of routes that are absent. Each answers 503, so that no
	// wider rule gets its requests, unless one of Routes is served there. Only Name, App,
	// Shared, Host and Path are read.
	Reserved []Route

	// Certificates are served, the most specific for each name. The first is the default, unless
	// it has no IP address and another must be, to settle an overlap. With any, HTTP is
	// redirected to HTTPS.
	Certificates []Certificate
	// External says that TLS ends in front of the proxy. The HTTPS port then takes plain HTTP too,
	// and backends are told that it was HTTPS. HTTP is redirected as it is with a certificate.
	External bool
	// Plain are hosts that stay on HTTP all the same, with no redirect, as one must
	// until its own certificate comes.
	Plain []string
	// Placeholder is the default certificate while there are no others. Without
	// one, Traefik spends about 200 ms of every reload making its own.
	Placeholder Certificate
	CAs         []string // in PEM; trusted for backends, besides the system's

	// Users are htpasswd lines. With none, a route that needs them lets nobody in.
	Users []string
	// UsersFile, if set, is where the caller has written Users. Traefik logs its
	// whole configuration at debug level, and this keeps the hashes out of it.
	UsersFile string
	// SecureOnly has a route that needs a password let nobody in over plain HTTP, even while
	// there is no certificate. It is for a proxy that is meant to have TLS.
	SecureOnly  bool
	ForwardAuth ForwardAuth

	// Ready marks the configuration as one to send traffic to; see [ReadyPath].
	Ready bool

	Process Process
}

// Certificate is a chain, leaf first, and its private key, both in PEM.
type Certificate struct {
	Chain, Key string
	// Expired has it give way to any other certificate for a name.
	Expired bool `json:",omitempty"`
}

// ForwardAuth is a service that judges requests. With no address, a route that
// needs it lets nobody in.
type ForwardAuth struct {
	Address string
	Headers []string // copied from its reply to the request
}

// Guard is what a request must pass to reach a route.
type Guard struct {
	Closed      bool     // let nobody in
	Allow       []string // CIDR ranges; none means any source
	RateLimit   int      // requests a second for each client; zero means no limit
	ForwardAuth bool
	// Unjudged lets no HTTP request in, where forward authentication may be
	// wanted and cannot be applied.
	Unjudged  bool
	BasicAuth bool
	// Users, unless nil, has the names of the only ones of [Config.Users] whose passwords will do.
	Users []string
	// ClientCA, in PEM, must have signed a certificate that the client shows, for
	// all on the route's hosts. With no host of its own or no TLS, nobody gets in.
	ClientCA string

	// Before runs ahead of all checks, so it also shapes their refusals.
	Before []Middleware
}

// Restricts reports whether the guard may refuse a request.
func (g Guard) Restricts() bool {
	return g.Closed || len(g.Allow) > 0 || g.RateLimit > 0 || g.ForwardAuth || g.Unjudged || g.BasicAuth || g.ClientCA != ""
}

// Middleware is one of Traefik's for HTTP.
type Middleware struct {
	// Name is of letters, digits and "-_.". Those with the same name must be the same.
	Name string
	// Definition is encoded as JSON, such as {"compress": {}}. Nothing checks it.
	Definition any
}

// Share is the part of a route's requests that another route's backends get.
type Share struct {
	Route   string // its Name
	Percent int
}

// Route leads to the backends of one application or unit.
type Route struct {
	Name string // "<model>-<name>"
	// App is the application that the route is of. Its own tenants may take paths
	// below the route's, and with Shared so may any other's. Unless it is Shared,
	// all else on a route's own host answers 404.
	App    string
	Shared bool

	// Host is the route's own, or empty for any. Path defaults to /<Name>.
	Host, Path string
	// Aliases are more hosts that the route answers for, such as *.shop.test, and RedirectFrom those
	// that send every client on to its own. None may be the proxy's.
	Aliases, RedirectFrom []string
	// ListenPort, if not zero, makes this a TCP route on that port.
	ListenPort int
	// Former are addresses that the route is leaving, and is served at too, behind the same
	// guard. One with the scheme TCP is a port, and any other a host and a path.
	Former []state.Address

	Backends []string // host names or IP addresses
	Port     int      // by default ListenPort, or the scheme's
	Scheme   string   // http, which is the default, https or h2c
	// URLs, each a scheme, host and port, replace the three fields above for HTTP.
	URLs []string
	// Split passes requests on after this route's guard. The share of a route that
	// is absent or has no backend stays here.
	Split []Share
	// Timeout, if not zero, is how long a backend has to start its answer.
	Timeout time.Duration
	// BackendPath goes before the path of each request. BackendHost, if set, is its Host and the name
	// in the backends' certificates. BackendCA, in PEM, is then the only authority for those.
	BackendPath, BackendHost, BackendCA string

	// After runs once a request has passed the guard.
	After []Middleware
	// MaxBody, if not zero, is the most bytes of a request's body, past which it gets 413.
	MaxBody int64
	// ErrorPages is the Name of a route whose /502.html, /503.html and /504.html stand in for those answers.
	ErrorPages string
	// Parts are the paths that have settings of their own.
	Parts []Part

	StripPrefix bool
	Sticky      bool
	HealthCheck *state.HealthCheck
	Guard       Guard // for TCP, only Closed and Allow apply
	Solves      Solving

	unsuspended *Route // as it was before [Route.Suspend]
	original    *Route // for the copy that serves one of Former
	keptFor     string // the Name that one of [Config.Reserved] was given
}

// Service returns the name that Traefik's API and metrics have for the route's backends.
func (r *Route) Service() string {
	if r.ListenPort != 0 {
		return "juju-" + r.Name + "-tcp-service"
	}
	return "juju-" + r.Name + "-service"
}

// Servers returns the backends as Traefik has them: URLs, or for TCP "host:port".
func (r *Route) Servers() []string {
	if len(r.URLs) > 0 {
		return slices.Clone(r.URLs)
	}
	servers := make([]string, len(r.Backends))
	for i, backend := range r.Backends {
		if servers[i] = backend; !hasPort(backend) {
			servers[i] = netname.Authority(backend, r.backendPort(), 0)
		}
		if r.ListenPort == 0 {
			servers[i] = cmp.Or(r.Scheme, "http") + "://" + servers[i]
		}
	}
	return servers
}

// HostAndPath returns the host that an HTTP route answers for, which is empty for
// any, and its path, which is empty for the root.
func (c *Config) HostAndPath(r *Route) (host, path string) {
	host, path = r.Host, strings.TrimSuffix(r.Path, "/")
	if r.Path == "" {
		path = "/" + r.Name
	}
	if host == c.Host { // or its root would cover every other route
		host = ""
	}
	return host, path
}

// BaseURL returns the proxy's own URL, or "" if it has no host.
func (c *Config) BaseURL() string {
	if c.Host == "" {
		return ""
	}
	return c.origin(c.Host)
}

func (c *Config) origin(host string) string {
	if c.SecureAt(host) {
		return "https://" + netname.Authority(host, cmp.Or(c.HTTPSPort, 443), 443)
	}
	return "http://" + netname.Authority(host, cmp.Or(c.HTTPPort, 80), 80)
}

func (c *Config) secure() bool { return len(c.Certificates) > 0 || c.External }

// SecureAt reports whether clients of a host are sent to HTTPS. An empty host is the proxy's own.
func (c *Config) SecureAt(host string) bool {
	return c.secure() && !slices.Contains(c.Plain, cmp.Or(host, c.Host))
}

// HostOf returns the host that an HTTP route is published at.
func (c *Config) HostOf(r *Route) string {
	host, _ := c.HostAndPath(r)
	return cmp.Or(host, c.Host)
}

// URL returns where clients reach a route, or "" if that is not known yet. base
// is [Config.BaseURL], or the URL that another proxy gives this one.
func (c *Config) URL(r *Route, base string) string {
	if r.ListenPort != 0 {
		if c.Host == "" {
			return ""
		}
		return netname.Authority(c.Host, r.ListenPort, 0)
	}
	host, path := c.HostAndPath(r)
	if host != "" {
		base = c.origin(host)
	}
	if base == "" {
		return ""
	}
	if path == "" {
		path = "/"
	}
	return base + path
}
