package tests_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/internal/dev/testca"
)

func TestTenantsWriteTheirOwnRoutes(t *testing.T) {
	onBothTraefiks(t, func(st *story, traefik int) {
		s := deploy(st, traefik)
		defer s.neverRestarts()()
		v := s.visitor()
		shop, grafana := s.ingress("shop", 1), s.offerTenant("grafana")

		s.step("our address is published before any configuration comes", func() {
			s.settle()
			assert.Equal(s, harness.Bag{"external_host": hostname + ":8080", "scheme": "http"}, grafana.rel.AppBag(s.edge.App))
			s.isActive()
		})

		s.losesNothing(shop.url(), "routers and middlewares, in which a template stays text", func() {
			grafana.route(`
http:
  routers:
    grafana: {rule: "PathPrefix('/grafana')", entryPoints: [web], service: grafana, middlewares: [strip, tag]}
    grafana-first: {rule: "PathPrefix('/g')", entryPoints: [web], service: grafana, priority: 5}
    grafana-second: {rule: "PathPrefix('/g/longer')", entryPoints: [web], service: grafana, priority: 4, middlewares: [tag]}
  middlewares:
    strip: {stripPrefix: {prefixes: [/grafana]}}
    tag: {headers: {customRequestHeaders: {X-Tag: "{{ env \"PATH\" }} {{"}}}
  services:
    grafana: {loadBalancer: {servers: [{url: "http://$BACKEND"}]}}`, "")
			s.isActive()
			got := v.reaches(plain+"/grafana/d/1", "grafana").Echo
			assert.Equal(s, "/d/1", got.Path)
			assert.Equal(s, `{{ env "PATH" }} {{`, got.Header.Get("X-Tag"))
		})

		s.losesNothing(shop.url(), "a catch-all takes only what is left", func() {
			greedy := s.offerTenant("greedy")
			greedy.route(strings.Replace(prefixRoute, `"PathPrefix('/$NAME')"`, `"PathPrefix('/')", priority: 99999`, 1), "")
			v.reaches(plain+"/anything", "greedy")
			v.spreadsOver(shop.url(), "shop/0")
			greedy.leave()
		})

		s.losesNothing(shop.url(), "two hundred routers", func() {
			config := "http:\n  services: {big: {loadBalancer: {servers: [{url: \"http://$BACKEND\"}]}}}\n  routers:\n"
			for n := range 200 {
				config += fmt.Sprintf("    big-%d: {rule: \"Path('/big/%d')\", entryPoints: [web], service: big}\n", n, n)
			}
			big := s.offerTenant("big")
			big.route(config, "")
			s.isActive()
			v.reaches(plain+"/big/0", "big")
			v.reaches(plain+"/big/199", "big")
			big.leave()
		})

		raw := s.offerTenant("raw")
		s.step("with TLS on, a twin keeps its router's middlewares and priority", func() {
			raw.rel.SetAppBag(raw.App, harness.Bag{"raw": "True"})
			raw.route(prefixRoute, "")
			v.reaches(plain+"/raw", "raw")
			s.turnOnTLS()
			assert.Equal(s, harness.Bag{"external_host": hostname + ":8443", "scheme": "https"}, grafana.rel.AppBag(s.edge.App))
			assert.Equal(s, "/d/1", v.reaches(secure+"/grafana/d/1", "grafana").Echo.Path)
			assert.Empty(s, v.reaches(secure+"/g/longer", "grafana").Echo.Header.Get("X-Tag"))
		})

		s.step("a raw configuration gets no twin", func() {
			v.gets(secure+"/raw", http.StatusNotFound)
		})

		key := testca.NewKey()
		ownCertificate := fmt.Sprintf("tls: {certificates: [{certFile: %q, keyFile: %q}]}",
			certPEM(newAuthority(s, "Tenant CA").issue(key.Public(), fresh, hostname)), keyPEM(s, key))
		for name, config := range map[string]string{
			"passes through": `
tcp:
  routers: {grab: {rule: "HostSNI('edge.example.test')", entryPoints: [websecure], service: grab, tls: {passthrough: true}}}
  services: {grab: {loadBalancer: {servers: [{address: "$BACKEND"}]}}}`,
			"asks for client certificates on": `
http:
  routers: {grab: {rule: "Host('edge.example.test') && Path('/grab')", entryPoints: [websecure], service: grab, tls: {options: strict}}}
  services: {grab: {loadBalancer: {servers: [{url: "http://$BACKEND"}]}}}
tls: {options: {strict: {clientAuth: {clientAuthType: RequireAnyClientCert}}}}`,
			"brings a certificate for": ownCertificate,
		} {
			s.losesNothing(shop.url(), "a tenant that "+name+" our hostname is refused", func() {
				raw.route(config, "")
				s.isBlocked("raw", hostname)
			})
		}

		s.step("a tenant's own TLS router is not replaced", func() {
			raw.rel.SetAppBag(raw.App, harness.Bag{"raw": "False"})
			raw.route(`
http:
  routers:
    raw: {rule: "PathPrefix('/raw')", entryPoints: [web], service: raw}
    raw-tls: {rule: "PathPrefix('/raw')", entryPoints: [websecure], service: raw, tls: {}, middlewares: [mark]}
  middlewares: {mark: {addPrefix: {prefix: /own}}}
  services: {raw: {loadBalancer: {servers: [{url: "http://$BACKEND"}]}}}`, "")
			assert.Equal(s, "/own/raw", v.reaches(secure+"/raw", "raw").Echo.Path)
		})
	})
}

func TestATenantCannotHarmAnother(t *testing.T) {
	onBothTraefiks(t, func(st *story, traefik int) {
		s := deploy(st, traefik)
		v := s.visitor()
		shop, grafana := s.ingress("shop", 1), s.tenant("grafana")
		tempo := s.offerTenant("tempo")
		const otlp = `entryPoints: {otlp: {address: ":4318"}}`
		tempo.route(strings.Replace(prefixRoute, "[web]", "[otlp]", 1), otlp)
		stayedUp := s.neverRestarts()
		edited := func(old, replacement string) string { return strings.Replace(prefixRoute, old, replacement, 1) }
		const tcpCatchAll = `
tcp:
  routers: {all: {rule: "HostSNI('*')", entryPoints: [web], service: all}}
  services: {all: {loadBalancer: {servers: [{address: "$BACKEND"}]}}}`

		for _, poison := range []struct{ name, dynamic, static, says string }{
			// Only Traefik can tell what is wrong with these.
			{"an unknown field", edited("loadBalancer: {", "loadBalancer: {colour: red, "), "", "colour"},
			{"a middleware with no kind", prefixRoute + "  middlewares: {m: {prefixes: [/x]}}", "", "prefixes"},
			{"an unknown matcher", edited("PathPrefix", "PathPrefox"), "", "PathPrefox"},
			{"a missing service", edited("service: $NAME", "service: nowhere"), "", "nowhere"},
			{"a way around another's guard", edited("service: $NAME", "service: juju-lab-shop-service@file"), "", "juju-lab-shop-service"},
			{"an unknown static field", prefixRoute, `entryPoints: {extra: {address: ":7001", colour: red}}`, "colour"},
			{"a bad static duration", prefixRoute, `entryPoints: {extra: {address: ":7001", transport: {respondingTimeouts: {readTimeout: soon}}}}`, "soon"},

			// Traefik would load most of these.
			{"broken YAML", "http: [", "", "config"},
			{"an internal service", edited("service: $NAME", "service: api@internal"), "", "internal"},
			{"a TCP catch-all on the web port", tcpCatchAll, "", "catch-all"},
			{"the default TLS options", prefixRoute + "tls: {options: {default: {minVersion: VersionTLS10}}}", "", "default TLS options"},
			{"the default TLS store", prefixRoute + "tls: {stores: {default: {}}}", "", "tls.stores"},
			{"our own port", prefixRoute, `entryPoints: {mine: {address: ":8080"}}`, "reserved for the proxy"},
			{"our own entry point", prefixRoute, `entryPoints: {web: {address: ":81"}}`, "the proxy's own"},
			{"a static section", prefixRoute, "serversTransport: {insecureSkipVerify: true}", "route_static_sections"},
			{"another's port", prefixRoute, `entryPoints: {mine: {address: ":4318"}}`, "tempo"},
			{"another's entry point", edited("[web]", "[otlp]"), "", "otlp"},
			{"an ingress route's path", edited("/$NAME", "/lab-shop"), "", "shop"},
		} {
			s.losesNothing(plain+"/grafana", poison.name, func() {
				grafana.route(poison.dynamic, poison.static)
				s.isBlocked("traefik-route:", "grafana", poison.says)
				v.reaches(shop.url(), "shop/0")
				v.reaches("http://"+hostname+":4318/tempo", "tempo")
			})
		}

		s.losesNothing(shop.url(), "others still change, and the tenant can mend", func() {
			v.reaches(s.ingress("blog", 1).url(), "blog/0")
			grafana.route(edited("/$NAME", "/mended"), "")
			s.isActive()
			v.reaches(plain+"/mended", "grafana")
		})

		s.losesNothing(shop.url(), "an identical entry point is shared", func() {
			grafana.route(edited("[web]", "[otlp]"), otlp)
			s.isActive()
			tempo.leave()
			v.reaches("http://"+hostname+":4318/grafana", "grafana")
		})

		s.step("none of that restarted Traefik", stayedUp)

		s.step("the operator allows a static section", func() {
			grafana.route(prefixRoute, "serversTransport: {maxIdleConnsPerHost: 7}")
			s.isBlocked("route_static_sections")
			s.configure(harness.Config{"route_static_sections": "serversTransport"})
			s.isActive()
			assert.Contains(s, s.act("show-config", nil)["static"], "maxIdleConnsPerHost: 7")
			v.reaches(plain+"/grafana", "grafana")
		})
	})
}

func TestTenantsShareTheProxyAsPublishedCharmsDo(t *testing.T) {
	onBothTraefiks(t, func(st *story, traefik int) {
		s := deploy(st, traefik)
		v := s.visitor()
		shop := s.ingress("shop", 1)

		s.step("two use the same names, and a name that differs only in case", func() {
			for name, service := range map[string]string{"nova": "api", "ironic": "api", "heat": "API"} {
				s.offerTenant(name).route(strings.ReplaceAll(`
http:
  routers: {r: {rule: "PathPrefix('/$NAME')", service: all@file, middlewares: [chain]}}
  middlewares: {chain: {chain: {middlewares: [strip@file]}}, strip: {stripPrefix: {prefixes: [/$NAME]}}}
  services:
    all: {weighted: {services: [{name: SERVICE}]}}
    SERVICE: {loadBalancer: {servers: [{url: "http://$BACKEND"}]}}`, "SERVICE", service), "")
			}
			s.isActive()
			for _, name := range []string{"nova", "ironic", "heat"} {
				assert.Equal(s, "/v2", v.reaches(plain+"/"+name+"/v2", name).Echo.Path)
			}
		})

		guest := s.offerTenant("guest")
		s.losesNothing(shop.url(), "a path below a route needs the operator's leave", func() {
			guest.route(strings.Replace(prefixRoute, "/$NAME", "/lab-shop/admin", 1), "")
			s.isBlocked("guest", "/lab-shop/", "shop")
			v.reaches(shop.url()+"/admin", "shop/0")
			s.configure(harness.Config{"routes": "lab-shop: {shared: true}"})
			s.isActive()
			v.reaches(shop.url()+"/admin", "guest")
		})

		s.step("a refusal quotes no file", func() {
			users := filepath.Join(s.TempDir(), "users")
			require.NoError(s, os.WriteFile(users, []byte("hunter2\n"), 0o600))
			guest.route(strings.Replace(prefixRoute, "service: $NAME", "service: $NAME, middlewares: [m]", 1)+
				"  middlewares: {m: {basicAuth: {usersFile: "+users+"}}}", "")
			s.isBlocked("guest", "usersFile")
			assert.NotContains(s, fmt.Sprint(s.act("explain", nil), s.edge.Unit(0).State()), "hunter2")
		})
	})
}
