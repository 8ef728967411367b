package options

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/holdfast-ingress/holdfast/internal/pki"
)

// TLS is the operator's own certificate, without its key.
type TLS struct {
	Chain string `json:"chain"`
	CA    string `json:"ca,omitempty"`
}

const maxPEM = 64 << 10

func parseTLS(raw Raw, ctx Context) (_ *TLS, keyPEM string, _ *Problem) {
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
	key, err := pki.ParseKey(keyText)
	if err == nil {
		keyPEM, err = pki.EncodeKey(key)
	}
	if err != nil {
		return nil, "", problemf(option, "%v", err)
	}
	certs, err := pki.ParseCertificates(raw.TLSCert)
	if err != nil {
		return nil, "", problemf("tls-cert", "%v", err)
	}
	var tls TLS
	if given(raw.TLSCA) {
		ca, err := pki.ParseCertificates(raw.TLSCA)
		if err != nil {
			return nil, "", problemf("tls-ca", "%v", err)
		}
		tls.CA, certs = pki.EncodeCertificates(ca...), append(certs, ca...)
	}
	chain, err := pki.Chain(certs, key.Public())
	switch {
	case err != nil:
		return nil, "", problemf("tls-cert", "does not match the private key in %s", option)
	case ctx.Now.After(chain[0].NotAfter):
		return nil, "", problemf("tls-cert", "expired on %s", chain[0].NotAfter.Format(time.DateTime))
	case ctx.Now.Add(pki.ClockSkew).Before(chain[0].NotBefore):
		return nil, "", problemf("tls-cert", "not valid until %s", chain[0].NotBefore.Format(time.DateTime))
	}
	tls.Chain = pki.EncodeCertificates(chain...)
	return &tls, keyPEM, nil
}

// findKey returns the key's text, and the option that gave it.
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
	text = content["private-key"]
	for _, field := range slices.Sorted(maps.Keys(content)) {
		if strings.Contains(content[field], "PRIVATE KEY-----") {
			text = cmp.Or(text, content[field])
		}
	}
	if text == "" {
		return "", "", problemf(option, "%s has no field private-key", uri)
	}
	return option, text, nil
}
