package traefikcfg

import (
	"cmp"
	"crypto/x509"
	"encoding/pem"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/pki"
	"github.com/holdfast-ingress/holdfast/internal/schema"
)

// This file says which certificate Traefik serves for a name. overlap.go acts on that.

// A leaf is one of the dynamic file's certificates.
type leaf struct {
	names     []string // that a client accepts it for
	filed     string   // the names that Traefik serves it for, which include the common name, between commas
	algorithm x509.PublicKeyAlgorithm
	wildcard  bool
	byAddress bool // It has an IP address, whose clients name no host.
	tenants   bool
	expired   bool
	// unlisted says that it is left out of tls.certificates.
	unlisted bool
}

// readLeaf gives no names to a certificate that cannot be parsed.
func readLeaf(chain string) *leaf {
	block, _ := pem.Decode([]byte(chain))
	if block == nil {
		return &leaf{}
	}
	cert, err := x509.ParseCertificate(block.Bytes)
	if err != nil {
		return &leaf{}
	}
	l := &leaf{names: pki.Names(cert), algorithm: cert.PublicKeyAlgorithm, byAddress: len(cert.IPAddresses) > 0}
	filed := append(slices.Clone(l.names), strings.ToLower(cert.Subject.CommonName))
	slices.Sort(filed)
	l.filed = strings.TrimPrefix(strings.Join(slices.Compact(filed), ","), ",")
	l.wildcard = strings.Contains(l.filed, "*")
	return l
}

func (l *leaf) has(name string) bool {
	_, found := slices.BinarySearch(l.names, name)
	return found
}

func (l *leaf) covers(name string) bool { return l.has(name) || l.has(pki.Wildcard(name)) }

// A store is Traefik's default TLS store.
type store struct {
	leaves []*leaf // in the order of the file
	// filed has the leaves under each name that Traefik knows them by.
	filed map[string][]*leaf
	// fallback is the default certificate, which is served where no listed one matches. It may be nil.
	fallback *leaf
	// sorts says that Traefik takes the match whose names come last in the alphabet, be it a wildcard.
	sorts bool
}

func (b *builder) readStore() *store {
	s := &store{filed: map[string][]*leaf{}, sorts: b.from3(6) && !b.between(3, 6, 0, 22) && !b.between(3, 7, 0, 6)}
	for i, cert := range b.TLS.Certificates {
		l := &leaf{} // A tenant's certificate for another store is never served.
		if len(cert.Stores) == 0 || slices.Contains(cert.Stores, "default") {
			l = readLeaf(cert.Chain)
		}
		l.tenants = i >= len(b.Certificates)
		l.expired = !l.tenants && b.Certificates[i].Expired
		s.leaves = append(s.leaves, l)
		for name := range strings.FieldsFuncSeq(l.filed, func(r rune) bool { return r == ',' }) {
			s.filed[name] = append(s.filed[name], l)
		}
	}
	if b.secure() {
		s.fallback = s.leaves[0]
	}
	return s
}

// matches returns the leaves that Traefik would consider for a name, if all were listed.
func (s *store) matches(name string) []*leaf {
	found := slices.Clone(s.filed[name])
	for _, l := range s.filed[pki.Wildcard(name)] {
		if !slices.Contains(s.filed[name], l) {
			found = append(found, l)
		}
	}
	return found
}

// picks returns the leaves that Traefik may serve for a name. If there are several, it draws
// one after each reload.
func (s *store) picks(name string) []*leaf {
	exact, wild := listed(s.filed[name]), listed(s.filed[pki.Wildcard(name)])
	switch {
	case len(exact)+len(wild) == 0 && s.fallback != nil:
		return []*leaf{s.fallback}
	case len(exact)+len(wild) > 0 && s.sorts:
		return []*leaf{slices.MaxFunc(append(exact, wild...), func(a, b *leaf) int { return cmp.Compare(a.filed, b.filed) })}
	case len(exact) > 0:
		return exact
	}
	return wild
}

func listed(leaves []*leaf) []*leaf {
	return slices.DeleteFunc(slices.Clone(leaves), func(l *leaf) bool { return l.unlisted })
}

// isStrict reports whether a tenant's TLS options refuse a name that only the default certificate has.
func (b *builder) isStrict() bool {
	return slices.ContainsFunc(b.Tenants, func(t Tenant) bool {
		return slices.ContainsFunc(schema.ValuesAt(t.Vetted.TLS.Options, "*.sniStrict"), func(value string) bool { return value != "false" })
	})
}
