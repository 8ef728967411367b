package certificates_test

import (
	"crypto/x509"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/internal/dev/costest"
	"github.com/holdfast-ingress/holdfast/internal/dev/testca"
	"github.com/holdfast-ingress/holdfast/internal/pki"
	"github.com/holdfast-ingress/holdfast/relation"
	"github.com/holdfast-ingress/holdfast/relation/certificates"
)

// keyed is a requirer of two names whose keys are in a secret.
type keyed struct {
	*harness.Model
	t        *testing.T
	edge, ca *harness.App
	rel      *harness.Relation
	kind     certificates.KeyType
}

func newKeyed(t *testing.T) *keyed {
	k := &keyed{Model: harness.NewModel(t, "lab"), t: t}
	k.ca, k.edge = k.Deploy("ca", nil), k.Deploy("edge", costest.Charm(func(l *relation.Ledger) error {
		keys := &certificates.SecretKeyring{Hook: l.Hook(), Label: "tls"}
		set, err := certificates.RequireSet(l, "tls", keys)
		require.NoError(t, err)
		err = set.Ask(certificates.Order{KeyType: k.kind, Requests: []certificates.Request{{Names: []string{"a.test"}}, {Names: []string{"b.test"}}}})
		for _, cert := range set.Certificates("a.test", "b.test") {
			key, err := keys.PEM(cert.KeyID)
			require.NoError(t, err)
			require.NotEmpty(t, key, "the key of a served certificate is gone")
		}
		return err
	}))
	k.rel = k.Relate("edge:tls", "ca:certificates")
	k.Settle()
	return k
}

// requests returns what is asked for, by name.
func (k *keyed) requests() map[string]*x509.CertificateRequest {
	byName := map[string]*x509.CertificateRequest{}
	for _, text := range testca.Requests(k.rel.AppBag(k.edge)) {
		request, err := pki.ParseRequest(text)
		require.NoError(k.t, err)
		byName[request.DNSNames[0]] = request
	}
	return byName
}

// answer signs every request, and then revokes the certificate for one name.
func (k *keyed) answer(revoked string) {
	var answers []testca.Answer
	for _, text := range testca.Requests(k.rel.AppBag(k.edge)) {
		answer, err := issuer.Sign(text, testca.Leaf{})
		require.NoError(k.t, err)
		answers = append(answers, answer)
	}
	k.hears(testca.Bag(answers...))
	var entries []map[string]any
	require.NoError(k.t, json.Unmarshal([]byte(testca.Bag(answers...)["certificates"]), &entries))
	for i := range entries {
		entries[i]["revoked"] = testca.Names(answers[i].Request)[0] == revoked
	}
	text, err := json.Marshal(entries)
	require.NoError(k.t, err)
	k.hears(harness.Bag{"certificates": string(text)})
}

func (k *keyed) hears(bag harness.Bag) {
	k.rel.ReplaceAppBag(k.ca, bag)
	k.Settle()
	k.UpdateStatus()
	k.Settle()
}

func TestARevokedCertificateIsAskedForWithANewKey(t *testing.T) {
	k := newKeyed(t)
	before := k.requests()
	assert.Equal(t, x509.ECDSA, before["a.test"].PublicKeyAlgorithm)

	k.answer("b.test")

	after := k.requests()
	assert.NotEqual(t, before["b.test"].PublicKey, after["b.test"].PublicKey)
	assert.Equal(t, before["a.test"].Raw, after["a.test"].Raw, "the other certificate is not asked for again")
	k.answer("")
	assert.Equal(t, after, k.requests())
}

func TestAKeyBecomesRSAOnlyWhileItHasNoCertificate(t *testing.T) {
	algorithm := func(k *keyed) x509.PublicKeyAlgorithm { return k.requests()["a.test"].PublicKeyAlgorithm }
	refuse := func(k *keyed, reason string) {
		k.hears(harness.Bag{"request_errors": testca.Refusals(reason, testca.Requests(k.rel.AppBag(k.edge))...)})
	}

	k := newKeyed(t)
	refuse(k, "no such domain")
	assert.Equal(t, x509.ECDSA, algorithm(k))
	refuse(k, "role requires keys of type rsa")
	assert.Equal(t, x509.RSA, algorithm(k))
	asked := k.requests()
	k.answer("")
	assert.Equal(t, asked, k.requests())

	k = newKeyed(t)
	k.kind = certificates.RSA
	k.hears(nil)
	assert.Equal(t, x509.RSA, algorithm(k))

	k = newKeyed(t)
	k.answer("")
	k.kind = certificates.RSA
	k.UpdateStatus()
	k.Settle()
	assert.Equal(t, x509.ECDSA, algorithm(k))
}
