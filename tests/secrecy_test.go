package tests_test

import (
	"crypto/ecdsa"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/internal/dev/testca"
)

// traces returns texts of which any PEM encoding of a key holds one: a piece of
// its secret number, at each of base64's three alignments.
func traces(t require.TestingT, keyText string) (pieces []string) {
	block, _ := pem.Decode([]byte(keyText))
	require.NotNil(t, block)
	key, err := x509.ParsePKCS8PrivateKey(block.Bytes)
	if err != nil {
		key, err = x509.ParsePKCS1PrivateKey(block.Bytes)
	}
	var secret []byte
	switch key := key.(type) {
	case *rsa.PrivateKey:
		require.NoError(t, err)
		secret = key.D.Bytes()
	case *ecdsa.PrivateKey:
		secret, err = key.Bytes()
	}
	require.NoError(t, err)
	for offset := range 3 {
		pieces = append(pieces, base64.StdEncoding.EncodeToString(secret[offset:offset+15]))
	}
	return pieces
}

func holdsAny(text string, pieces []string) bool {
	text = strings.NewReplacer("\n", "", `\\n`, "", `\n`, "", " ", "").Replace(text)
	return slices.ContainsFunc(pieces, func(piece string) bool { return strings.Contains(text, piece) })
}

func TestNoKeyOrHashIsEverShown(t *testing.T) {
	onBothTraefiks(t, func(st *story, traefik int) {
		s := deploy(st, traefik, harness.Units(2))
		shown := map[string]string{}
		endpoints := []string{"peers", "ingress", "traefik-route", "certificates", "metrics-endpoint"}
		s.model.Observe(func(run harness.Run) {
			shown["what a hook printed or an action gave"] += fmt.Sprintln(run.Output, run.Results, run.Err)
			for _, unit := range s.edge.Units() {
				shown["state"] += fmt.Sprintln(unit.State())
				shown["status"] += fmt.Sprintln(unit.Status(), s.edge.Status())
				for _, endpoint := range endpoints {
					for _, rel := range s.edge.Relations(endpoint) {
						shown["databags"] += fmt.Sprintln(rel.AppBag(s.edge.App), rel.UnitBag(unit))
					}
				}
			}
		})

		shop, ca, key := s.offerIngress("shop", 1), s.relateIssuer(), testca.NewKey()
		s.relate("metrics-endpoint", "prometheus")
		s.configure(harness.Config{
			"log_level": "debug", "access_log": true, "basic_auth_user": users,
			"tls-cert": certPEM(ca.issue(key.Public(), fresh, "other.example.test"), ca.intermediate), "tls-key": keyPEM(s, key),
		})
		s.tenant("grafana")
		ca.grant(fresh)
		s.onEveryUnit(func(v visitor) { v.as("ada", password).reaches(shop.url(), "shop/0") })

		secrets := map[string][]string{
			"the operator's key": traces(s, keyPEM(s, key)),
			"the charm's key":    traces(s, s.edge.Secret("tls-key").Content()["holdfast-keys"]),
			"a password hash":    {bcryptHash[7:], md5Hash[15:], sha1Hash[5:]},
			"a key's heading":    {"PRIVATEKEY-----"},
		}
		file, err := os.ReadFile(s.edge.Pod(0).Path(dynamicFile))
		require.NoError(s, err)
		for secret, pieces := range secrets {
			require.True(s, holdsAny(string(file), pieces), "the search does not find %s even where it belongs", secret)
		}

		actOnEveryUnit := func() {
			for _, unit := range s.edge.Units() {
				for _, action := range []string{"explain", "show-config", "show-proxied-endpoints", "show-external-endpoints", "resync"} {
					require.NoError(s, unit.RunAction(action, nil).Err)
				}
				require.NoError(s, unit.RunAction("explain", harness.Params{"format": "json"}).Err)
			}
		}
		actOnEveryUnit()
		// A message about a bad value is tempted to quote it.
		s.configure(harness.Config{"basic_auth_user": bcryptHash, "tls-cert": keyPEM(s, key)})
		s.isBlocked("basic_auth_user", "tls-cert")
		actOnEveryUnit()

		for number, unit := range s.edge.Units() {
			shown["Juju's log"] += fmt.Sprintln(unit.Logs())
			shown["Traefik's log"] += s.edge.Pod(number).Log()
		}
		require.Contains(s, shown["Traefik's log"], "Configuration received")
		for place, text := range shown {
			for secret, pieces := range secrets {
				assert.False(s, holdsAny(text, pieces), "%s is in %s", secret, place)
			}
		}
	})
}
