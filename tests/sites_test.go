package tests_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/dev/testbed"
)

// The settings one by one are tested in charm/internal/site, also on both Traefiks.
func TestAPublicSite(t *testing.T) {
	onBothTraefiks(t, func(st *story, traefik int) {
		const url = "http://shop.example.test:8080/"
		s := deploy(st, traefik)
		shop := s.ingress("shop", 3)
		set := func(settings ...string) {
			s.configure(harness.Config{"routes": "lab-shop: {host: shop.example.test, path: /, " + strings.Join(settings, "\n")})
		}
		report := func() string { return s.act("explain", nil)["report"] }
		set("}")

		s.losesNothing(url, "one backend refuses, and Traefik reloads", func() {
			shop.serveFrom(2, &testbed.Backend{Host: testbed.Address(s)})
			s.settle()
			s.ingress("next", 1)
			s.visitor().spreadsOver(url, "shop/0", "shop/1")
		})
		s.losesNothing(url, "a mistyped health check", func() {
			set("health_check: {path: " + testbed.MissingPath + ", interval: 1s}}")
			s.eventually(func() error {
				s.updateStatus()
				return s.checkStatus(hooks.StatusActive, "every backend of lab-shop fails its health check")
			})
			assert.Contains(s, report(), "every backend fails it at "+testbed.MissingPath)
			set("health_check: /healthz}")
			assert.NotContains(s, s.edge.Status().Message, "health")
		})
		s.losesNothing(url, "a canary, and a site that no charm runs", func() {
			old := testbed.StartHTTP(s, "old", 0)
			set("split: {lab-next: 100}}", fmt.Sprintf("lab-old: {backends: [http://%s:%d]}", old.Host, old.Port))
			s.visitor().spreadsOver(url, "next/0")
			s.visitor().reaches(plain+"/lab-old", "old")
			s.isActive()
			for _, want := range []string{"split: {100% to lab-next}", plain + "/lab-old"} {
				assert.Contains(s, report(), want)
			}
		})
		s.step("units are reached by address", func() {
			for unit, backend := range shop.backends[:2] {
				shop.sendFrom(unit, harness.Bag{"host": quoted(testbed.Address(s)), "ip": quoted(backend.Host)})
			}
			set("}")
			s.visitor().gets(url, http.StatusBadGateway)
			set("use_ip: true}")
			s.visitor().spreadsOver(url, "shop/0", "shop/1")
		})
		s.losesNothing(url, "explain tries each backend, and preview changes nothing", func() {
			tried := s.act("explain", harness.Params{"url": url})["report"]
			assert.Equal(s, []int{2, 1}, []int{strings.Count(tried, "answers 200"), strings.Count(tried, "connection refused")}, tried)
			preview := s.act("preview", harness.Params{"options": "routes: {lab-shop: {allow: 192.0.2.0/24}}"})["report"]
			assert.Regexp(s, url+` +`+plain+`/lab-shop[^$]*gains the guard +allow 192.0.2.0/24`, preview)
			assert.Equal(s, url, shop.url())
		})
		s.step("a mistyped key lifts no guard", func() {
			set("allow: 192.0.2.0/24}")
			s.configure(harness.Config{"routes": "lab-shpo: {host: shop.example.test, path: /, allow: 192.0.2.0/24}"})
			s.isBlocked("lab-shpo matches no application")
			s.visitor().gets(url, http.StatusForbidden)
			assert.Equal(s, url, shop.url())
		})
	})
}
