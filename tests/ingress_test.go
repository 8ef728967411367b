package tests_test

import (
	"errors"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/internal/dev/testbed"
)

func TestEveryDialectOfIngressIsServed(t *testing.T) {
	onBothTraefiks(t, func(st *story, traefik int) {
		s := deploy(st, traefik)
		v := s.visitor()
		s.isActive("Serving at " + plain)
		assert.Regexp(s, map[int]string{2: `^2\.11\.\d+$`, 3: `^3\.\d+\.\d+$`}[traefik], s.edge.WorkloadVersion())
		stayedUp := s.neverRestarts()

		shop := s.offerIngress("shop", 2)
		s.step("v2 is balanced over its units", func() {
			s.settle()
			assert.JSONEq(s, `{"url": "`+plain+`/lab-shop"}`, shop.received("ingress"))
			assert.Len(s, shop.rel.AppBag(s.edge.App), 1, "old requirers refuse any other key")
			v.spreadsOver(shop.url(), "shop/0", "shop/1")
			got := v.reaches(shop.url()+"/cart?id=7", "shop/0").Echo
			assert.Equal(s, "/lab-shop/cart?id=7", got.Path)
			assert.Equal(s, hostname+":8080", got.Host)
		})

		s.step("a prefix ends at a slash", func() {
			v.gets(plain+"/lab-shop/", http.StatusOK)
			v.gets(plain+"/lab-shop?q=1", http.StatusOK)
			v.gets(plain+"/lab-shopping", http.StatusNotFound)
			v.gets(plain+"/lab-shop-floor", http.StatusNotFound)
			v.spreadsOver(s.ingress("shop-floor", 1).url(), "shop-floor/0")
		})

		s.step("strip-prefix", func() {
			shop.send(harness.Bag{"strip-prefix": "true"})
			got := v.reaches(shop.url()+"/cart?id=7", "shop/0").Echo
			assert.Equal(s, "/cart?id=7", got.Path)
			assert.Equal(s, "/lab-shop", got.Header.Get("X-Forwarded-Prefix"))
			assert.Equal(s, "/", v.reaches(shop.url(), "shop/0").Echo.Path)
		})

		s.step("h2c backends", func() {
			shop.send(harness.Bag{"scheme": `"h2c"`})
			assert.Equal(s, "HTTP/2.0", v.reaches(shop.url(), "shop/0").Echo.Proto)
			assert.Equal(s, plain+"/lab-shop", shop.url())
		})

		s.step("a backend with an IPv6 address", func() {
			six := s.offerIngress("six", 1)
			six.sendFrom(0, harness.Bag{"host": quoted("::ffff:" + six.backends[0].Host)})
			v.reaches(six.url(), "six/0")
		})

		s.step("a health check takes a unit out", func() {
			api := s.offerIngress("api", 2)
			api.serveFrom(1, s.serve(sick("api/1")))
			s.settle()
			v.spreadsOver(api.url(), "api/0", "api/1")
			api.send(harness.Bag{"healthcheck_params": eagerHealthCheck})
			v.spreadsOver(api.url(), "api/0")
		})

		s.step("v1, and its upgrade to v2 without a gap", func() {
			blog, old := s.relate("ingress", "blog"), testbed.StartHTTP(s, "old blog", backendPort)
			blog.send(harness.Bag{"model": "lab", "name": "blog", "host": old.Host, "port": "9000", "strip-prefix": "true"})
			assert.Equal(s, "/post", v.reaches(blog.url()+"/post", "old blog").Echo.Path)

			defer v.keepsGetting(blog.url(), http.StatusOK)()
			blog.send(s.request("blog"))
			v.reaches(blog.url(), "old blog")
			blog.serveFrom(0, testbed.StartHTTP(s, "new blog", backendPort))
			s.settle()
			v.spreadsOver(plain+"/lab-blog", "new blog")
		})

		db := s.offerPerUnit("db", "http", 2, backendPort)
		s.step("a URL for each unit", func() {
			db.sendFrom(1, harness.Bag{"strip-prefix": "true"})
			assert.Equal(s, map[string]string{"db/0": plain + "/lab-db-0", "db/1": plain + "/lab-db-1"}, db.urls())
			assert.Equal(s, "/lab-db-0/x", v.reaches(plain+"/lab-db-0/x", "db/0").Echo.Path)
			assert.Equal(s, "/x", v.reaches(plain+"/lab-db-1/x", "db/1").Echo.Path)
		})

		var odd *remote
		s.step("a name with dots and capitals, as another model may give", func() {
			odd = s.offerIngress("odd", 1, harness.FromModel("eu"))
			odd.send(harness.Bag{"model": `"Lab.EU"`, "name": `"My.App"`})
			assert.Equal(s, plain+"/Lab.EU-My.App", odd.url())
			v.reaches(odd.url(), "odd/0")
		})

		s.step("an application in another model is served under the names it sends", func() {
			far := s.offerIngress("far", 1, harness.FromModel("elsewhere"))
			far.send(harness.Bag{"model": `"elsewhere"`})
			v.reaches(plain+"/elsewhere-far", "far/0")
			far.rel.Suspend()
			s.settle()
			far.rel.Resume()
			far.serveFrom(0, far.backends[0])
			s.settle()
			v.reaches(far.url(), "far/0")
			far.leave()
		})

		s.step("the actions list what is served", func() {
			listed := s.endpoints("proxied")
			assert.Subset(s, listed, map[string]string{"edge": plain, "shop": plain + "/lab-shop", "db/1": plain + "/lab-db-1"})
			assert.Equal(s, listed, s.endpoints("external"))
			assert.Equal(s, "active", s.act("resync", nil)["status"])
		})

		s.step("subdomains", func() {
			s.configure(harness.Config{"routing_mode": "subdomain"})
			assert.Equal(s, "http://lab-shop."+hostname+":8080/", shop.url())
			assert.Equal(s, "/cart", v.reaches(shop.url()+"cart", "shop/1").Echo.Path)
			v.reaches(db.urls()["db/1"], "db/1")
			v.gets(plain+"/lab-shop", http.StatusNotFound)

			// No wildcard in DNS or in a certificate would cover a name with dots.
			s.isBlocked("Lab.EU-My.App cannot be a subdomain")
			odd.leave()
			odd = s.offerIngress("even", 1, harness.FromModel("eu"))
			odd.send(harness.Bag{"model": `"EU"`, "name": `"MyApp"`})
			assert.Equal(s, "http://eu-myapp."+hostname+":8080/", odd.url())
			v.reaches(odd.url(), "even/0")
			s.configure(harness.Config{"routing_mode": "path"})
			v.reaches(plain+"/EU-MyApp", "even/0")
		})

		s.step("a unit that departs gets nothing, and with none left the URL answers 503", func() {
			shop.Scale(1)
			db.Scale(1)
			s.settle()
			v.spreadsOver(shop.url(), "shop/0")
			assert.Equal(s, map[string]string{"db/0": plain + "/lab-db-0"}, db.urls())
			v.gets(plain+"/lab-db-1", http.StatusNotFound)

			shop.Scale(0)
			s.settle()
			assert.Equal(s, plain+"/lab-shop", shop.url())
			v.gets(shop.url(), http.StatusServiceUnavailable)
		})

		s.step("a route goes when its requirer clears its bag, or leaves", func() {
			odd.rel.ReplaceAppBag(odd.App, nil)
			shop.leave()
			assert.Empty(s, odd.url())
			v.gets(plain+"/Lab-MyApp", http.StatusNotFound)
			v.gets(plain+"/lab-shop", http.StatusNotFound)
			s.isActive()
		})

		s.step("none of that restarted Traefik", stayedUp)

		s.step("a TCP port for a unit", func() {
			ldap := s.perUnit("ldap", "tcp", 1, 3893)
			assert.Equal(s, map[string]string{"ldap/0": hostname + ":3893"}, ldap.urls())
			v.connects(hostname+":3893", "ldap/0")
			ldap.leave()
			s.eventually(func() error { // The old Traefik accepts for a moment more.
				_, err := v.greeting(hostname + ":3893")
				return unless(errors.Is(err, syscall.ECONNREFUSED), "the port is still open: %v", err)
			})
		})
	})
}

func TestHTTPSBackendsAreVerified(t *testing.T) {
	onBothTraefiks(t, func(st *story, traefik int) {
		s := deploy(st, traefik)
		defer s.neverRestarts()()
		v := s.visitor()
		signedBy := func(name string) (*remote, string) {
			ca, app := newAuthority(s, name), s.offerIngress(name, 1)
			app.serveFrom(0, s.serveTLS(ca, echo(name)))
			app.send(harness.Bag{"scheme": `"https"`})
			return app, certPEM(ca.root)
		}
		shop, shopCA := signedBy("shop")
		blog, blogCA := signedBy("blog")
		wiki, wikiCA := signedBy("wiki")
		mail, mailCA := signedBy("mail")

		s.step("an unknown authority is refused", func() {
			assert.Equal(s, plain+"/lab-shop", shop.url())
			assert.GreaterOrEqual(s, v.until(shop.url(), "an error", func(r reply) bool { return r.Echo.Name == "" }).Status, 500)
		})

		v1 := s.relate("receive-ca-cert", "v1")
		s.step("version 1 gives any number of authorities", func() {
			s.settle()
			assert.Equal(s, "1", v1.received("version"))
			v1.send(harness.Bag{"certificates": quoted([]string{shopCA, blogCA}), "version": "1"})
			v.reaches(shop.url(), "shop")
			v.reaches(blog.url(), "blog")
		})

		s.step("they are trusted for a unit's route and a tenant's too", func() {
			db, grafana := s.offerPerUnit("db", "http", 1, backendPort), s.offerTenant("grafana")
			backend := shop.backends[1]
			db.sendFrom(0, harness.Bag{"scheme": "https", "host": backend.Host})
			grafana.route(strings.Replace(prefixRoute, "http://$BACKEND", "https://"+address(backend), 1), "")
			v.reaches(db.urls()["db/0"], "shop")
			v.reaches(plain+"/grafana", "shop")
		})

		s.losesNothing(shop.url(), "version 0 gives one for each unit, plain or quoted", func() {
			v0 := s.relate("receive-ca-cert", "v0", harness.Units(2))
			v0.sendFrom(0, harness.Bag{"ca": wikiCA, "certificate": wikiCA, "chain": "[]"})
			v0.sendFrom(1, harness.Bag{"ca": quoted(mailCA), "certificate": quoted(mailCA), "chain": quoted([]string{mailCA}), "version": "0"})
			v.reaches(wiki.url(), "wiki")
			v.reaches(mail.url(), "mail")
		})

		s.losesNothing(shop.url(), "a bad certificate keeps the last good ones", func() {
			v1.send(harness.Bag{"certificates": `["not a certificate"]`})
			s.isBlocked("receive-ca-cert", "certificates")
			v.reaches(blog.url(), "blog")
		})

		s.losesNothing(wiki.url(), "trust ends with its relation", func() {
			v1.leave()
			s.isActive()
			v.until(shop.url(), "an error", func(r reply) bool { return r.Status >= 500 })
		})
	})
}
