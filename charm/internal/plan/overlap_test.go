package plan_test

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-ingress/holdfast/charm/internal/fake"
	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/internal/dev/testca"
	"github.com/holdfast-ingress/holdfast/internal/pki"
)

func TestExplainSaysWhetherRSAOrECDSAIsServed(t *testing.T) {
	s := fake.NewStory(t, 2, harness.Config{"external_hostname": "gw.test"})
	ca, ec, big := testca.New("root"), testca.NewKey(), fake.Must(rsa.GenerateKey(rand.Reader, 2048))
	issue := func(key crypto.Signer, days int, names ...string) string {
		return ca.Issue(testca.Leaf{Key: key.Public(), Names: names, From: -100_000 * time.Hour, Until: time.Duration(days) * 24 * time.Hour})
	}
	for want, certs := range map[string]string{
		"for gw.test, the RSA certificate is served and the ECDSA one is not": issue(ec, 3000, "gw.test") + issue(big, 3001, "gw.test"),
		"for gw.test, Traefik serves the ECDSA certificate for gw.test to every client, and never the RSA certificate for a.test, gw.test": issue(ec, 3000, "gw.test") +
			issue(big, 3001, "a.test", "gw.test"),
	} {
		s.Configure(harness.Config{"tls-cert": certs, "tls-key": fake.Must(pki.EncodeKey(ec)) + fake.Must(pki.EncodeKey(big))})
		assert.Contains(t, s.Edge.Unit(1).RunAction("explain", nil).Results["report"], want)
	}
}
