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
	chain := []*x509.Certificate{leaf}
	for last := leaf; ; {
		i := slices.IndexFunc(certs, func(issuer *x509.Certificate) bool {
			return bytes.Equal(issuer.RawSubject, last.RawIssuer) && !slices.ContainsFunc(chain, issuer.Equal) &&
				issuer.CheckSignature(last.SignatureAlgorithm, last.RawTBSCertificate, last.Signature) == nil
		})
		if i < 0 {
			return chain, nil
		}
		last = certs[i]
		chain = append(chain, last)
	}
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
		_, parent, _ := strings.Cut(want, ".")
		return slices.Contains(names, want) || slices.Contains(names, "*."+parent)
	})
}
