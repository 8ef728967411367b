package traefikcfg_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"github.com/holdfast-ingress/holdfast/internal/dev/traefiktest"
	"github.com/holdfast-ingress/holdfast/relation/state"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

func equalYAML(t *testing.T, want string, got yaml.Node) {
	t.Helper()
	text, err := yaml.Marshal(&got)
	require.NoError(t, err)
	assert.YAMLEq(t, want, string(text))
}

func TestARouteHasTheNamesOfTraefikK8s(t *testing.T) {
	r := traefiktest.Shop()
	r.StripPrefix, r.Sticky, r.Scheme, r.HealthCheck = true, true, "https", &state.HealthCheck{Path: "/healthz"}
	l := traefiktest.Load(t, traefiktest.Secured(traefiktest.Proxy(r)))

	plain := l.HTTP.Routers["juju-lab-shop-router"]
	assert.Equal(t, "Path(`/lab-shop`) || PathPrefix(`/lab-shop/`)", plain.Rule)
	assert.Equal(t, []string{"web"}, plain.EntryPoints)
	assert.Nil(t, plain.TLS)
	twin := l.HTTP.Routers["juju-lab-shop-router-tls"]
	assert.Equal(t, []string{"websecure"}, twin.EntryPoints)
	assert.NotNil(t, twin.TLS)
	assert.Equal(t, []string{"juju-sidecar-noprefix-lab-shop", "holdfast-retry-slowly"}, twin.Middlewares)
	equalYAML(t, `{stripPrefix: {prefixes: [/lab-shop]}}`, l.HTTP.Middlewares[twin.Middlewares[0]])
	equalYAML(t, `loadBalancer:
  servers: [{url: "https://shop-0.test:8080"}, {url: "https://[2001:db8::1]:8080"}]
  healthCheck: {path: /healthz, hostname: gw.test, interval: 1.5s, timeout: 5s}
  sticky: {cookie: {name: _fa9ee, httpOnly: true, secure: true}}
  serversTransport: holdfast-trusted-cas-quick`, l.HTTP.Services["juju-lab-shop-service"])
	assert.Equal(t, "holdfast-failover-juju-lab-shop-service", twin.Service)
	text, err := yaml.Marshal(&l.TLS)
	require.NoError(t, err)
	assert.Contains(t, string(text), `"defaultCertificate": {"certFile": "CHAIN", "keyFile": "KEY"}`)
}

func TestARouteIsProbedNoFasterThanTheFloor(t *testing.T) {
	route := traefiktest.Shop()
	route.HealthCheck = &state.HealthCheck{Path: "/", Interval: "1ns"}
	file, _, err := traefiktest.Proxy(route).Dynamic()
	require.NoError(t, err)
	assert.Contains(t, string(file), `"interval":"100ms"`)
}

func TestARouteWithNoBackendStillHasAService(t *testing.T) {
	r := traefiktest.Shop()
	r.Backends = nil
	equalYAML(t, `{loadBalancer: {servers: []}}`, traefiktest.Load(t, traefiktest.Proxy(r)).HTTP.Services["juju-lab-shop-service"])
}

func TestURLsLeadToTheirRoutes(t *testing.T) {
	for want, change := range map[string]func(*traefikcfg.Config, *traefikcfg.Route){
		"http://gw.test/lab-shop":       func(*traefikcfg.Config, *traefikcfg.Route) {},
		"http://gw.test:8000/lab-shop":  func(c *traefikcfg.Config, _ *traefikcfg.Route) { c.HTTPPort = 8000 },
		"https://gw.test/lab-shop":      func(c *traefikcfg.Config, _ *traefikcfg.Route) { traefiktest.Secured(c) },
		"http://[2001:db8::7]/lab-shop": func(c *traefikcfg.Config, _ *traefikcfg.Route) { c.Host = "2001:db8::7" },
		"http://lab-shop.gw.test/":      func(_ *traefikcfg.Config, r *traefikcfg.Route) { r.Host, r.Path = "lab-shop.gw.test", "/" },
		"http://lab-shop.gw.test/a":     func(_ *traefikcfg.Config, r *traefikcfg.Route) { r.Host, r.Path = "lab-shop.gw.test", "/a" },
		"http://shop.test/lab-shop":     func(_ *traefikcfg.Config, r *traefikcfg.Route) { r.Host = "shop.test" },
		"http://shop.test/":             func(_ *traefikcfg.Config, r *traefikcfg.Route) { r.Host, r.Path = "shop.test", "/" },
		"http://gw.test/":               func(_ *traefikcfg.Config, r *traefikcfg.Route) { r.Host, r.Path = "gw.test", "/" },
	} {
		c := traefiktest.Proxy(traefiktest.Shop(), traefikcfg.Route{Name: "lab-blog", Scheme: "http"})
		change(c, &c.Routes[0])
		assert.Equal(t, want, c.URL(&c.Routes[0], c.BaseURL()))
		for i := range c.Routes {
			assert.Equal(t, c.Routes[i].Name, traefiktest.Owner(t, c, c.URL(&c.Routes[i], c.BaseURL())), "beside %s", want)
		}
	}
}

func TestAPathEndsAtASlash(t *testing.T) {
	nested := traefikcfg.Route{Name: "lab-admin", Path: "/lab-shop/a"}
	c := traefiktest.Proxy(traefiktest.Shop(), nested)
	for path, want := range map[string]string{
		"/lab-shop": "lab-shop", "/lab-shop/": "lab-shop", "/lab-shop/ab": "lab-shop", "/lab-shop/a/b": "lab-admin",
		"/lab-shopping": "nobody", "/lab-shop-0": "nobody", "/lab-admin": "nobody",
	} {
		assert.Equal(t, want, traefiktest.Owner(t, c, "http://gw.test"+path), path)
	}
}

func TestTLSRedirectsHTTPUnlessATrustedProxyEndedIt(t *testing.T) {
	c := traefiktest.Secured(traefiktest.Proxy(traefiktest.Shop()))
	assert.Empty(t, traefiktest.Owner(t, c, "http://gw.test/lab-shop"))

	c.TrustedProxies = []string{"192.0.2.0/24"}
	assert.Contains(t, traefiktest.Load(t, c).HTTP.Routers["holdfast-redirect"].Rule, "!HeaderRegexp(")
	c.Major = 2
	assert.Contains(t, traefiktest.Load(t, c).HTTP.Routers["holdfast-redirect"].Rule, "!HeadersRegexp(")
}

func TestGuardsComeFirstAndFailClosed(t *testing.T) {
	r := traefiktest.Shop()
	r.StripPrefix = true
	r.Guard = traefikcfg.Guard{Allow: []string{"192.0.2.0/24"}, RateLimit: 5, ForwardAuth: true, BasicAuth: true}
	c := traefiktest.Secured(traefiktest.Proxy(r))
	c.TrustedProxies = []string{"198.51.100.0/24"}
	for name, router := range traefiktest.Load(t, c).HTTP.Routers {
		if name != "holdfast-redirect" {
			assert.Equal(t, "holdfast-closed", router.Middlewares[0], "%s has no service to ask", name)
		}
	}

	c.ForwardAuth.Address = "http://auth.test"
	l := traefiktest.Load(t, c)
	assert.Equal(t, []string{
		"holdfast-allow-lab-shop", "holdfast-rate-limit-lab-shop", "holdfast-forward-auth-request", "holdfast-forward-auth-proxied",
		"holdfast-basic-auth", "juju-sidecar-noprefix-lab-shop", "holdfast-retry",
	}, l.HTTP.Routers["juju-lab-shop-router-tls"].Middlewares)
	equalYAML(t, `{basicAuth: {users: ["nobody:{SHA}"], removeHeader: true}}`, l.HTTP.Middlewares["holdfast-basic-auth"])
	proxied := l.HTTP.Routers["holdfast-proxied-juju-lab-shop-router-tls"]
	assert.Len(t, proxied.Middlewares, 7)
	assert.Equal(t, proxied.Priority, l.HTTP.Routers["juju-lab-shop-router-tls"].Priority)
	equalYAML(t, `{ipAllowList: {sourceRange: [192.0.2.0/24], ipStrategy: {excludedIPs: [198.51.100.0/24]}}}`, l.HTTP.Middlewares[proxied.Middlewares[0]])
}

func TestTheReceiptFollowsTheContent(t *testing.T) {
	r := traefiktest.Shop()
	r.Guard.BasicAuth = true
	c := traefiktest.Proxy(r)
	c.Users, c.UsersFile = []string{"op:hash-one"}, "/users"
	file, receipt, err := c.Dynamic()
	require.NoError(t, err)
	assert.NotContains(t, string(file), "hash-one")
	assert.Contains(t, traefiktest.Load(t, c).HTTP.Middlewares, strings.TrimSuffix(strings.TrimPrefix(receipt, "/api/http/middlewares/"), "@file"))
	again, _, _ := c.Dynamic()
	assert.Equal(t, file, again)

	c.Users = []string{"op:hash-two"}
	_, next, _ := c.Dynamic()
	assert.NotEqual(t, receipt, next, "Traefik reads the users file only when it reloads")
}

func TestStatic(t *testing.T) {
	c := traefiktest.Proxy(traefiktest.Shop(), traefikcfg.Route{Name: "lab-db-0", ListenPort: 5432}, traefikcfg.Route{Name: "Lab.db-1", ListenPort: 5433})
	c.Process = traefikcfg.Process{DynamicFile: "/routes.yaml", APIAddress: "127.0.0.1:18082", TracingURL: "http://tempo.test:4318"}
	static, err := c.Static()
	require.NoError(t, err)
	transport := `http: {encodeQuerySemicolons: true}, transport: {respondingTimeouts: {readTimeout: 0s}, lifeCycle: {graceTimeOut: 3s}}`
	assert.YAMLEq(t, `
global: {checkNewVersion: false, sendAnonymousUsage: false}
entryPoints:
  traefik: {address: "127.0.0.1:18082"}
  diagnostics: {address: ":8082"}
  web: {address: ":80", `+transport+`}
  websecure: {address: ":443", `+transport+`}
  lab-db-0: {address: ":5432", `+transport+`}
  holdfast-tcp-5433: {address: ":5433", `+transport+`}
providers: {providersThrottleDuration: 10ms, file: {filename: /routes.yaml, watch: true}}
api: {insecure: true, dashboard: false}
ping: {entryPoint: diagnostics}
metrics: {prometheus: {entryPoint: diagnostics, addEntryPointsLabels: false}}
log: {level: INFO, noColor: true}
tracing: {otlp: {http: {endpoint: "http://tempo.test:4318/v1/traces"}}}`, string(static))
	assert.Equal(t, []traefikcfg.Port{
		{Name: "traefik", Number: 80}, {Name: "traefik-tls", Number: 443}, {Name: "lab-db-0", Number: 5432}, {Name: "holdfast-tcp-5433", Number: 5433},
	}, c.Ports())

	c.Host, c.Users, c.CAs, c.Routes[0].Port = "other.test", []string{"op:hash"}, []string{"CA"}, 1
	same, err := traefiktest.Secured(c).Static()
	require.NoError(t, err)
	assert.Equal(t, static, same, "only ports, logs, spans and trusted proxies may take a restart")
}

// BenchmarkDynamic also shows what the same file would cost in YAML's block style.
func BenchmarkDynamic(b *testing.B) {
	for _, size := range []int{100, 1000} {
		c := traefiktest.Proxy()
		for i := range size {
			c.Routes = append(c.Routes, traefikcfg.Route{Name: fmt.Sprint("lab-app", i), Backends: []string{"a.test"}, Port: 80, Scheme: "http"})
		}
		b.Run(fmt.Sprint("flow/", size), func(b *testing.B) {
			for b.Loop() {
				_, _, err := c.Dynamic()
				require.NoError(b, err)
			}
		})
		b.Run(fmt.Sprint("block/", size), func(b *testing.B) {
			file, _, _ := c.Dynamic()
			var document any
			require.NoError(b, yaml.Unmarshal(file, &document))
			for b.Loop() {
				_, err := yaml.Marshal(document)
				require.NoError(b, err)
			}
		})
	}
}

func ExampleConfig_URL() {
	c := traefikcfg.Config{Major: 3, Host: "gw.example", HTTPPort: 80, HTTPSPort: 443}
	shop := traefikcfg.Route{Name: "lab-shop", Backends: []string{"192.0.2.10"}, Port: 8080, Scheme: "http"}
	fmt.Println(c.URL(&shop, c.BaseURL()))
	shop.Host, shop.Path = "lab-shop.gw.example", "/"
	fmt.Println(c.URL(&shop, c.BaseURL()))
	// Output:
	// http://gw.example/lab-shop
	// http://lab-shop.gw.example/
}

// Only a route's name and backends need be given.
func ExampleConfig_Dynamic() {
	c := traefikcfg.Config{Routes: []traefikcfg.Route{{Name: "lab-shop", Backends: []string{"192.0.2.10"}}}}
	dynamic, receipt, err := c.Dynamic()
	if err != nil {
		panic(err)
	}
	// Write dynamic to c.Process.DynamicFile, and start Traefik with c.Static().
	// The routes are served once its API answers 200 for the path in receipt.
	fmt.Println(bytes.Contains(dynamic, []byte("http://192.0.2.10:80")), strings.HasPrefix(receipt, "/api/"))

	c.Routes[0].Name = ""
	_, _, err = c.Dynamic()
	fmt.Println(err)
	// Output:
	// true true
	// cannot make Traefik's dynamic configuration: route 0 has no Name
}

func TestAnHTTPAndATCPRouteOfOneNameEachKeepTheirFormerPath(t *testing.T) {
	c := traefikcfg.Config{Routes: []traefikcfg.Route{
		{Name: "lab-db-0", Backends: []string{"web.test"}, Former: []state.Address{{Scheme: state.HTTP, Path: "/first"}}},
		{Name: "lab-db-0", Backends: []string{"tcp.test"}, ListenPort: 5432, Former: []state.Address{{Scheme: state.HTTP, Path: "/second"}}},
	}}
	dynamic, _, err := c.Dynamic()
	require.NoError(t, err)
	assert.Contains(t, string(dynamic), "Path(`/first`)")
	assert.Contains(t, string(dynamic), "Path(`/second`)")
}
