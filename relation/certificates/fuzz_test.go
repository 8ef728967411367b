package certificates

import (
	"crypto"
	"crypto/ed25519"
	"crypto/x509"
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

type fixedKeyring struct{}

func (fixedKeyring) Signer(crypto.PublicKey) (crypto.Signer, error) { return fixedKey, nil }

func (fixedKeyring) Holds(public crypto.PublicKey) (bool, error) {
	return fixedKey.Public().(ed25519.PublicKey).Equal(public), nil
}

func validBag(f *testing.F) hooks.Bag {
	requests, err := newRequests(fixedKey, []string{"edge.test"})
	require.NoError(f, err)
	answer, err := testca.New("root").Answer(hooks.Bag{requestsKey: requests}, testca.Leaf{})
	require.NoError(f, err)
	valid := testca.Bag(answer)
	valid["request_errors"] = `[{"csr": "", "error": {"code": 1, "name": "NO", "message": "not yours"}}]`
	return valid
}

func FuzzDecodeAnswers(f *testing.F) {
	now := time.Now()
	ledgertest.Fuzz(f, func(bag hooks.Bag) (*answers, error) { return decodeAnswers(bag, fixedKeyring{}, now) }, func(t *testing.T, a *answers) {
		for _, cert := range a.Certs {
			assert.Equal(t, pki.KeyID(fixedKey.Public()), cert.KeyID)
			assert.LessOrEqual(t, now.Unix(), cert.Until)
		}
	}, validBag(f))
}

func FuzzDecode(f *testing.F) {
	now := time.Now()
	ledgertest.Fuzz(f, func(bag hooks.Bag) (*issued, error) { return decode(bag, fixedKeyring{}, now) }, func(t *testing.T, cert *issued) {
		chain, err := pki.ParseCertificates(cert.Chain)
		require.NoError(t, err)
		assert.Equal(t, fixedKey.Public(), chain[0].PublicKey)
		assert.False(t, now.After(chain[0].NotAfter))
	}, validBag(f))
}

// FuzzParseRequests gives the requirer any text as an earlier charm's request.
func FuzzParseRequests(f *testing.F) {
	requests, err := newRequests(fixedKey, []string{"edge.test", "192.0.2.7"})
	require.NoError(f, err)
	for _, seed := range []string{requests, "[]", "[{}]", "{{"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if request := parseRequests(text); request != nil {
			_, err := x509.ParseCertificateRequest(request.Raw)
			assert.NoError(t, err)
			assert.NotPanics(t, func() { pki.KeyID(request.PublicKey) })
		}
	})
}
