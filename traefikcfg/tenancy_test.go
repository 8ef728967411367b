package traefikcfg_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/internal/dev/testca"
	"github.com/holdfast-ingress/holdfast/internal/pki"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// tenantOf returns a tenant of an application, named after it.
func tenantOf(t *testing.T, app, dynamic, static string) traefikcfg.Tenant {
	t.Helper()
	parsed := tenant(t, dynamic, static)
	parsed.Name, parsed.App, parsed.Home = app, app, "/lab-"+app
	return parsed
}

func certificateFor(t *testing.T, names ...string) string {
	t.Helper()
	key := testca.NewKey()
	keyPEM, err := pki.EncodeKey(key)
	require.NoError(t, err)
	chain := testca.New("tenant").Issue(testca.Leaf{Key: key.Public(), Names: names})
	return fmt.Sprintf("\ntls: {certificates: [{certFile: %q, keyFile: %q}]}", chain, keyPEM)
}

func TestNamesBelongToTheirRelation(t *testing.T) {
	const config = `
http:
  routers:
    r: {rule: "Path('/%s')", service: split@file, middlewares: [all], entryPoints: [websecure], tls: {options: o}}
    child: {rule: "Method('GET')", service: s, parentRefs: [r@file]}
  middlewares: {all: {chain: {middlewares: "oops@file, m"}}, oops: {errors: {service: s}}, m: {compress: {}}}
  services:
    split: {Weighted: {services: [{name: s@file}, {name: juju-lab-shop-service}]}}
    s: {loadBalancer: {serversTransport: t}}
    juju-lab-shop-service: {failover: {service: s, fallback: noop@internal}}
  serversTransports: {t: {serverName: a.test}}
tls: {options: {o: {minVersion: VersionTLS13}}}`
	c := hosting(proxy(shop()), tenantOf(t, "a", fmt.Sprintf(config, "a"), ""), tenantOf(t, "b", fmt.Sprintf(config, "b"), ""))
	l := load(t, c)
	assert.Equal(t, "split@file", l.HTTP.Routers["r"].Service)
	equalYAML(t, `{Weighted: {services: [{name: s@file}, {name: holdfast-a-juju-lab-shop-service}]}}`, l.HTTP.Services["split"])

	assert.Equal(t, "holdfast-b-split@file", l.HTTP.Routers["holdfast-b-r"].Service)
	assert.Equal(t, []string{"holdfast-b-all"}, l.HTTP.Routers["holdfast-b-r"].Middlewares)
	equalYAML(t, `{chain: {middlewares: "holdfast-b-oops@file,holdfast-b-m"}}`, l.HTTP.Middlewares["holdfast-b-all"])
	equalYAML(t, `{errors: {service: holdfast-b-s}}`, l.HTTP.Middlewares["holdfast-b-oops"])
	equalYAML(t, `{loadBalancer: {serversTransport: holdfast-b-t}}`, l.HTTP.Services["holdfast-b-s"])
	equalYAML(t, `{failover: {service: holdfast-b-s, fallback: noop@internal}}`, l.HTTP.Services["holdfast-b-juju-lab-shop-service"])
	file, _, err := c.Dynamic()
	require.NoError(t, err)
	assert.Contains(t, string(file), `"parentRefs":["holdfast-b-r@file"]`)
	assert.Contains(t, string(file), `"options":"holdfast-b-o"`)

	assert.Equal(t, []string{"holdfast-a-juju-lab-shop-service", "s", "split"}, c.Tenancies()[0].Services)
	assert.Contains(t, c.Tenancies()[1].Notes, "service s is holdfast-b-s in metrics, since another has that name")
}

func TestNoReferenceLeadsToAnothersName(t *testing.T) {
	holder := tenantOf(t, "a", `{http: {middlewares: {login: {compress: {}}}}, tls: {options: {mutual: {sniStrict: true}}}}`, "")
	other := tenantOf(t, "b", httpRouter(`rule: "Path('/b')", middlewares: [login, holdfast-basic-auth]`),
		`entryPoints: {own: {address: ":9000", http: {middlewares: [login@file], tls: {options: mutual}}}}`)
	c := hosting(proxy(), other, holder)
	assert.Equal(t, []string{"holdfast-b-login", "holdfast-b-holdfast-basic-auth"}, load(t, c).HTTP.Routers["r"].Middlewares)
	static, err := c.Static()
	require.NoError(t, err)
	assert.Contains(t, string(static), "- holdfast-b-login@file")
	assert.Contains(t, string(static), "options: holdfast-b-mutual")

	same := other
	same.Name = "c"
	assert.Equal(t, "TCP port 9000", contested(same.Claims(), other.Claims()), "what an entry point names is one tenant's")
}

func TestOneApplicationsTenantsMayOverlap(t *testing.T) {
	config := httpRouter(`rule: "PathPrefix('/login')"`)
	first, second, other := tenantOf(t, "idp", config, ""), tenantOf(t, "idp", config, ""), tenantOf(t, "other", config, "")
	second.Name = "second"
	assert.Empty(t, contested(second.Claims(), first.Claims()))
	assert.NotEmpty(t, contested(other.Claims(), first.Claims()))

	c := hosting(proxy(), first, second)
	assert.Len(t, load(t, c).HTTP.Routers, 1, "or Traefik would pick one at random")
	assert.Equal(t, []string{"router r stands by on web, where idp has the same rule"}, c.Tenancies()[1].Notes)
}

func TestATwinDoesNotRedirectToHTTPS(t *testing.T) {
	l := load(t, hosting(secured(proxy()), tenant(t, `http:
  routers:
    r: {rule: "Path('/r')", service: s, middlewares: [up@file, only, mixed, down, loop]}
    bare: {rule: "Path('/bare')", service: noop@internal, middlewares: [up]}
  middlewares:
    up: {redirectscheme: {scheme: https, port: 3200}}
    down: {redirectScheme: {scheme: http}}
    only: {chain: {middlewares: [up]}}
    mixed: {chain: {middlewares: [down, only, loop]}}
    loop: {chain: {middlewares: [loop]}}`, "")))
	assert.Equal(t, []string{"up@file", "only", "mixed", "down", "loop"}, l.HTTP.Routers["r"].Middlewares)
	assert.Equal(t, []string{"holdfast-twin-mixed", "down", "loop"}, l.HTTP.Routers["r-tls"].Middlewares)
	equalYAML(t, `{chain: {middlewares: [down, loop]}}`, l.HTTP.Middlewares["holdfast-twin-mixed"])
	assert.NotContains(t, l.HTTP.Routers, "bare-tls")
}

func TestAPathBelowARouteIsItsHolders(t *testing.T) {
	const below = `rule: "PathPrefix('/lab-shop/a')", priority: 99999999`
	for name, c := range map[string]struct {
		edit    func(*traefikcfg.Route, *traefikcfg.Tenant)
		allowed bool
	}{
		"another application": {func(*traefikcfg.Route, *traefikcfg.Tenant) {}, false},
		"its own":             {func(_ *traefikcfg.Route, t *traefikcfg.Tenant) { t.App = "shop" }, true},
		"shared":              {func(r *traefikcfg.Route, _ *traefikcfg.Tenant) { r.Shared = true }, true},
		"kept":                {func(_ *traefikcfg.Route, t *traefikcfg.Tenant) { t.Kept = []string{"/lab-shop/a"} }, true},
		"another path kept":   {func(_ *traefikcfg.Route, t *traefikcfg.Tenant) { t.Kept = []string{"/lab-shop/b"} }, false},
	} {
		t.Run(name, func(t *testing.T) {
			route, guest := shop(), tenantOf(t, "guest", httpRouter(below), "")
			route.App = "shop"
			c.edit(&route, &guest)
			config := hosting(proxy(route, traefikcfg.Route{Name: "lab-deep", Path: "/lab-shop/a/b"}), guest)
			config.Expect(config.Tenants)
			assert.Equal(t, c.allowed, contested(config.TenantClaims(&guest), config.Claims(&route)) == "")
			assert.Equal(t, c.allowed, owner(t, config, "http://gw.test/lab-shop/a") == "guest")
			assert.Equal(t, "lab-shop", owner(t, config, "http://gw.test/lab-shop"))
			assert.Equal(t, "lab-deep", owner(t, config, "http://gw.test/lab-shop/a/b"))
			assert.Equal(t, name == "kept", len(config.Tenancies()[0].Notes) > 0)
		})
	}
}

func TestWhatIsWithinAnothersPlace(t *testing.T) {
	site := traefikcfg.Route{Name: "lab-blog", App: "blog", Host: "blog.test", Path: "/posts"}
	board := tenantOf(t, "board", `http: {routers: {home: {service: s, rule: "PathPrefix('/lab-board')"}, admin: {service: s, rule: "PathPrefix('/admin')"}}}`, "")
	for rule, want := range map[string]string{
		"Path('/lab-shop/x/y')":                      "/lab-shop/",
		"Path('/x') || PathPrefix('/lab-shop/x')":    "/lab-shop/",
		"Host('gw.test') && Path('/lab-shop')":       "/lab-shop/",
		"Host('Blog.test') && Path('/cart')":         "blog.test/",
		"PathPrefix('/lab-board/admin')":             "/lab-board/",
		"PathPrefix('/lab-shopping')":                "",
		"!PathPrefix('/lab-shop/x')":                 "",
		"PathPrefix('/admin/identities')":            "", // as the applications of one identity platform do
		"Host('other.test') && PathPrefix('/posts')": "",
	} {
		guest := tenantOf(t, "guest", httpRouter(`rule: "`+rule+`"`), "")
		c := hosting(proxy(shop(), site), board, guest)
		c.Expect(c.Tenants)
		got := contested(c.TenantClaims(&guest), slices.Concat(c.Claims(&c.Routes[0]), c.Claims(&site), c.TenantClaims(&board)))
		assert.Equal(t, want, strings.TrimSuffix(strings.TrimPrefix(got, "address "), ", where guest has a router,"), rule)
		assert.Equal(t, strings.HasPrefix(want, "/"), len(c.Trespasses(&guest)) > 0, rule)
	}
}

func TestTheProxysNamesKeepTheirTLS(t *testing.T) {
	c := proxy()
	c.Host = "gw.lab.test"
	held := slices.Concat(c.Reserved(), c.Claims(&traefikcfg.Route{Name: "lab-blog", Host: "www.blog.test"}))
	mutual := func(host string) string { return httpRouter(`rule: "Host('` + host + `')", tls: {options: mutual}`) }
	for dynamic, want := range map[string]string{
		mutual("*.lab.test"):  "TLS options for *.lab.test",
		mutual("*.blog.test"): "TLS options for *.blog.test",
		mutual("a.lab.test"):  "",
		mutual("*.test"):      "",
		httpRouter(`rule: "Host('*.lab.test')", tls: {}`): "",
		certificateFor(t, "a.test", "*.lab.test"):         "certificate for *.lab.test",
		certificateFor(t, "*.blog.test"):                  "certificate for *.blog.test",
		certificateFor(t, "a.test,gw.lab.test"):           "certificate for gw.lab.test",
		certificateFor(t, "a.lab.test", "*.a.lab.test"):   "",
	} {
		assert.Equal(t, want, contested(c.TenantClaims(new(tenant(t, dynamic, ""))), held), dynamic)
	}
	_, err := traefikcfg.ParseTenant(asJSON(t, certificateFor(t, "*.*.test")), "", false)
	assert.ErrorContains(t, err, "not its first label")
}

func TestTLSForTheProxysHostPassesThroughWhileNothingElseIsServedThere(t *testing.T) {
	forge := tenantOf(t, "forge", tcpRouter(`rule: "HostSNI('gw.test')", tls: {passthrough: true}`), "")
	twinned := tenantOf(t, "board", httpRouter(`rule: "Path('/board')"`), "")
	elsewhere := tenantOf(t, "blog", httpRouter(`rule: "Host('blog.test')"`), "")
	subdomains := secured(proxy())
	subdomains.Subdomains = true
	plain, secure := proxy(), secured(proxy())
	for name, c := range map[string]struct {
		config *traefikcfg.Config
		others []traefikcfg.Claim
		passes bool
	}{
		"nothing else":             {secure, nil, true},
		"a route over HTTP":        {plain, plain.Claims(new(shop())), true},
		"a route over HTTPS":       {secure, secure.Claims(new(shop())), false},
		"a route on a subdomain":   {subdomains, subdomains.Claims(new(shop())), true},
		"a tenant over HTTP":       {plain, plain.TenantClaims(&twinned), true},
		"a tenant's twin":          {secure, secure.TenantClaims(&twinned), false},
		"a twin with another host": {secure, secure.TenantClaims(&elsewhere), true},
	} {
		assert.Equal(t, c.passes, contested(c.config.TenantClaims(&forge), append(c.config.Reserved(), c.others...)) == "", name)
	}
	assert.True(t, secure.Yields(&forge))
	assert.False(t, secure.Yields(&twinned))
}

func TestATenantLosesOnlyWhatIsContested(t *testing.T) {
	listening := func(app, rule string, ports map[string]int) traefikcfg.Tenant {
		dynamic, static := "http:\n  routers:\n", "entryPoints:\n"
		for name, port := range ports {
			dynamic += fmt.Sprintf("    %[1]s: {rule: %[2]q, entryPoints: [%[1]s]}\n    %[1]s-child: {rule: %[2]q, service: s, parentRefs: [%[1]s]}\n", name, rule)
			static += fmt.Sprintf("  %s: {address: \":%d\"}\n", name, port)
		}
		return tenantOf(t, app, dynamic, static)
	}
	c := proxy()
	holder := listening("spans", "ClientIP('0.0.0.0/0')", map[string]int{"otlp": 4318})
	taken := func(claim traefikcfg.Claim) bool { return contested([]traefikcfg.Claim{claim}, holder.Claims()) != "" }

	for _, name := range []string{"otlp", "other-name"} {
		relay := listening("relay", "PathPrefix('/')", map[string]int{"logs": 3500, name: 4318})
		assert.Contains(t, contested(relay.Claims(), holder.Claims()), "TCP port 4318")
		rest := relay.Without(c.Concede(&relay, nil, taken))
		assert.Equal(t, []string{"PathPrefix(`/`) on logs", "PathPrefix(`/`) on its parents"}, rest.Rules())
		assert.Len(t, hosting(proxy(), rest).Ports(), 3)
		assert.Len(t, relay.Rules(), 4, "the tenant itself is as it was")
		assert.NotEmpty(t, c.Concede(&relay, &rest, taken))

		before := listening("relay", "PathPrefix('/')", map[string]int{"logs": 3500, name: 4319})
		assert.Empty(t, c.Concede(&relay, &before, taken), "it keeps the port that it was moving from")
	}
	alone := listening("relay", "PathPrefix('/')", map[string]int{"otlp": 4318})
	assert.Empty(t, c.Concede(&alone, nil, taken), "nothing would be left")
}

func TestTheProxyIsNoBackend(t *testing.T) {
	c := proxy()
	c.Self = []string{"10.1.0.7", "edge.lab", "*.edge-endpoints.lab"}
	c.Expect([]traefikcfg.Tenant{tenant(t, "", ownPort)})
	for address, loops := range map[string]bool{
		"localhost:80": true, "LOCALHOST.:443": true, "127.9.9.9:8082": true, "[::ffff:127.0.0.1]:80": true, "0.0.0.0:80": true,
		"10.1.0.7:9000": true, "edge.lab.svc.cluster.local:80": true, "edge-1.edge-endpoints.lab.svc:80": true, "gw.test:443": true,
		"localhost:8080": false, "10.1.0.8:80": false, "edge.lab.example:80": false,
	} {
		err := c.Admit(new(tenant(t, `http: {services: {s: {loadBalancer: {servers: [{url: "http://`+address+`"}]}}}}`, "")), nil)
		assert.Equal(t, loops, err != nil, address)
		err = c.Admit(new(tenant(t, `tcp: {services: {s: {loadBalancer: {servers: [{address: "`+address+`"}]}}}}`, "")), nil)
		assert.Equal(t, loops, err != nil, address)
	}
	assert.EqualError(t, c.Check(&traefikcfg.Route{Name: "lab-db-0", Backends: []string{"localhost"}, Port: 5432, ListenPort: 5432}),
		"host: localhost:5432 is the proxy itself, so requests would go round in a loop")
	assert.NoError(t, c.Admit(new(tenant(t, `http: {middlewares: {m: {forwardAuth: {address: "https://gw.test/sso"}}}}`, "")), nil))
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
		assert.EqualError(t, new(tenant(t, dynamic, "")).CheckLimits(), want)
	}
	assert.NoError(t, new(tenant(t, `http: {routers: {`+many(1000, `r%d: {rule: "Path('/')"}`)+`}}`, "")).CheckLimits())

	route := shop()
	route.HealthCheck = &traefikcfg.HealthCheck{Path: "/", Interval: "1ns"}
	file, _, err := hosting(proxy(route), tenant(t, probing, "")).Dynamic()
	require.NoError(t, err)
	assert.Equal(t, 2, strings.Count(string(file), `"interval":"100ms"`), "what is held from before probes no faster than the floor")
}

func TestNoComplaintQuotesAFile(t *testing.T) {
	assert.Equal(t, "router r is disabled: error parsing BasicUser: a line of users or usersFile is not valid",
		traefikcfg.Redact("router r is disabled: error parsing BasicUser: root:x:0:0\nmore"))
}
