package traefikcfg

import (
	"cmp"
	"maps"
	"slices"

	"github.com/holdfast-ingress/holdfast/internal/pki"
	"github.com/holdfast-ingress/holdfast/internal/schema"
)

// This file has Traefik serve the most specific certificate for each name.
//
// Traefik cannot be told which to prefer, so the wider certificate is left out of its list. If
// that is the default certificate it still serves its other names: with {a, b} as the default
// and only {b} listed, each name has one match. There is just one default, so a further
// overlap is settled for the wider certificate, which is at least the same after every reload.

// A contest is a store, and the leaf that each of its names should get.
type contest struct {
	*store
	best map[string]*leaf
	// reach has the names that each leaf matches.
	reach map[*leaf][]string
}

// settleOverlaps runs once the tenants' certificates are in.
func (b *builder) settleOverlaps() {
	if len(b.TLS.Certificates) < 2 {
		return
	}
	c := b.contest()
	var kept []schema.Certificate
	for i, l := range c.leaves {
		if l == c.fallback {
			b.TLS.Stores["default"] = schema.TLSStore{DefaultCertificate: b.TLS.Certificates[i]}
		}
		if !l.unlisted {
			kept = append(kept, b.TLS.Certificates[i])
		}
	}
	b.TLS.Certificates = kept
}

// contest decides which leaves are listed, and which is the default.
func (b *builder) contest() *contest {
	c := &contest{store: b.readStore(), best: map[string]*leaf{}, reach: map[*leaf][]string{}}
	wanted := map[*leaf]bool{}
	for name := range c.filed {
		matches := c.matches(name)
		best := slices.MinFunc(matches, func(a, b *leaf) int { return compareFor(name, a, b) })
		if !best.covers(name) {
			continue // It is only a common name.
		}
		c.best[name], wanted[best] = best, true
		for _, l := range matches {
			c.reach[l] = append(c.reach[l], name)
		}
	}
	for _, l := range c.leaves {
		l.unlisted = len(l.names) > 0 && !wanted[l]
	}
	widest := slices.Clone(c.leaves)
	slices.SortStableFunc(widest, func(a, b *leaf) int { return compareWidth(b, a) })
	first := c.fallback
	if b.isStrict() {
		c.fallback = nil // No name may depend on it.
	} else if first != nil {
		c.chooseFallback(widest)
	}
	for _, l := range widest {
		l.unlisted = l.unlisted || c.gain(l) > 0
	}
	c.fallback = cmp.Or(c.fallback, first)
	return c
}

// compareFor orders the matches for a name, the best first.
func compareFor(name string, a, b *leaf) int {
	return cmp.Or(
		falseFirst(!a.covers(name), !b.covers(name)), falseFirst(a.expired, b.expired),
		falseFirst(!a.has(name), !b.has(name)), compareWidth(a, b),
	)
}

func compareWidth(a, b *leaf) int {
	return cmp.Or(falseFirst(a.wildcard, b.wildcard), cmp.Compare(len(a.names), len(b.names)))
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

// chooseFallback makes the default whichever leaf it helps most to leave out of the list. The
// first stays the default if it has an IP address, since nothing else leads its clients to it.
func (c *contest) chooseFallback(widest []*leaf) {
	first := c.fallback
	chosen, most := first, c.gain(first)
	for _, l := range widest {
		if first.byAddress || l.tenants {
			continue
		}
		c.fallback = l
		if gain := c.gain(l); gain > most {
			chosen, most = l, gain
		}
	}
	c.fallback, chosen.unlisted = chosen, chosen.unlisted || most > 0
}

// gain returns how much better the names are served once a leaf is unlisted.
func (c *contest) gain(l *leaf) int {
	total := func() (sum int) {
		for _, name := range c.reach[l] {
			sum += c.cost(name)
		}
		return sum
	}
	before := total()
	if l.unlisted || before == 0 {
		return 0
	}
	l.unlisted = true
	after := total()
	l.unlisted = false
	return before - after
}

// What it costs that a name gets something other than its best leaf.
const (
	costWider  = 1
	costRandom = 2
	costFails  = 1 << 20 // A client may refuse it, which no gain on other names makes up for.
)

func (c *contest) cost(name string) int {
	best, picks := c.best[name], c.picks(name)
	fails := func(l *leaf) bool { return !l.covers(name) || l.expired || l.tenants && !best.tenants }
	switch {
	case best.expired:
		return 0 // No client accepts any of its certificates.
	case len(picks) == 0 || slices.ContainsFunc(picks, fails):
		return costFails
	case len(picks) > 1:
		return costRandom
	case picks[0] != best:
		return costWider
	}
	return 0
}

// CertificateNotes say which certificate a name gets, wherever that is not the most specific one, and
// wherever it has both an RSA and an ECDSA certificate. Traefik serves one for a name, whatever the client takes.
func (c *Config) CertificateNotes() (notes []string) {
	b := c.build()
	if len(b.TLS.Certificates) < 2 {
		return nil
	}
	contest, names := b.contest(), map[string][]string{}
	for name := range schema.Sorted(contest.best) {
		if note := contest.note(name); note != "" {
			names[note] = append(names[note], name)
		}
	}
	for _, note := range slices.Sorted(maps.Keys(names)) {
		notes = append(notes, "for "+pki.Few(names[note])+", "+note)
	}
	return notes
}

func (c *contest) note(name string) string {
	best, picks := c.best[name], c.picks(name)
	switch {
	case len(picks) == 0:
		return ""
	case len(picks) > 1:
		return "Traefik picks at random between " + picks[0].title() + " and " + picks[1].title() + ": give each name one certificate"
	case picks[0] != best:
		return "Traefik serves " + picks[0].title() + ", and cannot be made to prefer " + best.title()
	}
	for _, other := range c.matches(name) {
		if other.algorithm != best.algorithm && other.covers(name) {
			return "Traefik serves " + best.title() + " to every client, and never " + other.title()
		}
	}
	return ""
}

func (l *leaf) title() string {
	return "the " + l.algorithm.String() + " certificate for " + cmp.Or(pki.Few(l.names), l.filed)
}
