package traefikcfg_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/internal/admission"
	"github.com/holdfast-ingress/holdfast/internal/dev/traefiktest"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

func TestTwins(t *testing.T) {
	passthrough := func(rule string) string {
		return "\n" + traefiktest.TCPRouter(`rule: "`+rule+`", entryPoints: [websecure], tls: {passthrough: true}`)
	}
	for name, c := range map[string]struct {
		dynamic string
		want    map[string][]string // the entry points of each TLS router
	}{
		"web gets websecure":    {traefiktest.HTTPRouter(`rule: "Path('/a')", entryPoints: [web, own]`), map[string][]string{"r-tls": {"websecure", "own"}}},
		"no entry points":       {traefiktest.HTTPRouter(`rule: "Path('/a')"`), map[string][]string{"r-tls": {"websecure", "own"}}},
		"a TLS router has none": {traefiktest.HTTPRouter(`rule: "Path('/a')", entryPoints: [own], tls: {}`), map[string][]string{"r": {"own"}}},
		"its own by name": {
			`http: {routers: {r: {service: s, rule: "Path('/a')"}, r-tls: {service: s, rule: "Path('/b')", entryPoints: [own], tls: {}}}}`,
			map[string][]string{"r-tls": {"own"}},
		},
		"its own by rule": {
			`http: {routers: {r: {service: s, rule: "Path('/a')", entryPoints: [web]}, q: {service: s, rule: "path( '/a' )", entryPoints: [websecure], tls: {}}}}`,
			map[string][]string{"q": {"websecure"}},
		},
		"passthrough of its host": {traefiktest.HTTPRouter(`rule: "Host('a.test')", entryPoints: [web]`) + passthrough("HostSNI('A.test')"), map[string][]string{}},
		"passthrough of another":  {traefiktest.HTTPRouter(`rule: "Host('a.test')", entryPoints: [web]`) + passthrough("HostSNI('b.test')"), map[string][]string{"r-tls": {"websecure"}}},
	} {
		t.Run(name, func(t *testing.T) {
			got := map[string][]string{}
			for name, r := range traefiktest.Load(t, traefiktest.Hosting(traefiktest.Secured(traefiktest.Proxy()), traefiktest.Tenant(t, c.dynamic, traefiktest.OwnPort))).HTTP.Routers {
				if r.TLS != nil {
					got[name] = r.EntryPoints
				}
			}
			assert.Equal(t, c.want, got)
		})
	}
}

func TestATwinKeepsItsRoutersSettingsAndGuard(t *testing.T) {
	dynamic := traefiktest.HTTPRouter(`rule: "Path('/a')", priority: 77, middlewares: [m]`)
	own := traefiktest.Tenant(t, dynamic, ``)
	own.Guard.BasicAuth = true
	twin := traefiktest.Load(t, traefiktest.Hosting(traefiktest.Secured(traefiktest.Proxy()), own)).HTTP.Routers["r-tls"]
	assert.Equal(t, 77, twin.Priority)
	assert.Equal(t, []string{"holdfast-basic-auth", "m"}, twin.Middlewares)

	assert.NotContains(t, traefiktest.Load(t, traefiktest.Hosting(traefiktest.Proxy(), own)).HTTP.Routers, "r-tls", "TLS is off")
	raw, err := admission.Parse(state.TenantConfig{Dynamic: traefiktest.AsJSON(t, dynamic), Raw: true})
	require.NoError(t, err)
	assert.NotContains(t, traefiktest.Load(t, traefiktest.Hosting(traefiktest.Secured(traefiktest.Proxy()), raw)).HTTP.Routers, "r-tls")
}

func TestAnAllowListCoversEveryProtocol(t *testing.T) {
	own := traefiktest.Tenant(t, traefiktest.TCPRouter(`rule: "HostSNI('*')"`)+"\nudp: {routers: {u: {service: s}}}",
		`entryPoints: {a: {address: ":9000"}, b: {address: ":9000/udp"}}`)
	assert.Equal(t, []string{"b"}, traefiktest.Load(t, traefiktest.Hosting(traefiktest.Proxy(), own)).UDP.Routers["u"].EntryPoints)
	own.Guard.Allow = []string{"192.0.2.0/24"}
	l := traefiktest.Load(t, traefiktest.Hosting(traefiktest.Proxy(), own))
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
		c := traefiktest.Hosting(traefiktest.Proxy(traefiktest.Shop()), traefiktest.Tenant(t, traefiktest.HTTPRouter(rule), ``))
		assert.Equal(t, want, traefiktest.Owner(t, c, "http://gw.test/lab-shop/a"), rule)
	}
}

func TestTenantsTrustTheProxysAuthorities(t *testing.T) {
	c := traefiktest.Hosting(traefiktest.Proxy(), traefiktest.Tenant(t, `http:
  services: {a: {loadbalancer: {servers: []}}, b: {loadBalancer: {serversTransport: own}}}
  serversTransports: {own: {serverName: a.test}}`, ``))
	c.CAs = []string{"CA"}
	l := traefiktest.Load(t, c)
	equalYAML(t, `{loadbalancer: {servers: [], serversTransport: holdfast-trusted-cas}}`, l.HTTP.Services["a"])
	equalYAML(t, `{loadBalancer: {serversTransport: own}}`, l.HTTP.Services["b"])
	equalYAML(t, `{serverName: a.test, rootCAs: [/etc/ssl/certs/ca-certificates.crt, CA]}`, l.HTTP.Transports["own"])
}

func TestTenantTextStaysText(t *testing.T) {
	const text = "{{ env \"X\" }} {{{ \u0085\u007f\u2028"
	quoted, err := json.Marshal(text)
	require.NoError(t, err)
	own, err := admission.Parse(state.TenantConfig{Dynamic: `{"http":{"middlewares":{"m":{"x":` + string(quoted) + `}}}}`})
	require.NoError(t, err)
	node := traefiktest.Load(t, traefiktest.Hosting(traefiktest.Proxy(), own)).HTTP.Middlewares["m"]
	assert.Equal(t, text, node.Content[1].Value)
}
