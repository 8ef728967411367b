package admission_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/internal/admission"
	"github.com/holdfast-ingress/holdfast/internal/dev/testca"
	"github.com/holdfast-ingress/holdfast/internal/dev/traefiktest"
	"github.com/holdfast-ingress/holdfast/internal/pki"
	"github.com/holdfast-ingress/holdfast/relation/state"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// contested returns the first of a's claims that b stands in the way of.
func contested(a, b []state.Claim) string {
	for _, x := range a {
		if slices.ContainsFunc(b, func(y state.Claim) bool {
			return x.Kind == y.Kind && x.Name == y.Name && (x.Share == "" || x.Share != y.Share)
		}) {
			return x.Kind + " " + x.Name
		}
	}
	return ""
}

// judging returns the proxy that has this configuration, and expects these tenants.
func judging(c *traefikcfg.Config, tenants ...admission.Tenant) *admission.Proxy {
	p := &admission.Proxy{Config: *c}
	p.Expect(tenants)
	return p
}

// routeClaims returns the claims of a route's name and of its one address.
func routeClaims(p *admission.Proxy, r traefikcfg.Route) []state.Claim {
	at := state.Address{Scheme: state.TCP, Port: r.ListenPort}
	if r.ListenPort == 0 {
		at.Scheme = state.HTTP
		at.Host, at.Path = p.Config.HostAndPath(&r)
	}
	return append(admission.NameClaims(r.Name, r.ListenPort != 0), p.AddressClaims(at, r.App, r.Shared)...)
}

// claimsOf returns a tenant's claims on a proxy with no host and no TLS.
func claimsOf(t admission.Tenant) []state.Claim { return new(admission.Proxy).TenantClaims(&t) }

func certificateFor(t *testing.T, names ...string) string {
	t.Helper()
	key := testca.NewKey()
	keyPEM, err := pki.EncodeKey(key)
	require.NoError(t, err)
	chain := testca.New("tenant").Issue(testca.Leaf{Key: key.Public(), Names: names})
	return fmt.Sprintf("\ntls: {certificates: [{certFile: %q, keyFile: %q}]}", chain, keyPEM)
}

func TestClaims(t *testing.T) {
	c := judging(traefiktest.Proxy())
	hosted := traefikcfg.Route{Name: "lab-blog", Host: "blog.test"}
	holder := traefiktest.Tenant(t, `http:
  routers:
    held: {service: s, rule: "Path('/held') && Method('GET')", entryPoints: [web]}
    mutual: {service: s, rule: "Host('m.test') && Path('/')", entryPoints: [websecure], tls: {options: mutual}}
    spans: {service: s, rule: "Path('/spans')", entryPoints: [own]}
  services: {taken: {}}`, traefiktest.OwnPort)
	held := slices.Concat(c.Reserved(), routeClaims(c, traefiktest.Shop()), routeClaims(c, hosted),
		routeClaims(c, traefikcfg.Route{Name: "lab-db-0", ListenPort: 5432}), claimsOf(holder))
	for _, c := range []struct{ dynamic, static, want string }{
		{traefiktest.HTTPRouter(`rule: "PathPrefix('/mine')"`), traefiktest.OwnPort, ""},
		{traefiktest.HTTPRouter(`rule: "Host('gw.test') && Path('/mine')"`), `entryPoints: {web: {address: ":80"}}`, ""},
		{`http: {services: {TAKEN: {}}}`, ``, ""},
		{`http: {routers: {held-tls: {service: s, rule: "Path('/x')", tls: {}}}}`, ``, ""},
		{`http: {services: {juju-lab-shop-service: {}}}`, ``, ""},
		{traefiktest.HTTPRouter(`rule: "(PATH('/held')&&Method('GET'))"`), ``, "rule (path(`/held`) && method(`GET`)) on web"},
		{traefiktest.HTTPRouter(`rule: "PathPrefix('/lab-shop/')"`), ``, "address /lab-shop"},
		{traefiktest.HTTPRouter(`rule: "Host('m.test') && Path('/x')"`), ``, "TLS options for m.test"},
		{traefiktest.TCPRouter(`rule: "HostSNI('gw.test')", tls: {passthrough: true}`), ``, ""},
		{traefiktest.TCPRouter(`rule: "HostSNI('blog.test')", tls: {passthrough: true}`), ``, "TLS for host blog.test"},
		{traefiktest.TCPRouter(`rule: "HostSNI('*')"`), traefiktest.OwnPort, "all traffic on TCP port 9000"},
		{``, `entryPoints: {own: {address: ":9001"}}`, "entry point own"},
		{``, `entryPoints: {own: {address: ":9000", proxyProtocol: {insecure: true}}}`, "TCP port 9000"},
		{``, `entryPoints: {other: {address: ":9000"}}`, "TCP port 9000"},
		{``, `entryPoints: {other: {address: ":9000/udp"}}`, ""},
		{``, `entryPoints: {other: {address: ":5432"}}`, "TCP port 5432"},
		{``, `entryPoints: {other: {address: ":8082"}}`, "TCP port 8082"},
	} {
		newcomer := traefiktest.Tenant(t, c.dynamic, c.static)
		assert.Equal(t, c.want, contested(claimsOf(newcomer), held), "%s %s", c.dynamic, c.static)
	}
}

func TestARoutesNameAndAddressesAreClaimedApart(t *testing.T) {
	p := judging(traefiktest.Proxy())
	at := func(host, path string) []state.Claim {
		return p.AddressClaims(state.Address{Scheme: state.HTTP, Host: host, Path: path}, "shop", false)
	}
	assert.Empty(t, contested(at("", "/old"), slices.Concat(at("", "/new"), at("shop.test", "/old"), admission.NameClaims("old", false))))
	assert.Equal(t, "address /old", contested(at("", "/old"), at("gw.test", "/old/")))
	assert.Equal(t, "address shop.test/", contested(at("shop.test", ""), at("shop.test", "/")))
	assert.Equal(t, "prefix lab-shop", contested(admission.NameClaims("Lab-Shop", false), admission.NameClaims("lab-shop", false)))

	assert.Equal(t, []state.Claim{{Kind: admission.KindTCPPort, Name: "5432"}}, p.AddressClaims(state.Address{Scheme: state.TCP, Port: 5432}, "db", false))
	assert.Empty(t, contested(admission.NameClaims("own", true), admission.NameClaims("own", false)))
	assert.Equal(t, "entry point own", contested(admission.NameClaims("own", true), claimsOf(traefiktest.Tenant(t, "", traefiktest.OwnPort))))
}

func TestThePortsOfAMoveAreReserved(t *testing.T) {
	c := traefiktest.Proxy()
	c.AlsoHTTP, c.AlsoHTTPS = []int{8080}, []int{8443, 9443}
	assert.Subset(t, judging(c).Reserved(), []state.Claim{admission.PortClaim(8080), admission.PortClaim(8443), admission.PortClaim(9443)})
	assert.Equal(t, judging(traefiktest.Proxy()).Reserved(), judging(&traefikcfg.Config{Host: "gw.test"}).Reserved(), "ports at zero have defaults")
}

func TestWhatAnEntryPointNamesIsOneTenants(t *testing.T) {
	first := traefiktest.TenantOf(t, "b", "", `entryPoints: {own: {address: ":9000", http: {middlewares: [login@file], tls: {options: mutual}}}}`)
	same := first
	same.Name = "c"
	assert.Equal(t, "TCP port 9000", contested(claimsOf(same), claimsOf(first)))
}

func TestOneApplicationsTenantsMayOverlap(t *testing.T) {
	config := traefiktest.HTTPRouter(`rule: "PathPrefix('/login')"`)
	first, second, other := traefiktest.TenantOf(t, "idp", config, ""), traefiktest.TenantOf(t, "idp", config, ""), traefiktest.TenantOf(t, "other", config, "")
	second.Name = "second"
	assert.Empty(t, contested(claimsOf(second), claimsOf(first)))
	assert.NotEmpty(t, contested(claimsOf(other), claimsOf(first)))

	c := traefiktest.Hosting(traefiktest.Proxy(), first, second)
	assert.Len(t, traefiktest.Load(t, c).HTTP.Routers, 1, "or Traefik would pick one at random")
	assert.Equal(t, []string{"router r stands by on web, where idp has the same rule"}, c.Tenancies()[1].Notes)
}

func TestAPathBelowARouteIsItsHolders(t *testing.T) {
	const below = `rule: "PathPrefix('/lab-shop/a')", priority: 99999999`
	for name, c := range map[string]struct {
		edit    func(*traefikcfg.Route, *admission.Tenant)
		allowed bool
	}{
		"another application": {func(*traefikcfg.Route, *admission.Tenant) {}, false},
		"its own":             {func(_ *traefikcfg.Route, t *admission.Tenant) { t.App = "shop" }, true},
		"shared":              {func(r *traefikcfg.Route, _ *admission.Tenant) { r.Shared = true }, true},
	} {
		t.Run(name, func(t *testing.T) {
			route, guest := traefiktest.Shop(), traefiktest.TenantOf(t, "guest", traefiktest.HTTPRouter(below), "")
			route.App = "shop"
			c.edit(&route, &guest)
			config := traefiktest.Hosting(traefiktest.Proxy(route, traefikcfg.Route{Name: "lab-deep", Path: "/lab-shop/a/b"}), guest)
			p := judging(config, guest)
			assert.Equal(t, c.allowed, contested(p.TenantClaims(&guest), routeClaims(p, route)) == "")
			assert.Equal(t, c.allowed, traefiktest.Owner(t, config, "http://gw.test/lab-shop/a") == "guest")
			assert.Equal(t, "lab-shop", traefiktest.Owner(t, config, "http://gw.test/lab-shop"))
			assert.Equal(t, "lab-deep", traefiktest.Owner(t, config, "http://gw.test/lab-shop/a/b"))
			assert.Empty(t, config.Tenancies()[0].Notes)
		})
	}
}

func TestWhatIsWithinAnothersPlace(t *testing.T) {
	site := traefikcfg.Route{Name: "lab-blog", App: "blog", Host: "blog.test", Path: "/posts"}
	board := traefiktest.TenantOf(t, "board", `http: {routers: {home: {service: s, rule: "PathPrefix('/lab-board')"}, admin: {service: s, rule: "PathPrefix('/admin')"}}}`, "")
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
		guest := traefiktest.TenantOf(t, "guest", traefiktest.HTTPRouter(`rule: "`+rule+`"`), "")
		c := judging(traefiktest.Proxy(), board, guest)
		got := contested(c.TenantClaims(&guest), slices.Concat(routeClaims(c, traefiktest.Shop()), routeClaims(c, site), c.TenantClaims(&board)))
		assert.Equal(t, want, strings.TrimSuffix(strings.TrimPrefix(got, "address "), ", where guest has a router,"), rule)
	}
}

func TestTheProxysNamesKeepTheirTLS(t *testing.T) {
	c := judging(traefiktest.Proxy())
	c.Config.Host = "gw.lab.test"
	held := slices.Concat(c.Reserved(), routeClaims(c, traefikcfg.Route{Name: "lab-blog", Host: "www.blog.test"}))
	mutual := func(host string) string {
		return traefiktest.HTTPRouter(`rule: "Host('` + host + `')", tls: {options: mutual}`)
	}
	for dynamic, want := range map[string]string{
		mutual("*.lab.test"):  "TLS options for *.lab.test",
		mutual("*.blog.test"): "TLS options for *.blog.test",
		mutual("a.lab.test"):  "",
		mutual("*.test"):      "",
		traefiktest.HTTPRouter(`rule: "Host('*.lab.test')", tls: {}`): "",
		certificateFor(t, "a.test", "*.lab.test"):                     "certificate for *.lab.test",
		certificateFor(t, "*.blog.test"):                              "certificate for *.blog.test",
		certificateFor(t, "a.test,gw.lab.test"):                       "certificate for gw.lab.test",
		certificateFor(t, "a.lab.test", "*.a.lab.test"):               "",
	} {
		assert.Equal(t, want, contested(c.TenantClaims(new(traefiktest.Tenant(t, dynamic, ""))), held), dynamic)
	}
	_, err := admission.Parse(state.TenantConfig{Dynamic: traefiktest.AsJSON(t, certificateFor(t, "*.*.test"))})
	assert.ErrorContains(t, err, "not its first label")
}

func TestTLSForTheProxysHostPassesThroughWhileNothingElseIsServedThere(t *testing.T) {
	forge := traefiktest.TenantOf(t, "forge", traefiktest.TCPRouter(`rule: "HostSNI('gw.test')", tls: {passthrough: true}`), "")
	twinned := traefiktest.TenantOf(t, "board", traefiktest.HTTPRouter(`rule: "Path('/board')"`), "")
	elsewhere := traefiktest.TenantOf(t, "blog", traefiktest.HTTPRouter(`rule: "Host('blog.test')"`), "")
	subdomain := traefikcfg.Route{Name: "lab-shop", Host: "lab-shop.gw.test", Path: "/"}
	plain, secure := judging(traefiktest.Proxy()), judging(traefiktest.Secured(traefiktest.Proxy()))
	for name, c := range map[string]struct {
		proxy  *admission.Proxy
		others []state.Claim
		passes bool
	}{
		"nothing else":             {secure, nil, true},
		"a route over HTTP":        {plain, routeClaims(plain, traefiktest.Shop()), true},
		"a route over HTTPS":       {secure, routeClaims(secure, traefiktest.Shop()), false},
		"a route on a subdomain":   {secure, routeClaims(secure, subdomain), true},
		"a tenant over HTTP":       {plain, plain.TenantClaims(&twinned), true},
		"a tenant's twin":          {secure, secure.TenantClaims(&twinned), false},
		"a twin with another host": {secure, secure.TenantClaims(&elsewhere), true},
	} {
		assert.Equal(t, c.passes, contested(c.proxy.TenantClaims(&forge), append(c.proxy.Reserved(), c.others...)) == "", name)
	}
	assert.True(t, secure.Yields(&forge))
	assert.False(t, secure.Yields(&twinned))
}

func TestATenantLosesOnlyWhatIsContested(t *testing.T) {
	listening := func(app, rule string, ports map[string]int) admission.Tenant {
		dynamic, static := "http:\n  routers:\n", "entryPoints:\n"
		for name, port := range ports {
			dynamic += fmt.Sprintf("    %[1]s: {rule: %[2]q, entryPoints: [%[1]s]}\n    %[1]s-child: {rule: %[2]q, service: s, parentRefs: [%[1]s]}\n", name, rule)
			static += fmt.Sprintf("  %s: {address: \":%d\"}\n", name, port)
		}
		return traefiktest.TenantOf(t, app, dynamic, static)
	}
	c := judging(traefiktest.Proxy())
	holder := listening("spans", "ClientIP('0.0.0.0/0')", map[string]int{"otlp": 4318})
	taken := func(claim state.Claim) bool { return contested([]state.Claim{claim}, claimsOf(holder)) != "" }

	for _, name := range []string{"otlp", "other-name"} {
		relay := listening("relay", "PathPrefix('/')", map[string]int{"logs": 3500, name: 4318})
		assert.Contains(t, contested(claimsOf(relay), claimsOf(holder)), "TCP port 4318")
		rest := relay.Without(c.Concede(&relay, nil, taken))
		assert.Equal(t, []string{"PathPrefix(`/`) on logs", "PathPrefix(`/`) on its parents"}, rest.Rules())
		assert.Len(t, traefiktest.Hosting(traefiktest.Proxy(), rest).Ports(), 3)
		assert.Len(t, relay.Rules(), 4, "the tenant itself is as it was")
		assert.NotEmpty(t, c.Concede(&relay, &rest, taken))

		before := listening("relay", "PathPrefix('/')", map[string]int{"logs": 3500, name: 4319})
		assert.Empty(t, c.Concede(&relay, &before, taken), "it keeps the port that it was moving from")
	}
	alone := listening("relay", "PathPrefix('/')", map[string]int{"otlp": 4318})
	assert.Empty(t, c.Concede(&alone, nil, taken), "nothing would be left")
}

func TestConcededCertificatesAreNoLongerClaimed(t *testing.T) {
	c := judging(traefiktest.Proxy())
	holder := traefiktest.TenantOf(t, "first", traefiktest.HTTPRouter(`rule: "Path('/first')"`)+certificateFor(t, "a.test"), "")
	rival := traefiktest.TenantOf(t, "second", traefiktest.HTTPRouter(`rule: "Path('/second')"`)+certificateFor(t, "a.test"), "")
	taken := func(claim state.Claim) bool { return contested([]state.Claim{claim}, claimsOf(holder)) != "" }

	rest := rival.Without(c.Concede(&rival, nil, taken))
	assert.Empty(t, rest.Vetted.TLS.Certificates)
	assert.Empty(t, contested(claimsOf(rest), claimsOf(holder)))
	assert.Equal(t, "certificate for a.test", contested(claimsOf(rival), claimsOf(holder)), "the tenant itself is as it was")
}
