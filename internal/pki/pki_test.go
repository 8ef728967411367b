package pki_test

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/internal/dev/testca"
	"github.com/holdfast-ingress/holdfast/internal/pki"
)

func TestKeysOfEachKindComeBack(t *testing.T) {
	rsaKey, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	_, edKey, err := ed25519.GenerateKey(rand.Reader)
	require.NoError(t, err)
	ecKey := testca.NewKey()
	sec1, err := x509.MarshalECPrivateKey(ecKey.(*ecdsa.PrivateKey))
	require.NoError(t, err)

	// OpenSSL writes an EC key after its parameters.
	texts := map[string]crypto.Signer{
		string(pem.EncodeToMemory(&pem.Block{Type: "EC PARAMETERS"})) + string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: sec1})): ecKey,
	}
	for _, key := range []crypto.Signer{rsaKey, edKey, ecKey} {
		text, err := pki.EncodeKey(key)
		require.NoError(t, err)
		texts[text] = key
	}
	for text, key := range texts {
		parsed, err := pki.ParseKey(text)
		require.NoError(t, err)
		assert.Equal(t, pki.KeyID(key.Public()), pki.KeyID(parsed.Public()))
	}
	_, err = pki.ParseKey(string(pem.EncodeToMemory(&pem.Block{Type: "ENCRYPTED PRIVATE KEY"})))
	assert.ErrorContains(t, err, "passphrase")
}

func TestChainFollowsSignaturesNotNames(t *testing.T) {
	root, key := testca.New("root"), testca.NewKey()
	issuer, namesake := root.Intermediate("issuer"), root.Intermediate("issuer")
	leaf := issuer.Issue(testca.Leaf{Key: key.Public(), Until: 48 * time.Hour})
	older := issuer.Issue(testca.Leaf{Key: key.Public()})
	certs, err := pki.ParseCertificates(root.PEM + namesake.PEM + older + issuer.PEM + leaf + root.PEM)
	require.NoError(t, err)

	chain, err := pki.Chain(certs, key.Public())
	require.NoError(t, err)
	assert.Equal(t, leaf+issuer.PEM+root.PEM, pki.EncodeCertificates(chain...))
	_, err = pki.Chain(certs, testca.NewKey().Public())
	assert.ErrorIs(t, err, pki.ErrKeyMismatch)
}

func TestAWildcardCoversOneLabel(t *testing.T) {
	wanted := []string{"gw.test", "shop.gw.test", "a.shop.gw.test", "*.gw.test"}
	assert.Equal(t, []string{"gw.test", "a.shop.gw.test"}, pki.Uncovered([]string{"*.gw.test"}, wanted))
}

func FuzzParse(f *testing.F) {
	cert, key, err := pki.SelfSigned("seed", time.Now())
	require.NoError(f, err)
	for _, seed := range []string{cert + key, cert[:100], "-----BEGIN X-----\n-----END X-----", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if request, err := pki.ParseRequest(text); err == nil {
			assert.NotEmpty(t, request.Raw)
		}
		if chain, err := pki.ParsePair(text, text); err == nil {
			again, err := pki.ParseCertificates(pki.EncodeCertificates(chain...))
			require.NoError(t, err)
			assert.Len(t, again, len(chain))
		}
	})
}
