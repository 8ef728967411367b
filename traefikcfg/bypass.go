package traefikcfg

import (
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/holdfast-ingress/holdfast/internal/netname"
	"github.com/holdfast-ingress/holdfast/internal/schema"
)

// A password, forward auth and a client certificate are checked on HTTP routers. A TCP route
// to the very same port of the backends would be a way round them.

// A door is a backend's port, known by its host or by its application.
type door struct {
	app, host string
	port      int
}

// doorsOf returns the doors at some addresses, each a URL or "host:port".
func doorsOf(app string, addresses []string) (doors []door) {
	for _, address := range addresses {
		if !strings.Contains(address, "://") {
			address = "tcp://" + strings.TrimSpace(address)
		}
		u, err := url.Parse(strings.TrimSpace(address))
		if err != nil {
			continue
		}
		doors = append(doors, door{host: strings.TrimSuffix(netname.Host(u.Hostname()), "."), port: netname.PortOf(u)})
		if app != "" {
			doors = append(doors, door{app: app, port: netname.PortOf(u)})
		}
	}
	return doors
}

// doors includes its port by itself, since a route in maintenance has no servers.
func (r *Route) doors() []door {
	return append(doorsOf(r.App, r.Servers()), door{app: r.App, port: r.backendPort()})
}

func (g *Guard) authenticates() bool {
	return g.BasicAuth || g.ForwardAuth || g.Unjudged || g.ClientCA != ""
}

// guardedDoors returns those that HTTP requests reach only after authentication.
func (c *Config) guardedDoors() map[door]bool {
	var doors []door
	for i := range c.Routes {
		r := &c.Routes[i]
		if r.ListenPort == 0 && r.Guard.authenticates() {
			doors = append(doors, r.doors()...)
		}
		for j := range r.Parts {
			if as := &r.Parts[j].As; as.Guard.authenticates() {
				doors = append(doors, as.doors()...)
			}
		}
	}
	for i := range c.Tenants {
		if t := &c.Tenants[i]; t.Guard.authenticates() {
			doors = append(doors, doorsOf(t.App, schema.ValuesAt(t.Vetted.HTTP.Services, "*.loadBalancer.servers.*.url"))...)
		}
	}
	guarded := make(map[door]bool, len(doors))
	for _, d := range doors {
		guarded[d] = true
	}
	return guarded
}

// CloseBypasses closes each TCP route, and each tenant's TCP router, that leads to a port
// which is behind authentication on an HTTP route. One with an allow list stays open.
// It returns the names of the routes and tenants that it has changed.
func (c *Config) CloseBypasses() (names []string) {
	guarded := sync.OnceValue(c.guardedDoors)
	bypasses := func(app string, g *Guard, addresses []string) bool {
		return len(g.Allow) == 0 && len(guarded()) > 0 && slices.ContainsFunc(doorsOf(app, addresses), func(d door) bool { return guarded()[d] })
	}
	for i := range c.Routes {
		r := &c.Routes[i]
		if r.ListenPort != 0 && bypasses(r.App, &r.Guard, r.Servers()) {
			r.Guard.Closed, names = true, append(names, r.Name)
		}
	}
	for i := range c.Tenants {
		t := &c.Tenants[i]
		t.bypasses = map[string]bool{}
		for name, r := range t.Vetted.TCP.Routers {
			const servers = "loadBalancer.servers.*.address"
			addresses := schema.ValuesAt(t.Vetted.TCP.Services[strings.TrimSuffix(r.Service, schema.FileProvider)], servers)
			if len(addresses) == 0 { // Its service stands for others.
				addresses = schema.ValuesAt(t.Vetted.TCP.Services, "*."+servers)
			}
			if bypasses(t.App, &t.Guard, addresses) {
				t.bypasses[name] = true
			}
		}
		if len(t.bypasses) > 0 {
			names = append(names, t.Name)
		}
	}
	return names
}
