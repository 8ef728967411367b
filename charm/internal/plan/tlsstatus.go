package plan

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/holdfast-ingress/holdfast/internal/pki"
	"github.com/holdfast-ingress/holdfast/internal/sets"
)

// This file says what is wrong with the certificates.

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
	if len(s.Shared.Kept) > 0 && f.Providers.Authority == nil {
		r.add(Blocked, "the authority is gone, and its last certificates are still served: relate another, or set tls=none")
	} else if len(s.Shared.Kept) > 0 {
		r.add(Waiting, "the last authority's certificates are served until the new one has issued them")
	}
	if s.plan.solver != "" {
		r.add(Waiting, "certificates are asked for once "+s.plan.solver+" has a route, by which it answers challenges")
	}
	if s.Order == nil {
		return
	}
	asked, refusals := s.Order.names(), f.Providers.Authority.Refusals
	r.add(Blocked, refusalMessages(asked, refusals)...)
	if len(s.Order.excess) > 0 {
		r.add(Blocked, fmt.Sprintf("no certificate is asked for %s: that would pass the limit of %d names", pki.Few(s.Order.excess), pki.MaxNames))
	}
	missing := slices.DeleteFunc(coverageOf(c.certificates).lacks(asked), func(name string) bool { return refusals[name] != "" })
	if len(f.Providers.Authority.Expiry) == 0 && len(coverageOf(s.plan.terms.tls.own).lacks(asked)) > 0 && !s.Order.RSA && !s.plan.accepted.authorityHasIngress() {
		r.add(warning, "if the authority signs only RSA keys, set tls_key_type=rsa")
	}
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
	p, authority := s.plan, s.plan.terms.tls.issuer
	good := &s.Shared.Settings.Good
	n.when(good.NoTLS && (good.TLS != nil || p.related(CertificatesEndpoint)), "certificates: the option tls is none")
	n.when(p.terms.gateway.Name != s.Shared.Settings.Good.Routing.Hostname,
		"external_hostname: URLs stay on %s until there is a certificate for the new name", p.terms.host())
	if authority == nil && (len(p.credentials.certificates) == 0 || p.terms.tls.external) {
		return
	}
	order := p.terms.order(p.facts, &p.accepted)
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
	n.when(s.plan.served.config.SecureOnly && s.Shared.Settings.BasicAuth() && len(s.plan.served.config.Tenants) > 0,
		"plain HTTP on a requirer's own port: a router that needs the password answers 403 there")
	plain := slices.DeleteFunc(slices.Clone(p.served.config.Plain), func(host string) bool { return host == p.terms.host() && !slices.Contains(order.served(), host) })
	n.when(len(plain) > 0, "TLS: %s stays on HTTP until it has a certificate", strings.Join(plain, ", "))
}
