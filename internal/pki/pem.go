// Package pki reads, writes and matches certificates and keys.
//
// Its errors never quote their input, which may be a private key.
package pki

import (
	"crypto"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"
)

// blocks returns the PEM blocks of text, however its lines are indented or ended.
func blocks(text string) ([]*pem.Block, error) {
	var tidy []byte
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		tidy = append(append(tidy, strings.TrimSpace(line)...), '\n')
	}
	var found []*pem.Block
	for block, rest := pem.Decode(tidy); block != nil; block, rest = pem.Decode(rest) {
		found = append(found, block)
	}
	switch begun := strings.Count(text, "-----BEGIN "); {
	case begun == 0:
		return nil, errors.New(`expected PEM text, which starts with "-----BEGIN"`)
	case begun != len(found):
		return nil, errors.New("a PEM block is cut short, damaged, or has lost its line breaks")
	}
	return found, nil
}

// ParseCertificates returns the certificates in PEM text: at least one.
func ParseCertificates(text string) ([]*x509.Certificate, error) {
	found, err := blocks(text)
	if err != nil {
		return nil, err
	}
	var certs []*x509.Certificate
	for _, block := range found {
		if block.Type != "CERTIFICATE" {
			continue
		}
		cert, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, fmt.Errorf("cannot parse a certificate: %w", err)
		}
		certs = append(certs, cert)
	}
	if len(certs) == 0 {
		return nil, errors.New("the PEM text holds no certificate")
	}
	return certs, nil
}

// EncodeCertificates returns certificates as PEM text.
func EncodeCertificates(certs ...*x509.Certificate) string {
	var text strings.Builder
	for _, cert := range certs {
		text.WriteString(encode("CERTIFICATE", cert.Raw))
	}
	return text.String()
}

// ParseRequest returns the certificate signing request in PEM text.
func ParseRequest(text string) (*x509.CertificateRequest, error) {
	found, err := blocks(text)
	if err != nil {
		return nil, err
	}
	return x509.ParseCertificateRequest(found[0].Bytes)
}

// ParseKey returns the first private key in PEM text.
func ParseKey(text string) (crypto.Signer, error) {
	keys, err := ParseKeys(text)
	if len(keys) == 0 {
		return nil, err
	}
	return keys[0], nil
}

// ParseKeys returns the private keys in PEM text: at least one. With an error, it
// returns those that came before the fault.
func ParseKeys(text string) (keys []crypto.Signer, _ error) {
	found, err := blocks(text)
	if err != nil {
		return nil, err
	}
	for _, block := range found {
		var key any
		switch {
		case block.Type == "ENCRYPTED PRIVATE KEY" || block.Headers["DEK-Info"] != "":
			return keys, errors.New("the private key has a passphrase; give it without one")
		case block.Type == "RSA PRIVATE KEY":
			key, err = x509.ParsePKCS1PrivateKey(block.Bytes)
		case block.Type == "EC PRIVATE KEY":
			key, err = x509.ParseECPrivateKey(block.Bytes)
		case block.Type == "PRIVATE KEY":
			key, err = x509.ParsePKCS8PrivateKey(block.Bytes)
		default:
			continue
		}
		signer, ok := key.(crypto.Signer)
		if !ok || err != nil {
			return keys, errors.New("the private key is damaged, or is not RSA, ECDSA or Ed25519")
		}
		keys = append(keys, signer)
	}
	if len(keys) == 0 {
		return nil, errors.New("the PEM text holds no private key")
	}
	return keys, nil
}

// EncodeKey returns a private key as PEM text. RSA keys take the PKCS #1 form,
// which is the one that the Python charms store.
func EncodeKey(key crypto.Signer) (string, error) {
	if key, ok := key.(*rsa.PrivateKey); ok {
		return encode("RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(key)), nil
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return "", fmt.Errorf("cannot encode a private key: %w", err)
	}
	return encode("PRIVATE KEY", der), nil
}

func encode(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

// EncodeKeys returns private keys in PEM, in their order.
func EncodeKeys(keys []crypto.Signer) (string, error) {
	var all strings.Builder
	for _, key := range keys {
		text, err := EncodeKey(key)
		if err != nil {
			return "", err
		}
		all.WriteString(text)
	}
	return all.String(), nil
}
