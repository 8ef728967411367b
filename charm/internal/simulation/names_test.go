package simulation

import (
	"crypto/x509"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/holdfast-ingress/holdfast/charm/internal/fake"
	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/internal/dev/testca"
	"github.com/holdfast-ingress/holdfast/internal/pki"
)

// This file has what must hold of certificates for several names.

// simSites are the hosts that the routes option gives.
var simSites = []string{"shop.test", "blog.test", "mall.test"}

// openSite gives routes their own hosts under an authority, which then rules on them.
func (s *simulation) openSite(d *simDice) {
	if s.authority() == nil {
		s.provider(plan.CertificatesEndpoint, s.issuer, s.issuer.values[1])
	}
	s.setOptions(s.routes, simPick(d, s.routes.values[3:5]...))
	s.model.Settle()
	s.provideCertificate(d)
}

// takesSite reports whether the routes option may give one request a host or a path that another has had.
func (s *simulation) takesSite(taker, other *simRequest) bool {
	return slices.ContainsFunc(s.routes.good, func(now *simValue) bool {
		site := now.sites[taker.prefix()] + now.paths[taker.prefix()]
		return site != "" && slices.ContainsFunc(s.routes.values, func(then *simValue) bool { return then.sites[other.prefix()]+then.paths[other.prefix()] == site })
	})
}

// authority returns the certificates relation, if there is one that is staying and TLS is not turned off.
func (s *simulation) authority() *harness.Relation {
	for _, rel := range s.proxy.Relations(plan.CertificatesEndpoint) {
		if rel.Life() == harness.Alive && s.mode.surely(simIsOn) {
			return rel
		}
	}
	return nil
}

// underAuthority reports whether a host needs a certificate for its own name: there is an
// authority, or a unit serves what one has left, or would if it had the key.
func (s *simulation) underAuthority(r *simReplica) bool {
	return s.authority() != nil || s.mode.surely(simIsOn) && (len(s.stranded) > 0 || slices.ContainsFunc(r.Serves().Certificates, func(chain string) bool {
		return !simIsOperators(chain)
	}))
}

// certified reports whether a unit serves a certificate for a name that is good now.
func (s *simulation) certified(r *simReplica, name string) bool {
	return slices.ContainsFunc(r.Serves().Certificates, func(chain string) bool { return s.certifies(chain, name) })
}

func (s *simulation) certifies(chain, name string) bool {
	leaf := simLeaf(chain)
	return !s.proxy.Now.After(leaf.NotAfter) && len(pki.Uncovered(pki.Names(leaf), []string{name})) == 0
}

// leftOut reports whether the operator's certificate is the only one, and is not for a name.
func (s *simulation) leftOut(r *simReplica, name string) bool {
	return !s.underAuthority(r) && !s.certified(r, name)
}

// awaits reports whether a name has yet to get a certificate that a URL may move to. One that the
// operator has taken away is served only for the URLs that still name it.
func (s *simulation) awaits(r *simReplica, name string) bool {
	if !s.underAuthority(r) {
		return false
	}
	return !slices.ContainsFunc(r.Serves().Certificates, func(chain string) bool {
		return s.certifies(chain, name) && (s.tls.surely(simHasTLS) || !simIsOperators(chain))
	})
}

func simIsOperators(chain string) bool { return strings.HasPrefix(chain, simPKI().cert) }

// formerHosts returns those that URLs may stay on, because the wanted ones lack a certificate.
func (s *simulation) formerHosts(wanted []string) []string {
	leader := s.replica(s.proxy.Leader())
	for _, v := range s.routing.good {
		if v.subdomains {
			wanted = append(slices.Clone(wanted), "*."+v.hostname)
		}
	}
	if !slices.ContainsFunc(wanted, func(name string) bool { return s.awaits(leader, name) }) {
		return nil
	}
	known := append([]string{"edge.test", "door.test"}, simAddresses...)
	return slices.DeleteFunc(known, func(name string) bool { return !s.certified(leader, name) })
}

// checkSite checks that a route is on its own host unless it must wait for the certificate.
func (s *simulation) checkSite(leader *simReplica, request *simRequest, text string) {
	u, err := url.Parse(text)
	if err != nil || !strings.Contains(text, "://") {
		return
	}
	s.expect(slices.ContainsFunc(s.routes.good, func(v *simValue) bool {
		if site := v.sites[request.prefix()]; site != "" {
			return u.Hostname() == site || s.awaits(leader, site)
		}
		return !slices.Contains(simSites, u.Hostname())
	}), "%s is at %s", request.prefix(), text)
}

// checkNewHost checks that no URL moves to a site's host before its certificate is served.
func (s *simulation) checkNewHost(hook string, sender *simSender, was, is string) {
	u, err := url.Parse(is)
	if err != nil || was == "" || !slices.Contains(simSites, u.Hostname()) || strings.Contains(was, u.Hostname()) {
		return
	}
	// Only an authority that every unit has known of since the model settled can be waited for.
	if s.authority() != nil && s.authority() == s.settledAuthority && !s.excusedByLostKey() {
		s.saw(simSawSiteMove, true)
		for _, r := range s.takingTraffic() {
			s.expect(s.certified(r, u.Hostname()), "%s moves %s to %s, for which %s has no certificate", hook, sender, is, r.Unit.Name())
		}
	}
}

// checkCertified checks that a site keeps a valid certificate for as long as its URL names it.
func (s *simulation) checkCertified(r *simReplica) {
	if s.authority() == nil || s.authority() != s.settledAuthority || s.excusedByLostKey() || len(s.routes.recent) > 1 {
		return
	}
	for sender, leaf := range s.siteCertificates {
		if _, route := find(r.Serves(), sender); sender.owed && route != nil && len(sender.possible) == 1 && s.proxy.Now.Before(leaf.NotAfter) {
			host := simSiteOf(route)
			s.expect(!slices.Contains(leaf.DNSNames, host) || s.certified(r, host), "%s has lost the certificate of %s", r.Unit.Name(), host)
		}
	}
}

func simSiteOf(route *fake.ServedRoute) string {
	for _, site := range simSites {
		if strings.HasPrefix(route.Rule, "Host(`"+site+"`)") {
			return site
		}
	}
	return ""
}

// promiseCertificates notes each site's certificate.
func (s *simulation) promiseCertificates(leader *simReplica) {
	s.settledAuthority, s.siteCertificates = s.authority(), map[*simSender]*x509.Certificate{}
	for sender := range s.senders() {
		_, route := find(leader.Serves(), sender)
		for _, chain := range leader.Serves().Certificates {
			if leaf := simLeaf(chain); route != nil && slices.Contains(leaf.DNSNames, simSiteOf(route)) {
				s.siteCertificates[sender] = leaf
			}
		}
	}
}

// requests returns the names of each request that the authority has, by its text.
func (s *simulation) requests() map[string][]string {
	requests := map[string][]string{}
	if rel := s.authority(); rel != nil {
		for _, request := range testca.Requests(rel.AppBag(s.proxy.App)) {
			requests[request] = testca.Names(request)
		}
	}
	return requests
}

// ruledOn reports whether a request was in our bag when the authority last wrote.
func (s *simulation) ruledOn(request string) bool {
	return slices.Contains(testca.Requests(harness.Bag{"certificate_signing_requests": s.answered}), request)
}

// mayRefuse reports whether the authority's last word on some name may be a refusal, or a
// certificate that has expired.
func (s *simulation) mayRefuse() bool {
	lapsed := s.answered != "" && s.proxy.Now.After(s.answeredAt.Add(fake.CertificateLife))
	return lapsed || slices.ContainsFunc(s.issuer.good, func(v *simValue) bool { return v.refused != "" })
}

// checkNames checks that each site is asked for by itself, and that the status names
// those that were refused, which it returns. It also reports whether any is unanswered.
func (s *simulation) checkNames(r *simReplica) (refused []string, awaited bool) {
	message, ruling := r.Unit.Status().Message, s.issuer.now()
	for request, names := range s.requests() {
		name := names[0]
		if !slices.Contains(simSites, name) || s.hosts() == nil {
			continue
		}
		s.expect(len(names) == 1, "one request is for %v", names)
		switch {
		case s.ruledOn(request) && ruling.refused == name:
			s.saw(simSawRefusal, true)
			s.expect(strings.Contains(message, "cannot get a certificate for "+name), "%s does not say that %s is refused: %s", r.Unit.Name(), name, message)
			refused = append(refused, name)
		case s.ruledOn(request) && ruling.ignored == name:
			s.saw(simSawDelay, true)
			awaited = true
		case s.ruledOn(request) && ruling.tls && !s.excusedByLostKey():
			s.expect(s.certified(r, name) || strings.Contains(message, "expired on"), "%s does not serve the certificate for %s: %s", r.Unit.Name(), name, message)
		}
	}
	return refused, awaited || ruling.refused != "" || ruling.ignored != ""
}

// checkRenewal checks that each certificate near its end has been asked for again at
// update-status. It reports whether one has expired.
func (s *simulation) checkRenewal(r *simReplica) (expired bool) {
	ruling := s.issuer.now()
	for _, chain := range r.Serves().Certificates {
		leaf := simLeaf(chain)
		expired = expired || s.proxy.Now.After(leaf.NotAfter)
		if !s.proxy.Now.After(leaf.NotAfter.Add(-fake.CertificateLife/3+time.Hour)) || !ruling.tls || s.hosts() == nil || !s.ticked {
			continue
		}
		for request, names := range s.requests() {
			if slices.Equal(names, pki.Names(leaf)) && names[0] != ruling.refused && names[0] != ruling.ignored {
				s.saw(simSawRenewal, true)
				s.expect(!s.ruledOn(request), "%s serves a certificate for %v that ends on %v, and no other is asked for", r.Unit.Name(), names, leaf.NotAfter)
			}
		}
	}
	return expired
}
