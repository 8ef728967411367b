package charm

import (
	"crypto/x509"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/holdfast-ingress/holdfast/internal/pki"
	"github.com/holdfast-ingress/holdfast/relation/certificates"
)

// Where a certificate comes from, as messages have it.
const (
	fromOptions  = "the certificate in tls-cert"
	fromRelation = "the issued certificate"
)

type servedCertificate struct {
	source string
	chain  string
	leaf   *x509.Certificate
}

// findCertificates picks what to serve. The operator's certificate comes first,
// and an issued one is added for the names that it lacks.
func (p *pass) findCertificates() {
	add := func(source, chain, ca string) {
		if certs, err := pki.ParseCertificates(chain); err == nil {
			p.served = append(p.served, servedCertificate{source, chain, certs[0]})
		}
		// Backends are usually signed by the authority that signed the proxy.
		if ca != "" && !slices.Contains(p.config.CAs, ca) {
			p.config.CAs = append(p.config.CAs, ca)
		}
	}
	if own := p.memory.Settings.Good.TLS; own != nil {
		add(fromOptions, own.Chain, own.CA)
	}
	if issued, ok := p.issuer.Certificate(); ok {
		add(fromRelation, issued.Chain, issued.CA)
	}
	// Traefik picks at random between two certificates for one name.
	if len(p.served) == 2 && len(pki.Uncovered(pki.Names(p.served[0].leaf), pki.Names(p.served[1].leaf))) == 0 {
		p.served = p.served[:1]
	}
}

// publishedNames returns every host that a URL of ours has or is set to have,
// our own first. One wildcard stands for all subdomains, so that a new relation
// needs no new certificate.
func (p *pass) publishedNames() []string {
	if p.config.Host == "" {
		return nil
	}
	var others []string
	sites := p.memory.Settings.Sites()
	for key := range sites.Routes {
		others = append(others, sites.Hosts(key)...)
	}
	for _, r := range p.routes {
		others = append(others, r.Place.Host)
	}
	if p.config.Subdomains {
		others = append(others, "*."+p.config.Host)
	}
	others = slices.DeleteFunc(others, func(name string) bool { return name == "" || name == p.config.Host })
	slices.Sort(others)
	return append([]string{p.config.Host}, slices.Compact(others)...)
}

// uncovered returns the names that no served certificate is good for.
func (p *pass) uncovered(names []string) []string {
	for _, cert := range p.served {
		names = pki.Uncovered(pki.Names(cert.leaf), names)
	}
	return names
}

func (p *pass) certificateRequest() certificates.Request {
	request := certificates.Request{Names: p.publishedNames()}
	if i := slices.Index(request.Names, "*."+p.config.Host); i >= 0 && p.memory.NoWildcard {
		request.Also = []string{request.Names[i]}
		request.Names = slices.Delete(request.Names, i, i+1)
	}
	return request
}

// askForCertificate keeps our request, and the key that it was made with.
func (p *pass) askForCertificate() error {
	if !p.related(certificatesEndpoint) || p.config.Host == "" {
		return nil
	}
	if err := p.issuer.Ask(p.certificateRequest()); err != nil {
		p.wait(fmt.Errorf("cannot ask for a certificate: %w", err))
		return nil
	}
	// A request without its key is worse than a failed hook, which discards it.
	return p.keyring.Save(p.keyName())
}

// keyName is the name that a Python replica would look for our key under.
func (p *pass) keyName() string {
	if issued, ok := p.issuer.Certificate(); ok {
		if certs, err := pki.ParseCertificates(issued.Chain); err == nil && certs[0].Subject.CommonName != "" {
			return certs[0].Subject.CommonName
		}
	}
	return p.config.Host
}

// certificateTroubles returns what is wrong with the served certificates.
func (p *pass) certificateTroubles() (blocked, waiting []string) {
	for _, cert := range p.served {
		if p.now.After(cert.leaf.NotAfter) {
			blocked = append(blocked, fmt.Sprintf("%s expired on %s", cert.source, cert.leaf.NotAfter.Format(time.DateTime)))
		}
	}
	if len(p.served) == 0 || !p.related(certificatesEndpoint) {
		return blocked, nil
	}
	if names := p.uncovered(p.certificateRequest().Names); len(names) > 0 {
		waiting = []string{"waiting for a certificate for " + strings.Join(names[:min(len(names), 3)], ", ") + "; the old one is still served"}
	} else if p.issuer.Awaited() {
		waiting = []string{"waiting for a new certificate; the old one is still served"}
	}
	return blocked, waiting
}
