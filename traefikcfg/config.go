// Package traefikcfg turns routes and settings into the configuration of
// Traefik 3 or 2.11. It does no I/O, and equal input gives equal bytes.
//
// The names, hosts and paths of a [Route] go into rules as they are, so the
// caller validates them. A [Tenant] is untrusted, and is checked here.
package traefikcfg

import (
	"strconv"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/netname"
)

// The ports that Traefik has for itself.
const (
	DiagnosticsPort = 8082  // /metrics and /ping, for the cluster
	APIPort         = 18082 // the read-only API, on loopback
)

// Config is all that Traefik is to do.
type Config struct {
	Major int // Traefik's major version

	// Host is the proxy's own name or address. It may be empty in path mode.
	Host                string
	Subdomains          bool // route by <name>.<Host>, not by /<name>
	HTTPPort, HTTPSPort int
	TrustedProxies      []string // CIDR ranges whose X-Forwarded-* headers are believed

	// AlsoHTTPPort and AlsoHTTPSPort, if not zero, serve all that HTTPPort and
	// HTTPSPort do, and appear in no URL. With them a port can move without a gap.
	AlsoHTTPPort, AlsoHTTPSPort int

	Routes  []Route
	Tenants []Tenant

	// Certificates are served, the first by default. With any, HTTP is
	// redirected to HTTPS.
	Certificates []Certificate
	// Placeholder is the default certificate while there are no others. Without
	// one, Traefik spends about 200 ms of every reload making its own.
	Placeholder Certificate
	CAs         []string // in PEM; trusted for backends, besides the system's

	// Users are htpasswd lines. With none, a route that needs them lets nobody in.
	Users []string
	// UsersFile, if set, is where the caller has written Users. Traefik logs its
	// whole configuration at debug level, and this keeps the hashes out of it.
	UsersFile   string
	ForwardAuth ForwardAuth

	// Ready marks the configuration as one to send traffic to; see [ReadyPath].
	Ready bool

	Process Process

	// Self is the names and addresses that lead to the proxy's own pods, besides
	// those of loopback. A name may start with "*.".
	Self []string

	neighbours neighbours
}

// Certificate is a chain, leaf first, and its private key, both in PEM.
type Certificate struct {
	Chain, Key string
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
}

// Route leads to the backends of one application or unit.
type Route struct {
	Name string // "<model>-<name>"
	// App is the application that the route is of. Its own tenants may take paths
	// below the route's, and with Shared so may any other's.
	App    string
	Shared bool

	// Host and Path replace the ones that the name and the routing mode imply.
	Host, Path string
	// ListenPort, if not zero, makes this a TCP route on that port.
	ListenPort int

	Backends []string // host names or IP addresses
	Port     int
	Scheme   string // http, https or h2c

	StripPrefix bool
	Sticky      bool
	HealthCheck *HealthCheck
	Guard       Guard // for TCP, only Closed and Allow apply
}

// HealthCheck is a probe of each backend, in Traefik's terms.
type HealthCheck struct {
	Path     string `json:"path"`
	Scheme   string `json:"scheme,omitempty"`
	Hostname string `json:"hostname,omitempty"`
	Port     int    `json:"port,omitempty"`
	Interval string `json:"interval,omitempty"`
	Timeout  string `json:"timeout,omitempty"`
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
	servers := make([]string, len(r.Backends))
	for i, backend := range r.Backends {
		if servers[i] = netname.Authority(backend, r.Port, 0); r.ListenPort == 0 {
			servers[i] = r.Scheme + "://" + servers[i]
		}
	}
	return servers
}

// address returns the host that an HTTP route answers for, which is empty for
// any, and its path, which is empty for the root.
func (c *Config) address(r *Route) (host, path string) {
	if c.Subdomains {
		host = strings.ToLower(r.Name) + "." + c.Host
	} else {
		path = "/" + r.Name
	}
	if r.Path != "" {
		path = strings.TrimSuffix(r.Path, "/")
	}
	if r.Host != "" {
		host = r.Host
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
	if c.secure() {
		return "https://" + netname.Authority(host, c.HTTPSPort, 443)
	}
	return "http://" + netname.Authority(host, c.HTTPPort, 80)
}

func (c *Config) secure() bool { return len(c.Certificates) > 0 }

// URL returns where clients reach a route, or "" if that is not known yet. base
// is [Config.BaseURL], or the URL that another proxy gives this one.
func (c *Config) URL(r *Route, base string) string {
	if r.ListenPort != 0 {
		if c.Host == "" {
			return ""
		}
		return netname.Authority(c.Host, r.ListenPort, 0)
	}
	host, path := c.address(r)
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

// Port is a port that Traefik takes traffic on.
type Port struct {
	Name   string `json:"name"` // fit to name a port of a Kubernetes Service
	Number int    `json:"number"`
	UDP    bool   `json:"udp,omitempty"`
}

// Ports returns the ports for a load balancer to forward, under the names that
// traefik-k8s gives them.
func (c *Config) Ports() []Port {
	ports := []Port{{Name: "traefik", Number: c.HTTPPort}, {Name: "traefik-tls", Number: c.HTTPSPort}}
	for _, second := range c.secondEntryPoints() {
		ports = append(ports, Port{Name: second.name, Number: second.port})
	}
	for _, ep := range c.extraEntryPoints() {
		ports = append(ports, Port{Name: portName(ep.name, ep.port, ep.udp), Number: ep.port, UDP: ep.udp})
	}
	return ports
}

// portName returns name if Kubernetes and Traefik both take it as it is.
func portName(name string, port int, udp bool) string {
	if netname.IsDNS(name) && !strings.Contains(name, ".") && name == strings.ToLower(name) && !strings.HasPrefix(name, ownPrefix) {
		return name
	}
	if udp {
		return ownPrefix + "udp-" + strconv.Itoa(port)
	}
	return ownPrefix + "tcp-" + strconv.Itoa(port)
}

func (r *Route) entryPoint() string { return portName(r.Name, r.ListenPort, false) }
