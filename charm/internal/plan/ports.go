package plan

import (
	"cmp"
	"net"
	"slices"
	"strconv"

	"github.com/holdfast-ingress/holdfast/charm/internal/options"
	vetting "github.com/holdfast-ingress/holdfast/internal/admission"
	"github.com/holdfast-ingress/holdfast/relation/state"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// This file keeps the order in which a port moves. In one hook Traefik listens on
// the new port beside the old, the Service follows, and only then do the URLs name
// it. The next hook closes the old port. A step that fails holds back those after it.

// WebPorts are the ports for HTTP and for HTTPS.
type WebPorts struct {
	HTTP  int `json:"http"`
	HTTPS int `json:"https"`
}

func webPortsOf(routing *options.Routing) WebPorts {
	return WebPorts{HTTP: routing.HTTPPort, HTTPS: routing.HTTPSPort}
}

// publishedWebPorts returns the ports that URLs name, or false if there are no URLs.
func (f *Facts) publishedWebPorts() (WebPorts, bool) {
	former, routing := f.Memory.Former, &f.Memory.Settings.Good.Routing
	if f.Leaders != nil {
		former, routing = f.Leaders.Former, &f.Leaders.Good.Routing
	}
	// URLs stay when the host that they were built on has gone.
	published := f.Leaders != nil || f.Memory.Base != "" || slices.ContainsFunc(f.Held.Routes, func(r Route) bool { return r.URL != "" })
	return *cmp.Or(former, new(webPortsOf(routing))), published
}

// openWebPorts has Traefik keep the web ports that URLs name, and listen beside each
// on the one that the options ask for.
func (t *terms) openWebPorts(f *Facts) {
	wanted := webPortsOf(&t.Settings.Good.Routing)
	named, published := f.publishedWebPorts()
	// Two ports that trade places cannot be open side by side, and the Service has both.
	if !published || f.foresight || wanted == (WebPorts{HTTP: named.HTTPS, HTTPS: named.HTTP}) {
		named = wanted
	}
	// A port that the other scheme still has must wait for that to move on.
	beside := func(port int) int {
		if port == named.HTTP || port == named.HTTPS {
			return 0
		}
		return port
	}
	t.config.HTTPPort, t.config.AlsoHTTPPort = named.HTTP, beside(wanted.HTTP)
	t.config.HTTPSPort, t.config.AlsoHTTPSPort = named.HTTPS, beside(wanted.HTTPS)
	t.nameWebPorts(named)
}

// nameWebPorts remembers the web ports that URLs name.
func (m *Memory) nameWebPorts(named WebPorts) {
	if m.Former = &named; named == webPortsOf(&m.Settings.Good.Routing) {
		m.Former = nil
	}
}

// forwards reports whether a TCP port is known to reach Traefik from outside.
func (b *BalancerMemory) forwards(port int) bool {
	return slices.ContainsFunc(b.Ports, func(p traefikcfg.Port) bool { return p.Number == port && !p.UDP })
}

// moveWebPorts makes each new web port that the Service forwards the one that URLs
// name, and reports whether any moved. Traefik must be listening on it.
func (m *Memory) moveWebPorts(config *traefikcfg.Config) (moved bool) {
	move := func(named, beside *int) {
		if m.Balancer.forwards(*beside) {
			*named, *beside, moved = *beside, *named, true
		}
	}
	move(&config.HTTPPort, &config.AlsoHTTPPort)
	move(&config.HTTPSPort, &config.AlsoHTTPSPort)
	m.nameWebPorts(WebPorts{HTTP: config.HTTPPort, HTTPS: config.HTTPSPort})
	return moved
}

// publishedPort returns the port in a TCP route's URL, or 0 if it has none.
func (r *Route) publishedPort() int { return portIn(r.URL) }

func portIn(url string) int {
	_, text, _ := net.SplitHostPort(url)
	port, _ := strconv.Atoi(text)
	return port
}

// keepFormerPorts serves each TCP route on the port that its URL names too, while
// that is not the route's own and nobody else has taken it.
func (s *served) keepFormerPorts(routes []Route, leaders *Shared, balancer *BalancerMemory, reserved func() []state.Claim) {
	s.moving = map[Sender]int{}
	for i := range routes {
		r := &routes[i]
		if !r.TCP {
			continue
		}
		port := r.publishedPort()
		if leaders != nil {
			port = cmp.Or(leaders.Named[r.senderID().String()], port)
		}
		// A unit with no word of the URL goes by the Service.
		if port == 0 && !balancer.forwards(r.listenPort()) {
			port = balancer.portNamed(s.config.Routes[i].Name)
		}
		if port == 0 || port == r.listenPort() || balancer.Ports != nil && !balancer.forwards(port) ||
			s.listens(port) || slices.Contains(reserved(), vetting.PortClaim(port)) {
			continue
		}
		former := s.config.Routes[i]
		former.Name, former.ListenPort = "holdfast-former-"+strconv.Itoa(port), port
		s.config.Routes = append(s.config.Routes, former)
		s.moving[r.senderID()] = port
	}
}

// namedPorts returns [Shared.Named]: the former ports that no URL has left.
func (s *served) namedPorts(left func(sender Sender, port int) bool) map[string]int {
	named := map[string]int{}
	for sender, port := range s.moving {
		if !left(sender, port) {
			named[sender.String()] = port
		}
	}
	return named
}

func (b *BalancerMemory) portNamed(name string) int {
	for _, port := range b.Ports {
		if port.Name == name && !port.UDP {
			return port.Number
		}
	}
	return 0
}

func (s *served) listens(port int) bool {
	return (&BalancerMemory{Ports: s.config.Ports()}).forwards(port)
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
