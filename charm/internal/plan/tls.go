package plan

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/holdfast-ingress/holdfast/charm/internal/options"
	"github.com/holdfast-ingress/holdfast/internal/pki"
	"github.com/holdfast-ingress/holdfast/internal/sets"
)

// This file picks the certificates to serve.

// Authority is what the certificates relation has given.
type Authority struct {
	// Certificates returns the best one for each of some names or, if there is none for
	// any of them, the best that there is. It has no effect.
	Certificates func(names ...string) []Certificate
	// Refusals has, by name, why the latest answer for it is no certificate to serve.
	Refusals map[string]string
}

// A Certificate is one that may be served.
type Certificate struct {
	Chain, CA           string // in PEM
	Names               []string
	NotBefore, NotAfter time.Time
	KeyID               string
	// Withdrawn says that the authority has taken it back, and has yet to issue another.
	Withdrawn bool

	// own says that the operator gave it.
	own bool
}

// source says where a certificate comes from, as messages have it.
func (c *Certificate) source() string {
	if c.own {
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
func (t *terms) ownCertificates(f *Facts) []Certificate {
	given := t.Settings.Good.TLS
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
				KeyID: pki.KeyID(leaf.PublicKey), own: true,
			})
		}
	}
	f.memo.certificates = map[*options.TLS][]Certificate{given: certs}
	return certs
}

// certificates returns what to serve for some names. The operator's come first, and
// issued ones are added only for the names that those lack, since Traefik picks at
// random between two for one name. The first is the default.
func (t *terms) certificates(f *Facts, names ...string) []Certificate {
	chosen := slices.Clone(t.ownCertificates(f))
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

// awaited reports whether an authority is related, and any of the names has no
// certificate that is good now.
func (t *terms) awaited(f *Facts, names ...string) bool {
	if f.Providers.Authority == nil || f.foresight {
		return false
	}
	good := slices.DeleteFunc(t.certificates(f, names...), func(c Certificate) bool { return f.Now.After(c.NotAfter) })
	return len(coverageOf(good).lacks(names)) > 0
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
	for _, cert := range c.certificates {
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
	case slices.ContainsFunc(c.certificates, func(c Certificate) bool { return c.Withdrawn }):
		r.add(Waiting, "waiting for a new certificate; the old one is still served")
	}
}

// certificateNotes say why each name that lacks a certificate does.
func (s *Settlement) certificateNotes(n *notes) {
	p, authority := s.plan, s.plan.facts.Providers.Authority
	if staying := s.Memory.Staying.Naming; staying != nil {
		n.when(true, "external_hostname and routing_mode: URLs stay on %s until there are certificates for the new names", s.config.Host)
	}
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
	if s.Memory.NoWildcard {
		remedy = "; the resync action on the leader asks for one"
	}
	n.when(len(missing) > 0, "TLS: no certificate is for %s%s", strings.Join(missing, ", "), remedy)
	n.when(len(s.config.Plain) > 0, "TLS: %s stays on HTTP until it has a certificate", strings.Join(s.config.Plain, ", "))
}
