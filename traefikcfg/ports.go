package traefikcfg

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strconv"

	"github.com/holdfast-ingress/holdfast/internal/schema"
)

// This file tells the ports that clients come to from those that Traefik listens on. Traefik
// reads its entry points only when it starts, so a port that a load balancer maps to one that is
// there already takes no new Traefik.

// FirstSparePort is where [Config.Spares] start.
const FirstSparePort = 18100

const sparePrefix = schema.OwnPrefix + "spare-"

// Port is a port that Traefik takes traffic on.
type Port struct {
	Name   string `json:"name"` // fit to name a port of a Kubernetes Service
	Number int    `json:"number"`
	UDP    bool   `json:"udp,omitempty"`
	// Target is where Traefik listens for it, or zero if that is Number.
	Target int `json:"target,omitempty"`
}

// Listener returns the port that Traefik listens on for this one.
func (p Port) Listener() int { return cmp.Or(p.Target, p.Number) }

// Ports returns the ports for a load balancer to forward, under the names that
// traefik-k8s gives them.
func (c *Config) Ports() []Port {
	c = c.completed()
	ports := []Port{{Name: "traefik", Number: c.HTTPPort}, {Name: "traefik-tls", Number: c.HTTPSPort}}
	for _, also := range [][]int{c.AlsoHTTP, c.AlsoHTTPS} {
		for _, port := range also {
			ports = append(ports, Port{Name: secondName(port), Number: port})
		}
	}
	for _, ep := range sortedOnce(append(c.routeEntryPoints(), c.tenantEntryPoints()...)) {
		ports = append(ports, Port{Name: schema.PortName(ep.Name, ep.Port, ep.UDP), Number: ep.Port, UDP: ep.UDP})
	}
	for i, port := range ports {
		if target := c.Target(port.Number); target != port.Number && !port.UDP {
			ports[i].Target = target
		}
	}
	return ports
}

// Target returns where Traefik listens for the clients of a TCP port.
func (c *Config) Target(port int) int { return cmp.Or(c.Targets[port], port) }

// IsSpare reports whether a port is among [Config.Spares].
func (c *Config) IsSpare(port int) bool {
	return port >= FirstSparePort && port < FirstSparePort+c.Spares
}

func spareEntryPoint(port int) schema.EntryPoint {
	return schema.EntryPoint{Name: sparePrefix + strconv.Itoa(port), Port: port}
}

// withSpares adds the spare entry points to an encoded static configuration, a line of JSON
// each. They differ only in their address, and encoding all as YAML would add 2 ms to every hook.
func (c *Config) withSpares(static []byte, spares []schema.EntryPoint) []byte {
	if len(spares) == 0 {
		return static
	}
	const heading = "\nentryPoints:\n"
	options, _ := json.Marshal(c.listener(spares[0]).Options) // They are our own strings and maps.
	lines := append(make([]byte, 0, len(spares)*(len(options)+80)), heading...)
	for _, ep := range spares {
		lines = append(lines, "    "+ep.Name+`: {"address":"`+c.Process.listenAddress(ep.Port)+`",`...)
		lines = append(append(lines, options[1:]...), '\n')
	}
	return bytes.Replace(static, []byte(heading), lines, 1)
}

// entryPointFor returns the entry point that serves what a TCP route asks for.
func (c *Config) entryPointFor(asked schema.EntryPoint) schema.EntryPoint {
	if asked.Port = c.Target(asked.Port); c.IsSpare(asked.Port) {
		return spareEntryPoint(asked.Port)
	}
	return asked
}

// entryPoint returns the entry point that a TCP route would have without [Config.Targets].
func (r *Route) entryPoint() schema.EntryPoint {
	return schema.EntryPoint{Name: schema.PortName(r.Name, r.ListenPort, false), Port: r.ListenPort}
}
