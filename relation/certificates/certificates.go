// Package certificates is the requirer of the tls-certificates interface. [Require] keeps
// one certificate, for the application or for each unit, and a [Set] keeps many.
//
// A new certificate that is invalid, mismatched or missing leaves the old one
// in place. Only breaking the relation takes it away.
package certificates

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"time"
)

// A Keyring keeps the application's private keys, as [SecretKeyring] does. It is
// asked only when a bag is judged or a request is checked.
type Keyring interface {
	// Holds reports whether we have the private half of a key. After an error
	// the bag is judged again in a later hook.
	Holds(crypto.PublicKey) (bool, error)
	// Signer returns the key for new requests, and makes one if there is none. current, unless
	// nil, is the key that an earlier charm asked with, and is taken up if it can be found.
	// Only a unit that makes requests is asked.
	Signer(current crypto.PublicKey, kind KeyType) (crypto.Signer, error)
	// Replace stores a new key for new requests, and returns it. Of the earlier keys it keeps
	// those with the given [Issued.KeyID]s.
	Replace(kind KeyType, keep []string) (crypto.Signer, error)
}

// A KeyType is a kind of private key.
type KeyType int

// The kinds of key. A handshake with ECDSA costs a server a third of the time.
const (
	ECDSA KeyType = iota // on the curve P-256
	RSA                  // of 2048 bits
)

// Generate makes a key of this kind.
func (kind KeyType) Generate() (crypto.Signer, error) {
	if kind == RSA {
		return rsa.GenerateKey(rand.Reader, 2048)
	}
	return ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
}

// A Certificate is what the provider issued.
type Certificate struct {
	Chain string `json:"chain"`        // in PEM: the leaf, then its issuers in order
	CA    string `json:"ca,omitempty"` // in PEM
}

// renewalTime leaves a third of a certificate's life in which to replace it.
func renewalTime(notBefore, notAfter time.Time) time.Time {
	return notBefore.Add(notAfter.Sub(notBefore) / 3 * 2)
}
