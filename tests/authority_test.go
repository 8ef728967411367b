package tests_test

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
)

const day = 24 * time.Hour

// validity is a certificate's life, counted from now.
type validity struct{ from, until time.Duration }

var (
	fresh   = validity{-time.Hour, 90 * day}
	ageing  = validity{-80 * day, 3 * day}
	expired = validity{-90 * day, -day}
)

// authority is a root that signs through an intermediate, so that a client
// verifies a leaf only if the chain is served with it.
type authority struct {
	t                  require.TestingT
	root, intermediate *x509.Certificate
	key                crypto.Signer
}

func newKey(t require.TestingT) crypto.Signer {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	return key
}

func newAuthority(t require.TestingT, name string) *authority {
	a := &authority{t: t, key: newKey(t)}
	ca := func(name string) *x509.Certificate {
		return &x509.Certificate{Subject: pkix.Name{CommonName: name}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}
	}
	life, root, next := validity{-365 * day, 365 * day}, ca(name+" root"), newKey(t)
	a.root = a.sign(root, root, a.key.Public(), life)
	a.intermediate = a.sign(ca(name), a.root, next.Public(), life)
	a.key = next
	return a
}

// trustedAuthority returns one that the site's visitors trust.
func (s *site) trustedAuthority(name string) *authority {
	a := newAuthority(s, name)
	s.roots.AddCert(a.root)
	return a
}

func (a *authority) sign(template, parent *x509.Certificate, public crypto.PublicKey, life validity) *x509.Certificate {
	template.NotBefore, template.NotAfter = time.Now().Add(life.from), time.Now().Add(life.until)
	der, err := x509.CreateCertificate(rand.Reader, template, parent, public, a.key)
	require.NoError(a.t, err)
	cert, err := x509.ParseCertificate(der)
	require.NoError(a.t, err)
	return cert
}

func (a *authority) issue(public crypto.PublicKey, life validity, names ...string) *x509.Certificate {
	template := &x509.Certificate{Subject: pkix.Name{CommonName: names[0]}}
	for _, name := range names {
		if ip := net.ParseIP(name); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, name)
		}
	}
	return a.sign(template, a.intermediate, public, life)
}

// options returns the charm's options for a new certificate with a key of its own.
func (a *authority) options(life validity, names ...string) (harness.Config, *x509.Certificate) {
	key := newKey(a.t)
	leaf := a.issue(key.Public(), life, names...)
	return harness.Config{"tls-cert": certPEM(a.intermediate, leaf), "tls-key": keyPEM(a.t, key)}, leaf
}

// turnOnTLS has the proxy serve a certificate that the site's visitors trust.
func (s *site) turnOnTLS() {
	s.Helper()
	options, _ := s.trustedAuthority("Site CA").options(fresh, hostname)
	s.configure(options)
}

// encodePEM leaves out the last newline, as the Python libraries do.
func encodePEM(kind string, der []byte) string {
	return strings.TrimSpace(string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
}

func certPEM(certs ...*x509.Certificate) string {
	var blocks []string
	for _, cert := range certs {
		blocks = append(blocks, encodePEM("CERTIFICATE", cert.Raw))
	}
	return strings.Join(blocks, "\n")
}

func keyPEM(t require.TestingT, key crypto.Signer) string {
	der, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	return encodePEM("PRIVATE KEY", der)
}

// issuer is an authority on the certificates relation.
type issuer struct {
	*remote
	*authority
}

type signingRequest struct {
	PEM string `json:"certificate_signing_request"`
	CA  *bool  `json:"ca"`
}

type issuedCertificate struct {
	Request     string   `json:"certificate_signing_request"`
	Certificate string   `json:"certificate"`
	CA          string   `json:"ca"`
	Chain       []string `json:"chain"`
}

const requestsKey = "certificate_signing_requests"

// relateIssuer runs no hook.
func (s *site) relateIssuer() *issuer {
	return &issuer{s.relate("certificates", "ca"), s.trustedAuthority("Scripted CA")}
}

// request returns the proxy's one request.
func (i *issuer) request() *x509.CertificateRequest {
	requests := decoded[[]signingRequest](i.t, i.received(requestsKey))
	require.Len(i.t, requests, 1)
	require.NotNil(i.t, requests[0].CA, "a Python provider ignores a bag without it")
	block, _ := pem.Decode([]byte(requests[0].PEM))
	require.NotNil(i.t, block)
	request, err := x509.ParseCertificateRequest(block.Bytes)
	require.NoError(i.t, err)
	require.NoError(i.t, request.CheckSignature())
	return request
}

// answer returns the provider's bag for a leaf, with the chain out of order.
func (i *issuer) answer(request *x509.CertificateRequest, leaf *x509.Certificate) harness.Bag {
	return harness.Bag{"certificates": quoted([]issuedCertificate{{
		Request: encodePEM("CERTIFICATE REQUEST", request.Raw), Certificate: certPEM(leaf), CA: certPEM(i.root),
		Chain: []string{certPEM(i.root), certPEM(leaf), certPEM(i.intermediate)},
	}})}
}

// grant answers the request as it stands, and settles.
func (i *issuer) grant(life validity) *x509.Certificate {
	i.site.Helper()
	request := i.request()
	leaf := i.issue(request.PublicKey, life, request.DNSNames...)
	i.send(i.answer(request, leaf))
	return leaf
}

// presents waits until a URL is served with a leaf.
func (v visitor) presents(url string, leaf *x509.Certificate) reply {
	v.site.Helper()
	return v.until(url, "with the certificate "+leaf.SerialNumber.String(), func(r reply) bool { return r.chain[0].Equal(leaf) })
}
