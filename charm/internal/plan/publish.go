package plan

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/digest"
	"github.com/holdfast-ingress/holdfast/internal/netname"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// Gateway is what tenants are told of the proxy.
type Gateway struct {
	Scheme string
	Host   string
}

// An UpstreamRequest has another proxy send its requests for our prefix to our address.
type UpstreamRequest struct {
	Host, IP string
	Port     int
	Secure   bool
}

// base returns the URL that ours are built on, or "" while there is none.
func (p *Plan) base(config *traefikcfg.Config) string {
	if p.behindUpstream() {
		return strings.TrimRight(p.facts.Providers.Upstream, "/")
	}
	return config.BaseURL()
}

func (p *Plan) behindUpstream() bool {
	return p.facts.Providers.Upstream != "" && !p.terms.config.Subdomains
}

// hasNews reports whether any URL that a configuration implies is not the published one.
func (p *Plan) hasNews(config *traefikcfg.Config) bool {
	base := p.base(config)
	if base != p.facts.Memory.Base {
		return true
	}
	for i := range p.accepted.Routes {
		if r := &p.accepted.Routes[i]; config.URL(new(r.placed()), base) != r.URL {
			return true
		}
	}
	return false
}

// publish tells requirers where they are served. Traefik is serving the plan, and
// a URL names a port only once the Service forwards it too.
func (s *Settlement) publish() {
	p, m := s.plan, &s.Memory
	// With no host to build on, the URLs stay as they are, and so do their ports.
	moved := p.base(&s.config) != "" && m.moveWebPorts(&s.config)
	m.Upstream = p.behindUpstream()
	webPort, secure := s.config.HTTPPort, s.config.SecureAt("")
	if secure {
		webPort = s.config.HTTPSPort
	}
	if m.Base == "" && !m.serviceOff() && !m.Balancer.forwards(webPort) {
		return
	}
	m.Base = p.base(&s.config)
	if p.facts.Role.Thorough || p.hasNews(&s.config) {
		moved = s.publishURLs() || moved
	}
	// The mirror cannot be relied on to bring the next hook: it does not change when
	// Juju at last takes a URL that it had refused.
	switch role := p.facts.Role; {
	case role.Leader && moved:
		s.askAgain()
	case role.Leader && !role.Replicated && s.URLs != nil:
		s.askOnceForUnknownURLs()
	}
	if m.Base == "" {
		return
	}
	scheme, host, _ := strings.Cut(m.Base, "://")
	s.Gateway = &Gateway{Scheme: scheme, Host: host}
	if p.related(UpstreamEndpoint) && !s.config.Subdomains && s.config.Host != "" {
		s.Upstream = &UpstreamRequest{Host: s.config.Host, IP: m.Balancer.IP, Port: webPort, Secure: secure}
	}
}

// askAgain asks for the hook that finishes a move. If that hook finds the same move still
// to be made, Juju has refused a URL, and asking once more would go on for ever.
func (s *Settlement) askAgain() {
	move := digest.Of(fmt.Sprint(s.config.HTTPPort, s.config.HTTPSPort, s.URLs))
	if move == s.Memory.LastMove && s.plan.facts.Event.Endpoint == PeersEndpoint {
		return
	}
	s.ask(move)
}

// askOnceForUnknownURLs asks for a hook if a TCP route was given no URL and is not known to
// have one. Committing reads our bags, and may find one there that has to move.
func (s *Settlement) askOnceForUnknownURLs() {
	var unknown []Sender
	for i := range s.plan.accepted.Routes {
		if r := &s.plan.accepted.Routes[i]; r.TCP && r.URL == "" && !s.mayName(r) {
			unknown = append(unknown, r.senderID())
		}
	}
	if move := digest.Of(fmt.Sprint(unknown)); len(unknown) > 0 && move != s.Memory.LastMove && s.plan.facts.Role.Thorough {
		s.ask(move)
	}
}

func (s *Settlement) ask(move string) {
	m := &s.Memory
	m.Moves, m.LastMove = m.Moves+1, move
	s.Again = fmt.Sprint(m.Moves, " ", move) // The count alone would repeat once the unit has lost its state.
}

// publishURLs reports whether a URL has left a port that was kept open for it.
func (s *Settlement) publishURLs() (moved bool) {
	routes := s.plan.accepted.Routes
	s.URLs = make(map[Sender]string, len(routes))
	certified := coverageOf(s.plan.credentials.certificates)
	for i := range routes {
		r := &routes[i]
		placed, former := r.placed(), s.plan.served.moving[r.senderID()]
		switch stays := r.TCP && !s.mayName(r); {
		case stays && former != 0 && former == r.publishedPort():
			placed.ListenPort = former // The port stays, and the host may still change.
		case stays || s.unnamed(r, certified):
			continue
		}
		s.URLs[r.senderID()] = s.config.URL(&placed, s.Memory.Base)
		moved = moved || former != 0 && s.leaves(r.senderID(), former)
	}
	return moved
}

// leaves reports whether this hook gives a sender a URL that does not name a port.
func (s *Settlement) leaves(sender Sender, port int) bool {
	url := s.URLs[sender]
	return url != "" && portIn(url) != port
}

// mayName reports whether a TCP route's URL may name the route's port.
func (s *Settlement) mayName(r *Route) bool {
	port, published := r.listenPort(), r.publishedPort()
	if port == published || s.Memory.Balancer.forwards(port) {
		return true
	}
	// A URL whose port has gone to another route must change, whatever the Service has.
	// So must one for HTTP, whose path is now free for any other.
	return strings.Contains(r.URL, "://") || published != 0 && s.plan.served.moving[r.senderID()] == 0 && s.plan.served.listens(published)
}

// CheckUpstream refuses a URL that is built on one of ours. Two proxies that are
// each other's upstream would otherwise lengthen their URLs for ever.
//
// It is asked while the relations are read, and goes by the facts that there are then.
func (f *Facts) CheckUpstream(text string) error {
	u, err := url.Parse(text)
	if err != nil || u.RawQuery != "" || u.ForceQuery {
		return errors.New("expected a URL with no query")
	}
	q := &inquiry{Facts: f}
	t := judge(q, &Accepted{}).terms(q)
	ours := slices.Contains([]string{t.host(), t.Balancer.Address, t.Balancer.IP}, netname.Host(u.Hostname())) &&
		slices.ContainsFunc(t.config.Ports(), func(p traefikcfg.Port) bool { return p.Number == netname.PortOf(u) })
	segments := strings.Split(u.Path, "/")
	prefix := f.Unit.Model + "-" + f.Unit.App()
	if first := slices.Index(segments, prefix); ours || first >= 0 && slices.Contains(segments[first+1:], prefix) {
		return errors.New("it leads back to this proxy, which would be a loop: remove this relation")
	}
	return nil
}
