package tests_test

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/internal/dev/testca"
)

func TestCertificatesFromAnAuthority(t *testing.T) {
	onBothTraefiks(t, func(st *story, traefik int) {
		s := deploy(st, traefik, harness.Units(2))
		v := s.visitor()
		shop, ca := s.ingress("shop", 1), s.relateIssuer()
		stayedUp := s.neverRestarts()
		url := secure + "/lab-shop"
		var leaf *x509.Certificate
		allPresent := func() {
			s.Helper()
			s.onEveryUnit(func(v visitor) { v.presents(url, leaf) })
		}

		s.losesNothing(shop.url(), "URLs stay as they are until there is a certificate", func() {
			s.settle()
			assert.Equal(s, []string{hostname}, ca.request().DNSNames)
			assert.Equal(s, plain+"/lab-shop", shop.url())
			s.isActive("no certificate yet")
		})

		s.step("every replica serves it, with its chain in order", func() {
			leaf = ca.grant(ageing)
			s.isActive("Serving at " + secure)
			assert.Equal(s, url, shop.url())
			allPresent()
			got := v.reaches(url, "shop/0")
			assert.True(s, got.chain[1].Equal(ca.intermediate))
			assert.Equal(s, "https", got.Echo.Header.Get("X-Forwarded-Proto"))
		})

		s.step("HTTP redirects to HTTPS", func() {
			assert.Equal(s, url+"/cart?id=7", v.gets(plain+"/lab-shop/cart?id=7", http.StatusMovedPermanently).Header.Get("Location"))
		})

		s.step("TLS 1.2 at least, and the same certificate for a client that names no host", func() {
			handshake := func(version uint16) (*tls.Conn, error) {
				return tls.Dial("tcp", v.pod.Addr(httpsPort), &tls.Config{InsecureSkipVerify: true, MinVersion: version, MaxVersion: version})
			}
			_, err := handshake(tls.VersionTLS11)
			assert.ErrorContains(s, err, "remote error: tls: protocol version not supported")
			conn, err := handshake(tls.VersionTLS12)
			require.NoError(s, err)
			defer conn.Close()
			assert.True(s, conn.ConnectionState().PeerCertificates[0].Equal(leaf))
		})

		s.losesNothing(url, "an ageing certificate is renewed with no gap", func() {
			old := ca.request()
			s.updateStatus()
			assert.NotEqual(s, old.Raw, ca.request().Raw)
			assert.Equal(s, old.PublicKey, ca.request().PublicKey)

			ca.send(harness.Bag{"certificates": "[]"}) // a provider drops the answer to a request that is gone
			s.isWaiting("the old one is still served")
			allPresent()

			leaf = ca.grant(fresh)
			s.isActive()
			allPresent()
		})

		request := ca.request()
		for _, bad := range []struct {
			name, says string
			bag        harness.Bag
		}{
			{"for another key", "private key", ca.answer(request, ca.issue(testca.NewKey().Public(), fresh, hostname))},
			{"for another name", "not for " + hostname, ca.answer(request, ca.issue(request.PublicKey, fresh, "other.test"))},
			{"that has expired", "expired", ca.answer(request, ca.issue(request.PublicKey, expired, hostname))},
			{"that is not one", "certificates", harness.Bag{"certificates": `[{"certificate": "text"}]`}},
		} {
			s.losesNothing(url, "the old one outlives a certificate "+bad.name, func() {
				ca.send(bad.bag)
				s.isBlocked(bad.says)
				allPresent()
			})
		}

		s.losesNothing(url, "the request outlives a change of leader and a new pod", func() {
			s.edge.Elect(1)
			s.edge.Pod(1).Churn()
			stayedUp()
			s.settle()
			stayedUp = s.neverRestarts()
			assert.Equal(s, request.Raw, ca.request().Raw)
			allPresent()
			leaf = ca.grant(fresh)
			s.isActive()
		})

		s.step("subdomains get a wildcard", func() {
			s.configure(harness.Config{"routing_mode": "subdomain"})
			s.isWaiting("*." + hostname)
			assert.Equal(s, url, shop.url())
			v.reaches(url, "shop/0")
			ca.grant(fresh)
			url = "https://lab-shop." + hostname + ":8443/"
			assert.Equal(s, []string{hostname, "*." + hostname}, ca.request().DNSNames)
			assert.Equal(s, url, shop.url())
			s.onEveryUnit(func(v visitor) { v.reaches(url, "shop/0") })
			v.reaches(s.ingress("blog", 1).url(), "blog/0")
		})

		s.losesNothing(url, "without the relation, the last certificate is served", func() {
			ca.leave()
			s.isBlocked("the authority is gone")
		})

		s.step("with tls=none, HTTP is served again", func() {
			s.configure(harness.Config{"tls": "none"})
			s.isActive("Serving at " + plain)
			s.onEveryUnit(func(v visitor) { v.reaches("http://lab-shop."+hostname+":8080/", "shop/0") })
		})

		s.step("none of that restarted Traefik", stayedUp)
	})
}

func TestEachSiteHasItsOwnCertificate(t *testing.T) {
	onBothTraefiks(t, func(st *story, traefik int) {
		s := deploy(st, traefik, harness.Units(2))
		shop, blog, ca := s.ingress("shop", 1), s.ingress("blog", 1), s.relateIssuer()
		s.settle()
		ca.grant(fresh)
		own := ca.request()

		s.losesNothing(blog.url(), "routes wait for their hosts, and an absent one asks for nothing", func() {
			s.configure(harness.Config{"routes": "{lab-shop: {host: [shop.test, store.test]}, lab-blog: {host: blog.test}, lab-none: {host: none.test}}"})
			s.isWaiting("waiting for a certificate", "shop.test")
			assert.Equal(s, secure+"/lab-shop", shop.url())
			assert.Len(s, ca.requests(), 3)
			assert.Equal(s, own.Raw, ca.requests()[0].Raw)
		})
		s.losesNothing(blog.url(), "a refused name harms no other", func() {
			ca.grant(fresh, "blog.test")
			s.isBlocked("blog.test", "not your domain")
			assert.Equal(s, "https://shop.test:8443/lab-shop", shop.url())
			assert.Equal(s, secure+"/lab-blog", blog.url())
			s.onEveryUnit(func(v visitor) {
				assert.Equal(s, []string{"shop.test", "store.test"}, v.reaches("https://store.test:8443/lab-shop", "shop/0").chain[0].DNSNames)
			})
		})
		s.losesNothing(shop.url(), "a site's request goes with its key", func() {
			blog.leave()
			assert.Len(s, ca.requests(), 3)
			s.configure(harness.Config{"routes": "lab-shop: {host: [shop.test, store.test]}"})
			assert.Len(s, ca.requests(), 2)
			s.isActive()
		})
	})
}

func TestCertificatesFromTheOperator(t *testing.T) {
	onBothTraefiks(t, func(st *story, traefik int) {
		s := deploy(st, traefik)
		defer s.neverRestarts()()
		v, ca := s.visitor(), s.trustedAuthority("Company CA")
		shop, url := s.ingress("shop", 1), secure+"/lab-shop"
		options, leaf := ca.options(fresh, hostname)

		s.step("tls-cert and tls-key", func() {
			s.configure(options)
			assert.Equal(s, url, shop.url())
			v.presents(url, leaf)
		})

		s.losesNothing(url, "tls-ca is trusted for backends", func() {
			api := s.offerIngress("api", 1)
			api.serveFrom(0, s.serveTLS(ca, echo("api")))
			api.send(harness.Bag{"scheme": `"https"`})
			v.until(api.url(), "an error", func(r reply) bool { return r.Status >= 500 })
			s.configure(harness.Config{"tls-ca": certPEM(ca.root)})
			v.reaches(api.url(), "api")
		})

		key := testca.NewKey()
		next := ca.issue(key.Public(), fresh, hostname)
		s.losesNothing(url, "a certificate that does not match its key keeps the old one", func() {
			s.configure(harness.Config{"tls-cert": certPEM(next, ca.intermediate)})
			s.isBlocked("tls-cert", "does not match")
			v.presents(url, leaf)
		})

		secret := s.model.AddSecret(map[string]string{"private-key": keyPEM(s, key)})
		s.losesNothing(url, "the key comes from a secret, once that is granted", func() {
			s.configure(harness.Config{"tls-key": nil, "tls-key-secret": secret.URI()})
			s.isBlocked("grant-secret")
			v.presents(url, leaf)

			secret.Grant(s.edge.App)
			s.updateStatus()
			s.isActive()
			v.presents(url, next)
		})

		s.losesNothing(url, "the certificate is replaced first and the secret after", func() {
			key := testca.NewKey()
			last := ca.issue(key.Public(), fresh, hostname)
			s.configure(harness.Config{"tls-cert": certPEM(last, ca.intermediate)})
			v.presents(url, next)
			secret.Set(map[string]string{"private-key": keyPEM(s, key)})
			s.settle()
			s.isActive()
			v.presents(url, last)
		})

		s.step("unsetting them turns TLS off", func() {
			s.configure(harness.Config{"tls-cert": nil, "tls-key-secret": nil, "tls-ca": nil})
			assert.Equal(s, plain+"/lab-shop", shop.url())
			v.reaches(shop.url(), "shop/0")
		})
	})
}
