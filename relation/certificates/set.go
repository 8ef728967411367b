package certificates

import (
	"cmp"
	"slices"
	"time"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/pki"
	"github.com/holdfast-ingress/holdfast/relation"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// MaxNames is how many names a [Set] asks for in all: 300.
const MaxNames = pki.MaxNames

// maxBag is the most that Juju lets a bag hold.
const maxBag = 16 << 20

// A Set is our side of the relation for several certificates. Each is
// issued, renewed and dropped by itself, and a name keeps the certificate that it
// has until a good one replaces it.
type Set struct {
	ledger  *relation.Ledger
	tracker *relation.Tracker[answers]
	keys    Keyring
	perUnit bool
}

// An Issued is one certificate of a [Set].
type Issued struct {
	Certificate
	Names               []string // in order
	NotBefore, NotAfter time.Time
	// KeyID is equal for certificates with the same key.
	KeyID string
	// Withdrawn says that the provider no longer offers it, as is normal while it is renewed.
	Withdrawn bool
}

// RequireSet judges what the provider on the endpoint has issued.
func RequireSet(l *relation.Ledger, endpoint string, keys Keyring) (_ *Set, err error) {
	s := &Set{ledger: l, keys: keys}
	if secret, is := keys.(*SecretKeyring); is {
		s.perUnit = secret.PerUnit
	}
	s.tracker, err = relation.TrackSpec(l, endpoint, relation.Spec[answers]{
		Interface: "tls-certificates", PerUnit: s.perUnit,
		MaxBag: maxBag, EveryRound: true, // A renewal cannot wait for its turn.
		App: func(bag hooks.Bag) (*answers, error) { return decodeAnswers(bag, keys, l.Now(), s.perUnit) },
		Rules: state.Rules[answers]{Sticky: true, Merge: merge, Ready: func(rec *state.Record[answers]) bool {
			served := rec.Sender("").Served()
			return served != nil && len(served.Certs) > 0
		}},
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

// answers returns what is accepted from the oldest relation, and its sender, which may be nil.
func (s *Set) answers() (*answers, *state.Sender[answers]) {
	sender := s.tracker.Oldest()
	return cmp.Or(sender.Served(), &answers{}), sender
}

// Certificates returns the certificates to serve for some names, in the order of
// those. One that has expired, or is not valid yet, is among them only if there is nothing better.
// It does no I/O.
//
// If none is for any of the names it returns the best that there is, so that a
// server with a new name does not fall back to plain text.
func (s *Set) Certificates(names ...string) []Issued {
	a, sender := s.answers()
	var certs []Issued
	for _, g := range a.choose(names, s.ledger.Now()) {
		certs = append(certs, g.issued(g.Held || sender.Reading == state.Empty))
	}
	return certs
}

// Expiry returns, for each name of any certificate that may be served, when the last of them ends.
func (s *Set) Expiry() map[string]time.Time {
	a, _ := s.answers()
	expiry := map[string]time.Time{}
	for i := range a.Certs {
		g := &a.Certs[i]
		for _, name := range g.Names {
			if until := time.Unix(g.Until, 0); !early(g, s.ledger.Now()) && until.After(expiry[name]) {
				expiry[name] = until
			}
		}
	}
	return expiry
}

// Ended returns the certificates of a relation that ends in this hook. No later hook has
// them, so a server whose URLs still say https keeps them by itself until those have moved.
func (s *Set) Ended() (certs []Issued) {
	for _, rec := range s.tracker.Records {
		if served := rec.Sender("").Served(); rec.Ended && served != nil {
			for i := range served.Certs {
				certs = append(certs, served.Certs[i].issued(true))
			}
		}
	}
	return certs
}

func (g *granted) issued(withdrawn bool) Issued {
	return Issued{
		Certificate: Certificate{Chain: g.Leaf + g.Issuers, CA: g.CA}, Names: slices.Clone(g.Names), KeyID: g.KeyID,
		NotBefore: time.Unix(g.From, 0).UTC(), NotAfter: time.Unix(g.Until, 0).UTC(), Withdrawn: withdrawn,
	}
}

// choose returns the best certificate for each name.
func (a *answers) choose(names []string, now time.Time) (chosen []*granted) {
	expired := func(g *granted) bool { return now.Unix() > g.Until }
	rank := func(g *granted) int {
		switch {
		case expired(g):
			return 0
		case now.Unix() < g.From: // The issuer's clock is ahead, and clients would refuse it.
			return 1
		case g.Held:
			return 2
		}
		return 3
	}
	better := func(x, y *granted) *granted {
		if x == nil || y != nil && cmp.Or(cmp.Compare(rank(y), rank(x)), y.renewAt().Compare(x.renewAt())) > 0 {
			return y
		}
		return x
	}
	var overall *granted
	best := map[string]*granted{}
	for i := range a.Certs {
		if g := &a.Certs[i]; !early(g, now) {
			overall = better(overall, g)
			for _, name := range g.Names {
				best[name] = better(best[name], g)
			}
		}
	}
	bestFor := func(name string) *granted { return better(best[name], best[pki.Wildcard(name)]) }
	for _, name := range names {
		g := bestFor(name)
		// A server picks among its certificates without looking at their dates.
		if g == nil || expired(g) && slices.ContainsFunc(g.Names, func(other string) bool { return !expired(bestFor(other)) }) {
			continue
		}
		if !slices.Contains(chosen, g) {
			chosen = append(chosen, g)
		}
	}
	if len(chosen) == 0 && len(names) > 0 && overall != nil {
		return []*granted{overall}
	}
	return chosen
}

// Keep forgets the certificates that the provider has withdrawn and that none of
// these names is served with. Call it in every hook that knows all the names.
func (s *Set) Keep(names ...string) {
	a, sender := s.answers()
	chosen := a.choose(names, s.ledger.Now())
	kept := answers{Failures: a.Failures}
	for i := range a.Certs {
		if g := &a.Certs[i]; !g.Held || slices.Contains(chosen, g) {
			kept.Certs = append(kept.Certs, *g)
		}
	}
	if len(kept.Certs) < len(a.Certs) && (s.perUnit || s.ledger.Decides()) {
		sender.Accepted = &kept
	}
}

// Refusals returns, for each name, why the provider's latest answer for it is no
// certificate to serve: its own reason, or what is wrong with what it issued.
func (s *Set) Refusals() map[string]string {
	a, sender := s.answers()
	if sender == nil || sender.Reading == state.Empty {
		return nil
	}
	offered := map[string]*granted{}
	for i, g := range a.Certs {
		for _, name := range g.Names {
			if !g.Held && (offered[name] == nil || g.Until > offered[name].Until) {
				offered[name] = &a.Certs[i]
			}
		}
	}
	reasons := map[string]string{}
	for _, f := range a.Failures {
		for _, name := range f.Names {
			// Beside a certificate that needs no renewing, it answers an earlier request.
			if g := cmp.Or(offered[name], offered[pki.Wildcard(name)]); g == nil || !s.ledger.Now().Before(g.renewAt()) {
				reasons[name] = cmp.Or(reasons[name], f.Reason)
			}
		}
	}
	return reasons
}

// Adopt holds a chain that an earlier charm was serving, if the keyring has its
// key and the provider's bag gives us no certificate.
func (s *Set) Adopt(chainPEM string) {
	a, sender := s.answers()
	if sender == nil || len(a.Certs) > 0 {
		return
	}
	answer := entry{Certificate: chainPEM}
	if g, err := answer.read(s.keys); err == nil && answer.lapse(g, s.ledger.Now()) == nil {
		g.Held = sender.Reading == state.Valid
		sender.Accepted = &answers{Certs: []granted{*g}, Failures: a.Failures}
	}
}
