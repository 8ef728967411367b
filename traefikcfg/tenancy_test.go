package traefikcfg_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/internal/dev/traefiktest"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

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
	c := traefiktest.Hosting(traefiktest.Proxy(traefiktest.Shop()), traefiktest.TenantOf(t, "a", fmt.Sprintf(config, "a"), ""), traefiktest.TenantOf(t, "b", fmt.Sprintf(config, "b"), ""))
	l := traefiktest.Load(t, c)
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
	holder := traefiktest.TenantOf(t, "a", `{http: {middlewares: {login: {compress: {}}}}, tls: {options: {mutual: {sniStrict: true}}}}`, "")
	other := traefiktest.TenantOf(t, "b", traefiktest.HTTPRouter(`rule: "Path('/b')", middlewares: [login, holdfast-basic-auth]`),
		`entryPoints: {own: {address: ":9000", http: {middlewares: [login@file], tls: {options: mutual}}}}`)
	c := traefiktest.Hosting(traefiktest.Proxy(), other, holder)
	assert.Equal(t, []string{"holdfast-b-login", "holdfast-b-holdfast-basic-auth"}, traefiktest.Load(t, c).HTTP.Routers["r"].Middlewares)
	assert.Equal(t, "holdfast-b-login", traefiktest.Load(t, c).HTTP.Routers["holdfast-on-own-r"].Middlewares[0])
	static, err := c.Static()
	require.NoError(t, err)
	assert.Contains(t, string(static), "options: holdfast-b-mutual")
}

func TestATwinDoesNotRedirectToHTTPS(t *testing.T) {
	l := traefiktest.Load(t, traefiktest.Hosting(traefiktest.Secured(traefiktest.Proxy()), traefiktest.Tenant(t, `http:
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

func TestNoComplaintQuotesAFile(t *testing.T) {
	assert.Equal(t, "router r is disabled: error parsing BasicUser: a line of users or usersFile is not valid",
		traefikcfg.Redact("router r is disabled: error parsing BasicUser: root:x:0:0\nmore"))
}
