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

const (
	field       = "certificates"
	refusalsKey = "request_errors"
)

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

// wireRefusal is a provider's own reason for not answering a request.
type wireRefusal struct {
	Request string `json:"csr"`
	Error   struct{ Name, Message, Reason string }
}

func (r *wireRefusal) fault() error {
	reason := cmp.Or(r.Error.Message, r.Error.Name, "it gave no reason")
	if r.Error.Reason != "" {
		reason += " (" + r.Error.Reason + ")"
	}
	return ledger.Faultf(refusalsKey, "the provider refused our request: %s", reason)
}

// refusal returns the provider's reason for issuing nothing, if it gave one.
func refusal(bag hooks.Bag) error {
	var refusals []wireRefusal
	if err := ledger.Field(bag, refusalsKey, &refusals, "a JSON list of errors"); err != nil || len(refusals) == 0 {
		return err
	}
	return refusals[0].fault()
}

// judge returns an answer as a [Requirer] stores it. With a fault that a new
// request would mend, it also returns the request that is spent.
func (e *entry) judge(keys Keyring, now time.Time) (*issued, error) {
	g, err := e.read(keys)
	if err != nil {
		return nil, err
	}
	if err := e.lapse(g, now); err != nil {
		return &issued{Request: g.Request}, err
	}
	if early(g, now) {
		fault := ledger.Faultf(field, "the certificate is not valid until %s", time.Unix(g.From, 0).UTC().Format(time.DateTime))
		fault.Passing = true
		return nil, fault
	}
	return &issued{Certificate: Certificate{Chain: g.Leaf + g.Issuers, CA: g.CA}, Request: g.Request, RenewAt: g.renewAt().Unix()}, nil
}

// lapse returns why a certificate that was good is no longer.
func (e *entry) lapse(g *granted, now time.Time) error {
	switch until := time.Unix(g.Until, 0).UTC(); {
	case e.Revoked:
		return ledger.Faultf(field, "the provider has revoked the certificate")
	case now.After(until):
		return ledger.Faultf(field, "the certificate expired on %s", until.Format(time.DateTime))
	}
	return nil
}

func early(g *granted, now time.Time) bool { return now.Add(pki.ClockSkew).Unix() < g.From }

// read returns the certificate in an answer, if it is for our key and for the names
// of its request.
func (e *entry) read(keys Keyring) (*granted, error) {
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
	g := grant(chain, pki.EncodeCertificates(ca...), "")
	if request, err := pki.ParseRequest(e.Request); err == nil {
		g.Request = digest.Of(request.Raw)
		if missing := pki.Uncovered(g.Names, requestNames(request)); len(missing) > 0 {
			return nil, ledger.Faultf(field, "the certificate is not for %s", strings.Join(missing, ", "))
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
