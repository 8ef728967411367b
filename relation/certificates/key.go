package certificates

import (
	"crypto"
	"crypto/rsa"
	"regexp"
	"slices"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/digest"
	"github.com/holdfast-ingress/holdfast/internal/pki"
)

// This file says when the key for new requests is replaced.

// chooseKey returns the key for new requests, and those of the existing requests whose keys will do.
func (s *Set) chooseKey(existing []sent, order *Order) (key crypto.Signer, usable []sent, err error) {
	a, _ := s.answers()
	kind := order.KeyType
	if slices.ContainsFunc(a.Failures, demandsRSA) {
		kind = RSA
	}
	misfit := func(public crypto.PublicKey) bool {
		_, isRSA := public.(*rsa.PublicKey)
		return kind == RSA && !isRSA && !slices.ContainsFunc(a.Certs, func(g granted) bool { return g.KeyID == pki.KeyID(public) })
	}
	// A certificate may have been revoked because its key has leaked.
	revoked := s.ledger.Hook().Event.Kind == hooks.UpdateStatus && slices.ContainsFunc(existing, func(e sent) bool {
		failure := a.failure(digest.Of(e.Raw))
		return failure != nil && failure.Revoked
	})
	replace := revoked || order.Rotate
	if !replace {
		var current crypto.PublicKey
		if len(existing) > 0 && !slices.ContainsFunc(existing, func(e sent) bool { return !e.inherited }) {
			current = existing[0].PublicKey
		}
		key, err = s.keys.Signer(current, kind)
	}
	if err == nil && (replace || misfit(key.Public())) {
		key, err = s.keys.Replace(kind, keysInUse(a, existing, order))
	}
	if err != nil || order.Rotate {
		return key, nil, err
	}
	for _, e := range existing {
		held, err := s.keys.Holds(e.PublicKey)
		if err != nil {
			return nil, nil, err
		}
		if held && !misfit(e.PublicKey) {
			usable = append(usable, e)
		}
	}
	return key, usable, nil
}

// demandsRSA reports whether a provider refused a request for the type of its key. The
// interface has no code for that. Vault, which signs only RSA unless its role says
// otherwise, gives the reason "role requires keys of type rsa".
func demandsRSA(f failure) bool {
	matched, _ := regexp.MatchString(`(?i)keys? (of )?type.*\brsa\b`, f.Reason) // The pattern is valid.
	return matched
}

// keysInUse returns the IDs of the keys that are served with, or asked with.
func keysInUse(a *answers, existing []sent, order *Order) []string {
	ids := slices.Clone(order.Serving)
	for i := range a.Certs {
		ids = append(ids, a.Certs[i].KeyID)
	}
	for _, e := range existing {
		ids = append(ids, pki.KeyID(e.PublicKey))
	}
	return slices.Compact(slices.Sorted(slices.Values(ids)))
}
