package tests_test

import (
	"crypto"
	"crypto/x509"
	"encoding/pem"
	"slices"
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

// requests returns all that the proxy asks for.
func (i *issuer) requests() (requests []*x509.CertificateRequest) {
	for _, wire := range decoded[[]signingRequest](i.t, i.received(requestsKey)) {
		require.NotNil(i.t, wire.CA, "a Python provider ignores a bag without it")
		block, _ := pem.Decode([]byte(wire.PEM))
		require.NotNil(i.t, block)
		request, err := x509.ParseCertificateRequest(block.Bytes)
		require.NoError(i.t, err)
		require.NoError(i.t, request.CheckSignature())
		requests = append(requests, request)
	}
	return requests
}

// request returns the proxy's one request.
func (i *issuer) request() *x509.CertificateRequest {
	requests := i.requests()
	require.Len(i.t, requests, 1)
	return requests[0]
}

// answer returns the provider's bag for a leaf.
func (i *issuer) answer(request *x509.CertificateRequest, leaf *x509.Certificate) harness.Bag {
	return testca.Bag(i.entry(request, leaf))
}

// entry has the chain out of order.
func (i *issuer) entry(request *x509.CertificateRequest, leaf *x509.Certificate) testca.Answer {
	return testca.Answer{
		Request: encodePEM("CERTIFICATE REQUEST", request.Raw), Certificate: certPEM(leaf), CA: certPEM(i.root),
		Chain: []string{certPEM(i.root), certPEM(leaf), certPEM(i.intermediate)},
	}
}

// grant answers each request but those for a name, and settles. It returns the last leaf.
func (i *issuer) grant(life validity, refused ...string) (leaf *x509.Certificate) {
	i.site.Helper()
	var answers []testca.Answer
	var refusals []string
	for _, request := range i.requests() {
		if slices.Contains(refused, request.DNSNames[0]) {
			refusals = append(refusals, encodePEM("CERTIFICATE REQUEST", request.Raw))
			continue
		}
		leaf = i.issue(request.PublicKey, life, request.DNSNames...)
		answers = append(answers, i.entry(request, leaf))
	}
	bag := testca.Bag(answers...)
	bag["request_errors"] = testca.Refusals("not your domain", refusals...)
	i.send(bag)
	return leaf
}

// presents waits until a URL is served with a leaf.
func (v visitor) presents(url string, leaf *x509.Certificate) {
	v.site.Helper()
	v.until(url, "with the certificate "+leaf.SerialNumber.String(), func(r reply) bool { return r.chain[0].Equal(leaf) })
}
