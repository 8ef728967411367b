// Package certificates is the requirer of the tls-certificates interface, in
// application mode: all units have one key and the same certificates, in a [Set].
//
// A new certificate that is invalid, mismatched or missing leaves the old one
// in place. Only breaking the relation takes it away.
package certificates

import (
	"crypto"
	"time"
)

// A Keyring keeps the application's private key, as [SecretKeyring] does. It is
// asked only when a bag is judged or a request is checked.
type Keyring interface {
	// Holds reports whether we have the private half of a key. After an error
	// the bag is judged again in a later hook.
	Holds(crypto.PublicKey) (bool, error)
	// Signer returns the key to ask with: the private half of current, if we
	// have it, and otherwise any key that it has stored or stores now. current is
	// nil if there is no request yet. Only the leader is asked.
	Signer(current crypto.PublicKey) (crypto.Signer, error)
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
