package fake

import (
	"crypto"
	"slices"
	"time"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/internal/dev/testca"
	"github.com/holdfast-ingress/holdfast/internal/pki"
)

// CertificateLife is how long the fake authority's certificates last.
const CertificateLife = 90 * 24 * time.Hour

// CA is an authority that goes by a test's clock.
type CA struct{ *testca.Authority }

// NewCA returns an authority with a key of its own.
func NewCA() *CA { return &CA{testca.New("Test CA")} }

func leafFrom(from time.Time, public crypto.PublicKey, names ...string) testca.Leaf {
	return testca.Leaf{Key: public, Names: names, From: time.Until(from), Until: time.Until(from.Add(CertificateLife))}
}

// Pair returns a certificate and its new key in PEM, for the TLS options.
func (ca *CA) Pair(from time.Time, names ...string) (cert, key string) {
	signer := testca.NewKey()
	return ca.Issue(leafFrom(from, signer.Public(), names...)), Must(pki.EncodeKey(signer))
}

// Answer returns a provider's bag that answers every request in a requirer's, or
// nil if that holds none.
func (ca *CA) Answer(requirer harness.Bag, from time.Time) harness.Bag {
	return ca.Rule(requirer, from, "", "")
}

// Rule is [CA.Answer] from an authority that refuses each request with one name, and
// never answers those with another.
func (ca *CA) Rule(requirer harness.Bag, from time.Time, refused, ignored string) harness.Bag {
	requests := testca.Requests(requirer)
	if len(requests) == 0 {
		return nil
	}
	var answers []testca.Answer
	var refusals []string
	for _, request := range requests {
		switch names := testca.Names(request); {
		case slices.Contains(names, refused):
			refusals = append(refusals, request)
		case !slices.Contains(names, ignored):
			answers = append(answers, Must(ca.Sign(request, leafFrom(from, nil))))
		}
	}
	bag := testca.Bag(answers...)
	if len(refusals) > 0 {
		bag["request_errors"] = testca.Refusals("that name is not allowed", refusals...)
	}
	return bag
}

// Must is for what fails only if a test itself is wrong.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
