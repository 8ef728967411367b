package certificates_test

import (
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/dev/testca"
	"github.com/holdfast-ingress/holdfast/internal/pki"
	"github.com/holdfast-ingress/holdfast/relation"
	"github.com/holdfast-ingress/holdfast/relation/certificates"
)

// sites is a requirer of several certificates, whose provider's bag the test writes.
type sites struct {
	*harness.Model
	t        *testing.T
	edge, ca *harness.App
	rel      *harness.Relation
	keys     *keyring
	order    certificates.Order
	earlier  bool // While set, the charm is an earlier one, whose request the test has written.

	served   map[hooks.Unit][]certificates.Issued
	ended    []certificates.Issued // of every hook so far
	expiry   map[string]time.Time
	refusals map[string]string
	err      error
}

// newSites starts with an earlier charm if that has inherited names to ask for in one request.
func newSites(t *testing.T, inherited []string, requests ...string) *sites {
	s := &sites{Model: harness.NewModel(t, "lab"), t: t, keys: &keyring{key: testca.NewKey()}, earlier: inherited != nil}
	s.served = map[hooks.Unit][]certificates.Issued{}
	s.edge, s.ca = s.Deploy("edge", s.charm, harness.Peer("peers")), s.Deploy("ca", nil)
	s.rel = s.Relate("edge:tls", "ca:certificates")
	s.want(requests...)
	if s.earlier {
		der, err := x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{DNSNames: inherited}, s.keys.key)
		require.NoError(t, err)
		request := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der})
		s.rel.SetAppBag(s.edge, harness.Bag{requestsKey: fmt.Sprintf(`[{"certificate_signing_request": %q, "ca": false}]`, request)})
	}
	return s
}

func (s *sites) charm(h *hooks.Hook) error {
	if s.earlier {
		return nil
	}
	l, err := relation.Open(h, relation.Options{Peers: "peers"})
	if err != nil {
		return err
	}
	set, err := certificates.RequireSet(l, "tls", s.keys)
	if err != nil {
		return err
	}
	var names []string
	for _, request := range s.order.Requests {
		names = append(names, request.Names...)
	}
	set.Keep(names...)
	s.ended, s.expiry = append(s.ended, set.Ended()...), set.Expiry()
	s.served[h.Unit], s.refusals, s.err = set.Certificates(names...), set.Refusals(), set.Ask(s.order)
	return l.Commit()
}

// want sets the requests, each as names with spaces between, and lets time pass.
func (s *sites) want(requests ...string) {
	s.order.Requests = nil
	for _, names := range requests {
		s.order.Requests = append(s.order.Requests, certificates.Request{Names: strings.Fields(names)})
	}
	s.tick()
}

func (s *sites) tick() {
	s.Settle()
	s.UpdateStatus()
	s.Settle()
}

func (s *sites) sent() []string { return testca.Requests(s.rel.AppBag(s.edge)) }

func (s *sites) asked() (requests []string) {
	for _, request := range s.sent() {
		requests = append(requests, strings.Join(testca.Names(request), " "))
	}
	return requests
}

func (s *sites) sign(leaf testca.Leaf, requests ...string) (answers []testca.Answer) {
	for _, request := range requests {
		answer, err := issuer.Sign(request, leaf)
		require.NoError(s.t, err)
		answers = append(answers, answer)
	}
	return answers
}

func (s *sites) hears(answers ...testca.Answer) {
	s.rel.ReplaceAppBag(s.ca, testca.Bag(answers...))
	s.Settle()
}

// serves checks that every unit has just these certificates.
func (s *sites) serves(answers ...testca.Answer) {
	s.t.Helper()
	var want []string
	for _, answer := range answers {
		want = append(want, answer.Certificate+issuer.PEM)
	}
	for _, unit := range s.edge.Units() {
		var got []string
		for _, cert := range s.served[unit.Name()] {
			got = append(got, cert.Chain)
		}
		assert.Equal(s.t, want, got, unit.Name())
	}
}

var old = testca.Leaf{From: -23 * time.Hour, Until: time.Hour}

func TestEachRequestComesAndGoesByItself(t *testing.T) {
	s := newSites(t, nil, "edge.test", "shop.test www.shop.test")
	first := s.sent()
	s.want("edge.test", "blog.test", "shop.test www.shop.test")
	assert.Equal(t, first, s.sent()[:2])
	answers := s.sign(testca.Leaf{}, s.sent()...)
	s.hears(answers...)
	s.serves(answers[0], answers[2], answers[1])

	s.want("edge.test", "shop.test")
	assert.Equal(t, []string{"edge.test", "shop.test"}, s.asked())
	assert.Equal(t, first[0], s.sent()[0])
	s.hears(answers[0])
	s.serves(answers[0], answers[1])
	assert.NotContains(t, fmt.Sprint(s.edge.Unit(0).State()), "blog.test")
}

func TestNoNameIsAskedForBesideItsWildcard(t *testing.T) {
	s := newSites(t, nil, "edge.test", "a.edge.test *.edge.test", "b.edge.test", "c.edge.test c.test c.test", "x.y.edge.test", "c.test")
	assert.Equal(t, []string{"edge.test", "*.edge.test", "c.test", "x.y.edge.test"}, s.asked())
}

func TestARefusalHarmsNoOtherName(t *testing.T) {
	s := newSites(t, nil, "edge.test", "typo.test", "short.test www.short.test")
	sent := s.sent()
	answers := slices.Concat(s.sign(testca.Leaf{}, sent[0]), s.sign(testca.Leaf{Names: []string{"short.test"}}, sent[2]))
	s.rel.SetAppBag(s.ca, harness.Bag{"certificates": testca.Bag(answers...)["certificates"], "request_errors": testca.Refusals("not yours", sent[1])})
	s.tick()
	s.serves(answers[0])
	assert.Equal(t, map[string]string{
		"typo.test":      "the provider refused our request: not yours",
		"short.test":     "certificates: the certificate is not for www.short.test",
		"www.short.test": "certificates: the certificate is not for www.short.test",
	}, s.refusals)
	assert.Equal(t, sent, s.sent())

	s.order.Retry = true
	s.tick()
	assert.Equal(t, sent[0], s.sent()[0])
	assert.NotContains(t, s.sent(), sent[1])
}

func TestEachCertificateIsRenewedByItselfOnEveryReplica(t *testing.T) {
	s := newSites(t, nil, "edge.test", "shop.test")
	sent := s.sent()
	edge, shop := s.sign(testca.Leaf{}, sent[0])[0], s.sign(old, sent[1])[0]
	s.hears(edge, shop)
	assert.Equal(t, sent, s.sent(), "only update-status renews")
	s.tick()
	renewal := s.sent()
	assert.Equal(t, sent[0], renewal[0])
	assert.NotEqual(t, sent[1], renewal[1])

	s.hears(edge)
	s.edge.Scale(2)
	s.tick()
	s.serves(edge, shop)
	assert.True(t, s.served["edge/1"][1].Withdrawn)
	assert.Equal(t, renewal, s.sent(), "one renewal is enough")

	s.edge.Elect(1)
	renewed := s.sign(testca.Leaf{}, renewal[1])[0]
	s.hears(renewed)
	s.serves(edge, renewed)
	s.rel.Remove()
	s.Settle()
	s.serves()
}

func TestAnInheritedRequestStaysUntilItsRenewal(t *testing.T) {
	combined := []string{"edge.test", "gone.test", "shop.test"}
	refresh := func(s *sites) {
		s.earlier = false
		s.edge.Unit(0).Churn()
		s.Settle()
	}
	t.Run("answered", func(t *testing.T) {
		s := newSites(t, combined, "edge.test", "shop.test")
		s.order.Requests[0].Also = []string{"*.edge.test"}
		bag, answer := s.rel.AppBag(s.edge), s.sign(old, s.sent()...)[0]
		s.hears(answer)
		refresh(s)
		s.hears()
		assert.Equal(t, bag, s.rel.AppBag(s.edge))
		s.serves(answer)

		s.tick()
		assert.Equal(t, []string{"*.edge.test edge.test", "shop.test"}, s.asked())
		edge := s.sign(testca.Leaf{}, s.sent()[0])[0]
		s.hears(edge)
		s.serves(edge, answer)
	})
	t.Run("refused", func(t *testing.T) {
		s := newSites(t, combined, "edge.test", "gone.test", "shop.test")
		sent := s.sent()
		refresh(s)
		s.tick()
		assert.Equal(t, sent, s.sent())
		s.rel.SetAppBag(s.ca, harness.Bag{"request_errors": testca.Refusals("no", sent...)})
		s.Settle()
		assert.Equal(t, []string{"edge.test", "gone.test", "shop.test"}, s.asked())
	})
	t.Run("unanswered, with a name that is gone", func(t *testing.T) {
		s := newSites(t, combined, "edge.test", "shop.test")
		refresh(s)
		assert.Equal(t, []string{"edge.test", "shop.test"}, s.asked())
	})
}

func TestTheSubjectIsInEveryRequest(t *testing.T) {
	s := newSites(t, nil, "edge.test", "shop.test")
	var err error
	s.order.Subject, err = pki.ParseSubject(`O="Example, Inc.", OU=b, OU=a, c=de, emailAddress=ops@example.com`)
	require.NoError(t, err)
	s.tick()
	sent := s.sent()
	for _, text := range sent {
		request, err := pki.ParseRequest(text)
		require.NoError(t, err)
		assert.Equal(t, []string{"Example, Inc."}, request.Subject.Organization)
		assert.Equal(t, request.DNSNames[0], request.Subject.CommonName)
	}
	s.tick()
	assert.Equal(t, sent, s.sent())
	s.order.Subject = pkix.Name{}
	s.tick()
	assert.NotContains(t, s.sent(), sent[0])
}

func TestTheMostNamesFitInUnitState(t *testing.T) {
	var names []string
	for n := range certificates.MaxNames {
		names = append(names, fmt.Sprintf("site-%d.test", n))
	}
	s := newSites(t, nil, names...)
	sent := s.sent()
	for range 2 {
		answers := s.sign(testca.Leaf{}, sent...)
		s.hears(answers...)
		s.serves(answers...)
	}
	s.want(append(names, "more.test")...)
	assert.EqualError(t, s.err, "cannot ask for certificates for more than the limit of 300 names")
	assert.Equal(t, sent, s.sent())
}

func TestOnlyTheHookThatEndsTheRelationHasItsCertificates(t *testing.T) {
	s := newSites(t, nil, "edge.test")
	answer := s.sign(testca.Leaf{}, s.sent()...)[0]
	s.hears(answer)
	s.hears()
	assert.Empty(t, s.ended, "a provider's silence ends nothing")

	s.rel.Remove()
	s.tick()
	s.serves()
	assert.Empty(t, s.expiry)
	require.Len(t, s.ended, 1)
	assert.Equal(t, answer.Certificate+issuer.PEM, s.ended[0].Chain)
	assert.True(t, s.ended[0].Withdrawn)
}

func TestANameExpiresWithItsLastValidCertificate(t *testing.T) {
	s := newSites(t, nil, "edge.test", "shop.test www.shop.test", "late.test")
	assert.Empty(t, s.expiry)
	sent := s.sent()
	s.hears(slices.Concat(
		s.sign(testca.Leaf{Until: 48 * time.Hour}, sent[0], sent[1]),
		s.sign(testca.Leaf{Until: 72 * time.Hour}, sent[0]),
		s.sign(testca.Leaf{From: 12 * time.Hour, Until: 96 * time.Hour}, sent...),
	)...)
	assert.Len(t, s.expiry, 3, "late.test has none that is valid yet")
	for name, left := range map[string]time.Duration{"edge.test": 72 * time.Hour, "shop.test": 48 * time.Hour, "www.shop.test": 48 * time.Hour} {
		assert.WithinDuration(t, time.Now().Add(left), s.expiry[name], time.Minute, name)
	}
}
