package tests_test

import (
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/internal/dev/testbed"
)

func (s *site) setRoutes(format string, args ...any) {
	s.Helper()
	s.configure(harness.Config{"routes": fmt.Sprintf(format, args...)})
}

// isThrottled asks until a request is refused for its rate.
func (v visitor) isThrottled(url string) {
	v.site.Helper()
	v.gets(url, http.StatusTooManyRequests)
}

// isAdmittedAtOnce allows no second try, by which a rate limit would have passed.
func (v visitor) isAdmittedAtOnce(url string) {
	v.site.Helper()
	r, err := v.get(url)
	require.NoError(v.site, err)
	assert.Equal(v.site, http.StatusOK, r.Status)
}

func TestTheOperatorChoosesWhereARouteIs(t *testing.T) {
	onBothTraefiks(t, func(st *story, traefik int) {
		s := deploy(st, traefik)
		defer s.neverRestarts()()
		v, shop, blog := s.visitor(), s.ingress("shop", 2), s.ingress("blog", 1)
		shop.send(harness.Bag{"strip-prefix": "true"})
		const own = "http://shop.example.test:8080"

		s.step("its own path, and the old one is closed", func() {
			s.setRoutes("lab-shop: {path: /store/front}")
			assert.Equal(s, plain+"/store/front", shop.url())
			assert.Equal(s, "/cart", v.reaches(shop.url()+"/cart", "shop/0").Echo.Path)
			v.gets(plain+"/lab-shop", http.StatusNotFound)
			v.gets(plain+"/store/frontier", http.StatusNotFound)
		})

		s.losesNothing(blog.url(), "the root, which leaves others their paths", func() {
			s.setRoutes("lab-shop: {path: /}")
			assert.Equal(s, plain+"/", shop.url())
			assert.Equal(s, "/cart", v.reaches(plain+"/cart", "shop/0").Echo.Path)
			v.spreadsOver(blog.url(), "blog/0")
		})

		s.step("its own host, however the option is spelt", func() {
			s.setRoutes("\ufeff\"lab-shop\" :\r\n    host:  'shop.example.test'\r\n    path: /\r\n")
			s.isActive()
			assert.Equal(s, own+"/", shop.url())
			v.spreadsOver(own+"/lab-blog", "shop/0", "shop/1")
			v.gets(plain+"/cart", http.StatusNotFound)
			v.gets(plain+"/lab-shop", http.StatusNotFound)
		})

		s.losesNothing(own, "a host is a claim", func() {
			s.setRoutes("{lab-shop: {host: shop.example.test, path: /}, lab-blog: {host: shop.example.test, path: /}}")
			s.isBlocked("blog", "held by", "shop")
			v.spreadsOver(own, "shop/0", "shop/1")
			v.reaches(blog.url(), "blog/0")
		})

		s.losesNothing(own, "an unknown key keeps the last good settings", func() {
			s.setRoutes("lab-shop:\n  path: /\n  hots: other.example.test")
			s.isBlocked("line 3", "the nearest is host")
			assert.Equal(s, own+"/", shop.url())
		})

		s.step("the certificate request follows a host", func() {
			ca := s.relateIssuer()
			s.setRoutes("lab-shop: {host: shop.example.test, path: /}")
			assert.Equal(s, []string{"shop.example.test"}, ca.requests()[1].DNSNames)
			v.presents("https://shop.example.test:8443/", ca.grant(fresh))
			ca.leave()
		})

		s.step("sticky", func() {
			s.setRoutes("lab-shop: {sticky: true}")
			cookie, _, _ := strings.Cut(v.reaches(shop.url(), "shop/1").Header.Get("Set-Cookie"), ";")
			v.with("Cookie", cookie).spreadsOver(shop.url(), "shop/1")
			v.spreadsOver(shop.url(), "shop/0", "shop/1")
		})

		s.step("health_check", func() {
			shop.serveFrom(1, s.serve(sick("shop/1")))
			s.settle()
			v.spreadsOver(shop.url(), "shop/0", "shop/1")
			s.setRoutes("lab-shop: {health_check: /healthz}")
			v.spreadsOver(shop.url(), "shop/0")
		})

		s.step("auth: false exempts one route", func() {
			s.configure(harness.Config{"basic_auth_user": users, "routes": "lab-blog: {auth: false}"})
			v.gets(shop.url(), http.StatusUnauthorized)
			v.reaches(blog.url(), "blog/0")
		})
	})
}

func TestTheOperatorChoosesWhoGetsIn(t *testing.T) {
	onBothTraefiks(t, func(st *story, traefik int) {
		s := deploy(st, traefik)
		office, proxy := testbed.Address(s), testbed.Address(s)
		insider, outsider := s.visitor().from(office), s.visitor().from(testbed.Address(s))
		routes, blog := s.everyKindOfRoute(), s.ingress("blog", 1)
		ldap := s.perUnit("ldap", "tcp", 1, 3893).urls()["ldap/0"]
		shopURL := plain + "/lab-shop"
		isShut := func(v visitor, address string) {
			s.Helper()
			s.eventually(func() error {
				name, err := v.greeting(address)
				return unless(err != nil, "%s greets as %s", address, name)
			})
		}

		s.step("an allow list that cannot be applied lets nobody in", func() {
			s.setRoutes("lab-shop: {allow: [%s/33]}\nlab-ldap-0: {alow: [%[1]s]}", office)
			s.isBlocked("routes", "allow")
			insider.gets(shopURL, http.StatusForbidden)
			isShut(insider, ldap)
			outsider.reaches(blog.url(), "blog/0")
		})

		allowAll := fmt.Sprintf("{lab-shop: &office {allow: [%s/32]}, lab-db: *office, lab-grafana: *office, lab-held: *office, lab-ldap-0: *office}", office)
		s.step("allow covers every kind of route, whatever a client claims", func() {
			s.setRoutes("%s", allowAll)
			for path, backend := range routes {
				insider.reaches(plain+path, backend)
				outsider.with("X-Forwarded-For", office).gets(plain+path, http.StatusForbidden)
			}
			insider.connects(ldap, "ldap/0")
			isShut(outsider, ldap)
		})

		s.step("a mistake keeps the last good list", func() {
			defer insider.keepsGetting(shopURL, http.StatusOK)()
			defer outsider.keepsGetting(shopURL, http.StatusForbidden)()
			s.setRoutes("lab-shop: {allow: [the office]}")
			s.isBlocked("routes", "allow")
		})

		s.step("rate_limit is for each client", func() {
			s.setRoutes("lab-shop: {rate_limit: 1}")
			outsider.isThrottled(shopURL)
			insider.isAdmittedAtOnce(shopURL)
			outsider.spreadsOver(blog.url(), "blog/0")
		})

		behind := func(client string) visitor { return s.visitor().from(proxy).with("X-Forwarded-For", client) }
		s.step("a trusted proxy says who its client is", func() {
			s.configure(harness.Config{"trusted_proxies": proxy, "routes": allowAll})
			for path, backend := range routes {
				behind(office).reaches(plain+path, backend)
				insider.reaches(plain+path, backend)
				behind("198.51.100.7").gets(plain+path, http.StatusForbidden)
				behind(office+", 198.51.100.7").gets(plain+path, http.StatusForbidden)
				outsider.with("X-Forwarded-For", office).gets(plain+path, http.StatusForbidden)
			}
			assert.Equal(s, office+", "+proxy, behind(office).reaches(blog.url(), "blog/0").Echo.Header.Get("X-Forwarded-For"))
		})

		s.step("and each of its clients has a rate of its own", func() {
			s.setRoutes("lab-shop: {rate_limit: 1}")
			behind("198.51.100.7").isThrottled(shopURL)
			behind("198.51.100.8").isAdmittedAtOnce(shopURL)
		})

		s.step("and is not redirected if it has ended TLS itself", func() {
			s.turnOnTLS()
			behind(office).with("X-Forwarded-Proto", "https").reaches(plain+"/lab-blog", "blog/0")
			behind(office).gets(plain+"/lab-blog", http.StatusMovedPermanently)
			outsider.with("X-Forwarded-Proto", "https").gets(plain+"/lab-blog", http.StatusMovedPermanently)
		})
	})
}

func TestATCPApplicationScalesOverAPortRange(t *testing.T) {
	onBothTraefiks(t, func(st *story, traefik int) {
		s := deploy(st, traefik)
		db := s.perUnit("db", "tcp", 2, 5432)
		allConnect := func() {
			s.Helper()
			for unit, address := range db.urls() {
				s.visitor().connects(address, unit)
			}
		}
		s.isBlocked("5432", "held by")
		require.Len(s, db.urls(), 1)

		s.step("a unit whose port is taken gets one from the range", func() {
			s.configure(harness.Config{"tcp_port_range": "20000-20001"})
			s.isActive()
			assert.ElementsMatch(s, []string{hostname + ":5432", hostname + ":20000"}, slices.Collect(maps.Values(db.urls())))
			allConnect()
		})

		s.step("and keeps it when the first is free and the range has changed", func() {
			spare := 0
			if db.urls()["db/1"] == hostname+":20000" {
				spare = 1
			}
			db.rel.ReplaceUnitBag(db.Unit(1-spare), nil)
			s.configure(harness.Config{"tcp_port_range": "21000-21001"})
			assert.Equal(s, map[string]string{string(db.Unit(spare).Name()): hostname + ":20000"}, db.urls())
			allConnect()
		})
	})
}

func TestTheOperatorChoosesWhatIsLogged(t *testing.T) {
	onBothTraefiks(t, func(st *story, traefik int) {
		s := deploy(st, traefik)
		v, pod, shop := s.visitor(), s.edge.Pod(0), s.ingress("shop", 1)
		debug := regexp.MustCompile(`\[traefik\].*( DBG |level=debug)`)
		v.reaches(shop.url()+"/unlogged", "shop/0")
		before := pod.Log()

		s.configure(harness.Config{"log_level": "debug", "access_log": true, "access_log_format": "common"})
		v.reaches(shop.url()+"/logged", "shop/0")
		s.eventually(func() error {
			return unless(strings.Contains(pod.Log(), "GET /lab-shop/logged"), "no request is logged")
		})
		assert.NotContains(s, pod.Log(), "/unlogged")
		assert.False(s, debug.MatchString(before), "debug lines by default")
		assert.True(s, debug.MatchString(pod.Log()), "debug lines at debug level")

		shop.send(harness.Bag{"port": "0"})
		s.updateStatus()
		s.updateStatus()
		assert.Equal(s, 1, strings.Count(fmt.Sprint(s.edge.Unit(0).Logs()), "blocked: "), "Juju's log tells of a change once")
	})
}
