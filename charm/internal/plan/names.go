package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/netname"
	"github.com/holdfast-ingress/holdfast/internal/pki"
)

// This file says which names need a certificate.

// A CertificateOrder is all that is to be asked of the authority.
type CertificateOrder struct {
	// Requests has the proxy's own first, and then one for each site.
	Requests []CertificateRequest
	// Subject is the option csr_subject, which is valid.
	Subject string
	// Retry says that refused requests are to be made anew.
	Retry bool

	// excess are the names that the limit leaves out.
	excess []string
	// covered are the subdomains that a wildcard is asked for in place of. Until that
	// comes, each keeps any certificate of its own.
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

// order returns a request for all that is served, or is to be once it has a certificate.
func (t *terms) order(accepted *Accepted) *CertificateOrder {
	order := &CertificateOrder{Subject: t.Settings.Good.Requests.Subject}
	var sites [][]string
	for _, naming := range slices.Compact([]Naming{t.naming(), t.wantedNaming()}) {
		own, subdomains := t.namesUnder(naming, accepted.Routes)
		if len(own.Names) > 0 {
			order.Requests = append(order.Requests, own)
		}
		for _, name := range subdomains {
			if t.Settings.Good.Requests.NoWildcard {
				sites = append(sites, []string{name})
			} else {
				order.covered = append(order.covered, name)
			}
		}
	}
	option := t.Settings.Sites()
	add := func(key, host string) {
		hosts := option.Hosts(key)
		if len(hosts) > 0 {
			sites = append(sites, hosts)
		}
		if host != "" && !slices.Contains(hosts, host) { // It has yet to move.
			sites = append(sites, []string{host})
		}
	}
	for i := range accepted.Routes {
		if r := &accepted.Routes[i]; !r.TCP {
			add(r.key(), r.Place.Host)
		}
	}
	for _, key := range option.Charmless() {
		add(key, t.Staying.Sites[key].Host)
	}
	// With the short ones first, a host that two sites share does not depend on the longer one's other names.
	slices.SortFunc(sites, func(a, b []string) int { return cmp.Or(cmp.Compare(len(a), len(b)), slices.Compare(a, b)) })
	for _, names := range slices.CompactFunc(sites, slices.Equal) {
		order.Requests = append(order.Requests, CertificateRequest{Names: names})
	}
	return order
}

// namesUnder returns the request for the proxy's own host under a naming, and the
// subdomains that routes have. Unless the operator has turned it off, the request has a
// wildcard for those, so that a new relation needs no new certificate.
func (t *terms) namesUnder(naming Naming, routes []Route) (own CertificateRequest, subdomains []string) {
	host := cmp.Or(naming.Hostname, t.Balancer.Address)
	if host == "" {
		return own, nil
	}
	switch own.Names = []string{host}; {
	case !naming.Subdomains:
		return own, nil
	case t.NoWildcard:
		own.Also = []string{"*." + host}
	case !t.Settings.Good.Requests.NoWildcard:
		own.Names = append(own.Names, "*."+host)
	}
	add := func(label, ownHost string) {
		if name := strings.ToLower(label) + "." + host; ownHost == "" && !strings.Contains(label, ".") && netname.IsDNS(name) {
			subdomains = append(subdomains, name)
		}
	}
	for i := range routes {
		if r := &routes[i]; !r.TCP {
			add(r.Prefix, r.Place.Host)
		}
	}
	option := t.sites()
	for _, key := range option.Charmless() {
		ownHost, _ := option.PlaceOfCharmless(key)
		add(key, ownHost)
	}
	return own, subdomains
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

// mayOrder is false for a unit that does not know all its routes or has no address. It
// leaves the requests and the certificates as they are, since it would drop some.
func (t *terms) mayOrder(f *Facts) bool {
	return f.Providers.Authority != nil && !f.Role.Recovering && f.Role.Informed && t.host() != ""
}

// orderCertificates decides what the authority is asked for.
func (s *Settlement) orderCertificates() {
	f, t := s.plan.facts, s.plan.terms
	if t.Memory = s.Memory; !t.mayOrder(f) { // The Service may have been given its address since the plan.
		return
	}
	order := t.order(&s.plan.accepted)
	order.limit(coverageOf(s.plan.credentials.certificates))
	order.Retry = f.Event.Resync
	s.Order = order
}

// OwnCertificate returns the issued one for the proxy's own host, which is the only one
// that a traefik-k8s replica serves, and the name that it looks for the key under.
func (s *Settlement) OwnCertificate() (cert *Certificate, name string) {
	if authority := s.plan.facts.Providers.Authority; authority != nil {
		if issued := authority.Certificates(s.config.Host); len(issued) > 0 {
			cert = &issued[0]
			if chain, err := pki.ParseCertificates(cert.Chain); err == nil {
				name = chain[0].Subject.CommonName
			}
		}
	}
	return cert, cmp.Or(name, s.config.Host)
}
