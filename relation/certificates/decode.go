package certificates

import (
	"cmp"
	"crypto/x509"
	"strings"
	"time"

	"github.com/holdfast-ingress/holdfast/internal/digest"
	"github.com/holdfast-ingress/holdfast/internal/pki"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

const (
	field       = "certificates"
	refusalsKey = "request_errors"
)

var errNotOurs = state.Faultf(field, "no certificate matches our private key")

// entry is one of the provider's answers.
type entry struct {
	Request     string   `json:"certificate_signing_request"`
	Certificate string   `json:"certificate"`
	CA          string   `json:"ca"`
	Chain       []string `json:"chain"`
	Revoked     bool     `json:"revoked"`
}

// wireRefusal is a provider's own reason for not answering a request.
type wireRefusal struct {
	Request string `json:"csr"`
	Error   struct{ Name, Message, Reason string }
}

func (r *wireRefusal) reason() string {
	reason := cmp.Or(r.Error.Message, r.Error.Name, "it gave no reason")
	if r.Error.Reason != "" {
		reason += " (" + r.Error.Reason + ")"
	}
	return "the provider refused our request: " + reason
}

// lapse returns why a certificate that was good is no longer.
func (e *entry) lapse(g *granted, now time.Time) error {
	switch until := time.Unix(g.Until, 0).UTC(); {
	case e.Revoked:
		return state.Faultf(field, "the provider has revoked the certificate")
	case now.After(until):
		return state.Faultf(field, "the certificate expired on %s", until.Format(time.DateTime))
	}
	return nil
}

func early(g *granted, now time.Time) bool { return now.Add(pki.ClockSkew).Unix() < g.From }

// read returns the certificate in an answer, if it is for our key and for the names
// of its request.
func (e *entry) read(keys Keyring) (*granted, error) {
	certs, err := pki.ParseCertificates(e.Certificate)
	if err != nil {
		return nil, state.Faultf(field+".certificate", "%v", err)
	}
	given := len(certs)
	// An issuer that cannot be read is only a link that the chain will lack.
	ca, _ := pki.ParseCertificates(e.CA)
	for _, text := range e.Chain {
		more, _ := pki.ParseCertificates(text)
		certs = append(certs, more...)
	}
	chain, err := ourChain(append(certs, ca...), given, keys)
	if err != nil {
		return nil, err
	}
	g := grant(chain, pki.EncodeCertificates(ca...), "")
	if request, err := pki.ParseRequest(e.Request); err == nil {
		g.Request = digest.Of(request.Raw)
		if missing := pki.Uncovered(g.Names, requestNames(request)); len(missing) > 0 {
			return nil, state.Faultf(field, "the certificate is not for %s", strings.Join(missing, ", "))
		}
	}
	return &g, nil
}

// ourChain finds the leaf by its key, wherever the provider put it. The first
// few certificates are those that it called the leaf.
func ourChain(certs []*x509.Certificate, first int, keys Keyring) ([]*x509.Certificate, error) {
	for i, cert := range certs {
		if i >= first && cert.IsCA {
			continue
		}
		ours, err := keys.Holds(cert.PublicKey)
		if err != nil {
			return nil, err
		}
		if ours {
			return pki.Chain(certs, cert.PublicKey)
		}
	}
	return nil, errNotOurs
}

func requestNames(request *x509.CertificateRequest) []string {
	return pki.Names(&x509.Certificate{DNSNames: request.DNSNames, IPAddresses: request.IPAddresses})
}
