package plan

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/holdfast-ingress/holdfast/charm/internal/options"
	"github.com/holdfast-ingress/holdfast/internal/pki"
	"github.com/holdfast-ingress/holdfast/internal/sets"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// This file picks the certificates to serve.

// Authority is what the certificates relation has given.
type Authority struct {
	// Certificates returns the best one for each of some names or, if there is none for
	// any of them, the best that there is. It has no effect.
	Certificates func(names ...string) []Certificate
	// Expiry has, for each name of any certificate, when the last of them ends.
	Expiry map[string]time.Time
	// Refusals has, by name, why the latest answer for it is no certificate to serve.
	Refusals map[string]string
}

// A Certificate is one that may be served.
type Certificate struct {
	Chain     string    `json:"chain"` // in PEM, as is CA
	CA        string    `json:"ca,omitempty"`
	Names     []string  `json:"names"`
	NotBefore time.Time `json:"from"`
	NotAfter  time.Time `json:"until"`
	KeyID     string    `json:"key"`
	// Withdrawn says that the authority has taken it back, and has yet to issue another.
	Withdrawn bool `json:"-"`
	// Own says that the operator gave it.
	Own bool `json:"own,omitempty"`
}

// source says where a certificate comes from, as messages have it.
func (c *Certificate) source() string {
	if c.Own {
		return "the certificate in tls-cert"
	}
	return "the issued certificate"
}

func (c *Certificate) title() string {
	if len(c.Names) == 0 {
		return c.source()
	}
	return c.source() + " for " + pki.Few(c.Names)
}

func (c *Certificate) isForAny(names []string) bool {
	return slices.ContainsFunc(names, coverageOf([]Certificate{*c}).has)
}

// coverage is the names that some certificates are for.
type coverage map[string]bool

func coverageOf(certs []Certificate) coverage {
	names := coverage{}
	for i := range certs {
		for _, name := range certs[i].Names {
			names[name] = true
		}
	}
	return names
}

func (c coverage) has(name string) bool { return c[name] || c[pki.Wildcard(name)] }

// lacks returns those of the names that no certificate is good for.
func (c coverage) lacks(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), c.has)
}

// ownCertificates returns the operator's, which are parsed once in a hook.
func (f *Facts) ownCertificates(given *options.TLS) []Certificate {
	if given == nil {
		return nil
	}
	if certs, parsed := f.memo.certificates[given]; parsed {
		return certs
	}
	var certs []Certificate
	for _, chain := range given.Chains() {
		if parsed, err := pki.ParseCertificates(chain); err == nil {
			leaf := parsed[0]
			certs = append(certs, Certificate{
				Chain: chain, CA: given.CA, Names: pki.Names(leaf), NotBefore: leaf.NotBefore, NotAfter: leaf.NotAfter,
				KeyID: pki.KeyID(leaf.PublicKey), Own: true,
			})
		}
	}
	if f.memo.certificates == nil {
		f.memo.certificates = map[*options.TLS][]Certificate{}
	}
	f.memo.certificates[given] = certs
	return certs
}

// certificates returns what to serve for some names. The operator's come first, and
// issued ones are added only for the names that those lack, since Traefik picks at
// random between two for one name. The first is the default.
func (t *terms) certificates(f *Facts, names ...string) []Certificate {
	chosen := slices.Clone(f.ownCertificates(t.Settings.Good.TLS))
	// A client that names no host, as one that goes by address, is to get the proxy's own.
	if i := slices.IndexFunc(chosen, func(c Certificate) bool { return coverageOf([]Certificate{c}).has(t.host()) }); i > 0 {
		chosen[0], chosen[i] = chosen[i], chosen[0]
	}
	if authority := f.Providers.Authority; authority != nil {
		lacking := coverageOf(chosen).lacks(names)
		issued := authority.Certificates(lacking...)
		if len(chosen) == 0 || len(coverageOf(issued).lacks(lacking)) < len(lacking) {
			chosen = append(chosen, issued...)
		}
	}
	return chosen
}

// certification says which hosts can be served over HTTPS.
type certification struct {
	// authority says that one is related. Without one, the operator's certificates are
	// served for every host, whatever their names.
	authority bool
	// all has the names of every certificate, and good those of the ones that have not expired.
	all, good coverage
	exists    bool // There is any certificate at all.
	foresight bool
}

func (t *terms) certification(f *Facts) certification {
	c := certification{authority: f.Providers.Authority != nil, all: coverage{}, good: coverage{}, foresight: f.foresight}
	add := func(name string, expiry time.Time) {
		c.all[name], c.good[name] = true, c.good[name] || !f.Now.After(expiry)
	}
	own := f.ownCertificates(t.Settings.Good.TLS)
	for _, cert := range own {
		for _, name := range cert.Names {
			add(name, cert.NotAfter)
		}
	}
	if c.authority {
		for name, expiry := range f.Providers.Authority.Expiry {
			add(name, expiry)
		}
	}
	c.exists = len(own)+len(c.all) > 0
	return c
}

// on reports whether the proxy has TLS for any host.
func (c *certification) on() bool { return c.exists }

// awaits reports whether the authority has yet to give a host a certificate that is good now.
func (c *certification) awaits(host string) bool {
	return c.authority && !c.foresight && host != "" && !c.good.has(host)
}

// lacks is like awaits, but counts an expired certificate as one.
func (c *certification) lacks(host string) bool { return c.awaits(host) && !c.all.has(host) }

// scheme returns the scheme for a host. While other hosts have certificates and this one has
// none, it is otherwise: a host on HTTP stays there, and one on HTTPS is not sent back to HTTP.
func (c *certification) scheme(host string, otherwise state.Scheme) state.Scheme {
	switch {
	case !c.on():
		return state.HTTP
	case c.lacks(host) || c.authority && host == "":
		return otherwise
	}
	return state.HTTPS
}

// chooseCertificates picks the certificates to serve, and says which to ask for.
func (p *Plan) chooseCertificates(f *Facts) {
	t := &p.terms
	var names []string
	if f.Providers.Authority != nil {
		p.order = t.order(&p.accepted)
		names, p.credentials.asked = append(p.order.inUse(), t.host()), p.order.served()
	}
	certs := t.certificates(f, names...)
	p.credentials.certificates = certs
	if f.Role.Decides {
		t.Retired = t.retire(f, &p.accepted, certs)
	}
	// With no address, a unit would drop the proxy's own request and its certificate.
	if p.order == nil || t.host() == "" {
		p.order = nil
		return
	}
	p.InUse, p.order.Retry = names, f.Event.Resync
	p.order.limit(coverageOf(certs))
}

// retire returns the certificates that are no longer given, but that an HTTPS URL needs
// until it has moved to HTTP or to another host, or another authority has issued its name.
func (t *terms) retire(f *Facts, accepted *Accepted, current []Certificate) (retired []Certificate) {
	former := slices.Concat(f.Shared.Retired, f.Providers.Ended)
	if was := f.Shared.Settings.Good.TLS; was != nil && was != t.Settings.Good.TLS && !reflect.DeepEqual(was, t.Settings.Good.TLS) {
		former = append(former, f.ownCertificates(was)...)
	}
	if len(former) == 0 || f.foresight {
		return nil
	}
	covered, needed := coverageOf(current), map[string]bool{}
	for now := range t.everyWhereabouts(accepted) {
		host := hostIn(now.published)
		unsettled := len(current) == 0 || t.tls.authority || now.target.Scheme != state.HTTPS || t.hostOf(now.target) != host
		if now.published.Scheme == state.HTTPS && unsettled && !covered.has(host) {
			needed[host] = true
		}
	}
	for _, cert := range former {
		// Where no other is served, even one for other names keeps the port on TLS, as it did.
		if cert.isForAny(slices.Collect(maps.Keys(needed))) || len(needed) > 0 && len(current)+len(retired) == 0 {
			retired = append(retired, cert)
		}
	}
	return retired
}

// endsSoon reports whether a certificate is well past the time for its renewal, which
// is asked for with a third of its life left.
func (c *Certificate) endsSoon(now time.Time) bool {
	const longest = 30 * 24 * time.Hour
	return c.NotAfter.Sub(now) < min(c.NotAfter.Sub(c.NotBefore)/4, longest)
}

// ending returns a message about the first certificate to end, and how many more there are.
func ending(certs []Certificate, verb string) string {
	if len(certs) == 0 {
		return ""
	}
	first := slices.MinFunc(certs, func(a, b Certificate) int { return a.NotAfter.Compare(b.NotAfter) })
	words := []string{first.title(), verb, "on", first.NotAfter.UTC().Format(time.DateTime)}
	if len(certs) > 1 {
		words = append(words, "(explain lists", strconv.Itoa(len(certs)-1), "like it)")
	}
	return strings.Join(words, " ")
}

// refusalMessages has one for each of the first two causes, with the names that it is the
// cause for, and one for all the other names that were refused.
func refusalMessages(asked []string, refusals map[string]string) (messages []string) {
	const start, mostCauses = "cannot get a certificate for ", 2
	left := slices.DeleteFunc(slices.Clone(asked), func(name string) bool { return refusals[name] == "" })
	for len(left) > 0 {
		if len(messages) == mostCauses {
			return append(messages, start+pki.Few(left)+": explain says why")
		}
		cause := refusals[left[0]]
		alike := slices.DeleteFunc(slices.Clone(left), func(name string) bool { return refusals[name] != cause })
		messages, left = append(messages, start+pki.Few(alike)+": "+cause), sets.Without(left, alike)
	}
	return messages
}

// certificateTroubles adds what is wrong with the certificates, and with those that are missing.
func (s *Settlement) certificateTroubles(r *reasons) {
	f, c := s.plan.facts, &s.plan.credentials
	var expired, expiring []Certificate
	for _, cert := range slices.Concat(c.certificates, s.Shared.Retired) {
		if f.Now.After(cert.NotAfter) {
			expired = append(expired, cert)
		} else if cert.endsSoon(f.Now) {
			expiring = append(expiring, cert)
		}
	}
	r.add(Blocked, ending(expired, "expired"))
	r.add(warning, ending(expiring, "has not been renewed, and expires"))
	if s.Order == nil {
		return
	}
	asked, refusals := s.Order.names(), f.Providers.Authority.Refusals
	r.add(Blocked, refusalMessages(asked, refusals)...)
	if len(s.Order.excess) > 0 {
		r.add(Blocked, fmt.Sprintf("no certificate is asked for %s: that would pass the limit of %d names", pki.Few(s.Order.excess), pki.MaxNames))
	}
	missing := slices.DeleteFunc(coverageOf(c.certificates).lacks(asked), func(name string) bool { return refusals[name] != "" })
	switch {
	case len(missing) > 0 && len(c.certificates) == 0:
		r.add(Active, "no certificate yet for "+pki.Few(missing))
	case len(missing) > 0:
		r.add(Waiting, "waiting for a certificate for "+pki.Few(missing))
	case slices.ContainsFunc(c.certificates, func(cert Certificate) bool { return cert.Withdrawn && cert.isForAny(asked) }):
		r.add(Waiting, "waiting for a new certificate; the old one is still served")
	}
}

// certificateNotes say why each name that lacks a certificate does.
func (s *Settlement) certificateNotes(n *notes) {
	p, authority := s.plan, s.plan.facts.Providers.Authority
	n.when(p.terms.gateway.Name != s.Shared.Settings.Good.Routing.Hostname,
		"external_hostname: URLs stay on %s until there is a certificate for the new name", p.terms.host())
	if authority == nil && len(p.credentials.certificates) == 0 {
		return
	}
	order := p.terms.order(&p.accepted)
	missing := coverageOf(p.credentials.certificates).lacks(order.served())
	if authority != nil {
		for _, name := range order.served() {
			n.when(authority.Refusals[name] != "", "TLS: %s: %s", name, authority.Refusals[name])
		}
		missing = slices.DeleteFunc(missing, func(name string) bool { return authority.Refusals[name] != "" })
	}
	remedy := ""
	if s.Shared.NoWildcard {
		remedy = "; the resync action on the leader asks for one"
	}
	n.when(len(missing) > 0, "TLS: no certificate is for %s%s", strings.Join(missing, ", "), remedy)
	n.when(len(s.plan.served.config.Plain) > 0, "TLS: %s stays on HTTP until it has a certificate", strings.Join(s.plan.served.config.Plain, ", "))
}
