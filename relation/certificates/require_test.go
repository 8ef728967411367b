package certificates_test

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation"
	"github.com/holdfast-ingress/holdfast/relation/certificates"
	"github.com/holdfast-ingress/holdfast/relation/certificates/certificatestest"
)

func TestOneCertificateForTheApplicationOrForEachUnit(t *testing.T) {
	for scope, keyCount := range map[relation.Scope]int{relation.AppBag: 1, relation.UnitBag: 3} {
		m, served := harness.NewModel(t, "lab"), map[hooks.Unit]*x509.Certificate{}
		nameOf := func(unit hooks.Unit) string {
			if scope == relation.AppBag {
				return "shop.test"
			}
			return strings.ReplaceAll(string(unit), "/", "-") + ".test"
		}
		ca := certificatestest.DeployAuthority(m, "ca")
		ca.Refuse = func(names []string) error {
			if names[0] == "shop-3.test" {
				return errors.New("too many")
			}
			return nil
		}
		shop := m.Deploy("shop", relation.Charm(relation.Options{Peers: "peers"}, func(l *relation.Ledger) (hooks.Status, error) {
			unit := l.Hook().Unit
			cert, key, err := certificates.Require(l, "tls", scope, nameOf(unit))
			delete(served, unit)
			if cert != nil {
				pair, err := tls.X509KeyPair([]byte(cert.Chain), []byte(key))
				require.NoError(t, err)
				served[unit] = pair.Leaf
			}
			return hooks.Status{}, err
		}), harness.Units(3), harness.Peer("peers"))
		rel := m.Relate("shop:tls", "ca:certificates")
		m.Settle()
		answers := rel.AppBag(ca.App)
		shop.Unit(1).Churn()
		shop.Elect(2)
		m.UpdateStatus()
		m.Settle()
		assert.Equal(t, answers, rel.AppBag(ca.App), "nothing is asked for again")
		shop.Scale(4)
		m.Settle()

		roots, keys := x509.NewCertPool(), map[string]bool{}
		require.True(t, roots.AppendCertsFromPEM([]byte(ca.PEM)))
		for _, unit := range shop.Units()[:3] {
			require.Contains(t, served, unit.Name())
			_, err := served[unit.Name()].Verify(x509.VerifyOptions{Roots: roots, DNSName: nameOf(unit.Name())})
			assert.NoError(t, err)
			assert.Equal(t, hooks.Active(""), unit.Status())
			assert.NotContains(t, fmt.Sprint(unit.State()), "PRIVATE")
			keys[string(served[unit.Name()].RawSubjectPublicKeyInfo)] = true
		}
		assert.Len(t, keys, keyCount)
		if scope == relation.UnitBag {
			assert.Equal(t, hooks.Waiting("no new certificate for shop-3.test: the provider refused our request: too many"), shop.Unit(3).Status())
		}
	}
}
