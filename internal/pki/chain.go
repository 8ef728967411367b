package pki

import (
	"bytes"
	"crypto"
	"crypto/x509"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/holdfast-ingress/holdfast/internal/digest"
)

// ClockSkew is how far an issuer's clock may be ahead of ours.
const ClockSkew = 5 * time.Minute

// MaxNames is how many names one application asks for certificates for. Those then
// fit in unit state twice over, as they must while a new answer is read.
const MaxNames = 300

// ErrKeyMismatch means that no certificate belongs to the private key.
var ErrKeyMismatch = errors.New("no certificate matches the private key")

// KeyID names a key by its public half, so the name is no secret.
func KeyID(public crypto.PublicKey) string {
	der, _ := x509.MarshalPKIXPublicKey(public) // a kind of key that it lacks matches none of ours
	return digest.Of(der)
}

// ParsePair returns the chain in PEM text for the key in PEM text.
func ParsePair(chainPEM, keyPEM string) ([]*x509.Certificate, error) {
	certs, err := ParseCertificates(chainPEM)
	if err != nil {
		return nil, err
	}
	key, err := ParseKey(keyPEM)
	if err != nil {
		return nil, err
	}
	return Chain(certs, key.Public())
}

// Chain finds the leaf for a key among certificates in any order, and follows
// it with its issuers. Of several leaves it takes the one that lasts longest.
func Chain(certs []*x509.Certificate, public crypto.PublicKey) ([]*x509.Certificate, error) {
	var leaf *x509.Certificate
	id := KeyID(public)
	for _, cert := range certs {
		if KeyID(cert.PublicKey) == id && (leaf == nil || cert.NotAfter.After(leaf.NotAfter)) {
			leaf = cert
		}
	}
	if leaf == nil {
		return nil, ErrKeyMismatch
	}
	return issuersOf(leaf, certs), nil
}

// issuersOf returns a leaf, followed by those of certs that lead from it to a root.
func issuersOf(leaf *x509.Certificate, certs []*x509.Certificate) []*x509.Certificate {
	chain := []*x509.Certificate{leaf}
	for last := leaf; ; {
		i := slices.IndexFunc(certs, func(issuer *x509.Certificate) bool {
			return !slices.ContainsFunc(chain, issuer.Equal) && issued(issuer, last)
		})
		if i < 0 {
			return chain
		}
		last = certs[i]
		chain = append(chain, last)
	}
}

func issued(issuer, cert *x509.Certificate) bool {
	return bytes.Equal(issuer.RawSubject, cert.RawIssuer) &&
		issuer.CheckSignature(cert.SignatureAlgorithm, cert.RawTBSCertificate, cert.Signature) == nil
}

// Names returns the DNS names and IP addresses that a certificate is for.
func Names(cert *x509.Certificate) []string {
	var names []string
	for _, name := range cert.DNSNames {
		names = append(names, strings.ToLower(name))
	}
	for _, ip := range cert.IPAddresses {
		names = append(names, ip.String())
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Uncovered returns the wanted names that a certificate for names is no good for.
func Uncovered(names, wanted []string) []string {
	return slices.DeleteFunc(slices.Clone(wanted), func(want string) bool {
		return slices.Contains(names, want) || slices.Contains(names, Wildcard(want))
	})
}

// Wildcard returns the one wildcard that covers a name. That of a wildcard is itself.
func Wildcard(name string) string {
	if _, parent, found := strings.Cut(name, "."); found {
		return "*." + parent
	}
	return "*"
}

// SystemPoolWith returns the system's authorities, if it has any, and those in some PEM.
func SystemPoolWith(text string) *x509.CertPool {
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	pool.AppendCertsFromPEM([]byte(text))
	return pool
}
