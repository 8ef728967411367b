package bench

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"net"
	"strconv"
	"time"

	"github.com/holdfast-ingress/holdfast/internal/dev/standalone"
	"github.com/holdfast-ingress/holdfast/internal/dev/testbed"
	"github.com/holdfast-ingress/holdfast/internal/dev/testca"
	"github.com/holdfast-ingress/holdfast/internal/pki"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

const handshakeRounds, handshakesEach = 5, 400

// handshakes measures a full one, with no resumption, for each kind of key in turn.
func (b *bench) handshakes() error {
	return standalone.Run(b.ctx, func(t *standalone.T) {
		rsaKey, err := rsa.GenerateKey(rand.Reader, 2048)
		t.Must("make a key", err)
		rounds := []func() time.Duration{handshaker(t, rsaKey), handshaker(t, testca.NewKey())}
		costs := make([][]time.Duration, len(rounds))
		for range handshakeRounds {
			for i, round := range rounds {
				costs[i] = append(costs[i], round())
			}
		}
		table := b.table("handshakes", "Traefik's CPU time for one TLS handshake", "Key", "CPU", "Against RSA")
		for i, name := range []string{"RSA 2048", "ECDSA P-256"} {
			table.row(name, microseconds(middle(costs[i])), ratio(middle(costs[i]), middle(costs[0])))
		}
	})
}

// handshaker starts a Traefik that has a key, and returns a function that measures one round.
func handshaker(t *standalone.T, key crypto.Signer) func() time.Duration {
	traefik, config := testbed.NewTraefik(t, 3)
	trust := secure(t, &config, key)
	config.Routes = []traefikcfg.Route{{Name: "lab-shop"}}
	traefik.Load(&config)
	return func() time.Duration {
		before := processorTime(t, traefik.PID())
		for range handshakesEach {
			conn, err := tls.Dial("tcp", net.JoinHostPort(traefik.IP, strconv.Itoa(config.HTTPSPort)), trust)
			t.Must("shake hands", err)
			conn.Close()
		}
		return (processorTime(t, traefik.PID()) - before) / handshakesEach
	}
}

// secure gives a configuration a certificate for a key, and returns what a client needs to trust it.
func secure(t *standalone.T, config *traefikcfg.Config, key crypto.Signer) *tls.Config {
	ca, trust := testca.New("root"), &tls.Config{ServerName: config.Host, RootCAs: x509.NewCertPool()}
	trust.RootCAs.AppendCertsFromPEM([]byte(ca.PEM))
	text, err := pki.EncodeKey(key)
	t.Must("encode a key", err)
	config.Certificates = []traefikcfg.Certificate{{Chain: ca.Issue(testca.Leaf{Key: key.Public(), Names: []string{config.Host}}), Key: text}}
	return trust
}
