package options

import (
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/pki"
)

// Requests is how certificates are asked for on the certificates relation.
type Requests struct {
	// NoWildcard has each subdomain asked for by its own name.
	NoWildcard bool `json:"no-wildcard,omitempty"`
	// RSA is for an authority that signs no ECDSA key.
	RSA bool `json:"rsa,omitempty"`
	// Subject is text that [pki.ParseSubject] takes.
	Subject string `json:"subject,omitempty"`
}

const maxSubject = 2000

func parseRequests(raw Raw) (Requests, *Problem) {
	r := Requests{NoWildcard: !raw.TLSWildcard, Subject: strings.TrimSpace(strings.TrimPrefix(raw.CSRSubject, "\ufeff"))}
	if len(r.Subject) > maxSubject {
		return r, problemf("csr_subject", "longer than the limit of %d bytes", maxSubject)
	}
	if _, err := pki.ParseSubject(r.Subject); err != nil {
		return r, problemf("csr_subject", "%v", err)
	}
	kind, problem := oneOf("tls_key_type", raw.TLSKeyType, "ecdsa", "rsa")
	r.RSA = kind == "rsa"
	return r, problem
}
