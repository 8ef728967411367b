package traefikcfg_test

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// asJSON lets the tests write YAML, with ' for the backticks of rules.
func asJSON(t testing.TB, text string) string {
	t.Helper()
	var document any
	require.NoError(t, yaml.Unmarshal([]byte(strings.ReplaceAll(text, "'", "`")), &document))
	if document == nil {
		return ""
	}
	encoded, err := json.Marshal(document)
	require.NoError(t, err)
	return string(encoded)
}

func tenant(t *testing.T, dynamic, static string) traefikcfg.Tenant {
	t.Helper()
	parsed, err := traefikcfg.ParseTenant(asJSON(t, dynamic), asJSON(t, static), false)
	require.NoError(t, err)
	parsed.Name = "tenant"
	return parsed
}

func hosting(c *traefikcfg.Config, tenants ...traefikcfg.Tenant) *traefikcfg.Config {
	c.Tenants = tenants
	return c
}

func httpRouter(fields string) string { return `http: {routers: {r: {service: s, ` + fields + `}}}` }
func tcpRouter(fields string) string  { return `tcp: {routers: {r: {service: s, ` + fields + `}}}` }

const ownPort = `entryPoints: {own: {address: ":9000"}}`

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
		{tcpRouter(`rule: "HostSNI('*')", entryPoints: [web]`), "", "config.tcp.routers.r.rule", "catch-all on web"},
		{tcpRouter(`rule: "ClientIP('0.0.0.0/0')", entrypoints: "own, websecure"`), ownPort, "config.tcp.routers.r.rule", "catch-all on websecure"},
		{tcpRouter(`rule: "HostSNI('a.test') || !hostsni('b.test')", entryPoints: [websecure]`), "", "config.tcp.routers.r.rule", "catch-all"},
		{tcpRouter(`rule: "HostSNIRegexp('.*')", entryPoints: [websecure]`), "", "config.tcp.routers.r.rule", "catch-all"},
		{tcpRouter(`rule: "HostSNI('*')"`), "", "config.tcp.routers.r.entryPoints", "entry point of its own"},
		{httpRouter(`rule: "Path('/')", entryPoints: [traefik]`), "", "config.http.routers.r.entryPoints", "declares in static"},
		{httpRouter(`rule: "Path('/')", entryPoints: [others]`), ownPort, "config.http.routers.r.entryPoints", "declares in static"},
		{`udp: {routers: {r: {service: s, entryPoints: [own]}}}`, ownPort, "config.udp.routers.r.entryPoints", "UDP entry point"},
		{httpRouter(`rule: "Path('/')", priority: 2000000000`), "", "config.http.routers.r.priority", "below"},
		{httpRouter(`rule: "Path('/')", priority: high`), "", "config.http.routers.r", "invalid number"},
		{httpRouter(`rule: "Path('/')", priorty: 1`), "", "config.http.routers.r", `unknown field "priorty"`},
		{httpRouter(`rule: "/shop"`), "", "config.http.routers.r.rule", "expected matchers"},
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
		{httpRouter(`rule: "Host('*')", tls: {options: o}`), "", "config.http.routers.r.tls.options", "every route"},
		{``, `entryPoints: {"a:b": {address: ":81"}}`, "static.entryPoints.a:b", "no colon"},
		{``, `entryPoints: {Web: {address: ":81"}}`, "static.entryPoints.Web", "proxy's own"},
		{``, `entryPoints: {web: {address: ":80", asDefault: true}}`, "static.entryPoints.web", "proxy's own"},
		{``, `entryPoints: {a: {address: ":70000"}}`, "static.entryPoints.a.address", "1 to 65535"},
		{``, `entryPoints: {a: {address: "127.0.0.1:81"}}`, "static.entryPoints.a.address", "expected"},
		{``, `entryPoints: {a: ":81"}`, "static.entryPoints.a.address", "expected"},
		{``, `entryPoints: {a: {address: ":81"}, b: {address: "0.0.0.0:81/tcp"}}`, "static.entryPoints.b", "TCP port 81"},
		{``, `entryPoints: {a: {address: ":81", http3: {}}, b: {address: ":81/udp"}}`, "static.entryPoints.b", "UDP port 81"},
	} {
		_, err := traefikcfg.ParseTenant(asJSON(t, c.dynamic), asJSON(t, c.static), false)
		var refusal *traefikcfg.Refusal
		if assert.ErrorAs(t, err, &refusal, "%s %s", c.dynamic, c.static) {
			assert.Equal(t, c.field, refusal.Field)
			assert.Contains(t, refusal.Cause, c.cause)
		}
	}
}

func TestAdmit(t *testing.T) {
	c := proxy()
	plugins := tenant(t, ``, `Experimental: {abortOnPluginFailure: false}`)
	assert.ErrorContains(t, c.Admit(&plugins, nil), "route_static_sections")
	assert.NoError(t, c.Admit(&plugins, []string{"experimental"}))
	static, err := hosting(c, plugins).Static()
	require.NoError(t, err)
	assert.Contains(t, string(static), "abortOnPluginFailure")

	old := tenant(t, httpRouter(`rule: "PathPrefix('/n/{id:[0-9]+}')"`), ``)
	assert.ErrorContains(t, c.Admit(&old, nil), "never matches")
	c.Major = 2
	assert.NoError(t, c.Admit(&old, nil))
}

func TestTwins(t *testing.T) {
	passthrough := func(rule string) string {
		return "\n" + tcpRouter(`rule: "`+rule+`", entryPoints: [websecure], tls: {passthrough: true}`)
	}
	for name, c := range map[string]struct {
		dynamic string
		want    map[string][]string // the entry points of each TLS router
	}{
		"web gets websecure":    {httpRouter(`rule: "Path('/a')", entryPoints: [web, own]`), map[string][]string{"r-tls": {"websecure", "own"}}},
		"no entry points":       {httpRouter(`rule: "Path('/a')"`), map[string][]string{"r-tls": {"websecure", "own"}}},
		"a TLS router has none": {httpRouter(`rule: "Path('/a')", entryPoints: [own], tls: {}`), map[string][]string{"r": {"own"}}},
		"its own by name": {
			`http: {routers: {r: {service: s, rule: "Path('/a')"}, r-tls: {service: s, rule: "Path('/b')", entryPoints: [own], tls: {}}}}`,
			map[string][]string{"r-tls": {"own"}},
		},
		"its own by rule": {
			`http: {routers: {r: {service: s, rule: "Path('/a')", entryPoints: [web]}, q: {service: s, rule: "path( '/a' )", entryPoints: [websecure], tls: {}}}}`,
			map[string][]string{"q": {"websecure"}},
		},
		"passthrough of its host": {httpRouter(`rule: "Host('a.test')", entryPoints: [web]`) + passthrough("HostSNI('A.test')"), map[string][]string{}},
		"passthrough of another":  {httpRouter(`rule: "Host('a.test')", entryPoints: [web]`) + passthrough("HostSNI('b.test')"), map[string][]string{"r-tls": {"websecure"}}},
	} {
		t.Run(name, func(t *testing.T) {
			got := map[string][]string{}
			for name, r := range load(t, hosting(secured(proxy()), tenant(t, c.dynamic, ownPort))).HTTP.Routers {
				if r.TLS != nil {
					got[name] = r.EntryPoints
				}
			}
			assert.Equal(t, c.want, got)
		})
	}
}

func TestATwinKeepsItsRoutersSettingsAndGuard(t *testing.T) {
	dynamic := httpRouter(`rule: "Path('/a')", priority: 77, middlewares: [m]`)
	own := tenant(t, dynamic, ``)
	own.Guard.BasicAuth = true
	twin := load(t, hosting(secured(proxy()), own)).HTTP.Routers["r-tls"]
	assert.Equal(t, 77, twin.Priority)
	assert.Equal(t, []string{"holdfast-basic-auth", "m"}, twin.Middlewares)

	assert.NotContains(t, load(t, hosting(proxy(), own)).HTTP.Routers, "r-tls", "TLS is off")
	raw, err := traefikcfg.ParseTenant(asJSON(t, dynamic), "", true)
	require.NoError(t, err)
	assert.NotContains(t, load(t, hosting(secured(proxy()), raw)).HTTP.Routers, "r-tls")
}

func TestAnAllowListCoversEveryProtocol(t *testing.T) {
	own := tenant(t, tcpRouter(`rule: "HostSNI('*')"`)+"\nudp: {routers: {u: {service: s}}}",
		`entryPoints: {a: {address: ":9000"}, b: {address: ":9000/udp"}}`)
	assert.Equal(t, []string{"b"}, load(t, hosting(proxy(), own)).UDP.Routers["u"].EntryPoints)
	own.Guard.Allow = []string{"192.0.2.0/24"}
	l := load(t, hosting(proxy(), own))
	assert.Equal(t, []string{"holdfast-allow-tenant"}, l.TCP.Routers["r"].Middlewares)
	assert.Empty(t, l.UDP.Routers)
}

func TestATenantTakesNoneOfARoutesTraffic(t *testing.T) {
	for rule, want := range map[string]string{
		`rule: "PathPrefix('/')", priority: 99999999`:         "lab-shop",
		`rule: "Host('gw.test')"`:                             "lab-shop",
		`rule: "PathPrefix('/lab-shop/a') || Path('/other')"`: "lab-shop",
		`rule: "PathPrefix('/lab-shop/a')"`:                   "lab-shop",
	} {
		c := hosting(proxy(shop()), tenant(t, httpRouter(rule), ``))
		assert.Equal(t, want, owner(t, c, "http://gw.test/lab-shop/a"), rule)
	}
}

func TestTenantsTrustTheProxysAuthorities(t *testing.T) {
	c := hosting(proxy(), tenant(t, `http:
  services: {a: {loadbalancer: {servers: []}}, b: {loadBalancer: {serversTransport: own}}}
  serversTransports: {own: {serverName: a.test}}`, ``))
	c.CAs = []string{"CA"}
	l := load(t, c)
	equalYAML(t, `{loadbalancer: {servers: [], serversTransport: holdfast-trusted-cas}}`, l.HTTP.Services["a"])
	equalYAML(t, `{loadBalancer: {serversTransport: own}}`, l.HTTP.Services["b"])
	equalYAML(t, `{serverName: a.test, rootCAs: [/etc/ssl/certs/ca-certificates.crt, CA]}`, l.HTTP.Transports["own"])
}

func TestTenantTextStaysText(t *testing.T) {
	const text = "{{ env \"X\" }} {{{ \u0085\u007f\u2028"
	quoted, err := json.Marshal(text)
	require.NoError(t, err)
	own, err := traefikcfg.ParseTenant(`{"http":{"middlewares":{"m":{"x":`+string(quoted)+`}}}}`, "", false)
	require.NoError(t, err)
	node := load(t, hosting(proxy(), own)).HTTP.Middlewares["m"]
	assert.Equal(t, text, node.Content[1].Value)
}

// contested returns the first of a's claims that b stands in the way of.
func contested(a, b []traefikcfg.Claim) string {
	for _, x := range a {
		if slices.ContainsFunc(b, func(y traefikcfg.Claim) bool {
			return x.Kind == y.Kind && x.Name == y.Name && (x.Share == "" || x.Share != y.Share)
		}) {
			return x.Kind + " " + x.Name
		}
	}
	return ""
}

func TestClaims(t *testing.T) {
	c := proxy()
	hosted := traefikcfg.Route{Name: "lab-blog", Host: "blog.test"}
	holder := tenant(t, `http:
  routers:
    held: {service: s, rule: "Path('/held') && Method('GET')", entryPoints: [web]}
    mutual: {service: s, rule: "Host('m.test') && Path('/')", entryPoints: [websecure], tls: {options: mutual}}
    spans: {service: s, rule: "Path('/spans')", entryPoints: [own]}
  services: {taken: {}}`, ownPort)
	held := slices.Concat(c.Reserved(), c.Claims(new(shop())), c.Claims(&hosted),
		c.Claims(&traefikcfg.Route{Name: "lab-db-0", ListenPort: 5432}), holder.Claims())
	for _, c := range []struct{ dynamic, static, want string }{
		{httpRouter(`rule: "PathPrefix('/mine')"`), ownPort, ""},
		{httpRouter(`rule: "Host('gw.test') && Path('/mine')"`), `entryPoints: {web: {address: ":80"}}`, ""},
		{`http: {services: {TAKEN: {}}}`, ``, ""},
		{`http: {routers: {held-tls: {service: s, rule: "Path('/x')", tls: {}}}}`, ``, ""},
		{`http: {services: {juju-lab-shop-service: {}}}`, ``, ""},
		{httpRouter(`rule: "(PATH('/held')&&Method('GET'))"`), ``, "rule (path(`/held`) && method(`GET`)) on web"},
		{httpRouter(`rule: "PathPrefix('/lab-shop/')"`), ``, "address /lab-shop"},
		{httpRouter(`rule: "Host('m.test') && Path('/x')"`), ``, "TLS options for m.test"},
		{tcpRouter(`rule: "HostSNI('gw.test')", tls: {passthrough: true}`), ``, ""},
		{tcpRouter(`rule: "HostSNI('blog.test')", tls: {passthrough: true}`), ``, "TLS for host blog.test"},
		{tcpRouter(`rule: "HostSNI('*')"`), ownPort, "all traffic on TCP port 9000"},
		{``, `entryPoints: {own: {address: ":9001"}}`, "entry point own"},
		{``, `entryPoints: {own: {address: ":9000", proxyProtocol: {insecure: true}}}`, "TCP port 9000"},
		{``, `entryPoints: {other: {address: ":9000"}}`, "TCP port 9000"},
		{``, `entryPoints: {other: {address: ":9000/udp"}}`, ""},
		{``, `entryPoints: {other: {address: ":5432"}}`, "TCP port 5432"},
		{``, `entryPoints: {other: {address: ":8082"}}`, "TCP port 8082"},
	} {
		newcomer := tenant(t, c.dynamic, c.static)
		assert.Equal(t, c.want, contested(newcomer.Claims(), held), "%s %s", c.dynamic, c.static)
	}
}

// Whatever a tenant gets past ParseTenant, the file loads, and each of its
// routers that takes requests is behind the guard.
func FuzzParseTenant(f *testing.F) {
	f.Add(asJSON(f, httpRouter(`rule: "Host('a.test') && !Path('/{{')", middlewares: "a,b"`)), asJSON(f, ownPort))
	f.Add(asJSON(f, tcpRouter(`rule: "HostSNI('a.test')", tls: {passthrough: true}`)), `{"core":{}}`)
	f.Add(`{"http":{"routers":{"r":null},"services":{"s":null}}}`, `{"entryPoints":{"a":null}}`)
	f.Add(`[]`, `7`)
	f.Fuzz(func(t *testing.T, dynamic, static string) {
		own, err := traefikcfg.ParseTenant(dynamic, static, false)
		if err != nil {
			require.ErrorAs(t, err, new(*traefikcfg.Refusal))
			return
		}
		again, _ := traefikcfg.ParseTenant(dynamic, static, false)
		assert.Equal(t, own.Claims(), again.Claims(), "claims come in one order")
		own.Guard.BasicAuth = true
		c := hosting(secured(proxy()), own)
		_, err = c.Static()
		require.NoError(t, err)
		routers := load(t, c).HTTP.Routers
		maps.DeleteFunc(routers, func(name string, r router) bool {
			return strings.HasPrefix(name, "holdfast-redirect") || len(r.EntryPoints) == 0
		})
		for name, r := range routers {
			assert.Equal(t, "holdfast-basic-auth", r.Middlewares[0], name)
		}
	})
}
