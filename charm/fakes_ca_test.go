package charm

import (
	"crypto"
	"time"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/internal/dev/testca"
	"github.com/holdfast-ingress/holdfast/internal/pki"
)

// certificateLife is how long the fake authority's certificates last.
const certificateLife = 90 * 24 * time.Hour

// fakeCA is an authority that goes by a test's clock.
type fakeCA struct{ *testca.Authority }

func newCA() *fakeCA { return &fakeCA{testca.New("Test CA")} }

func leafFrom(from time.Time, public crypto.PublicKey, names ...string) testca.Leaf {
	return testca.Leaf{Key: public, Names: names, From: time.Until(from), Until: time.Until(from.Add(certificateLife))}
}

// pair returns a certificate and its new key in PEM, for the TLS options.
func (ca *fakeCA) pair(from time.Time, names ...string) (cert, key string) {
	signer := testca.NewKey()
	return ca.Issue(leafFrom(from, signer.Public(), names...)), must(pki.EncodeKey(signer))
}

// answer returns a provider's bag that answers the request in a requirer's, or
// nil if that holds none.
func (ca *fakeCA) answer(requirer harness.Bag, from time.Time) harness.Bag {
	if requirer["certificate_signing_requests"] == "" {
		return nil
	}
	return testca.Bag(must(ca.Answer(requirer, leafFrom(from, nil))))
}

// must is for what fails only if a test itself is wrong.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
