package tests_test

import (
	"cmp"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/internal/dev/testbed"
)

func TestBadDataHoldsTheRoute(t *testing.T) {
	onBothTraefiks(t, func(st *story, traefik int) {
		s := deploy(st, traefik)
		v := s.visitor()
		shop, blog := s.ingress("shop", 2), s.ingress("blog", 1)
		db, ldap := s.perUnit("db", "http", 2, backendPort), s.perUnit("ldap", "tcp", 1, 3893)
		defer s.neverRestarts()()
		url := shop.url()

		for _, bad := range []struct{ name, field, value string }{
			{"a port in quotes", "port", `"9000"`},
			{"a port out of range", "port", "70000"},
			{"a missing port", "port", ""},
			{"a name that is not JSON", "name", `"shop`},
			{"a name with backticks", "name", quoted("shop`) || PathPrefix(`/")},
			{"a name with a template", "name", quoted(`{{ env "HOME" }}`)},
			{"a model with control characters", "model", quoted("lab\n\x1b[31m")},
			{"a name of two megabytes", "", quoted(strings.Repeat("x", 2<<20))},
			{"an unknown scheme", "scheme", `"gopher"`},
			{"a flag that is a number", "strip-prefix", "7"},
			{"a health check with no path", "healthcheck_params", `{"interval": "5s"}`},
			{"an interval that would have Traefik refuse every route", "healthcheck_params", `{"path": "/", "interval": "1d"}`},
		} {
			s.losesNothing(url, bad.name, func() {
				before := shop.received("ingress")
				shop.send(harness.Bag{cmp.Or(bad.field, "name"): bad.value})
				s.isBlocked("ingress:", "shop", bad.field)
				assert.Regexp(s, `^[[:print:]…]{1,500}$`, s.edge.Unit(0).Status().Message)
				assert.Equal(s, before, shop.received("ingress"))
				v.spreadsOver(url, "shop/0", "shop/1")
				v.reaches(blog.url(), "blog/0")

				shop.rel.ReplaceAppBag(shop.App, s.request("shop"))
				s.settle()
				s.isActive()
			})
		}

		s.losesNothing(url, "a bad unit is held while its sibling moves", func() {
			shop.sendFrom(1, harness.Bag{"host": quoted("two words")})
			s.isBlocked("shop/1", "host")
			shop.serveFrom(0, testbed.StartHTTP(s, "moved", backendPort))
			s.settle()
			v.spreadsOver(url, "moved", "shop/1")

			shop.Scale(1)
			s.settle()
			s.isActive()
			v.spreadsOver(url, "moved")
		})

		s.losesNothing(url, "a silent new unit changes nothing", func() {
			shop.Scale(2)
			s.settle()
			s.isActive()
		})

		s.losesNothing(plain+"/lab-db-1", "bad data for one unit's URL or port", func() {
			before := db.received("ingress")
			db.sendFrom(1, harness.Bag{"port": "ninety"})
			ldap.sendFrom(0, harness.Bag{"mode": "sctp"})
			s.isBlocked("db/1", "port")
			assert.Equal(s, before, db.received("ingress"))
			v.connects(hostname+":3893", "ldap/0")

			db.sendFrom(1, harness.Bag{"port": "9000"})
			s.isBlocked("ldap/0", "mode")
			ldap.sendFrom(0, harness.Bag{"mode": "tcp"})
			s.isActive()
		})

		s.step("a held route follows a new hostname", func() {
			shop.send(harness.Bag{"port": "0"})
			s.configure(harness.Config{"external_hostname": "new.example.test", "routing_mode": "subdomain"})
			assert.Equal(s, "http://lab-shop.new.example.test:8080/", shop.url())
			v.reaches(shop.url(), "moved")
			s.configure(harness.Config{"external_hostname": hostname, "routing_mode": "path"})
			shop.send(s.request("shop"))
		})

		s.step("a newcomer with bad data gets no route", func() {
			late := s.offerIngress("late", 1)
			late.send(harness.Bag{"port": "-1"})
			s.isBlocked("late", "port")
			assert.Empty(s, late.url())
			v.gets(plain+"/lab-late", http.StatusNotFound)
			late.leave()
			s.isActive()
		})

		s.losesNothing(url, "an application cannot give its neighbour's name", func() {
			liar := s.offerIngress("liar", 1)
			liar.send(harness.Bag{"name": `"shop"`})
			s.isBlocked("liar", "its name in Juju")
			assert.Empty(s, liar.url())
			v.spreadsOver(url, "moved")
			liar.leave()
		})

		const wiki = plain + "/far-wiki"
		guest := func(name string) *remote {
			r := s.offerIngress(name, 1, harness.FromModel("model-of-"+name))
			r.send(harness.Bag{"model": `"far"`, "name": `"wiki"`})
			return r
		}
		var rival *remote
		holder := guest("holder")
		s.losesNothing(wiki, "a prefix stays with its holder", func() {
			rival = guest("rival")
			s.isBlocked("far-wiki", "held by")
			assert.Empty(s, rival.url())
			v.spreadsOver(wiki, "holder/0")
		})

		s.step("until the holder lets go", func() {
			holder.leave()
			s.isActive()
			assert.Equal(s, wiki, rival.url())
			v.spreadsOver(wiki, "rival/0")
		})

		s.losesNothing(url, "a taken or reserved TCP port never stops Traefik", func() {
			for name, port := range map[string]int{"second": 3893, "web": httpPort, "metrics": 8082} {
				late := s.perUnit(name, "tcp", 1, port)
				s.isBlocked(name+"/0", "port")
				assert.Empty(s, late.urls())
				v.connects(hostname+":3893", "ldap/0")
				late.leave()
			}
			s.isActive()
		})
	})
}

func TestAMistypedOptionKeepsItsLastGoodValue(t *testing.T) {
	s := deploy(newStory(t), 3)
	defer s.neverRestarts()()
	shop := s.ingress("shop", 1)
	url := shop.url()

	for _, typo := range []struct {
		option    string
		bad, good any
		remedy    string
	}{
		{"routing_mode", "subdomian", nil, "path or subdomain"},
		{"external_hostname", "https://edge.example.test/", hostname, "no scheme"},
		{"http_port", 0, httpPort, "from 1 to"},
		{"http_port", 8082, httpPort, "held by the proxy itself"},
		{"https_port", httpPort, httpsPort, "must differ"},
		{"tcp_port_range", "20099-20000", nil, "20000-20099"},
		{"routes", "lab-shop: {stiky: true}", nil, "the nearest is sticky"},
		{"tls-cert", "not PEM", nil, "tls-key"},
		{"trusted_proxies", "the load balancer", nil, "expected"},
		{"log_level", "loud", nil, "debug, info, warn or error"},
	} {
		s.losesNothing(url, typo.option, func() {
			s.configure(harness.Config{typo.option: typo.bad})
			s.isBlocked(typo.option, typo.remedy)
			assert.Equal(s, url, shop.url())
			s.configure(harness.Config{typo.option: typo.good})
			s.isActive()
		})
	}

	s.losesNothing(url, "relations and other groups of options still apply", func() {
		s.configure(harness.Config{"routing_mode": "paths", "routes": "lab-blog: {path: /news}"})
		blog := s.ingress("blog", 1)
		assert.Equal(s, plain+"/news", blog.url())
		s.visitor().reaches(blog.url(), "blog/0")
		s.isBlocked("routing_mode")
	})
}
