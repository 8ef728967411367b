package charm

import (
	"crypto"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"net"
	"time"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/internal/pki"
)

// certificateLife is how long the fake authority's certificates last.
const certificateLife = 90 * 24 * time.Hour

// fakeCA is an authority that signs what a test tells it to.
type fakeCA struct {
	cert *x509.Certificate
	key  crypto.Signer
	pem  string
}

func newCA() *fakeCA {
	ca := &fakeCA{key: must(fastKey()), cert: &x509.Certificate{
		Subject: pkix.Name{CommonName: "Test CA"}, NotBefore: epoch.Add(-time.Hour), NotAfter: epoch.AddDate(30, 0, 0),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}}
	ca.cert = ca.sign(ca.cert, ca.key.Public())
	ca.pem = pki.EncodeCertificates(ca.cert)
	return ca
}

func (ca *fakeCA) sign(template *x509.Certificate, public crypto.PublicKey) *x509.Certificate {
	return must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, template, ca.cert, public, ca.key))))
}

// issue returns a certificate in PEM that is good from a time on.
func (ca *fakeCA) issue(public crypto.PublicKey, from time.Time, names ...string) string {
	template := &x509.Certificate{Subject: pkix.Name{CommonName: names[0]}, NotBefore: from, NotAfter: from.Add(certificateLife)}
	for _, name := range names {
		if ip := net.ParseIP(name); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, name)
		}
	}
	return pki.EncodeCertificates(ca.sign(template, public))
}

// pair returns a certificate and its new key in PEM, for the TLS options.
func (ca *fakeCA) pair(from time.Time, names ...string) (cert, key string) {
	signer := must(fastKey())
	return ca.issue(signer.Public(), from, names...), must(pki.EncodeKey(signer))
}

// answer returns a provider's bag that answers the request in a requirer's, or
// nil if that holds none.
func (ca *fakeCA) answer(requirer harness.Bag, from time.Time) harness.Bag {
	type entry struct {
		Request     string   `json:"certificate_signing_request"`
		Certificate string   `json:"certificate"`
		CA          string   `json:"ca"`
		Chain       []string `json:"chain"`
	}
	text := requirer["certificate_signing_requests"]
	if text == "" {
		return nil
	}
	var requests []struct {
		Request string `json:"certificate_signing_request"`
	}
	if err := json.Unmarshal([]byte(text), &requests); err != nil {
		panic(err)
	}
	entries := make([]entry, len(requests))
	for i := range entries {
		e := &entries[i]
		e.Request = requests[i].Request
		request := must(pki.ParseRequest(e.Request))
		names := pki.Names(&x509.Certificate{DNSNames: request.DNSNames, IPAddresses: request.IPAddresses})
		e.Certificate, e.CA = ca.issue(request.PublicKey, from, names...), ca.pem
		e.Chain = []string{e.Certificate, ca.pem}
	}
	return harness.Bag{"certificates": string(must(json.Marshal(entries)))}
}

// must is for what fails only if a test itself is wrong.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
