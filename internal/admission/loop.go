package admission

import (
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/netname"
	"github.com/holdfast-ingress/holdfast/internal/schema"
	"github.com/holdfast-ingress/holdfast/relation/state"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// A backend that is the proxy itself sends each request round until Traefik has
// no memory or no ports left.

const loopCause = "%s is the proxy itself, so requests would go round in a loop"

// isPod reports whether a host is one of the proxy's own pods.
func (p *Proxy) isPod(host string) bool {
	if ip, err := netip.ParseAddr(host); err == nil {
		ip = ip.WithZone("").Unmap()
		// A pod that listens on one address only is not at the rest of loopback.
		return ip.IsUnspecified() || ip.IsLoopback() && p.Config.Process.ListenIP == "" ||
			ip.String() == p.Config.Process.ListenIP || slices.Contains(p.Self, ip.String())
	}
	if slices.Contains([]string{"", "localhost", "localhost.localdomain", "ip6-localhost", "ip6-loopback"}, host) || strings.HasSuffix(host, ".localhost") {
		return true
	}
	// Inside the cluster a name may be followed by "svc" and the cluster's domain.
	host, _, _ = strings.Cut(host+".", ".svc.")
	host = strings.TrimSuffix(host, ".")
	_, parent, _ := strings.Cut(host, ".")
	return slices.Contains(p.Self, host) || slices.Contains(p.Self, "*."+parent)
}

// listens reports whether Traefik has a port, or would have it with more entry points.
func (p *Proxy) listens(port int, udp bool, more []schema.EntryPoint) bool {
	web := slices.ContainsFunc(p.webPorts(), func(own traefikcfg.Port) bool { return own.Number == port || own.Listener() == port })
	if !udp && (web || p.Config.IsSpare(port) || port == traefikcfg.DiagnosticsPort) {
		return true
	}
	return slices.ContainsFunc(slices.Concat(more, p.neighbours.entryPoints), func(ep schema.EntryPoint) bool {
		return ep.Port == port && ep.UDP == udp
	})
}

func backendHost(text string) string { return strings.TrimSuffix(netname.Host(text), ".") }

// checkBackends refuses a route that has the proxy itself for a backend.
func (p *Proxy) checkBackends(r *traefikcfg.Route) error {
	for _, backend := range r.Backends {
		host := backendHost(backend)
		if (p.isPod(host) || host == p.Config.Host) && p.listens(r.Port, false, []schema.EntryPoint{{Port: r.ListenPort}}) {
			return state.Faultf("host", loopCause, netname.Authority(host, r.Port, 0))
		}
	}
	for _, text := range r.URLs {
		if u, err := url.Parse(text); err == nil {
			if err := p.checkBackends(&traefikcfg.Route{Backends: []string{u.Hostname()}, Port: netname.PortOf(u)}); err != nil {
				return err
			}
		}
	}
	return nil
}

// A backend is an address that a tenant has Traefik connect to.
type backend struct {
	field, host string
	port        int
	udp         bool
	judge       bool // it is asked about a request, and is not sent it
}

// findBackends returns the addresses that Traefik can read.
func (t *Tenant) findBackends() (found []backend) {
	for _, u := range t.uses(
		schema.Setting{Kind: schema.Services, Path: "loadBalancer.servers.*.url"}, schema.Setting{Kind: schema.Services, Path: "loadBalancer.servers.*.address"},
		schema.Setting{Kind: schema.Middlewares, Path: "forwardAuth.address"},
	) {
		b := backend{field: u.field, udp: strings.HasPrefix(u.field, "config.udp."), judge: strings.HasPrefix(u.field, schema.HTTPMiddlewares.Field(""))}
		if target, err := url.Parse(strings.TrimSpace(u.value)); err == nil && target.Host != "" {
			b.host, b.port = target.Hostname(), netname.PortOf(target)
		} else if host, port, err := net.SplitHostPort(strings.TrimSpace(u.value)); err == nil {
			b.host, b.port = host, portNumber(port)
		} else {
			continue
		}
		b.host = backendHost(b.host)
		found = append(found, b)
	}
	return found
}

// portNumber also knows the names of the ports that the proxy usually has.
func portNumber(text string) int {
	if number, err := strconv.Atoi(text); err == nil {
		return number
	}
	return map[string]int{"http": 80, "www": 80, "https": 443}[strings.ToLower(text)]
}

// admitBackends refuses a tenant that has the proxy itself for a backend. It may
// ask a judge that is published under the proxy's host, as single sign-on often is.
func (p *Proxy) admitBackends(t *Tenant) error {
	for _, b := range t.backends {
		if (p.isPod(b.host) || b.host == p.Config.Host && !b.judge) && p.listens(b.port, b.udp, t.Vetted.EntryPoints) {
			return state.Faultf(b.field, loopCause, netname.Authority(b.host, b.port, 0))
		}
	}
	return nil
}
