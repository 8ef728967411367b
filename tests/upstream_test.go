package tests_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/dev/testbed"
)

func TestOneProxyBehindAnother(t *testing.T) {
	onBothTraefiks(t, func(st *story, traefik int) {
		s := deploy(st, traefik)
		shop, grafana, ldap := s.ingress("shop", 1), s.tenant("grafana"), s.perUnit("ldap", "tcp", 1, 3893)
		outer := testbed.Deploy(s, s.model, "outer", testbed.Options{Traefik: traefik})
		// Each dials the other by its hostname, so those are their pods' addresses.
		innerIP, outerIP := s.edge.Pod(0).IP, outer.Pod(0).IP
		outer.Configure(standalone(outerIP))
		s.configure(harness.Config{"external_hostname": innerIP})
		inner, base := "http://"+innerIP+":8080", "http://"+outerIP+":8080/lab-edge"
		v := s.visitor().via(outer.Pod(0))

		upstream := s.model.Relate("edge:upstream-ingress", "outer:ingress")
		s.step("our URLs are built on the upstream's", func() {
			s.settle()
			s.isActive("Serving at " + base)
			assert.Equal(s, base+"/lab-shop", shop.url())
			assert.Equal(s, "/lab-shop/cart", v.reaches(shop.url()+"/cart", "shop/0").Echo.Path)
			assert.Equal(s, outerIP+":8080/lab-edge", grafana.received("external_host"))
			v.reaches(base+"/grafana", "grafana")
			assert.Equal(s, map[string]string{"ldap/0": innerIP + ":3893"}, ldap.urls(), "TCP does not pass through it")
		})

		s.step("the actions list both addresses", func() {
			assert.Subset(s, s.endpoints("external"), map[string]string{"edge": base, "shop": base + "/lab-shop"})
			assert.Subset(s, s.endpoints("proxied"), map[string]string{"edge": inner, "shop": inner + "/lab-shop"})
		})

		s.losesNothing(inner+"/lab-shop", "a loop is refused, and the hooks stop", func() {
			defer v.keepsGetting(base+"/lab-shop", http.StatusOK)()
			loop := s.model.Relate("outer:upstream-ingress", "edge:ingress")
			s.updateStatus()
			assert.NoError(s, statusIs(outer.Unit(0).Status(), hooks.StatusBlocked, "loop"))
			assert.Equal(s, base+"/lab-shop", shop.url())
			loop.Remove()
			s.settle()
			s.isActive()
		})

		s.losesNothing(inner+"/lab-shop", "subdomains cannot be had behind it", func() {
			s.configure(harness.Config{"routing_mode": "subdomain"})
			s.isBlocked("routing_mode")
			s.configure(harness.Config{"routing_mode": nil})
		})

		s.step("with TLS on, the upstream must trust our certificate", func() {
			ca := newAuthority(s, "Inner CA")
			options, _ := ca.options(fresh, innerIP)
			s.configure(options)
			v.until(shop.url(), "an error", func(r reply) bool { return r.Status >= 500 })
			provider := s.model.Deploy("ca", nil)
			s.model.Relate("outer:receive-ca-cert", "ca:send").SetAppBag(provider, harness.Bag{"certificates": quoted([]string{certPEM(ca.root)})})
			s.settle()
			v.reaches(base+"/lab-shop", "shop/0")
		})

		s.step("without it, our URLs are our own again", func() {
			upstream.Remove()
			s.settle()
			assert.Equal(s, "https://"+innerIP+":8443/lab-shop", shop.url())
			v.gets(base+"/lab-shop", http.StatusNotFound)
		})
	})
}
