package admission_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-ingress/holdfast/internal/admission"
	"github.com/holdfast-ingress/holdfast/internal/dev/traefiktest"
	"github.com/holdfast-ingress/holdfast/internal/schema"
	"github.com/holdfast-ingress/holdfast/relation/state"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

func ruled(t *testing.T, app, rule string) admission.Tenant {
	t.Helper()
	return traefiktest.TenantOf(t, app, traefiktest.HTTPRouter(`rule: "`+rule+`"`), "")
}

func TestOnlyOneModelsTenantsMayNest(t *testing.T) {
	for _, c := range []struct {
		outer, inner string
		nests        bool
	}{
		{"PathPrefix('/oauth2')", "PathPrefix('/oauth2/token')", true},
		{"PathPrefix('/oauth2/')", "Method('POST') && PathPrefix('/oauth2')", true},
		{"PathPrefix('/oauth2')", "Host('any.test') && Path('/oauth2/token')", true},
		{"PathPrefix('/oauth2')", "PathRegexp('^/oauth2/t.*')", true},
		{"Host('gw.test') && PathPrefix('/oauth2')", "PathPrefix('/oauth2/token')", true},
		{"Host('forge.test')", "Host('forge.test') && PathPrefix('/login')", true},
		{"Host('a.test') && PathPrefix('/api')", "Host('b.test') && PathPrefix('/api/x')", false},
		{"PathPrefix('/grafana')", "PathPrefix('/grafana2')", false},
		{"PathPrefix('/')", "PathPrefix('/grafana')", false},
		{"Host('gw.test')", "Host('gw.test') && PathPrefix('/grafana')", false},
	} {
		t.Run(c.outer+" "+c.inner, func(t *testing.T) {
			clash := func(foreign string, shared bool) bool {
				outer, inner := ruled(t, "idp", c.outer), ruled(t, "other", c.inner)
				inner.Foreign, outer.Shared, inner.Shared = foreign, shared, shared
				p := judging(traefiktest.Proxy(), outer, inner)
				found := contested(p.TenantClaims(&inner), p.TenantClaims(&outer)) != ""
				assert.Equal(t, found, p.Yields(&inner))
				return found
			}
			assert.Equal(t, c.nests, clash("far", false))
			assert.False(t, clash("", false), "in one model")
			assert.False(t, clash("far", true), "shared")
		})
	}
}

func TestAKeptAddressIsItsApplications(t *testing.T) {
	for rule, refused := range map[string]bool{
		"Host('shop.test')": true, "Host('shop.test') && Path('/else')": true, "PathPrefix('/lab-shop/admin')": true,
		"PathPrefix('/open')": true, "PathPrefix('/open/below')": false, "PathPrefix('/')": false, "PathPrefix('/lab-shopping')": false,
	} {
		other, own := ruled(t, "other", rule), ruled(t, "shop", rule)
		p := judging(traefiktest.Proxy(), other)
		p.Keep([]admission.Kept{
			{Key: "lab-shop", App: "shop", Spot: schema.Spot{Host: "shop.test", Path: "/store"}},
			{Key: "lab-shop", App: "shop", Spot: schema.Spot{Path: "/lab-shop"}},
			{Key: "lab-shop", App: "shop", Spot: schema.Spot{Path: "/open"}, Shared: true},
		})
		assert.Equal(t, refused, contested(p.TenantClaims(&other), p.Reserved()) != "", rule)
		assert.Empty(t, contested(p.TenantClaims(&own), p.Reserved()), rule)
	}
}

func TestTheCharmsMetricsAreNoBackend(t *testing.T) {
	assert.ErrorContains(t, new(admission.Proxy).CheckRoute(&traefikcfg.Route{Backends: []string{"any.test"}, Port: 18083}), "the charm's own metrics")
	_, err := admission.Parse(state.TenantConfig{Dynamic: `{"http": {"services": {"s": {"loadBalancer": {"servers": [{"url": "http://any.test:18083"}]}}}}}`})
	assert.ErrorContains(t, err, "the charm's own metrics")
}
