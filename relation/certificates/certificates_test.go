package certificates_test

import (
	"crypto"
	"crypto/x509"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/dev/costest"
	"github.com/holdfast-ingress/holdfast/internal/dev/testca"
	"github.com/holdfast-ingress/holdfast/internal/pki"
	"github.com/holdfast-ingress/holdfast/relation"
	"github.com/holdfast-ingress/holdfast/relation/certificates"
)

const requestsKey = "certificate_signing_requests"

var (
	root   = testca.New("root")
	issuer = root.Intermediate("issuer")
)

// keyring has one key, in memory. err stands for a failure to read a secret.
type keyring struct {
	key crypto.Signer
	err error
}

func (k *keyring) Signer(crypto.PublicKey, certificates.KeyType) (crypto.Signer, error) {
	return k.key, k.err
}

func (k *keyring) Replace(certificates.KeyType, []string) (crypto.Signer, error) { return k.key, k.err }

func (k *keyring) Holds(public crypto.PublicKey) (bool, error) {
	return k.key.Public().(interface{ Equal(crypto.PublicKey) bool }).Equal(public), k.err
}

// server is a requirer, whose provider's bag the test writes.
type server struct {
	*harness.Model
	t        *testing.T
	edge, ca *harness.App
	rel      *harness.Relation
	keys     *keyring
	request  certificates.Request
	adopt    string

	// What the latest hook was given.
	served  certificates.Certificate
	awaited bool
	refusal string
	err     error
}

func newServer(t *testing.T) *server {
	s := &server{Model: harness.NewModel(t, "lab"), t: t, keys: &keyring{key: testca.NewKey()}}
	s.request.Names = []string{"edge.test"}
	s.edge, s.ca = s.Deploy("edge", costest.Charm(s.use)), s.Deploy("ca", nil)
	s.rel = s.Relate("edge:tls", "ca:certificates")
	s.Settle()
	return s
}

func (s *server) use(l *relation.Ledger) error {
	r, err := certificates.RequireSet(l, "tls", s.keys)
	if err != nil {
		return err
	}
	if s.adopt != "" {
		r.Adopt(s.adopt)
	}
	r.Keep("edge.test")
	s.served, s.awaited = certificates.Certificate{}, false
	for _, cert := range r.Certificates("edge.test") {
		s.served, s.awaited = cert.Certificate, cert.Withdrawn
	}
	s.refusal, s.err = r.Refusals()["edge.test"], r.Ask(certificates.Order{Requests: []certificates.Request{s.request}})
	return nil
}

func (s *server) sent() string { return s.rel.AppBag(s.edge)[requestsKey] }

func (s *server) csr() *x509.CertificateRequest {
	request, err := pki.ParseRequest(s.answer(testca.Leaf{}).Request)
	require.NoError(s.t, err)
	return request
}

func (s *server) answer(leaf testca.Leaf) testca.Answer {
	answer, err := issuer.Answer(s.rel.AppBag(s.edge), leaf)
	require.NoError(s.t, err)
	return answer
}

func (s *server) hears(bag harness.Bag) {
	s.rel.ReplaceAppBag(s.ca, bag)
	s.Settle()
}

// issue has the provider answer the present request, which must be accepted.
func (s *server) issue(leaf testca.Leaf) testca.Answer {
	answer := s.answer(leaf)
	s.hears(testca.Bag(answer))
	require.Equal(s.t, hooks.Active(""), s.edge.Unit(0).Status())
	require.True(s.t, strings.HasPrefix(s.served.Chain, answer.Certificate))
	return answer
}

func (s *server) tick() {
	s.UpdateStatus()
	s.Settle()
}

func TestTheRequestOnTheWire(t *testing.T) {
	s := newServer(t)
	long := strings.Repeat("a", 60) + ".long.test"
	s.request = certificates.Request{Names: []string{long, "*.edge.test", "192.0.2.7"}, Also: []string{"extra.test"}}
	s.tick()

	assert.Regexp(t, `^\[{"certificate_signing_request":"-----BEGIN CERTIFICATE REQUEST-----\\n[^"]+REQUEST-----","ca":false}]$`, s.sent())
	csr := s.csr()
	assert.NoError(t, csr.CheckSignature())
	assert.Equal(t, s.keys.key.Public(), csr.PublicKey)
	assert.Equal(t, "*.edge.test", csr.Subject.CommonName, "the first name that fits")
	assert.Equal(t, []string{long, "*.edge.test", "extra.test"}, csr.DNSNames)
	require.Len(t, csr.IPAddresses, 1)
	assert.Equal(t, "192.0.2.7", csr.IPAddresses[0].String())
	assert.Zero(t, s.served)

	s.request = certificates.Request{}
	s.tick()
	assert.ErrorContains(t, s.err, "no names")
	assert.ErrorIs(t, s.err, relation.ErrInvalidRequest)
}

func TestTheRequestChangesOnlyWhenItMust(t *testing.T) {
	for name, c := range map[string]struct {
		event func(*server)
		stays bool
	}{
		"a new pod":      {func(s *server) { s.edge.Unit(0).Churn() }, true},
		"a new leader":   {func(s *server) { s.edge.Scale(2); s.Settle(); s.edge.Elect(1) }, true},
		"lost state":     {func(s *server) { s.edge.Unit(0).ReplaceState(nil) }, true},
		"an extra name":  {func(s *server) { s.request.Also = []string{"extra.test"} }, true},
		"a needed name":  {func(s *server) { s.request.Names = []string{"edge.test", "shop.test"} }, false},
		"a new key":      {func(s *server) { s.keys.key = testca.NewKey() }, false},
		"a damaged bag":  {func(s *server) { s.rel.SetAppBag(s.edge, harness.Bag{requestsKey: "{{"}) }, false},
		"two thirds old": {func(s *server) { s.issue(testca.Leaf{From: -21 * time.Hour, Until: 9 * time.Hour}) }, false},
		"less old":       {func(s *server) { s.issue(testca.Leaf{From: -19 * time.Hour, Until: 11 * time.Hour}) }, true},
	} {
		t.Run(name, func(t *testing.T) {
			s := newServer(t)
			s.issue(testca.Leaf{})
			before := s.sent()
			c.event(s)
			s.tick()
			assert.Equal(t, c.stays, before == s.sent())
			assert.Subset(t, s.csr().DNSNames, s.request.Names)
			assert.NotZero(t, s.served)
		})
	}
}

func TestARequestInUnitModeMovesToTheApplicationsBag(t *testing.T) {
	s := newServer(t)
	request := s.sent()
	s.rel.ReplaceAppBag(s.edge, nil)
	s.rel.SetUnitBag(s.edge.Unit(0), harness.Bag{requestsKey: request})
	s.tick()
	assert.Equal(t, request, s.sent())
}

func TestTheLeafIsFoundByItsKeyAndTheChainIsPutInOrder(t *testing.T) {
	stranger := issuer.Issue(testca.Leaf{Key: testca.NewKey().Public(), Names: []string{"edge.test"}})
	for name, arrange := range map[string]func(a *testca.Answer){
		"leaf first":          func(a *testca.Answer) { a.Chain = []string{a.Certificate, issuer.PEM, root.PEM} },
		"leaf last":           func(a *testca.Answer) { a.Chain = []string{root.PEM, issuer.PEM, a.Certificate} },
		"no leaf":             func(a *testca.Answer) { a.Chain = []string{issuer.PEM} },
		"a bundle, no chain":  func(a *testca.Answer) { a.Certificate, a.Chain = issuer.PEM+a.Certificate, nil },
		"only in the chain":   func(a *testca.Answer) { a.Certificate = root.PEM },
		"among junk":          func(a *testca.Answer) { a.Chain = []string{"junk", stranger, issuer.PEM, issuer.PEM} },
		"with no CSR to show": func(a *testca.Answer) { a.Request = "" },
	} {
		t.Run(name, func(t *testing.T) {
			s := newServer(t)
			answer := s.answer(testca.Leaf{})
			want := certificates.Certificate{Chain: answer.Certificate + issuer.PEM + root.PEM, CA: root.PEM}
			answer.CA = root.PEM
			arrange(&answer)
			s.hears(testca.Bag(testca.Answer{Certificate: stranger}, answer))
			assert.Equal(t, want, s.served)
		})
	}
}

func TestARenewalServesTheOldCertificateUntilTheNewOneComes(t *testing.T) {
	s := newServer(t)
	first := s.sent()
	old := s.issue(testca.Leaf{From: -23 * time.Hour, Until: time.Hour})
	served := s.served
	assert.Equal(t, first, s.sent(), "only update-status renews")

	s.tick()
	second := s.sent()
	assert.NotEqual(t, first, second)
	s.tick()
	assert.Equal(t, second, s.sent(), "one renewal is enough")

	s.hears(testca.Bag())
	assert.Equal(t, served, s.served)
	assert.True(t, s.awaited)
	assert.Equal(t, hooks.Active(""), s.edge.Unit(0).Status())

	renewed := s.answer(testca.Leaf{})
	s.hears(testca.Bag(renewed, old))
	assert.Equal(t, renewed.Certificate+issuer.PEM, s.served.Chain)
	assert.False(t, s.awaited)

	s.rel.Remove()
	s.Settle()
	assert.Zero(t, s.served)
}

func TestABadBagLeavesTheOldCertificate(t *testing.T) {
	for _, c := range []struct{ key, value, problem string }{
		{"certificates", "{{", `certificates: expected a JSON list of certificates, got "{{"`},
		{"certificates", `[{"chain": 7}]`, "certificates: expected a JSON list of certificates"},
		{"certificates", "[{}]", "certificates.certificate: expected PEM text"},
		{"request_errors", `[{"error": {"name": "NO", "message": "not\u001b yours"}}]`, "request_errors: the provider refused our request: not yours"},
	} {
		t.Run(c.problem, func(t *testing.T) {
			s := newServer(t)
			s.issue(testca.Leaf{})
			served, request := s.served, s.sent()
			s.hears(harness.Bag{c.key: c.value})
			s.tick()
			status := s.edge.Unit(0).Status()
			assert.Equal(t, hooks.StatusBlocked, status.Name)
			assert.Contains(t, status.Message, "tls:0 ca: "+c.problem)
			assert.Equal(t, served, s.served)
			assert.Equal(t, request, s.sent())
			s.issue(testca.Leaf{})
		})
	}
}

func TestABadAnswerLeavesTheOldCertificate(t *testing.T) {
	for _, c := range []struct {
		leaf               testca.Leaf
		refusal            string
		revoked, asksAgain bool
	}{
		{leaf: testca.Leaf{Key: testca.NewKey().Public()}, refusal: "certificates: no certificate matches our private key"},
		{leaf: testca.Leaf{Names: []string{"other.test"}}, refusal: "certificates: the certificate is not for edge.test"},
		{leaf: testca.Leaf{Until: -time.Minute}, refusal: "certificates: the certificate expired on ", asksAgain: true},
		{revoked: true, refusal: "certificates: the provider has revoked the certificate", asksAgain: true},
	} {
		t.Run(c.refusal, func(t *testing.T) {
			s := newServer(t)
			s.issue(testca.Leaf{})
			served, request := s.served, s.sent()
			answer := s.answer(c.leaf)
			answer.Revoked = c.revoked
			s.hears(testca.Bag(answer))
			s.tick()
			assert.Contains(t, s.refusal, c.refusal)
			assert.Equal(t, served, s.served)
			assert.Equal(t, c.asksAgain, request != s.sent())
			s.issue(testca.Leaf{})
			assert.Empty(t, s.refusal)
		})
	}
}

func TestACertificateIsNotServedBeforeItIsValid(t *testing.T) {
	s := newServer(t)
	s.issue(testca.Leaf{})
	served, request := s.served, s.sent()
	s.hears(testca.Bag(s.answer(testca.Leaf{From: 12 * time.Hour, Until: 100 * 24 * time.Hour})))
	s.tick()
	assert.Equal(t, served, s.served)
	assert.Equal(t, request, s.sent())
}

func TestAnAnswerIsJudgedAgainOnceTheKeyringWorks(t *testing.T) {
	s := newServer(t)
	s.keys.err = errors.New("the secret backend is down")
	s.hears(testca.Bag(s.answer(testca.Leaf{})))
	assert.Zero(t, s.served)

	s.keys.err = nil
	s.tick()
	assert.NotZero(t, s.served)
}

func TestOnlyAChainForOurKeyIsAdopted(t *testing.T) {
	s := newServer(t)
	s.adopt = s.answer(testca.Leaf{Key: testca.NewKey().Public()}).Certificate
	s.tick()
	assert.Zero(t, s.served)

	chain := s.answer(testca.Leaf{}).Certificate + issuer.PEM
	s.adopt = chain
	s.tick()
	s.adopt = ""
	s.tick()
	assert.Equal(t, chain, s.served.Chain)
	s.issue(testca.Leaf{})
}
