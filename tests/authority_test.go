package tests_test

import (
	"crypto"
	"crypto/x509"
	"encoding/pem"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/internal/dev/testca"
	"github.com/holdfast-ingress/holdfast/internal/pki"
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
	signer             *testca.Authority
	root, intermediate *x509.Certificate
}

func newAuthority(t require.TestingT, name string) *authority {
	root := testca.New(name + " root")
	signer := root.Intermediate(name)
	return &authority{t: t, signer: signer, root: parseCertificate(t, root.PEM), intermediate: parseCertificate(t, signer.PEM)}
}

// trustedAuthority returns one that the site's visitors trust.
func (s *site) trustedAuthority(name string) *authority {
	a := newAuthority(s, name)
	s.roots.AddCert(a.root)
	return a
}

func parseCertificate(t require.TestingT, text string) *x509.Certificate {
	certs, err := pki.ParseCertificates(text)
	require.NoError(t, err)
	return certs[0]
}

func (a *authority) issue(public crypto.PublicKey, life validity, names ...string) *x509.Certificate {
	return parseCertificate(a.t, a.signer.Issue(testca.Leaf{Key: public, Names: names, From: life.from, Until: life.until}))
}

// options returns the charm's options for a new certificate with a key of its own.
func (a *authority) options(life validity, names ...string) (harness.Config, *x509.Certificate) {
	key := testca.NewKey()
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
	return testca.Bag(testca.Answer{
		Request: encodePEM("CERTIFICATE REQUEST", request.Raw), Certificate: certPEM(leaf), CA: certPEM(i.root),
		Chain: []string{certPEM(i.root), certPEM(leaf), certPEM(i.intermediate)},
	})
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
func (v visitor) presents(url string, leaf *x509.Certificate) {
	v.site.Helper()
	v.until(url, "with the certificate "+leaf.SerialNumber.String(), func(r reply) bool { return r.chain[0].Equal(leaf) })
}
