package traefikcfg_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/internal/dev/testca"
	"github.com/holdfast-ingress/holdfast/internal/dev/traefiktest"
	"github.com/holdfast-ingress/holdfast/internal/pki"
	"github.com/holdfast-ingress/holdfast/internal/schema"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// certificates returns one for each list of names.
func certificates(ca *testca.Authority, names ...[]string) (certs []traefikcfg.Certificate) {
	for _, each := range names {
		key := testca.NewKey()
		text, _ := pki.EncodeKey(key) // a key that was just made
		certs = append(certs, traefikcfg.Certificate{Chain: ca.Issue(testca.Leaf{Key: key.Public(), Names: each}), Key: text})
	}
	return certs
}

func TestWhichCertificatesTraefikIsGiven(t *testing.T) {
	const strict = "http: {routers: {r: {service: s, rule: \"Host('b.x')\", tls: {options: o}}}}\ntls: {options: {o: {sniStrict: true}}}"
	ca := testca.New("root")
	for name, c := range map[string]struct {
		given  string // Each certificate's names. One that ends in "!" has expired.
		patch  int    // of Traefik 3.7
		tenant string
		want   string // the default, and the listed ones
		note   string
	}{
		"no overlap":                {given: "a.x b.x *.y", want: "0 [0 1 2]"},
		"a name beats a wildcard":   {given: "*.x a.x", want: "0 [0 1]"},
		"the same names":            {given: "a.x b.x b.x", want: "0 [0 1]"},
		"an expired one gives way":  {given: "a.x *.y b.y!", want: "0 [0 1]"},
		"but not for its own names": {given: "a.x b.x,c.x! a.y,b.x,b.y", want: "1 [0 2]"},
		"whose loss costs nothing":  {given: "a.x,192.0.2.1 b.x,c.x! b.x,b.y,c.y", want: "0 [0 2]", note: "for c.x"},
		"two that cross":            {given: "a.x,b.x b.x,c.x,d.x", want: "1 [0]"},
		"one default is not enough": {
			given: "a.x,b.x b.x c.x,d.x d.x", want: "0 [1 2]",
			note: "for d.x, Traefik serves the ECDSA certificate for c.x, d.x, and cannot be made to prefer the ECDSA certificate for d.x",
		},
		"a wildcard would take the default's names": {given: "a.x,b.x b.x *.x", want: "0 [1 2]", note: "for a.x, Traefik serves the ECDSA certificate for *.x"},
		"a tenant refuses the default":              {given: "a.x,b.x a.x", tenant: strict, want: "0 [0]", note: "for a.x"},
		"sorted, and in the right order":            {given: "a.x,b.x b.x", patch: 6, want: "0 [0 1]"},
		"sorted, and in the wrong order":            {given: "a.x,b.x a.x", patch: 6, want: "0 [1]"},
		"sorted, with the wildcard last":            {given: "*.y *.x,a.y", patch: 6, want: "0 [1]"},
	} {
		config := traefiktest.Proxy()
		config.Minor, config.Patch = 7, c.patch
		for text := range strings.FieldsSeq(c.given) {
			names, expired := strings.CutSuffix(text, "!")
			cert := certificates(ca, strings.Split(names, ","))[0]
			cert.Expired = expired
			config.Certificates = append(config.Certificates, cert)
		}
		if c.tenant != "" {
			traefiktest.Hosting(config, traefiktest.Tenant(t, c.tenant, ""))
		}
		file, _, err := config.Dynamic()
		require.NoError(t, err)
		var written struct{ TLS schema.TLSSection }
		require.NoError(t, json.Unmarshal(file, &written))
		index := func(cert schema.Certificate) int {
			return slices.IndexFunc(config.Certificates, func(given traefikcfg.Certificate) bool { return given.Chain == cert.Chain })
		}
		var listed []int
		for _, cert := range written.TLS.Certificates {
			listed = append(listed, index(cert))
		}
		assert.Equal(t, c.want, fmt.Sprint(index(written.TLS.Stores["default"].DefaultCertificate), listed), name)
		notes := strings.Join(config.CertificateNotes(), "\n")
		assert.Contains(t, notes, c.note, name)
		assert.Equal(t, c.note == "", notes == "", "%s: %s", name, notes)
	}
}
