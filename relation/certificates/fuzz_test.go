package certificates

import (
	"crypto"
	"crypto/ed25519"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/dev/ledgertest"
	"github.com/holdfast-ingress/holdfast/internal/dev/testca"
	"github.com/holdfast-ingress/holdfast/internal/pki"
)

// fixedKey is the same in every process, as the fuzzer's workers need.
var fixedKey = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))

// fixedKeyring is only ever asked what it holds.
type fixedKeyring struct{ Keyring }

func (fixedKeyring) Holds(public crypto.PublicKey) (bool, error) {
	return fixedKey.Public().(ed25519.PublicKey).Equal(public), nil
}

// requestFor returns our bag's list of one request.
func requestFor(f *testing.F, names ...string) string {
	request, err := newRequest(fixedKey, pkix.Name{}, names)
	require.NoError(f, err)
	text, err := json.Marshal([]wireRequest{request})
	require.NoError(f, err)
	return string(text)
}

func validBag(f *testing.F) hooks.Bag {
	answer, err := testca.New("root").Answer(hooks.Bag{requestsKey: requestFor(f, "edge.test")}, testca.Leaf{})
	require.NoError(f, err)
	valid := testca.Bag(answer)
	valid["request_errors"] = `[{"csr": "", "error": {"code": 1, "name": "NO", "message": "not yours"}}]`
	return valid
}

func FuzzDecodeAnswers(f *testing.F) {
	now := time.Now()
	ledgertest.Fuzz(f, func(bag hooks.Bag) (*answers, error) { return decodeAnswers(bag, fixedKeyring{}, now, false) }, func(t *testing.T, a *answers) {
		for _, cert := range a.Certs {
			assert.Equal(t, pki.KeyID(fixedKey.Public()), cert.KeyID)
			assert.LessOrEqual(t, now.Unix(), cert.Until)
			chain, err := pki.ParseCertificates(cert.Leaf + cert.Issuers)
			require.NoError(t, err)
			assert.Equal(t, fixedKey.Public(), chain[0].PublicKey)
			assert.Equal(t, cert.Until, chain[0].NotAfter.Unix())
		}
	}, validBag(f))
}

// FuzzParseSent gives the requirer any text as an earlier charm's request.
func FuzzParseSent(f *testing.F) {
	for _, seed := range []string{requestFor(f, "edge.test", "192.0.2.7"), "[]", "[{}]", "{{"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		requests, listed := parseSent(text)
		assert.LessOrEqual(t, len(requests), listed)
		for _, request := range requests {
			_, err := x509.ParseCertificateRequest(request.Raw)
			assert.NoError(t, err)
			assert.NotPanics(t, func() { pki.KeyID(request.PublicKey) })
		}
	})
}
