package plan

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/holdfast-ingress/holdfast/relation/state"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// webPorts are the ports for HTTP and for HTTPS.
type webPorts struct{ HTTP, HTTPS int }

// portsInUse returns the web ports that the table's addresses name, by scheme.
func portsInUse(a *Accepted) map[state.Scheme][]int {
	ports := map[state.Scheme][]int{}
	for address := range a.addresses {
		if direct(address) && !slices.Contains(ports[address.Scheme], address.Port) {
			ports[address.Scheme] = append(ports[address.Scheme], address.Port)
		}
	}
	return ports
}

// addresses yields every address that is served, of routes and of the charm's own.
func (a *Accepted) addresses(yield func(state.Address) bool) {
	each := func(target state.Address, former []state.Address) bool {
		return yield(target) && !slices.ContainsFunc(former, func(address state.Address) bool { return !yield(address) })
	}
	for i := range a.Routes {
		if !each(a.Routes[i].Place, a.Routes[i].Former) {
			return
		}
	}
	for _, binding := range a.Own {
		if !each(*cmp.Or(binding.Target(), &state.Address{}), binding.Former()) {
			return
		}
	}
}

// wantWebPorts returns the web ports for new addresses. A port that URLs of the other scheme
// still name has to wait for them to leave. Two ports that trade places cannot wait for each
// other, and change at once.
func (t *terms) wantWebPorts(f *Facts, inUse map[state.Scheme][]int) webPorts {
	routing := &t.Settings.Good.Routing
	want := webPorts{routing.HTTPPort, routing.HTTPSPort}
	httpTaken, httpsTaken := slices.Contains(inUse[state.HTTPS], want.HTTP), slices.Contains(inUse[state.HTTP], want.HTTPS)
	stay := func(scheme state.Scheme, otherwise int) int {
		binding := f.Held.Own[string(scheme)]
		return cmp.Or(binding.Target(), &state.Address{Port: otherwise}).Port
	}
	switch {
	case f.foresight || f.Role.Decides && httpTaken && httpsTaken:
	case !f.Role.Decides:
		want = webPorts{stay(state.HTTP, want.HTTP), stay(state.HTTPS, want.HTTPS)}
	case httpTaken:
		want.HTTP = stay(state.HTTP, want.HTTP)
	case httpsTaken:
		want.HTTPS = stay(state.HTTPS, want.HTTPS)
	}
	return want
}

// listen returns the port for one scheme's entry point, which redirects name, and the other
// ports that serve that scheme. The first is the published one. None is among taken.
func listen(published *state.Address, want int, inUse, taken []int) (port int, others []int) {
	port = want
	if published != nil && !slices.Contains(taken, published.Port) {
		port = published.Port
	}
	others = slices.DeleteFunc(append(slices.Clone(inUse), want), func(other int) bool { return other == port || slices.Contains(taken, other) })
	slices.Sort(others)
	return port, slices.Compact(others)
}

// openWebPorts has Traefik listen on every web port that is wanted or that an address names.
func (t *terms) openWebPorts(f *Facts, inUse map[state.Scheme][]int) {
	c := &t.config
	if f.foresight {
		c.HTTPPort, c.HTTPSPort = t.ports.HTTP, t.ports.HTTPS
		return
	}
	c.HTTPPort, c.AlsoHTTP = listen(f.Held.Own[string(state.HTTP)].Published, t.ports.HTTP, inUse[state.HTTP], []int{t.ports.HTTPS})
	c.HTTPSPort, c.AlsoHTTPS = listen(f.Held.Own[string(state.HTTPS)].Published, t.ports.HTTPS, inUse[state.HTTPS], append([]int{c.HTTPPort}, c.AlsoHTTP...))
}

// jujuPorts returns the ports to have open in Juju's own Service for the application,
// which is the only way in while ours is turned off.
func (p *Plan) jujuPorts() (ports []string) {
	if !p.terms.serviceOff() {
		return nil
	}
	for _, port := range p.served.config.Ports() {
		ports = append(ports, portText(port))
	}
	return ports
}

// portText returns a port as Juju writes it.
func portText(port traefikcfg.Port) string {
	if port.UDP {
		return strconv.Itoa(port.Number) + "/udp"
	}
	return strconv.Itoa(port.Number) + "/tcp"
}
