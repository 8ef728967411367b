package plan

import (
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/holdfast-ingress/holdfast/charm/internal/options"
	"github.com/holdfast-ingress/holdfast/internal/pki"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// This file picks the certificates to serve, and says which hosts have TLS.

// certification is where certificates come from, and which hosts they let be served over HTTPS.
// It is zero while the operator has TLS turned off.
type certification struct {
	own    []Certificate // the operator's
	issuer *Authority    // nil unless one is related
	kept   []Certificate // those of an authority that has gone
	// authority says that a host which lacks a certificate may yet get one.
	authority bool
	// external says that TLS ends in front of the proxy, so that no host needs a certificate here.
	external bool
	// wasExternal says that an HTTPS URL may date from when it did.
	wasExternal bool
	// meant says that there is to be TLS, even if no certificate can be served yet.
	meant bool
	// all has the names of every certificate, and good those of the ones that have not expired.
	all, good coverage
	exists    bool // There is any certificate at all.
	foresight bool
}

func (t *terms) certification(f *Facts) certification {
	if t.Settings.Good.NoTLS {
		return certification{}
	}
	c := certification{
		own: f.ownCertificates(t.Settings.Good.TLS), issuer: f.Providers.Authority, kept: leftBehind(f),
		all: coverage{}, good: coverage{}, foresight: f.foresight, wasExternal: f.Shared.External,
	}
	if c.external = t.Settings.Good.ExternalTLS; c.external {
		c.kept = nil
	}
	add := func(name string, expiry time.Time) {
		c.all[name], c.good[name] = true, c.good[name] || !f.Now.After(expiry)
	}
	for _, cert := range slices.Concat(c.own, c.kept) {
		for _, name := range cert.Names {
			add(name, cert.NotAfter)
		}
	}
	if c.issuer != nil {
		for name, expiry := range c.issuer.Expiry {
			add(name, expiry)
		}
	}
	c.authority, c.exists = c.issuer != nil || len(c.kept) > 0, len(c.own)+len(c.all) > 0
	c.meant = c.authority || c.on() || t.Settings.Invalid(options.GroupTLS)
	return c
}

// leftBehind returns the certificates of the authorities that have gone: for each name, the one
// that lasts longest.
func leftBehind(f *Facts) (kept []Certificate) {
	if len(f.Providers.Ended) == 0 {
		return f.Shared.Kept
	}
	all := slices.Concat(f.Providers.Ended, f.Shared.Kept)
	slices.SortStableFunc(all, func(a, b Certificate) int { return b.NotAfter.Compare(a.NotAfter) })
	for _, cert := range all {
		if len(coverageOf(kept).lacks(cert.Names)) > 0 && f.Now.Add(pki.ClockSkew).After(cert.NotBefore) {
			cert.Withdrawn = false
			kept = append(kept, cert)
		}
	}
	return kept
}

// choose returns what to serve for some names, and those of them that are kept from an authority
// that has gone. The operator's come first. Issued ones, and then kept ones, are added only for
// the names that those lack, since Traefik picks at random between two for one name.
func (c *certification) choose(host string, names []string) (chosen, kept []Certificate) {
	chosen = firstFor(host, c.own)
	if c.issuer != nil {
		lacking := coverageOf(chosen).lacks(names)
		issued := c.issuer.Certificates(lacking...)
		if len(chosen) == 0 || len(coverageOf(issued).lacks(lacking)) < len(lacking) {
			chosen = append(chosen, issued...)
		}
	}
	lacking := coverageOf(chosen).lacks(names)
	for _, cert := range firstFor(host, c.kept) {
		if len(chosen) == 0 || cert.isForAny(lacking) {
			kept = append(kept, cert)
		}
	}
	return append(chosen, kept...), kept
}

// firstFor returns certificates with the one for the proxy's own host first. That is the default,
// which a client gets if it names no host, as one that goes by address does.
func firstFor(host string, certs []Certificate) []Certificate {
	certs = slices.Clone(certs)
	if i := slices.IndexFunc(certs, func(c Certificate) bool { return c.isForAny([]string{host}) }); i > 0 {
		certs[0], certs[i] = certs[i], certs[0]
	}
	return certs
}

// on reports whether the proxy has TLS for any host.
func (c *certification) on() bool { return c.exists || c.external }

// awaits reports whether the authority has yet to give a host a certificate that is good now.
func (c *certification) awaits(host string) bool {
	return c.authority && !c.external && !c.foresight && host != "" && !c.good.has(host)
}

// lacks is like awaits, but counts an expired certificate as one.
func (c *certification) lacks(host string) bool { return c.awaits(host) && !c.all.has(host) }

// leavesOut reports whether the operator's certificates are the only ones, and none is for a host.
func (c *certification) leavesOut(host string) bool {
	return c.exists && !c.authority && !c.external && !c.all.has(host)
}

// scheme returns the scheme for a host, of a route that was at an address. While other hosts have
// certificates and this one awaits its own, it is otherwise: a host on HTTP stays there, and one on
// HTTPS is not sent back to HTTP.
func (c *certification) scheme(host string, was state.Address, otherwise state.Scheme) state.Scheme {
	switch {
	case c.external:
		return state.HTTPS
	case !c.on():
		return state.HTTP
	case c.leavesOut(host):
		// Clients that have been taking a certificate for other names are left to.
		if was.Scheme != state.HTTPS || c.wasExternal || !c.leavesOut(hostIn(was)) {
			return state.HTTP
		}
	case c.lacks(host) || c.authority && host == "":
		return otherwise
	}
	return state.HTTPS
}

// chooseCertificates picks the certificates to serve, and says which to ask for.
func (p *Plan) chooseCertificates(f *Facts) {
	t := &p.terms
	var order *CertificateOrder
	var names []string
	if t.tls.authority {
		order = t.order(f, &p.accepted)
		names, p.credentials.asked = append(order.inUse(), t.host()), order.served()
	}
	certs, kept := t.tls.choose(t.host(), names)
	p.credentials.certificates = certs
	if f.Role.Decides {
		t.Kept, t.Retired = kept, t.retire(f, &p.accepted, certs)
		t.External = t.tls.external || t.External && t.publishesUncovered(&p.accepted, coverageOf(certs))
	}
	// With no address, a unit would drop the proxy's own request and its certificate.
	if t.tls.issuer == nil || t.host() == "" || len(order.Requests) == 0 {
		return
	}
	// Juju tells of every new relation before anything else, so the next hook knows of the solver's.
	if p.solver = t.awaitedSolver(f, &p.accepted); p.solver != "" || f.Event.Created && len(t.tls.issuer.Expiry) == 0 {
		return
	}
	order.Retry, order.Rotate, order.RSA = f.Event.Resync, f.Event.Rotate, t.Settings.Good.Requests.RSA
	for _, cert := range slices.Concat(t.Kept, t.Retired) {
		order.Serving = append(order.Serving, cert.KeyID)
	}
	order.limit(coverageOf(certs))
	p.order, p.InUse = order, names
}

// publishesUncovered reports whether any HTTPS URL names a host that has no certificate.
func (t *terms) publishesUncovered(accepted *Accepted, covered coverage) bool {
	for now := range t.everyWhereabouts(accepted) {
		if now.published.Scheme == state.HTTPS && !covered.has(hostIn(now.published)) {
			return true
		}
	}
	return false
}

// retire returns the certificates that the operator has taken away or turned off, but that an HTTPS
// URL needs until it has moved to HTTP or to another host, or an authority has issued its name.
func (t *terms) retire(f *Facts, accepted *Accepted, current []Certificate) (retired []Certificate) {
	former, was, is := slices.Clone(f.Shared.Retired), &f.Shared.Settings.Good, &t.Settings.Good
	turnedOff := is.NoTLS && !was.NoTLS
	if turnedOff || !was.NoTLS && was.TLS != is.TLS && !reflect.DeepEqual(was.TLS, is.TLS) {
		former = append(former, f.ownCertificates(was.TLS)...)
	}
	if turnedOff {
		former = append(former, leftBehind(f)...)
		if authority := f.Providers.Authority; authority != nil {
			former = append(former, authority.Certificates(slices.Sorted(maps.Keys(authority.Expiry))...)...)
		}
	}
	if len(former) == 0 || f.foresight || t.tls.external {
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
