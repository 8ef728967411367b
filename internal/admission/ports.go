package admission

import (
	"strconv"

	"github.com/holdfast-ingress/holdfast/internal/schema"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// A Port is a TCP or UDP port of the proxy.
type Port struct {
	Number int
	UDP    bool
}

// Claim returns the claim on the port.
func (p Port) Claim() state.Claim {
	if p.UDP {
		return state.Claim{Kind: KindUDPPort, Name: strconv.Itoa(p.Number)}
	}
	return state.Claim{Kind: KindTCPPort, Name: strconv.Itoa(p.Number)}
}

// Ports returns the ports of the tenant's own entry points.
func (t *Tenant) Ports() (ports []Port) {
	for _, ep := range t.Vetted.EntryPoints {
		ports = append(ports, portsOf(ep)...)
	}
	return ports
}

// portsOf returns an entry point's port. With HTTP/3 it has the UDP port of that number too.
func portsOf(ep schema.EntryPoint) []Port {
	ports := []Port{{ep.Port, ep.UDP}}
	_, http3 := schema.Lookup(ep.Options, "http3")
	if http3 != nil && !ep.UDP {
		ports = append(ports, Port{ep.Port, true})
	}
	return ports
}
