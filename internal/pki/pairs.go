package pki

import (
	"bytes"
	"cmp"
	"crypto"
	"crypto/x509"
	"slices"
	"strconv"
	"strings"
)

// A Pair is a chain, leaf first, with the leaf's private key.
type Pair struct {
	Chain []*x509.Certificate
	Key   crypto.Signer
}

// Match pairs certificates with keys, both in any order. A key may have several
// certificates; of those for the same names it gets the one that lasts longest.
// The pairs come in the order of their names.
//
// It also returns the servers' certificates that have no key, and the indices of the
// keys that have no certificate.
func Match(certs []*x509.Certificate, keys []crypto.Signer) (pairs []Pair, keyless []*x509.Certificate, unused []int) {
	ids := make([]string, len(keys))
	for i, key := range keys {
		ids[i] = KeyID(key.Public())
	}
	used := map[string]bool{}
	for _, cert := range certs {
		id := KeyID(cert.PublicKey)
		if i := slices.Index(ids, id); i >= 0 {
			pairs, used[id] = append(pairs, Pair{issuersOf(cert, certs), keys[i]}), true
		} else if isServers(cert, certs) {
			keyless = append(keyless, cert)
		}
	}
	for i, id := range ids {
		if !used[id] {
			unused = append(unused, i)
		}
	}
	slices.SortFunc(pairs, func(x, y Pair) int {
		a, b := x.Chain[0], y.Chain[0]
		return cmp.Or(slices.Compare(Names(a), Names(b)), b.NotAfter.Compare(a.NotAfter), bytes.Compare(a.Raw, b.Raw))
	})
	return slices.CompactFunc(pairs, func(x, y Pair) bool { return slices.Equal(Names(x.Chain[0]), Names(y.Chain[0])) }), keyless, unused
}

// isServers reports whether a certificate is one to serve. One that OpenSSL signed
// with its own key says that it is an authority's, so the names count too.
func isServers(cert *x509.Certificate, others []*x509.Certificate) bool {
	issues := slices.ContainsFunc(others, func(other *x509.Certificate) bool { return !other.Equal(cert) && issued(cert, other) })
	return !issues && (len(Names(cert)) > 0 || !cert.IsCA && !bytes.Equal(cert.RawSubject, cert.RawIssuer))
}

// Title returns what to call a certificate in a message.
func Title(cert *x509.Certificate) string {
	return cmp.Or(Few(Names(cert)), cert.Subject.CommonName, "no name")
}

// Few lists the first few of some names.
func Few(names []string) string {
	const most = 3
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return strings.Join(names[:most], ", ") + " and " + strconv.Itoa(len(names)-most) + " more"
}
