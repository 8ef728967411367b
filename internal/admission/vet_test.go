package admission_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/internal/admission"
	"github.com/holdfast-ingress/holdfast/internal/dev/traefiktest"
	"github.com/holdfast-ingress/holdfast/relation/state"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

func TestRefusals(t *testing.T) {
	for _, c := range []struct{ dynamic, static, field, cause string }{
		{`http: {routers: {r: {rule: "Path('/')", service: api@internal}}}`, "", "config.http.routers.r.service", "internal services"},
		{`HTTP: {Routers: {r: {Rule: "Path('/')", SERVICE: "API@Internal"}}}`, "", "config.http.routers.r.service", "internal services"},
		{`http: {services: {s: {weighted: {services: [{name: ping@internal}]}}}}`, "", "config.http.services.s", "internal services"},
		{`http: {middlewares: {m: {errors: {service: api@internal}}}}`, "", "config.http.middlewares.m", "internal services"},
		{`http: {services: {s: {loadBalancer: {servers: [{url: "http://localhost:18082"}]}}}}`, "", "config.http.services.s", "own API"},
		{`tcp: {services: {s: {loadBalancer: {servers: [{address: "[::1]:+018082"}]}}}}`, "", "config.tcp.services.s", "own API"},
		{`http: {services: {s: {loadBalancer: {servers: [{url: "http://a.test"}], serversTransport: x}}}, middlewares: {holdfast-basic-auth: {}}}`, "", "config.http.middlewares.holdfast-basic-auth", "reserved"},
		{`http: {services: {"s@internal": {}}}`, "", "config.http.services.s@internal", "a name may hold"},
		{traefiktest.TCPRouter(`rule: "HostSNI('*')", entryPoints: [web]`), "", "config.tcp.routers.r.rule", "catch-all on web"},
		{traefiktest.TCPRouter(`rule: "ClientIP('0.0.0.0/0')", entrypoints: "own, websecure"`), traefiktest.OwnPort, "config.tcp.routers.r.rule", "catch-all on websecure"},
		{traefiktest.TCPRouter(`rule: "HostSNI('a.test') || !hostsni('b.test')", entryPoints: [websecure]`), "", "config.tcp.routers.r.rule", "catch-all"},
		{traefiktest.TCPRouter(`rule: "HostSNIRegexp('.*')", entryPoints: [websecure]`), "", "config.tcp.routers.r.rule", "catch-all"},
		{traefiktest.TCPRouter(`rule: "HostSNI('*')"`), "", "config.tcp.routers.r.entryPoints", "entry point of its own"},
		{traefiktest.HTTPRouter(`rule: "Path('/')", entryPoints: [traefik]`), "", "config.http.routers.r.entryPoints", "declares in static"},
		{traefiktest.HTTPRouter(`rule: "Path('/')", entryPoints: [others]`), traefiktest.OwnPort, "config.http.routers.r.entryPoints", "declares in static"},
		{`udp: {routers: {r: {service: s, entryPoints: [own]}}}`, traefiktest.OwnPort, "config.udp.routers.r.entryPoints", "UDP entry point"},
		{traefiktest.HTTPRouter(`rule: "Path('/')", priority: 2000000000`), "", "config.http.routers.r.priority", "below"},
		{traefiktest.HTTPRouter(`rule: "Path('/')", priority: high`), "", "config.http.routers.r", "invalid number"},
		{traefiktest.HTTPRouter(`rule: "Path('/')", priorty: 1`), "", "config.http.routers.r", `unknown field "priorty"`},
		{traefiktest.HTTPRouter(`rule: "/shop"`), "", "config.http.routers.r.rule", "expected matchers"},
		{`http: {routers: [r]}`, "", "config.http.routers", "not valid here"},
		{`tls: {options: {Default: null}}`, "", "config.tls.options.Default", "every route"},
		{`tls: {stores: {default: {}}}`, "", "config.tls.stores", "operator's"},
		{`tls: {certificates: [{certFile: /a.pem, keyFile: /a.key}]}`, "", "config.tls.certificates", "inline"},
		{`http: {middlewares: {m: {basicAuth: {usersFile: /opt/traefik/juju/holdfast.yaml}}}}`, "", "config.http.middlewares.m.basicAuth.usersFile", "own files"},
		{`http: {middlewares: {m: {DigestAuth: {usersfile: "//etc/./holdfast/users"}}}}`, "", "config.http.middlewares.m.digestAuth.usersFile", "own files"},
		{`http: {middlewares: {m: {basicAuth: {usersFile: /proc/self/cwd/x}}}}`, "", "config.http.middlewares.m.basicAuth.usersFile", "own files"},
		{`http: {middlewares: {m: {basicAuth: {usersFile: /var/lock/../x}}}}`, "", "config.http.middlewares.m.basicAuth.usersFile", `no ".."`},
		{`tcp: {serversTransports: {t: {tls: {certificates: [{keyFile: /opt/traefik/key}]}}}}`, "", "config.tcp.serversTransports.t.tls.certificates.keyFile", "own files"},
		{`tls: {options: {o: {clientAuth: {caFiles: "/a.pem, /charm/x"}}}}`, "", "config.tls.options.o.clientAuth.caFiles", "own files"},
		{traefiktest.HTTPRouter(`rule: "Host('*')", tls: {options: o}`), "", "config.http.routers.r.tls.options", "every route"},
		{``, `entryPoints: {"a:b": {address: ":81"}}`, "static.entryPoints.a:b", "no colon"},
		{``, `entryPoints: {Web: {address: ":81"}}`, "static.entryPoints.Web", "proxy's own"},
		{``, `entryPoints: {web: {address: ":80", asDefault: true}}`, "static.entryPoints.web", "proxy's own"},
		{``, `entryPoints: {a: {address: ":70000"}}`, "static.entryPoints.a.address", "1 to 65535"},
		{``, `entryPoints: {a: {address: "127.0.0.1:81"}}`, "static.entryPoints.a.address", "expected"},
		{``, `entryPoints: {a: ":81"}`, "static.entryPoints.a.address", "expected"},
		{``, `entryPoints: {a: {address: ":81"}, b: {address: "0.0.0.0:81/tcp"}}`, "static.entryPoints.b", "TCP port 81"},
		{``, `entryPoints: {a: {address: ":81", http3: {}}, b: {address: ":81/udp"}}`, "static.entryPoints.b", "UDP port 81"},
	} {
		_, err := admission.Parse(state.TenantConfig{Dynamic: traefiktest.AsJSON(t, c.dynamic), Static: traefiktest.AsJSON(t, c.static)})
		var refusal *state.Fault
		if assert.ErrorAs(t, err, &refusal, "%s %s", c.dynamic, c.static) {
			assert.Equal(t, c.field, refusal.Field)
			assert.Contains(t, refusal.Cause, c.cause)
		}
	}
}

func TestCheckTenant(t *testing.T) {
	c := judging(traefiktest.Proxy())
	plugins := traefiktest.Tenant(t, ``, `Experimental: {abortOnPluginFailure: false}`)
	assert.ErrorContains(t, c.CheckTenant(&plugins), "route_static_sections")
	c.StaticSections = []string{"experimental"}
	assert.NoError(t, c.CheckTenant(&plugins))
	static, err := traefiktest.Hosting(traefiktest.Proxy(), plugins).Static()
	require.NoError(t, err)
	assert.Contains(t, string(static), "abortOnPluginFailure")

	old := traefiktest.Tenant(t, traefiktest.HTTPRouter(`rule: "PathPrefix('/n/{id:[0-9]+}')"`), ``)
	assert.ErrorContains(t, c.CheckTenant(&old), "never matches")
	c.Config.Major = 2
	assert.NoError(t, c.CheckTenant(&old))
}

func TestCheckRoute(t *testing.T) {
	c := judging(traefiktest.Proxy())
	assert.ErrorContains(t, c.CheckRoute(&traefikcfg.Route{Name: "lab-a", Port: traefikcfg.APIPort}), "own API")
	assert.NoError(t, c.CheckRoute(&traefikcfg.Route{Name: "lab-" + strings.Repeat("a", 60), Port: 80}))
}

func TestTheProxyIsNoBackend(t *testing.T) {
	c := judging(traefiktest.Proxy())
	c.Self = []string{"10.1.0.7", "edge.lab", "*.edge-endpoints.lab"}
	c.Expect([]admission.Tenant{traefiktest.Tenant(t, "", traefiktest.OwnPort)})
	for address, loops := range map[string]bool{
		"localhost:80": true, "LOCALHOST.:443": true, "127.9.9.9:8082": true, "[::ffff:127.0.0.1]:80": true, "0.0.0.0:80": true,
		"10.1.0.7:9000": true, "edge.lab.svc.cluster.local:80": true, "edge-1.edge-endpoints.lab.svc:80": true, "gw.test:443": true,
		"localhost:8080": false, "10.1.0.8:80": false, "edge.lab.example:80": false,
	} {
		err := c.CheckTenant(new(traefiktest.Tenant(t, `http: {services: {s: {loadBalancer: {servers: [{url: "http://`+address+`"}]}}}}`, "")))
		assert.Equal(t, loops, err != nil, address)
		err = c.CheckTenant(new(traefiktest.Tenant(t, `tcp: {services: {s: {loadBalancer: {servers: [{address: "`+address+`"}]}}}}`, "")))
		assert.Equal(t, loops, err != nil, address)
	}
	assert.EqualError(t, c.CheckRoute(&traefikcfg.Route{Name: "lab-db-0", Backends: []string{"localhost"}, Port: 5432, ListenPort: 5432}),
		"host: localhost:5432 is the proxy itself, so requests would go round in a loop")
	assert.NoError(t, c.CheckTenant(new(traefiktest.Tenant(t, `http: {middlewares: {m: {forwardAuth: {address: "https://gw.test/sso"}}}}`, ""))))
}

func TestLimits(t *testing.T) {
	many := func(n int, format string) string {
		var text strings.Builder
		for i := range n {
			fmt.Fprintf(&text, format+", ", i)
		}
		return text.String()
	}
	const probing = `http: {services: {s: {loadBalancer: {healthCheck: {interval: 1ns}}}}}`
	for dynamic, want := range map[string]string{
		`http: {routers: {` + many(1001, `r%d: {rule: "Path('/')"}`) + `}}`: "config.http.routers: 1001 are more than the limit of 1000",
		`tcp: {services: {` + many(2001, `s%d: {}`) + `}}`:                  "config.tcp.services: 2001 are more than the limit of 2000",
		probing: "config.http.services.s.loadBalancer.healthCheck.interval: expected at least 100ms, got 1ns",
	} {
		_, err := admission.Parse(state.TenantConfig{Dynamic: traefiktest.AsJSON(t, dynamic)})
		assert.EqualError(t, err, want)
	}
	largest := traefiktest.Tenant(t, `http: {routers: {`+many(1000, `r%d: {rule: "Path('/')"}`)+`}}`, "")
	assert.Len(t, largest.Rules(), 1000)
}

// Whatever a tenant gets past Parse, the file loads, and each of its
// routers that takes requests is behind the guard.
func FuzzParse(f *testing.F) {
	f.Add(traefiktest.AsJSON(f, traefiktest.HTTPRouter(`rule: "Host('a.test') && !Path('/{{')", middlewares: "a,b"`)), traefiktest.AsJSON(f, traefiktest.OwnPort))
	f.Add(traefiktest.AsJSON(f, traefiktest.TCPRouter(`rule: "HostSNI('a.test')", tls: {passthrough: true}`)), `{"core":{}}`)
	f.Add(`{"http":{"routers":{"r":null},"services":{"s":null}}}`, `{"entryPoints":{"a":null}}`)
	f.Add(`[]`, `7`)
	f.Fuzz(func(t *testing.T, dynamic, static string) {
		own, err := admission.Parse(state.TenantConfig{Dynamic: dynamic, Static: static})
		if err != nil {
			require.ErrorAs(t, err, new(*state.Fault))
			return
		}
		again, _ := admission.Parse(state.TenantConfig{Dynamic: dynamic, Static: static})
		assert.Equal(t, claimsOf(own), claimsOf(again), "claims come in one order")
		own.Guard.BasicAuth = true
		c := traefiktest.Hosting(traefiktest.Secured(traefiktest.Proxy()), own)
		_, err = c.Static()
		require.NoError(t, err)
		routers := traefiktest.Load(t, c).HTTP.Routers
		maps.DeleteFunc(routers, func(name string, r traefiktest.Router) bool {
			return strings.HasPrefix(name, "holdfast-redirect") || len(r.EntryPoints) == 0
		})
		for name, r := range routers {
			assert.Equal(t, "holdfast-basic-auth", r.Middlewares[0], name)
		}
	})
}
