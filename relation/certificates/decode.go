package certificates

import (
	"cmp"
	"crypto/x509"
	"errors"
	"strings"
	"time"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/digest"
	"github.com/holdfast-ingress/holdfast/internal/ledger"
	"github.com/holdfast-ingress/holdfast/internal/pki"
)

const field = "certificates"

var errNotOurs = ledger.Faultf(field, "no certificate matches our private key")

// entry is one of the provider's answers.
type entry struct {
	Request     string   `json:"certificate_signing_request"`
	Certificate string   `json:"certificate"`
	CA          string   `json:"ca"`
	Chain       []string `json:"chain"`
	Revoked     bool     `json:"revoked"`
}

// decode returns the newest good certificate for our key. Without one, it
// returns what is wrong with the answer that came closest and, if a new request
// would mend that, the request that it spent.
func decode(bag hooks.Bag, keys Keyring, now time.Time) (*issued, error) {
	var entries []entry
	if err := ledger.Field(bag, field, &entries, "a JSON list of certificates"); err != nil {
		return nil, err
	}
	var best, spent *issued
	var failure error
	for _, e := range entries {
		cert, err := e.judge(keys, now)
		switch {
		case err == nil && (best == nil || cert.RenewAt > best.RenewAt):
			best = cert
		case err != nil && (failure == nil || errors.Is(failure, errNotOurs)):
			spent, failure = cert, err
		}
	}
	if best != nil {
		return best, nil
	}
	return spent, cmp.Or(failure, refusal(bag))
}

// refusal returns the provider's own reason for issuing nothing, if it gave one.
func refusal(bag hooks.Bag) error {
	var refusals []struct {
		Error struct{ Name, Message string }
	}
	if err := ledger.Field(bag, "request_errors", &refusals, "a JSON list of errors"); err != nil || len(refusals) == 0 {
		return err
	}
	reason := refusals[0].Error
	return ledger.Faultf("request_errors", "the provider refused our request: %s", cmp.Or(reason.Message, reason.Name))
}

func (e *entry) judge(keys Keyring, now time.Time) (*issued, error) {
	certs, err := pki.ParseCertificates(e.Certificate)
	if err != nil {
		return nil, ledger.Faultf(field+".certificate", "%v", err)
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
	leaf := chain[0]
	cert := &issued{
		Certificate: Certificate{Chain: pki.EncodeCertificates(chain...), CA: pki.EncodeCertificates(ca...)},
		RenewAt:     renewalTime(leaf.NotBefore, leaf.NotAfter).Unix(),
	}
	if request, err := pki.ParseRequest(e.Request); err == nil {
		cert.Request = digest.Of(request.Raw)
		if missing := pki.Uncovered(pki.Names(leaf), requestNames(request)); len(missing) > 0 {
			return nil, ledger.Faultf(field, "the certificate is not for %s", strings.Join(missing, ", "))
		}
	}
	switch {
	case e.Revoked:
		return &issued{Request: cert.Request}, ledger.Faultf(field, "the provider has revoked the certificate")
	case now.After(leaf.NotAfter):
		return &issued{Request: cert.Request}, ledger.Faultf(field, "the certificate expired on %s", leaf.NotAfter.Format(time.DateTime))
	case now.Add(pki.ClockSkew).Before(leaf.NotBefore):
		fault := ledger.Faultf(field, "the certificate is not valid until %s", leaf.NotBefore.Format(time.DateTime))
		fault.Passing = true
		return nil, fault
	}
	return cert, nil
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
