package plan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/holdfast-ingress/holdfast/relation/state"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// This file decides which port of the pods each of the Service's ports leads to.

// firstSpares is how many spare entry points there are until they run out. Their number then
// doubles, which takes a new Traefik.
const firstSpares = 64

// Wiring maps the Service's TCP ports to the pods', so that one can come, go or move without a
// new Traefik. A port never changes its target while it is served. With no Service there is no
// wiring, and Traefik listens where clients come.
type Wiring struct {
	// HTTP and HTTPS are the pods' web ports: those that the options gave when the Service came.
	HTTP  int `json:"http,omitempty"`
	HTTPS int `json:"https,omitempty"`
	// Slots has the spare port that each other port leads to. One that it lacks leads to itself.
	Slots map[int]int `json:"slots,omitempty"`
	// Spares is their number, once it is more than [firstSpares].
	Spares int `json:"spares,omitempty"`
	// Last is the spare port that was given out last. They are given in turn, so that a load
	// balancer or a replica that is behind does not take one route's clients to another.
	Last int `json:"last,omitempty"`
}

// wireWeb settles the pods' web ports, and gives the configuration the wiring as it stands.
func (t *terms) wireWeb(f *Facts) {
	c, w := &t.config, &t.Wiring
	if t.serviceOff() {
		*w = Wiring{Last: w.Last} // A Service that cannot be deleted still leads to the earlier ones.
		return
	}
	// A move that began without wiring ends without it.
	if w.HTTP == 0 && f.Role.Leader && f.Role.Decides && !f.foresight && len(c.AlsoHTTP)+len(c.AlsoHTTPS) == 0 {
		w.HTTP, w.HTTPS = c.HTTPPort, c.HTTPSPort
	}
	w.configure(c)
}

func (w *Wiring) configure(c *traefikcfg.Config) {
	c.Spares, c.Targets = max(w.Spares, firstSpares), map[int]int{}
	maps.Copy(c.Targets, w.Slots)
	for _, port := range append([]int{c.HTTPPort}, c.AlsoHTTP...) {
		c.Targets[port] = w.HTTP
	}
	for _, port := range append([]int{c.HTTPSPort}, c.AlsoHTTPS...) {
		c.Targets[port] = w.HTTPS
	}
}

// wireRest gives each new TCP route a spare port. A tenant's entry point has settings of its
// own and takes a new Traefik anyway, so it gets one only if the pods have its number in use.
func (t *terms) wireRest(q *inquiry, accepted *Accepted) {
	w := &t.Wiring
	if w.HTTP == 0 || !q.Role.Leader {
		return
	}
	held, wanted := tcpPorts(q.Facts, &q.Held), tcpPorts(q.Facts, accepted)
	// used has the pods' ports that are spoken for, or that the Service still leads to.
	used, slots := map[int]bool{w.HTTP: true, w.HTTPS: true}, map[int]int{}
	for port, slot := range w.Slots {
		if held[port] != nobody || wanted[port] != nobody {
			slots[port], used[slot] = slot, true
		}
	}
	for _, port := range t.Balancer.Ports {
		used[port.Target] = true
	}
	var fresh []int
	for _, port := range slices.Sorted(maps.Keys(wanted)) {
		// A port that an earlier charm left in the Service has clients already.
		direct := wanted[port] == forTenant || t.Balancer.leads(port, port)
		switch {
		case slots[port] != 0:
		case held[port] != nobody, direct && !used[port]:
			used[port] = true
		default:
			fresh = append(fresh, port)
		}
	}
	for port := range held {
		used[port] = used[port] || slots[port] == 0
	}
	for _, port := range fresh {
		slots[port] = w.nextSpare(q, used)
	}
	w.Slots = slots
	w.configure(&t.config)
}

// nextSpare takes the next spare port that is free, and adds to them if none is.
func (w *Wiring) nextSpare(q *inquiry, used map[int]bool) int {
	for {
		count := max(w.Spares, firstSpares)
		for range count {
			if w.Last++; w.Last < traefikcfg.FirstSparePort || w.Last >= traefikcfg.FirstSparePort+count {
				w.Last = traefikcfg.FirstSparePort
			}
			if !used[w.Last] && q.obstacle(PodPort{Number: w.Last}) == "" {
				used[w.Last] = true
				return w.Last
			}
		}
		w.Spares, w.Last = 2*count, traefikcfg.FirstSparePort+count-1
	}
}

// portUser says what a TCP port is for.
type portUser int

const (
	nobody portUser = iota
	forRoute
	forTenant
)

// tcpPorts returns the TCP ports of the routes and the tenants.
func tcpPorts(f *Facts, a *Accepted) map[int]portUser {
	ports := map[int]portUser{}
	for i := range a.Routes {
		for _, port := range tcpPortsOf(&a.Routes[i]) {
			ports[port] = forRoute
		}
	}
	for _, tenant := range a.Tenants {
		for _, port := range f.tenantPorts(tenant) {
			if !port.UDP {
				ports[port.Number] = forTenant
			}
		}
	}
	return ports
}

// tcpPortsOf returns the ports that a route has to itself, with any that it is leaving.
func tcpPortsOf(r *state.Route) (ports []int) {
	place := locateTCP(r.Place)
	switch {
	case place.Scheme == state.TCP:
		ports = []int{cmp.Or(place.Port, r.Port)}
	case r.TCP && place == (state.Address{}):
		ports = []int{r.Port}
	}
	for _, address := range r.Former {
		address = locateTCP(address)
		if address.Scheme == state.TCP {
			ports = append(ports, address.Port)
		}
	}
	return ports
}
