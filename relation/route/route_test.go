package route_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/dev/costest"
	"github.com/holdfast-ingress/holdfast/relation"
	"github.com/holdfast-ingress/holdfast/relation/route"
)

const goodYAML, goodJSON = "tcp: {}\nhttp: {routers: {shop: {priority: 7}}}\n", `{"http":{"routers":{"shop":{"priority":7}}},"tcp":{}}`

var gateway = route.Gateway{Scheme: "https", Host: "edge.test:8443/outer"}

// proxy is a provider, with one requirer whose bag the test writes.
type proxy struct {
	*harness.Model
	edge, shop *harness.App
	rel        *harness.Relation
	policy     route.Policy
	adopt      *route.Config
	tenants    []route.Tenant
}

func newProxy(t *testing.T) *proxy {
	p := &proxy{Model: harness.NewModel(t, "lab")}
	p.edge, p.shop = p.Deploy("edge", costest.Charm(p.provide)), p.Deploy("shop", nil)
	p.rel = p.Relate("edge:route", "shop:route")
	return p
}

func (p *proxy) provide(l *relation.Ledger) error {
	provider, err := route.Provide(l, "route", p.policy)
	if err != nil {
		return err
	}
	if p.adopt != nil {
		provider.Adopt(hooks.Relation{Endpoint: "route", ID: p.rel.ID()}, *p.adopt)
	}
	l.Decide()
	p.tenants = provider.Tenants()
	return provider.Publish(gateway)
}

func (p *proxy) hears(changes harness.Bag) {
	p.rel.SetAppBag(p.shop, changes)
	p.Settle()
}

func only(config route.Config) []route.Tenant {
	return []route.Tenant{{Relation: hooks.Relation{Endpoint: "route"}, App: "shop", Config: config}}
}

func TestTheGatewayIsPublishedUnprompted(t *testing.T) {
	p := newProxy(t)
	p.Settle()
	assert.Equal(t, harness.Bag{"external_host": "edge.test:8443/outer", "scheme": "https"}, p.rel.AppBag(p.edge))
	assert.Equal(t, hooks.Active("1 relation waiting for data"), p.edge.Unit(0).Status())
	assert.Empty(t, p.tenants)
}

func TestEveryKeyOfARequest(t *testing.T) {
	for _, c := range []struct {
		key, value string
		want       route.Config
	}{
		{"config", goodJSON, route.Config{Dynamic: goodJSON}},
		{"config", "{}", route.Config{Dynamic: "{}"}},
		{"config", "a: &x {404: gone}\nb: *x", route.Config{Dynamic: `{"a":{"404":"gone"},"b":{"404":"gone"}}`}},
		{"config", "rule: 'Path(`/{{x}}`)'", route.Config{Dynamic: "{\"rule\":\"Path(`/{{x}}`)\"}"}},
		{"static", "entryPoints: {otlp: {address: ':4317'}}", route.Config{Dynamic: goodJSON, Static: `{"entryPoints":{"otlp":{"address":":4317"}}}`}},
		{"static", "null", route.Config{Dynamic: goodJSON}},
		{"raw", "True", route.Config{Dynamic: goodJSON, Raw: true}},
		{"raw", "true", route.Config{Dynamic: goodJSON}},
		{"raw", "False", route.Config{Dynamic: goodJSON}},
	} {
		t.Run(c.key+"="+c.value, func(t *testing.T) {
			p := newProxy(t)
			p.hears(harness.Bag{"config": goodYAML})
			p.hears(harness.Bag{c.key: c.value})
			assert.Equal(t, only(c.want), p.tenants)
			assert.Equal(t, hooks.Active(""), p.edge.Unit(0).Status())
		})
	}
}

func TestABadRequestIsHeld(t *testing.T) {
	for _, c := range []struct{ key, value, problem string }{
		{"config", "", "config: missing, expected Traefik's dynamic configuration in YAML"},
		{"config", "null", `config: expected a map, got "null"`},
		{"config", "[1]", `config: expected a map, got "[1]"`},
		{"config", "{{", "config: yaml: line 1: did not find expected node content"},
		{"config", "`", "config: yaml: found character that cannot start any token"},
		{"config", "a: \x1b", "config: yaml: control characters are not allowed"},
		{"config", "a: 1\na: 2", `line 2: "a" is given twice`},
		{"config", "a: 2030-01-01", "config: a date must be in quotes"},
		{"config", "a: .nan", "config: json: unsupported value: NaN"},
		{"config", "a: " + strings.Repeat("[", 40) + strings.Repeat("]", 40), "config: nested more than 32 deep"},
		{"config", "a: &x " + strings.Repeat("x", 200<<10) + "\nb: [*x, *x]", "config: larger than 512 KiB once its aliases are expanded"},
		{"config", strings.Repeat("x", 2<<20), "config: too large: the bag holds 2097166 bytes, and the limit is 512 KiB"},
		{"static", "7", `static: expected a map, got "7"`},
		{"raw", "1", `raw: expected True or False, got "1"`},
	} {
		t.Run(c.problem, func(t *testing.T) {
			p := newProxy(t)
			p.hears(harness.Bag{"config": goodYAML, "raw": "False"})
			p.hears(harness.Bag{c.key: c.value})
			assert.Equal(t, only(route.Config{Dynamic: goodJSON}), p.tenants)
			status := p.edge.Unit(0).Status()
			assert.Equal(t, hooks.StatusBlocked, status.Name)
			assert.Contains(t, status.Message, "route:0 shop: "+c.key)
			assert.Contains(t, status.Message, c.problem)
		})
	}
}

func TestAPolicyJudgesNewAndAcceptedConfigurations(t *testing.T) {
	p := newProxy(t)
	refused := "udp"
	p.policy.Check = func(c route.Config) error {
		if strings.Contains(c.Dynamic, refused) {
			return errors.New("no " + refused)
		}
		return nil
	}
	p.hears(harness.Bag{"config": goodYAML})
	p.hears(harness.Bag{"config": "udp: {}"})
	assert.Equal(t, hooks.Blocked("route:0 shop: no udp"), p.edge.Unit(0).Status())
	assert.Equal(t, only(route.Config{Dynamic: goodJSON}), p.tenants)

	refused = "{"
	p.UpdateStatus()
	p.Settle()
	assert.Empty(t, p.tenants)
}

func TestAClaimPassesOnWhenItsHolderClearsItsBag(t *testing.T) {
	p := newProxy(t)
	p.policy.Claims = func(route.Tenant) []relation.Claim { return []relation.Claim{{Kind: "router", Name: "shop"}} }
	p.hears(harness.Bag{"config": goodYAML})
	rival := p.Deploy("rival", nil)
	p.Relate("edge:route", "rival:route").SetAppBag(rival, harness.Bag{"config": goodYAML})
	p.Settle()
	assert.Equal(t, hooks.Blocked("route:1 rival: router shop is held by route:0 shop"), p.edge.Unit(0).Status())

	p.hears(harness.Bag{"config": ""})
	require.Len(t, p.tenants, 1)
	assert.Equal(t, "rival", p.tenants[0].App)
}

func TestAnAdoptedConfigurationIsHeld(t *testing.T) {
	p := newProxy(t)
	p.hears(harness.Bag{"config": "{{"})
	require.Empty(t, p.tenants)
	p.adopt = &route.Config{Dynamic: goodYAML, Raw: true}
	p.UpdateStatus()
	p.Settle()
	assert.Equal(t, only(route.Config{Dynamic: goodJSON, Raw: true}), p.tenants)
}

func TestARequirerFollowsTheGateway(t *testing.T) {
	m := harness.NewModel(t, "lab")
	var got route.Gateway
	edge, shop := m.Deploy("edge", nil), m.Deploy("shop", costest.Charm(func(l *relation.Ledger) (err error) {
		got, err = route.Require(l, "route", func(g route.Gateway) route.Config {
			if g.Host == "" {
				return route.Config{}
			}
			return route.Config{Dynamic: fmt.Sprintf("host: %s", g.Host), Static: "a: b", Raw: true}
		})
		return err
	}))
	rel := m.Relate("edge:route", "shop:route")
	hears := func(host, scheme string) {
		rel.SetAppBag(edge, harness.Bag{"external_host": host, "scheme": scheme})
		m.Settle()
	}
	hears("", "http")
	assert.Zero(t, got)
	assert.Equal(t, harness.Bag{"config": "{}", "raw": "False"}, rel.AppBag(shop))

	hears(gateway.Host, gateway.Scheme)
	for _, bad := range []struct{ host, scheme, problem string }{
		{"edge.test", "", "scheme: missing, expected http or https"},
		{"edge.test", "ftp", `scheme: expected http or https, got "ftp"`},
		{"edge.test/{{", "http", `external_host: expected a host, with any port and path, got "edge.test/{{"`},
		{"edge.test:0", "http", `external_host: expected a host, with any port and path, got "edge.test:0"`},
	} {
		hears(bad.host, bad.scheme)
		assert.Equal(t, hooks.Blocked("route:0 edge: "+bad.problem), shop.Unit(0).Status())
		assert.Equal(t, gateway, got)
		assert.Equal(t, harness.Bag{"config": "host: edge.test:8443/outer", "static": "a: b", "raw": "True"}, rel.AppBag(shop))
	}

	rel.Remove()
	m.Settle()
	assert.Zero(t, got)
}

func TestAnInvalidConfigurationOfOurOwnIsAnError(t *testing.T) {
	m := harness.NewModel(t, "lab")
	var failure error
	m.Deploy("edge", nil)
	shop := m.Deploy("shop", costest.Charm(func(l *relation.Ledger) error {
		_, failure = route.Require(l, "route", func(route.Gateway) route.Config { return route.Config{Dynamic: "[1]"} })
		return nil
	}))
	rel := m.Relate("edge:route", "shop:route")
	m.Settle()
	assert.ErrorContains(t, failure, "cannot send the configuration on route: ")
	assert.ErrorContains(t, failure, `config: expected a map, got "[1]"`)
	assert.Empty(t, rel.AppBag(shop))
}

func TestClaimsAreAskedOfTheTenantAsItWouldBeServed(t *testing.T) {
	p := newProxy(t)
	p.policy.Claims = func(tenant route.Tenant) []relation.Claim {
		claims := []relation.Claim{{Kind: "home", Name: tenant.App}}
		if tenant.Without == "" {
			claims = append(claims, relation.Claim{Kind: "port", Name: "4317"})
		}
		return claims
	}
	p.policy.Concede = func(route.Tenant, *route.Tenant, func(relation.Claim) bool) string { return "its port" }
	p.hears(harness.Bag{"config": goodYAML})
	rival := p.Deploy("rival", nil)
	p.Relate("edge:route", "rival:route").SetAppBag(rival, harness.Bag{"config": goodYAML})
	p.Settle()
	require.Len(t, p.tenants, 2)
	assert.Equal(t, []string{"", "its port"}, []string{p.tenants[0].Without, p.tenants[1].Without})
	assert.Contains(t, p.edge.Unit(0).Status().Message, "route:1 rival: port 4317 is held by route:0 shop")

	p.hears(harness.Bag{"config": ""})
	require.Len(t, p.tenants, 1)
	assert.Empty(t, p.tenants[0].Without)
}
