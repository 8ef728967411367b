package options

import (
	"cmp"
	"crypto/x509"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/holdfast-ingress/holdfast/internal/pki"
)

// TLS is the operator's own certificates, without their keys.
type TLS struct {
	// Chain is the first certificate with its issuers, and More has the others.
	Chain string   `json:"chain"`
	More  []string `json:"more,omitempty"`
	CA    string   `json:"ca,omitempty"`
	Twins []Twin   `json:"twins,omitempty"`
}

// Chains returns each certificate with its issuers, in PEM.
func (t *TLS) Chains() []string { return append([]string{t.Chain}, t.More...) }

// maxPEM has room for about a hundred RSA pairs.
const maxPEM = 512 << 10

// validAt reports whether there are certificates, and every client would take them.
func (t *TLS) validAt(now time.Time) bool {
	return t != nil && !slices.ContainsFunc(t.Chains(), func(chain string) bool {
		certs, err := pki.ParseCertificates(chain)
		return err != nil || now.Before(certs[0].NotBefore) || now.After(certs[0].NotAfter)
	})
}

// parseTLS takes the last good value, which a renewal waits behind until it is valid.
func parseTLS(raw Raw, ctx Context, last *TLS) (_ *TLS, keyPEM string, _ *Problem) {
	given := func(text string) bool { return strings.TrimSpace(text) != "" }
	switch hasKey := given(raw.TLSKey) || given(raw.TLSKeySecret); {
	case !hasKey && !given(raw.TLSCert) && !given(raw.TLSCA):
		return nil, "", nil
	case !given(raw.TLSCert):
		return nil, "", problemf("tls-cert", "missing: set it with tls-key or tls-key-secret, or unset all of them and tls-ca")
	case !hasKey:
		return nil, "", problemf("tls-key", "missing: tls-cert needs it, or tls-key-secret")
	case len(raw.TLSCert)+len(raw.TLSCA)+len(raw.TLSKey) > maxPEM:
		return nil, "", problemf("tls-cert", "with tls-key and tls-ca, longer than the limit of %d KiB", maxPEM>>10)
	}
	option, keyText, problem := findKey(raw, ctx)
	if problem != nil {
		return nil, "", problem
	}
	if len(keyText) > maxPEM {
		return nil, "", problemf(option, "longer than the limit of %d KiB", maxPEM>>10)
	}
	keys, err := pki.ParseKeys(keyText)
	if err != nil {
		return nil, "", problemf(option, "%v", err)
	}
	certs, err := pki.ParseCertificates(raw.TLSCert)
	if err != nil {
		return nil, "", problemf("tls-cert", "%v", err)
	}
	var tls TLS
	servers := len(certs)
	if given(raw.TLSCA) {
		ca, err := pki.ParseCertificates(raw.TLSCA)
		if err != nil {
			return nil, "", problemf("tls-ca", "%v", err)
		}
		tls.CA, certs = pki.EncodeCertificates(ca...), append(certs, ca...)
	}
	pairs, keyless, unused := pki.Match(certs, keys)
	keyless = slices.DeleteFunc(keyless, func(c *x509.Certificate) bool { return !slices.Contains(certs[:servers], c) })
	switch {
	case len(keyless) > 0:
		return nil, "", problemf("tls-cert", "the certificate for %s does not match any private key in %s", pki.Title(keyless[0]), option)
	case len(pairs) == 0:
		return nil, "", problemf("tls-cert", "does not match the private key in %s", option)
	case len(unused) > 0:
		return nil, "", problemf(option, "private key %d of %d has no certificate in tls-cert", unused[0]+1, len(keys))
	}
	var chains, keyTexts []string
	for _, pair := range pairs {
		if problem := checkDates(pair.Chain[0], ctx.Now, last); problem != nil {
			return nil, "", problem
		}
		text, err := pki.EncodeKey(pair.Key)
		if err != nil {
			return nil, "", problemf(option, "%v", err)
		}
		chains, keyTexts = append(chains, pki.EncodeCertificates(pair.Chain...)), append(keyTexts, text)
	}
	tls.Chain, tls.More = chains[0], append([]string(nil), chains[1:]...)
	tls.Twins = twinsOf(pairs, certs)
	return &tls, strings.Join(slices.Compact(keyTexts), ""), nil
}

func checkDates(leaf *x509.Certificate, now time.Time, last *TLS) *Problem {
	switch {
	case now.After(leaf.NotAfter):
		return problemf("tls-cert", "expired on %s, for %s", leaf.NotAfter.Format(time.DateTime), pki.Title(leaf))
	case now.Add(pki.ClockSkew).Before(leaf.NotBefore), now.Before(leaf.NotBefore) && last.validAt(now):
		return problemf("tls-cert", "not valid until %s, for %s", leaf.NotBefore.Format(time.DateTime), pki.Title(leaf))
	}
	return nil
}

// findKey returns the keys' text, and the option that gave it. In a secret they may
// all be in the field private-key, or else be spread over any fields.
func findKey(raw Raw, ctx Context) (option, text string, _ *Problem) {
	key, uri := strings.TrimSpace(raw.TLSKey), strings.TrimSpace(raw.TLSKeySecret)
	switch {
	case key != "" && uri != "":
		return "", "", problemf("tls-key", "tls-key-secret is set too: unset one of them")
	case uri != "":
		option = "tls-key-secret"
	case strings.HasPrefix(key, "secret:") && len(key) < 100:
		option, uri = "tls-key", key
	default:
		return "tls-key", key, nil
	}
	content, err := ctx.Secret(uri)
	if errors.Is(err, ErrNoSecret) {
		return "", "", problemf(option, "cannot read %s: run juju grant-secret for this application", uri)
	}
	if err != nil {
		return "", "", problemf(option, "%v", err)
	}
	for _, field := range slices.Sorted(maps.Keys(content)) {
		if strings.Contains(content[field], "PRIVATE KEY-----") {
			text += content[field] + "\n"
		}
	}
	if text = cmp.Or(content["private-key"], text); text == "" {
		return "", "", problemf(option, "%s has no field private-key", uri)
	}
	return option, text, nil
}
