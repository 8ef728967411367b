package state

import (
	"cmp"
	"net"
	"strconv"
)

// Scheme is a protocol. In a request it is how a proxy speaks to the backends, and
// has no effect on the URL. In an [Address] it is how clients speak to the proxy.
type Scheme string

// The schemes. In a request the zero value means HTTP.
const (
	HTTP  Scheme = "http"
	HTTPS Scheme = "https"
	H2C   Scheme = "h2c" // HTTP/2 without TLS, as plain gRPC needs; only in a request
	TCP   Scheme = "tcp" // only in an address
)

// HealthCheck asks the proxy to probe each backend, and to leave out those that
// fail. Only Path is required.
type HealthCheck struct {
	Path     string `json:"path"               validate:"max=1024,probe_path"            want:"a path such as /healthz"`
	Scheme   Scheme `json:"scheme,omitempty"   validate:"omitempty,oneof=http https h2c" want:"http, https or h2c"`
	Hostname string `json:"hostname,omitempty" validate:"omitempty,host_header"          want:"a host name"`
	Port     int    `json:"port,omitempty"     validate:"min=0,max=65535"                want:"an integer from 1 to 65535"`
	// Interval and Timeout are durations such as "30s", or whole seconds. They
	// default to 30s and 5s. The shortest interval is 100ms.
	Interval string `json:"interval,omitempty" validate:"omitempty,period,unhurried" want:"a duration such as 30s, and at least 100ms"`
	Timeout  string `json:"timeout,omitempty"  validate:"omitempty,period"           want:"a duration such as 5s"`
}

// An Address is where a proxy serves a route. The proxy chooses every field, and may
// leave out those that it has no use for.
type Address struct {
	Scheme Scheme `json:"scheme,omitempty"`
	// Host is the route's own. It is empty for a route that answers on any host.
	Host string `json:"host,omitempty"`
	// Port is the one that the proxy listens on.
	Port int    `json:"port,omitempty"`
	Path string `json:"path,omitempty"`
	// Name is a label for the proxy's own use.
	Name string `json:"name,omitempty"`
	// URL is what the requirer is told, which for TCP is "host:port". An address without
	// one is claimed and served, and is not published.
	URL string `json:"url,omitempty"`
}

// A Route is an accepted request: an application's on ingress or nginx-route, or one unit's
// on ingress_per_unit.
//
// What the requirer gave is validated, and can be written into a proxy's
// configuration as one word. It never has a space, a quote, a backslash or any of
// "$;#{}`". Its names and hosts have only ASCII letters, digits and "-_.", besides the
// slash in Name and the colons of an IPv6 address. A health check's path is as it goes
// on the wire, so it may also have "/?%&=" and the like. Quote any of these before
// using it in a regular expression. Place, Former and URL are the provider's own.
type Route struct {
	Relation Relation
	// Also lists the requirer's later relations that ask for the same. All get the
	// URL, and the route stays while any of them does.
	Also []Relation
	App  string // Juju's name for the requirer, which is "remote-…" across models
	Unit Unit   // Juju's name for the unit; empty for an application's route
	// Foreign stands for the requirer's model, and is empty if that is this model.
	Foreign string

	// Model and Name are Juju's for a requirer in this model. One in another model gives
	// them itself, and Juju cannot vouch for them.
	Model, Name string
	Prefix      string // "<model>-<name>", with a unit's slash as a hyphen

	Hosts []string // the backends, sorted; none once the last unit has left
	// IPs has for each of Hosts the address that its unit gave beside it, or "". It is
	// nil if none did, or unless the provider asks for them.
	IPs    []string
	Port   int
	Scheme Scheme
	TCP    bool // forward connections, not HTTP requests

	StripPrefix   bool
	RedirectHTTPS bool
	HealthCheck   *HealthCheck
	// Site is nil unless the requirer is on nginx-route. It must not be changed.
	Site *Site

	// Place is where the provider has put the route. Former has the addresses that the
	// route is leaving. A proxy that serves them too loses no request in a move.
	Place  Address
	Former []Address
	URL    string // what the requirer's bag says, if anything; on nginx-route, what it would say
}

// Backends returns each host with the port, such as "10.1.0.7:80" or "[fd00::7]:80".
func (r Route) Backends() []string {
	backends := make([]string, len(r.Hosts))
	for i, host := range r.Hosts {
		backends[i] = net.JoinHostPort(host, strconv.Itoa(r.Port))
	}
	return backends
}

// ListenPort returns the proxy's port for a TCP route: that of its place, or else the
// one that it asks for. For any other route it is 0.
func (r Route) ListenPort() int {
	if !r.TCP {
		return 0
	}
	return cmp.Or(r.Place.Port, r.Port)
}

// Published returns the address that the requirer has been told, or the zero Address.
func (r Route) Published() Address {
	for _, address := range r.Former {
		if address.URL == r.URL && r.URL != "" {
			return address
		}
	}
	if r.Place.URL == r.URL && r.URL != "" {
		return r.Place
	}
	return Address{}
}

// A Tenant is a requirer on traefik_route, with its accepted configuration.
type Tenant struct {
	Relation Relation
	App      string
	Foreign  string // as in a [Route]
	Config   TenantConfig
	// Without names the parts of Config that are not served, because others have claimed
	// them. It is in the provider's own words.
	Without string
}

// TenantConfig is what a tenant sends. A requirer may give Dynamic and Static in
// YAML or JSON; a provider gets them as JSON, with keys in order.
type TenantConfig struct {
	Dynamic string `json:"dynamic"`
	Static  string `json:"static,omitempty"`
	// Raw tells the proxy to add no TLS routers of its own making.
	Raw bool `json:"raw,omitempty"`
}
