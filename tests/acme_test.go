package tests_test

import (
	"crypto/x509"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/internal/pki"
)

// This follows docs/public-site.md, with Let's Encrypt's test server as the authority.
func TestLetsEncrypt(t *testing.T) {
	onBothTraefiks(t, func(st *story, traefik int) {
		const (
			shopURL, blogURL = "https://shop.example.test:8443/", "https://blog.example.test:8443/"
			shopRoute        = "lab-shop: {host: shop.example.test, path: /, redirect_from: [www.shop.example.test]"
			blogRoute        = "lab-blog: {host: blog.example.test, path: /, auth: false, allow: any}\n"
		)
		s := deploy(st, traefik, harness.Units(2))
		shop, blog := s.ingress("shop", 1), s.ingress("blog", 1)
		// Challenges go to the follower, which is the last to learn of the solver.
		solver := s.deployLego(s.startACME(s.edge.Pod(1)))

		// ordered checks that each name has been ordered once since the last check, and none refused.
		ordered := func() {
			s.Helper()
			require.Empty(s, solver.refusals)
			assert.ElementsMatch(s, []string{hostname, "shop.example.test www.shop.example.test", "blog.example.test"}, solver.orders)
			solver.orders = nil
		}
		served := map[string]*x509.Certificate{}
		// replaced checks that both replicas serve a new certificate for a URL, and returns the old one.
		replaced := func(url string, status int) (old *x509.Certificate) {
			s.Helper()
			old = served[url]
			served[url] = s.visitor().until(url, "with a new certificate", func(r reply) bool { return r.Status == status && !r.chain[0].Equal(old) }).chain[0]
			s.onEveryUnit(func(v visitor) { v.presents(url, served[url]) })
			return old
		}
		// keepsShaking fails the step if any handshake with either replica fails, or gets a certificate that is not trusted.
		keepsShaking := func(f func()) {
			for number := range s.edge.Units() {
				v := s.visitor().via(s.edge.Pod(number))
				defer v.keepsGetting(blogURL, http.StatusOK)()
				defer v.keepsGetting(shopURL, http.StatusForbidden)()
			}
			f()
		}

		s.step("three commands give two sites their certificates", func() {
			solver.age = 61 * day // The next update-status renews them.
			s.configure(harness.Config{"routes": blogRoute + shopRoute + "}"})
			s.model.Relate("edge:ingress", "lego:ingress")
			s.model.Relate("edge:certificates", "lego:certificates")
			s.settle()
			ordered()
			assert.Equal(s, []string{shopURL, blogURL}, []string{shop.url(), blog.url()})
			replaced(shopURL, http.StatusOK)
			replaced(blogURL, http.StatusOK)
			s.visitor().gets("https://www.shop.example.test:8443/", http.StatusMovedPermanently)
			s.isActive()
		})
		s.step("they are renewed past a password, an allow list and maintenance", func() {
			solver.age = 0
			s.configure(harness.Config{
				"basic_auth_user": users, "routes": `"*": {allow: 192.0.2.0/24}` + "\n" + blogRoute + shopRoute + ", maintenance: true}",
			})
			require.Empty(s, solver.orders, "the guards are up before the renewal")
			keepsShaking(s.updateStatus)
			ordered()
			replaced(shopURL, http.StatusForbidden)
			replaced(blogURL, http.StatusOK)
			s.isActive()
		})
		s.step("nothing but a challenge reaches the solver", func() {
			const challenges = "http://shop.example.test:8080/.well-known/acme-challenge/"
			s.visitor().gets(challenges+"token", http.StatusBadGateway) // The solver is not listening.
			s.visitor().gets(secure+"/lab-lego/", http.StatusForbidden)
			for _, path := range []string{"token/more", "../../lab-lego"} {
				r, err := s.visitor().get(challenges + path)
				require.NoError(s, err)
				assert.True(s, r.Status >= 300 && r.Status < 500, "%q answers %d", path, r.Status)
			}
		})
		s.step("rotate-key loses no handshake", func() {
			keepsShaking(func() {
				s.act("rotate-key", nil)
				s.settle()
			})
			ordered()
			for url, status := range map[string]int{shopURL: http.StatusForbidden, blogURL: http.StatusOK} {
				old := replaced(url, status)
				assert.NotEqual(s, pki.KeyID(old.PublicKey), pki.KeyID(served[url].PublicKey), url)
			}
			s.isActive()
		})
		s.step("a new leader, a new pod and an application that comes back order nothing", func() {
			s.edge.Elect(1)
			s.edge.Unit(0).Churn()
			s.settle()
			blog.leave()
			s.updateStatus()
			blog.rel = s.model.Relate("edge:ingress", "blog:proxy")
			blog.serveFrom(0, blog.backends[0])
			blog.send(s.request("blog"))
			s.updateStatus()
			assert.Empty(s, solver.orders)
			assert.Equal(s, blogURL, blog.url())
			s.onEveryUnit(func(v visitor) { v.presents(blogURL, served[blogURL]) })
			s.isActive()
		})
	})
}
