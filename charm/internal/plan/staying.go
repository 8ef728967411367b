package plan

import (
	"cmp"
	"slices"

	"github.com/holdfast-ingress/holdfast/charm/internal/options"
	"github.com/holdfast-ingress/holdfast/charm/internal/site"
)

// This file keeps a URL as it is until the authority has issued the certificate for
// what it is to become. With no authority related, nothing waits.

// Staying is all that waits for a certificate, besides the routes of relations, whose
// places the ledger keeps.
type Staying struct {
	// Naming is the one that URLs are built on, while that is not the options' own.
	Naming *Naming `json:"naming,omitempty"`
	// Sites has the place of each site that no charm runs and that has yet to move.
	Sites map[string]site.Place `json:"sites,omitempty"`
	// Plain has the hosts that were on HTTP before any had TLS, and have no certificate
	// yet. The proxy's own is "".
	Plain []string `json:"plain,omitempty"`
}

// Naming is how the URLs are made of the routes that have no host of their own.
type Naming struct {
	Hostname   string `json:"hostname,omitempty"` // empty for the Service's address
	Subdomains bool   `json:"subdomains,omitempty"`
}

func namingOf(good *options.Values) Naming {
	return Naming{good.Routing.Hostname, good.Routing.Subdomains}
}

func (m *Memory) wantedNaming() Naming { return namingOf(&m.Settings.Good) }

func (m *Memory) naming() Naming { return *cmp.Or(m.Staying.Naming, new(m.wantedNaming())) }

// sites returns the routes option as it is in effect.
func (m *Memory) sites() site.Option {
	option := m.Settings.Sites()
	option.Staying = m.Staying.Sites
	return option
}

// before returns what was served before this hook, by the leader if that is known.
func (f *Facts) before() *Memory {
	if f.Leaders == nil {
		return &f.Memory
	}
	return &Memory{Settings: options.Settings{Good: f.Leaders.Good}, Staying: f.Leaders.Staying}
}

// stay works out what keeps its old name for now.
func (t *terms) stay(f *Facts) {
	before := f.before()
	if t.Staying = (Staying{}); f.Providers.Authority == nil {
		return
	}
	t.Staying.Plain = before.Staying.Plain
	if old := before.naming(); old != t.wantedNaming() && t.worthKeeping(f, old) {
		own, subdomains := t.namesUnder(t.wantedNaming(), f.Held.Routes)
		if t.mustWait(f, append(own.Names, subdomains...)...) {
			t.Staying.Naming = &old
		}
	}
	was, is := before.sites(), t.sites()
	for _, key := range is.Charmless() {
		oldHost, oldPath := was.PlaceOfCharmless(key)
		if host, _ := is.Place(key); was.IsCharmless(key) && t.holdsBack(f, oldHost, host) {
			if t.Staying.Sites == nil {
				t.Staying.Sites = map[string]site.Place{}
			}
			t.Staying.Sites[key] = site.Place{Host: oldHost, Path: oldPath}
		}
	}
}

// worthKeeping reports whether URLs under a naming still work, and would be the worse for a move.
func (t *terms) worthKeeping(f *Facts, old Naming) bool {
	host := cmp.Or(old.Hostname, t.Balancer.Address)
	return host != "" && !t.awaited(f, host)
}

// holdsBack reports whether a route must wait before it moves between hosts. An empty
// one is the proxy's, which is there to go back to at any time.
func (t *terms) holdsBack(f *Facts, from, to string) bool {
	return to != from && to != "" && to != t.host() && t.mustWait(f, to)
}

// mustWait reports whether it is too early to move to some names. A follower may have a
// certificate that its leader lacks, and the URLs are the leader's, so it never goes first.
func (t *terms) mustWait(f *Facts, names ...string) bool {
	following := f.Leaders != nil && !f.Role.Leader
	return following && f.Providers.Authority != nil && !f.foresight || t.awaited(f, names...)
}

// keepPlain notes the hosts that stay on HTTP, so that one name's first certificate
// sends no other's clients to a handshake that would fail.
func (t *terms) keepPlain(f *Facts, s *served, certs []Certificate) {
	if f.Providers.Authority == nil {
		return
	}
	hosts := []string{""}
	for i := range s.config.Routes {
		if r := &s.config.Routes[i]; r.ListenPort == 0 {
			if host := s.config.HostOf(r); host != s.config.Host {
				hosts = append(hosts, host)
			}
			hosts = append(append(hosts, r.Aliases...), r.RedirectFrom...)
		}
	}
	slices.Sort(hosts)
	have, was := coverageOf(certs), t.Staying.Plain
	t.Staying.Plain = slices.DeleteFunc(slices.Compact(hosts), func(host string) bool {
		_, wasPlain := slices.BinarySearch(was, host)
		return len(certs) > 0 && !wasPlain || have.has(cmp.Or(host, s.config.Host))
	})
	for _, host := range t.Staying.Plain {
		if host = cmp.Or(host, s.config.Host); host != "" && len(certs) > 0 {
			s.config.Plain = append(s.config.Plain, host)
		}
	}
}

// unnamed reports whether a route is yet to be given a first URL because it has no
// other place to wait than a subdomain that lacks its certificate.
func (s *Settlement) unnamed(r *Route, have coverage) bool {
	if r.URL != "" || r.TCP || s.plan.facts.Providers.Authority == nil || !s.Memory.Settings.Good.Requests.NoWildcard {
		return false
	}
	host := s.config.HostOf(new(r.placed()))
	return s.config.Subdomains && s.config.SecureAt(host) && !have.has(host)
}
