// Package certificates is the requirer of the tls-certificates interface, in
// application mode: all units have one key and the same certificates. A
// [Requirer] keeps one certificate, and a [Set] several.
//
// A new certificate that is invalid, mismatched or missing leaves the old one
// in place. Only breaking the relation takes it away.
package certificates

import (
	"crypto"
	"time"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/ledger"
	"github.com/holdfast-ingress/holdfast/relation"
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

// issued is a certificate with what is needed to tell when to ask again.
type issued struct {
	Certificate
	Request string `json:"request,omitempty"` // the digest of the request that it answers
	RenewAt int64  `json:"renew-at"`          // Unix time
}

// A Requirer is our side of the relation.
type Requirer struct {
	ledger *ledger.Ledger
	table  *ledger.Table[issued]
	keys   Keyring
}

// Require judges what the provider on the endpoint has issued.
func Require(l *relation.Ledger, endpoint string, keys Keyring) (*Requirer, error) {
	r := &Requirer{ledger: (*ledger.Ledger)(l), keys: keys}
	var err error
	r.table, err = ledger.Track(r.ledger, ledger.Spec[issued]{
		Endpoint: endpoint, Sticky: true, MaxBag: 1 << 20, EveryRound: true, // A renewal cannot wait for its turn.
		App: func(bag hooks.Bag) (*issued, error) { return decode(bag, keys, r.ledger.Now()) },
	})
	if err != nil {
		return nil, err
	}
	return r, nil
}

// sender returns the provider on the oldest relation, or nil.
func (r *Requirer) sender() *ledger.Sender[issued] {
	for rec := range r.table.Records() {
		return rec.Sender("")
	}
	return nil
}

// Certificate returns the certificate to serve, if there is one.
func (r *Requirer) Certificate() (Certificate, bool) {
	if served := r.sender().Served(); served != nil {
		return served.Certificate, true
	}
	return Certificate{}, false
}

// Awaited reports whether the provider has taken back the certificate that is
// being served, and has yet to issue another. That is normal during a renewal.
func (r *Requirer) Awaited() bool {
	s := r.sender()
	return s.Served() != nil && s.Reading == ledger.Empty
}

// Adopt holds a chain that an earlier charm was serving, if the keyring has its
// key and the provider's bag gives us nothing better.
func (r *Requirer) Adopt(chainPEM string) {
	s := r.sender()
	if s == nil || s.Accepted != nil {
		return
	}
	answer := entry{Certificate: chainPEM}
	if cert, err := answer.judge(r.keys, r.ledger.Now()); err == nil {
		s.Accepted = cert
	}
}

// renewalTime leaves a third of a certificate's life in which to replace it.
func renewalTime(notBefore, notAfter time.Time) time.Time {
	return notBefore.Add(notAfter.Sub(notBefore) / 3 * 2)
}
