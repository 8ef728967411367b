package metrics_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/dev/costest"
	"github.com/holdfast-ingress/holdfast/relation"
	"github.com/holdfast-ingress/holdfast/relation/metrics"
)

const (
	addressKey = "prometheus_scrape_unit_address"
	rules      = "groups: [{name: shop, rules: [{alert: Down, expr: up < 1, for: 5m, labels: {severity: page}}]}]"
)

type lab struct {
	*harness.Model
	shop, prometheus *harness.App
	rel              *harness.Relation
	config           metrics.Config
	err              error // the last that Provide returned
}

func newLab(t *testing.T) *lab {
	t.Helper()
	l := &lab{Model: harness.NewModel(t, "lab"), config: metrics.Config{
		Charm:      "shop-k8s",
		Jobs:       []metrics.Job{{Port: 8082}, {Name: "queue", Port: 9000, Path: "/stats"}},
		AlertRules: []byte(rules),
	}}
	l.shop = l.Deploy("shop", costest.Charm(func(ledger *relation.Ledger) error {
		l.err = metrics.Provide(ledger, "metrics", l.config)
		return nil
	}), harness.Units(2))
	l.prometheus = l.Deploy("prometheus", nil)
	l.rel = l.Relate("shop:metrics", "prometheus:metrics-endpoint")
	l.Settle()
	require.NoError(t, l.err)
	return l
}

func TestEveryUnitIsScraped(t *testing.T) {
	l := newLab(t)
	bag := l.rel.AppBag(l.shop)
	assert.JSONEq(t, `[
		{"metrics_path": "/metrics", "static_configs": [{"targets": ["*:8082"]}]},
		{"job_name": "queue", "metrics_path": "/stats", "static_configs": [{"targets": ["*:9000"]}]}
	]`, bag["scrape_jobs"])
	assert.Contains(t, bag["scrape_metadata"],
		fmt.Sprintf(`"model":"lab","model_uuid":%q,"application":"shop","charm_name":"shop-k8s","unit":"shop/0"`, l.UUID()))
	for _, unit := range l.shop.Units() {
		assert.Equal(t, unit.Address(), l.rel.UnitBag(unit)[addressKey])
		assert.Equal(t, string(unit.Name()), l.rel.UnitBag(unit)["prometheus_scrape_unit_name"])
		assert.Equal(t, hooks.Active(""), unit.Status())
	}
}

func TestRulesCarryTheTopology(t *testing.T) {
	l := newLab(t)
	assert.JSONEq(t, fmt.Sprintf(`{"groups": [{"name": "lab_%.8[1]s_shop_shop_alerts", "rules": [{
		"alert": "Down", "expr": "up < 1", "for": "5m",
		"labels": {"severity": "page", "juju_model": "lab", "juju_model_uuid": %[1]q, "juju_application": "shop", "juju_charm": "shop-k8s"}
	}]}]}`, l.UUID()), l.rel.AppBag(l.shop)["alert_rules"])

	l.config.AlertRules = nil
	l.UpdateStatus()
	l.Settle()
	assert.Equal(t, "{}", l.rel.AppBag(l.shop)["alert_rules"])
}

func TestAJobWithAServerNameIsScrapedOverHTTPS(t *testing.T) {
	l := newLab(t)
	l.config.Jobs = []metrics.Job{{Port: 8443, ServerName: "shop.test", CA: "PEM"}}
	l.UpdateStatus()
	l.Settle()
	assert.JSONEq(t, `[{"metrics_path": "/metrics", "static_configs": [{"targets": ["*:8443"]}],
		"scheme": "https", "tls_config": {"server_name": "shop.test", "ca_file": "PEM"}}]`, l.rel.AppBag(l.shop)["scrape_jobs"])
}

func TestTheAddressFollowsThePod(t *testing.T) {
	l := newLab(t)
	unit := l.shop.Unit(1)
	old := unit.Address()
	unit.Churn()
	l.Settle()
	require.NotEqual(t, old, unit.Address())
	assert.Equal(t, unit.Address(), l.rel.UnitBag(unit)[addressKey])

	unit.FailTool("config-changed", "network-get", "connection is shut down")
	known := unit.Address()
	unit.SetAddress("2001:db8::7")
	l.Settle()
	assert.Equal(t, known, l.rel.UnitBag(unit)[addressKey])
	assert.Contains(t, unit.Status().Message, "cannot find the address for metrics")

	unit.UpdateStatus()
	l.Settle()
	assert.Equal(t, "[2001:db8::7]", l.rel.UnitBag(unit)[addressKey])
	assert.Equal(t, hooks.Active(""), unit.Status())
}

func TestAnEarlierCharmsBagsAreReplaced(t *testing.T) {
	l := newLab(t)
	unit := l.shop.Unit(0)
	appBag, unitBag := l.rel.AppBag(l.shop), l.rel.UnitBag(unit)
	l.rel.SetAppBag(l.shop, harness.Bag{"scrape_metadata": `{"unit": "shop/0"}`, "scrape_jobs": "[]", "alert_rules": "{}"})
	l.rel.SetUnitBag(unit, harness.Bag{addressKey: "old.test", "prometheus_scrape_unit_path": "/old"})
	l.UpdateStatus()
	l.Settle()
	assert.Equal(t, appBag, l.rel.AppBag(l.shop))
	assert.Equal(t, unitBag, l.rel.UnitBag(unit))
}

func TestSettledHooksDoNoWork(t *testing.T) {
	l := newLab(t)
	calls := costest.Calls(l.Model, func() { l.shop.Elect(1) })
	assert.NotZero(t, calls["status-set"])
	assert.Zero(t, calls["relation-set"])
	assert.Zero(t, calls["network-get"])

	l.Deploy("other", nil)
	calls = costest.Calls(l.Model, func() { l.Relate("shop:db", "other:db") })
	assert.Zero(t, calls["relation-get"])
}

func TestARejectionBlocksThatRelationAlone(t *testing.T) {
	l := newLab(t)
	l.Deploy("second", nil)
	second := l.Relate("shop:metrics", "second:metrics-endpoint")
	published := l.rel.AppBag(l.shop)
	l.rel.SetAppBag(l.prometheus, harness.Bag{"event": `{"errors": "parse error"}`})
	l.Settle()
	assert.Equal(t, hooks.Blocked("metrics:0 prometheus: event: rejected what we sent: parse error"), l.shop.Unit(1).Status())
	assert.Equal(t, published, l.rel.AppBag(l.shop))
	assert.Equal(t, published, second.AppBag(l.shop))

	l.rel.ReplaceAppBag(l.prometheus, nil)
	l.Settle()
	assert.Equal(t, hooks.Active(""), l.shop.Unit(1).Status())
}

func TestOurOwnMistakesAreErrors(t *testing.T) {
	withRules := func(text string) metrics.Config { return metrics.Config{Charm: "c", AlertRules: []byte(text)} }
	for want, config := range map[string]metrics.Config{
		"has no name":          {},
		"port is 0":            {Charm: "c", Jobs: []metrics.Job{{}}},
		"start with a slash":   {Charm: "c", Jobs: []metrics.Job{{Port: 80, Path: "stats"}}},
		"field exp not found":  withRules("groups: [{name: a, rules: [{alert: A, exp: up}]}]"),
		"there is no group":    withRules("groups: []"),
		`"a" has no rules`:     withRules("groups: [{name: a}]"),
		"empty or repeated":    withRules("groups: [&g {name: a, rules: [{alert: A, expr: up}]}, *g]"),
		"of alert and record":  withRules("groups: [{name: a, rules: [{expr: up}]}]"),
		"read the alert rules": withRules("{"),
	} {
		l := newLab(t)
		published := l.rel.AppBag(l.shop)
		l.config = config
		l.shop.Leader().UpdateStatus()
		l.Settle()
		assert.ErrorContains(t, l.err, want)
		assert.ErrorIs(t, l.err, relation.ErrInvalidRequest)
		assert.Equal(t, published, l.rel.AppBag(l.shop))
	}
}
