package plan

import (
	"crypto/x509"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/holdfast-ingress/holdfast/internal/pki"
)

// Issued is what the certificates relation has given.
type Issued struct {
	Chain, CA string // in PEM
	// Awaited says that the provider has taken it back, and has yet to issue another.
	Awaited bool
}

// A CertificateRequest is what to ask of the certificates relation.
type CertificateRequest struct {
	// Names must be covered. Those in Also are no reason for a new request.
	Names, Also []string
}

// Where a certificate comes from, as messages have it.
const (
	fromOptions  = "the certificate in tls-cert"
	fromRelation = "the issued certificate"
)

// certificate is one that is to be served.
type certificate struct {
	source string
	chain  string
	leaf   *x509.Certificate
}

// findCertificates picks what to serve, and returns the authorities behind it. The
// operator's certificate comes first, and an issued one is added for the names that it lacks.
func findCertificates(f *Facts, t *terms) (chosen []certificate, cas []string) {
	add := func(source, chain, ca string) {
		if certs, err := pki.ParseCertificates(chain); err == nil {
			chosen = append(chosen, certificate{source, chain, certs[0]})
		}
		if ca != "" {
			cas = append(cas, ca)
		}
	}
	if own := t.Settings.Good.TLS; own != nil {
		add(fromOptions, own.Chain, own.CA)
	}
	if issued := f.Providers.Issued; issued != nil {
		add(fromRelation, issued.Chain, issued.CA)
	}
	// Traefik picks at random between two certificates for one name.
	if len(chosen) == 2 && len(pki.Uncovered(pki.Names(chosen[0].leaf), pki.Names(chosen[1].leaf))) == 0 {
		chosen = chosen[:1]
	}
	return chosen, cas
}

// publishedNames returns every host that a URL of ours has or is set to have,
// our own first. One wildcard stands for all subdomains, so that a new relation
// needs no new certificate.
func (s *Settlement) publishedNames() []string {
	if s.config.Host == "" {
		return nil
	}
	var others []string
	sites := s.Memory.Settings.Sites()
	for key := range sites.Routes {
		others = append(others, sites.Hosts(key)...)
	}
	for _, r := range s.plan.accepted.Routes {
		others = append(others, r.Place.Host)
	}
	if s.config.Subdomains {
		others = append(others, "*."+s.config.Host)
	}
	others = slices.DeleteFunc(others, func(name string) bool { return name == "" || name == s.config.Host })
	slices.Sort(others)
	return append([]string{s.config.Host}, slices.Compact(others)...)
}

// uncovered returns the names that no served certificate is good for.
func (c *credentials) uncovered(names []string) []string {
	for _, cert := range c.certificates {
		names = pki.Uncovered(pki.Names(cert.leaf), names)
	}
	return names
}

// certificateRequest returns what to ask for, or nil with no authority or no host.
func (s *Settlement) certificateRequest() *CertificateRequest {
	if !s.plan.related(CertificatesEndpoint) || s.config.Host == "" {
		return nil
	}
	request := &CertificateRequest{Names: s.publishedNames()}
	if i := slices.Index(request.Names, "*."+s.config.Host); i >= 0 && s.Memory.NoWildcard {
		request.Also = []string{request.Names[i]}
		request.Names = slices.Delete(request.Names, i, i+1)
	}
	return request
}

// KeyName returns the name that a Python replica would look for our key under.
func (s *Settlement) KeyName() string {
	if issued := s.plan.facts.Providers.Issued; issued != nil {
		if certs, err := pki.ParseCertificates(issued.Chain); err == nil && certs[0].Subject.CommonName != "" {
			return certs[0].Subject.CommonName
		}
	}
	return s.config.Host
}

// certificateTroubles adds what is wrong with the served certificates.
func (s *Settlement) certificateTroubles(r *reasons) {
	f, c := s.plan.facts, &s.plan.credentials
	for _, cert := range c.certificates {
		if f.Now.After(cert.leaf.NotAfter) {
			r.add(Blocked, fmt.Sprintf("%s expired on %s", cert.source, cert.leaf.NotAfter.Format(time.DateTime)))
		}
	}
	if len(c.certificates) == 0 || s.Certificate == nil {
		return
	}
	if names := c.uncovered(s.Certificate.Names); len(names) > 0 {
		r.add(Waiting, "waiting for a certificate for "+strings.Join(names[:min(len(names), 3)], ", ")+"; the old one is still served")
	} else if issued := f.Providers.Issued; issued != nil && issued.Awaited {
		r.add(Waiting, "waiting for a new certificate; the old one is still served")
	}
}
