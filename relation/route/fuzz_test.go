package route

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/admission"
	"github.com/holdfast-ingress/holdfast/internal/dev/ledgertest"
	"github.com/holdfast-ingress/holdfast/relation/state"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

func FuzzDecodeConfig(f *testing.F) {
	ledgertest.Fuzz(f, decodeConfig, func(t *testing.T, c *Config) {
		var sections map[string]json.RawMessage
		assert.NoError(t, json.Unmarshal([]byte(c.Dynamic), &sections))
		if c.Static != "" {
			assert.NoError(t, json.Unmarshal([]byte(c.Static), &sections))
		}
	}, hooks.Bag{
		"config": "http:\n  routers:\n    shop: &r {rule: 'PathPrefix(`/shop`)', priority: 7}\n    copy: {<<: *r, 404: [a]}\n",
		"static": `{"entryPoints": {"otlp": {"address": ":4317"}}}`, "raw": "True",
	})
}

func FuzzDecodeGateway(f *testing.F) {
	ledgertest.Fuzz(f, decodeGateway, func(t *testing.T, g *Gateway) {
		assert.True(t, g.Scheme == "http" || g.Scheme == "https" || *g == Gateway{}, g)
		assert.NotRegexp(t, ledgertest.Unsafe, g.Host)
	}, hooks.Bag{"external_host": "edge.test:8443/outer", "scheme": "https"})
}

// FuzzTenant follows a bag's YAML all the way into Traefik's files. Whatever is
// accepted can be written there twice over, with no router lost or left unguarded.
func FuzzTenant(f *testing.F) {
	f.Add(`
http:
  routers:
    r: &r {rule: "Host(\"a.test\") && Path(\"/{{\")", service: s@file, middlewares: [c], entryPoints: [web, own]}
    q: {<<: *r, tls: {options: o}}
    child: {rule: "Method(\"GET\")", service: s, parentRefs: r}
  middlewares:
    c: {chain: {middlewares: [up, auth]}}
    up: {redirectScheme: {scheme: https}}
    auth: {basicAuth: {usersFile: /srv/users}}
  services: {s: {loadBalancer: {servers: [{url: "http://a.test"}], healthCheck: {interval: 1s}}}}
tcp: {routers: {r: {rule: "HostSNI(\"b.test\")", service: s, tls: {passthrough: true}}}}
udp: {routers: {r: {service: s}}}
tls: {options: {o: {}}}`, `entryPoints: {own: {address: ":81", http: {middlewares: [c]}}, u: {address: ":81/udp"}}`)
	f.Add("http: {routers: {r: null}, services: {s: null}}", "core: {}")
	f.Fuzz(func(t *testing.T, dynamic, static string) {
		config, err := decodeConfig(hooks.Bag{"config": dynamic, "static": static})
		if err != nil {
			return
		}
		first, err := admission.Parse(state.TenantConfig{Dynamic: config.Dynamic, Static: config.Static})
		if err != nil {
			return
		}
		first.Name, first.App, first.Guard.BasicAuth = "first", "one", true
		second := first
		second.Name, second.App = "second", "two"
		c := traefikcfg.Config{Major: 3, Host: "gw.test", Certificates: []traefikcfg.Certificate{{Chain: "C", Key: "K"}}}
		p := admission.Proxy{Config: c}
		p.Expect([]admission.Tenant{first, second})
		claims := p.TenantClaims(&first)
		assert.Equal(t, claims, p.TenantClaims(&first), "claims come in one order")
		rest := first.Without(p.Concede(&first, nil, func(claim state.Claim) bool { return claim.Kind == admission.KindTCPPort }))

		count := func(tenants ...traefikcfg.Tenant) int {
			c.Tenants = tenants
			_, err := c.Static()
			require.NoError(t, err)
			file, _, err := c.Dynamic()
			require.NoError(t, err)
			require.NotContains(t, string(file), "{{")
			var loaded struct {
				HTTP struct {
					Routers map[string]struct{ EntryPoints, Middlewares []string }
				}
			}
			require.NoError(t, json.Unmarshal(file, &loaded))
			routers := 0
			for name, r := range loaded.HTTP.Routers {
				if len(r.EntryPoints) > 0 && !slices.Contains(r.Middlewares, "holdfast-basic-auth") {
					require.Regexp(t, "^holdfast-(redirect|bad-path)", name, "a router has no guard")
				} else {
					routers++
				}
			}
			return routers
		}
		assert.Equal(t, 2*count(first.Tenant), count(first.Tenant, second.Tenant))
		count(rest.Tenant)
	})
}
