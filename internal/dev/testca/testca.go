// Package testca is a certificate authority for tests and benchmarks. It panics
// where only a broken source of randomness could make it fail.
package testca

import (
	"cmp"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"fmt"
	"net"
	"time"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/pki"
)

// An Authority signs certificates.
type Authority struct {
	PEM  string // its own certificate
	cert *x509.Certificate
	key  crypto.Signer
}

// New returns a root authority.
func New(name string) *Authority { return new(Authority).Intermediate(name) }

// Intermediate returns an authority that a has signed.
func (a *Authority) Intermediate(name string) *Authority {
	key, now := NewKey(), time.Now()
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotBefore: now.AddDate(-1, 0, 0), NotAfter: now.AddDate(10, 0, 0),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	if a.cert == nil {
		a = &Authority{cert: template, key: key}
	}
	cert := a.sign(template, key.Public())
	return &Authority{PEM: pki.EncodeCertificates(cert), cert: cert, key: key}
}

// NewKey returns a private key of a kind that is quick to make.
func NewKey() crypto.Signer { return must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)) }

// A Leaf describes a server's certificate.
type Leaf struct {
	Key   crypto.PublicKey
	Names []string // DNS names or IP addresses
	// From and Until are counted from now, and default to an hour ago and in a day.
	From, Until time.Duration
}

// Issue returns a server's certificate in PEM.
func (a *Authority) Issue(leaf Leaf) string {
	now := time.Now()
	template := &x509.Certificate{
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		NotBefore:   now.Add(cmp.Or(leaf.From, -time.Hour)), NotAfter: now.Add(cmp.Or(leaf.Until, 24*time.Hour)),
	}
	for _, name := range leaf.Names {
		if ip := net.ParseIP(name); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, name)
		}
	}
	return pki.EncodeCertificates(a.sign(template, leaf.Key))
}

func (a *Authority) sign(template *x509.Certificate, key crypto.PublicKey) *x509.Certificate {
	return must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, template, a.cert, key, a.key))))
}

// An Answer is one of a tls-certificates provider's.
type Answer struct {
	Request     string   `json:"certificate_signing_request"`
	Certificate string   `json:"certificate"`
	CA          string   `json:"ca"`
	Chain       []string `json:"chain,omitempty"`
	Revoked     bool     `json:"revoked,omitempty"`
}

// Requests returns the signing requests in a requirer's bag, in PEM.
func Requests(requirer hooks.Bag) (texts []string) {
	var requests []struct {
		PEM string `json:"certificate_signing_request"`
	}
	_ = json.Unmarshal([]byte(requirer["certificate_signing_requests"]), &requests) // a damaged bag has none
	for _, request := range requests {
		texts = append(texts, request.PEM)
	}
	return texts
}

// Names returns the names that a request in PEM asks for, in order.
func Names(requestPEM string) []string {
	request := must(pki.ParseRequest(requestPEM))
	return pki.Names(&x509.Certificate{DNSNames: request.DNSNames, IPAddresses: request.IPAddresses})
}

// Answer answers the one request in a requirer's bag.
func (a *Authority) Answer(requirer hooks.Bag, leaf Leaf) (Answer, error) {
	requests := Requests(requirer)
	if len(requests) != 1 {
		return Answer{}, fmt.Errorf("cannot find one certificate request in %q", requirer)
	}
	return a.Sign(requests[0], leaf)
}

// Sign answers a request in PEM. The key and names that leaf leaves out are those
// of the request.
func (a *Authority) Sign(requestPEM string, leaf Leaf) (Answer, error) {
	request, err := pki.ParseRequest(requestPEM)
	if err != nil {
		return Answer{}, fmt.Errorf("cannot parse the certificate request: %w", err)
	}
	if leaf.Key == nil {
		leaf.Key = request.PublicKey
	}
	if leaf.Names == nil {
		leaf.Names = Names(requestPEM)
	}
	cert := a.Issue(leaf)
	return Answer{Request: requestPEM, Certificate: cert, CA: a.PEM, Chain: []string{cert, a.PEM}}, nil
}

// Bag returns the application bag of a provider with these answers.
func Bag(answers ...Answer) hooks.Bag {
	return hooks.Bag{"certificates": string(must(json.Marshal(append([]Answer{}, answers...))))}
}

// Refusals returns the value of request_errors that refuses requests for a reason.
func Refusals(reason string, requestsPEM ...string) string {
	type refusal struct {
		Request string            `json:"csr"`
		Error   map[string]string `json:"error"`
	}
	refusals := []refusal{}
	for _, request := range requestsPEM {
		refusals = append(refusals, refusal{request, map[string]string{"name": "DOMAIN_NOT_ALLOWED", "message": reason}})
	}
	return string(must(json.Marshal(refusals)))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Pair returns a certificate for the names and its key, both in PEM. It is good
// for a server and for a client.
func (a *Authority) Pair(names ...string) (cert, key string) {
	private, now := NewKey(), time.Now()
	template := &x509.Certificate{DNSNames: names, NotBefore: now.Add(-time.Hour), NotAfter: now.Add(24 * time.Hour)}
	return pki.EncodeCertificates(a.sign(template, private.Public())), must(pki.EncodeKey(private))
}
