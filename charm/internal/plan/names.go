package plan

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/charm/internal/site"
	"github.com/holdfast-ingress/holdfast/internal/netname"
	"github.com/holdfast-ingress/holdfast/internal/pki"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// This file says which names need a certificate.

// A CertificateOrder is all that is to be asked of the authority.
type CertificateOrder struct {
	// Requests has the proxy's own first, and then one for each site.
	Requests []CertificateRequest
	// Subject is the option csr_subject, which is valid.
	Subject string
	// Retry says that refused requests are to be made anew, and Rotate that all are, with a new key.
	Retry, Rotate bool
	// RSA is the option tls_key_type. Serving has the keys of certificates that no authority offers.
	RSA     bool
	Serving []string
	// Failure is why it could not be written. The caller sets it.
	Failure error

	// excess are the names that the limit leaves out.
	excess []string
	// covered are names that keep any certificate that they have, and need no request: the
	// subdomains that a wildcard is asked for in place of, and the hosts that URLs are leaving.
	covered []string
}

// A CertificateRequest is for one certificate.
type CertificateRequest struct {
	// Names must be covered. Those in Also are no reason for a new request.
	Names, Also []string
}

// names returns each name that must be covered, once.
func (o *CertificateOrder) names() (names []string) {
	seen := map[string]bool{}
	for _, r := range o.Requests {
		for _, name := range r.Names {
			if !seen[name] {
				names, seen[name] = append(names, name), true
			}
		}
	}
	return names
}

// served returns every name that a certificate would be of use for.
func (o *CertificateOrder) served() []string {
	names := append(o.names(), o.excess...)
	for _, r := range o.Requests {
		names = append(names, r.Also...)
	}
	return names
}

// inUse also has the names that need no request.
func (o *CertificateOrder) inUse() []string { return append(o.served(), o.covered...) }

// naming is how the URLs are made of the routes that have no host of their own.
type naming struct {
	hostname   string // empty for the Service's address
	subdomains bool
}

// order returns a request for all that is served, or is to be once it has a certificate.
// A name that a route is leaving is asked for as long as it has a certificate to renew.
func (t *terms) order(f *Facts, accepted *Accepted) *CertificateOrder {
	good, option := &t.Settings.Good, t.Settings.Sites()
	order := &CertificateOrder{Subject: good.Requests.Subject}
	wanted := naming{good.Routing.Hostname, good.Routing.Subdomains}
	var earlier []naming
	var sites [][]string
	add := func(label string, asked *state.Site, now whereabouts) {
		hosts := append(t.grantedHosts(label, asked), option.Hosts(site.Key(label))...)
		if len(hosts) > 0 {
			sites = append(sites, hosts)
		}
		usual := t.byMode(label)
		if len(hosts) > 0 && now.target.Host == hosts[0] || t.checkSubdomain(label) != nil {
			usual.Host = ""
		}
		for i, at := range []state.Address{usual, now.target, now.published} {
			domain := domainOf(label, at)
			switch {
			case at.Host == "" || slices.Contains(hosts, at.Host) || i > 0 && !t.tls.all.has(at.Host):
			case domain == "" || good.Requests.NoWildcard:
				sites = append(sites, []string{at.Host})
			default:
				order.covered, earlier = append(order.covered, at.Host), append(earlier, naming{domain, true})
			}
		}
	}
	for i := range accepted.Routes {
		if r := &accepted.Routes[i]; !r.TCP {
			add(r.Prefix, r.Site, t.whereaboutsOf(r))
		}
	}
	for _, key := range option.Charmless() {
		add(key, nil, t.whereaboutsOfOwn(key, accepted.Own[siteName(key)]))
	}
	sites = append(sites, t.hostsOfAbsent(f, accepted)...)
	gateway := t.whereaboutsOfOwn("", accepted.Own[gatewayName])
	for _, at := range []state.Address{gateway.target, gateway.published} {
		if at.Name != wanted.hostname && t.tls.all.has(t.hostOf(at)) && !slices.Contains(earlier, naming{at.Name, true}) {
			earlier = append(earlier, naming{at.Name, false})
		}
	}
	for now := range t.everyWhereabouts(accepted) {
		if now.published.Scheme == state.HTTPS && now.published.URL != now.target.URL {
			order.covered = append(order.covered, hostIn(now.published))
		}
	}
	earlier = slices.DeleteFunc(earlier, func(n naming) bool { return n == wanted })
	slices.SortFunc(earlier, func(a, b naming) int { return cmp.Compare(a.hostname, b.hostname) })
	if earlier = slices.Compact(earlier); t.tls.all.has(cmp.Or(wanted.hostname, t.Balancer.Address)) || t.servesOwnHost(f, accepted, len(sites) > 0) {
		earlier = append(earlier, wanted)
	}
	for _, n := range earlier {
		if own := t.requestUnder(n); len(own.Names) > 0 {
			order.Requests = append(order.Requests, own)
		}
	}
	sites = t.wildcardsApart(sites)
	// With the short ones first, a host that two sites share does not depend on the longer one's other names.
	slices.SortFunc(sites, func(a, b []string) int { return cmp.Or(cmp.Compare(len(a), len(b)), slices.Compare(a, b)) })
	for _, names := range slices.CompactFunc(sites, slices.Equal) {
		order.Requests = append(order.Requests, CertificateRequest{Names: names})
	}
	return order
}

// wildcardsApart gives each wildcard among the sites' hosts a request of its own, or none if the
// operator asks for none. An authority that refuses it then still issues the site's other names.
func (t *terms) wildcardsApart(sites [][]string) (apart [][]string) {
	for _, hosts := range sites {
		for _, host := range hosts {
			if netname.IsWildcard(host) && !t.Settings.Good.Requests.NoWildcard {
				apart = append(apart, []string{host})
			}
		}
		if named := slices.DeleteFunc(slices.Clone(hosts), netname.IsWildcard); len(named) > 0 {
			apart = append(apart, named)
		}
	}
	return apart
}

// hostsOfAbsent returns the hosts of each key of the routes option whose application has been
// related and has no route now. A public authority would count a request that is made again.
func (t *terms) hostsOfAbsent(f *Facts, accepted *Accepted) (sites [][]string) {
	present := map[string]bool{}
	for i := range accepted.Routes {
		present[key(&accepted.Routes[i])] = true
	}
	for _, tenant := range accepted.Tenants {
		present[t.senderNamed(f.Unit, tenant.App).Key] = true
	}
	for _, key := range t.Matched {
		if hosts := t.Settings.Sites().Hosts(key); len(hosts) > 0 && !present[key] {
			sites = append(sites, hosts)
		}
	}
	return sites
}

// servesOwnHost reports whether anything is to be served under the request for the proxy's own host.
// With no site either, that is taken to be coming. But an ACME authority, which a solver gives away,
// certifies no load balancer's address.
func (t *terms) servesOwnHost(f *Facts, accepted *Accepted, sites bool) bool {
	good, authority, solved := &t.Settings.Good, accepted.authorityApp(), false
	uses := func(label string, asked *state.Site, authoritys bool) bool {
		if (authoritys || t.solvesByOption(label)) && good.Routing.Hostname == "" {
			solved = true
			return false
		}
		host, _ := t.wanted(label, asked)
		return host == "" && (!good.Routing.Subdomains || !good.Requests.NoWildcard)
	}
	for i := range accepted.Routes {
		if r := &accepted.Routes[i]; !r.TCP && uses(r.Prefix, r.Site, isAuthoritys(r, authority)) {
			return true
		}
	}
	for _, tenant := range accepted.Tenants {
		if t.tenant(f, &tenant).AnswersFor(t.host()) {
			return true
		}
	}
	return slices.ContainsFunc(t.Settings.Sites().Charmless(), func(key string) bool { return uses(key, nil, false) }) || !sites && !solved
}

// requestUnder returns the request for the proxy's own host under a naming. Unless the
// operator has turned it off, it has a wildcard for subdomains, so that a new relation needs
// no new certificate.
func (t *terms) requestUnder(n naming) (own CertificateRequest) {
	host := cmp.Or(n.hostname, t.Balancer.Address)
	if host == "" {
		return own
	}
	own.Names = []string{host}
	switch {
	case !n.subdomains:
	case t.NoWildcard:
		own.Also = []string{"*." + host}
	case !t.Settings.Good.Requests.NoWildcard:
		own.Names = append(own.Names, "*."+host)
	}
	return own
}

// limit leaves out the requests past [pki.MaxNames]. Those that have their certificates
// come first, so that no new name can end the renewal of an old one.
func (o *CertificateOrder) limit(have coverage) {
	if len(o.names()) <= pki.MaxNames {
		return
	}
	lacks := func(r CertificateRequest) int { return min(1, len(have.lacks(r.Names))) }
	slices.SortStableFunc(o.Requests[1:], func(a, b CertificateRequest) int { return cmp.Compare(lacks(a), lacks(b)) })
	asked := coverage{}
	o.Requests = slices.DeleteFunc(o.Requests, func(r CertificateRequest) bool {
		added := asked.lacks(r.Names)
		if len(asked)+len(added) > pki.MaxNames {
			o.excess = append(o.excess, added...)
			return true
		}
		for _, name := range added {
			asked[name] = true
		}
		return false
	})
}

// Rotated returns the names that have been asked for with a new key, or why none has.
func (s *Settlement) Rotated() (string, error) {
	switch {
	case !s.plan.facts.Role.Leader:
		return "", errors.New("only the leader can replace the key: run this on " + s.plan.facts.Unit.App() + "/leader")
	case s.Order == nil:
		return "", errors.New("no certificate is asked of an authority, so there is no key to replace; for your own, set tls-cert and its key")
	}
	return strings.Join(s.Order.names(), " "), s.Order.Failure
}

// OwnCertificate returns the issued one for the proxy's own host, which is the only one
// that a traefik-k8s replica serves, and the name that it looks for the key under.
func (s *Settlement) OwnCertificate() (cert *Certificate, name string) {
	if authority := s.plan.terms.tls.issuer; authority != nil {
		if issued := authority.Certificates(s.plan.terms.host()); len(issued) > 0 {
			cert = &issued[0]
			if chain, err := pki.ParseCertificates(cert.Chain); err == nil {
				name = chain[0].Subject.CommonName
			}
		}
	}
	return cert, cmp.Or(name, s.plan.terms.host())
}
