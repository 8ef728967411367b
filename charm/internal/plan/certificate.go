package plan

import (
	"slices"
	"time"

	"github.com/holdfast-ingress/holdfast/charm/internal/options"
	"github.com/holdfast-ingress/holdfast/internal/pki"
)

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
