package dashboard_test

import (
	"encoding/base64"
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/ulikunitz/xz"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/dev/costest"
	"github.com/holdfast-ingress/holdfast/relation"
	"github.com/holdfast-ingress/holdfast/relation/dashboard"
)

type lab struct {
	*harness.Model
	shop, grafana *harness.App
	rel           *harness.Relation
	dashboards    map[string][]byte
	err           error // the last that Provide returned
}

func newLab(t *testing.T) *lab {
	t.Helper()
	l := &lab{Model: harness.NewModel(t, "lab"), dashboards: map[string][]byte{
		"sales.json": []byte(`{"uid": "sales"}`),
		"stock.json": []byte(`{"uid": "stock"}`),
	}}
	l.shop = l.Deploy("shop", costest.Charm(func(ledger *relation.Ledger) error {
		l.err = dashboard.Provide(ledger, "dashboard", dashboard.Config{Charm: "shop-k8s", Dashboards: l.dashboards})
		return nil
	}), harness.Units(2))
	l.grafana = l.Deploy("grafana", nil)
	l.rel = l.Relate("shop:dashboard", "grafana:grafana-dashboard")
	l.Settle()
	require.NoError(t, l.err)
	return l
}

// received decodes the bag as Grafana does.
func (l *lab) received(t *testing.T) map[string]string {
	t.Helper()
	var offer struct {
		Templates map[string]struct {
			Charm, Content string
			Topology       struct{ Application string } `json:"juju_topology"`
		}
	}
	require.NoError(t, json.Unmarshal([]byte(l.rel.AppBag(l.shop)["dashboards"]), &offer))
	require.NotNil(t, offer.Templates)
	sources := map[string]string{}
	for id, template := range offer.Templates {
		assert.Equal(t, "shop-k8s", template.Charm)
		assert.Equal(t, "shop", template.Topology.Application)
		reader, err := xz.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(template.Content)))
		require.NoError(t, err)
		source, err := io.ReadAll(reader)
		require.NoError(t, err)
		sources[id] = string(source)
	}
	return sources
}

func TestGrafanaGetsEachChange(t *testing.T) {
	l := newLab(t)
	assert.Equal(t, map[string]string{"file:sales.json": `{"uid": "sales"}`, "file:stock.json": `{"uid": "stock"}`}, l.received(t))
	assert.Equal(t, hooks.Active(""), l.shop.Unit(1).Status())

	l.dashboards = map[string][]byte{"sales.json": []byte(`{"uid": "sales", "version": 2}`)}
	l.UpdateStatus()
	l.Settle()
	assert.Equal(t, map[string]string{"file:sales.json": `{"uid": "sales", "version": 2}`}, l.received(t))

	l.dashboards = nil
	l.UpdateStatus()
	l.Settle()
	assert.Empty(t, l.received(t))
}

func TestEveryLeaderWritesTheSameBytes(t *testing.T) {
	l := newLab(t)
	published := l.rel.AppBag(l.shop)
	assert.Zero(t, costest.Calls(l.Model, l.UpdateStatus)["relation-set"])

	l.rel.SetAppBag(l.shop, harness.Bag{"dashboards": `{"templates": {}, "uuid": "an earlier charm's"}`})
	assert.Equal(t, 1, costest.Calls(l.Model, func() { l.shop.Elect(1) })["relation-set"])
	assert.Equal(t, published, l.rel.AppBag(l.shop))
}

func TestARejectionBlocksAndWithdrawsNothing(t *testing.T) {
	l := newLab(t)
	published := l.rel.AppBag(l.shop)
	l.rel.SetAppBag(l.grafana, harness.Bag{"event": `{"errors": [{"dashboard_id": "file:sales.json", "error": "no title"}]}`})
	l.Settle()
	assert.Equal(t,
		hooks.Blocked("dashboard:0 grafana: event: rejected what we sent: file:sales.json: no title"),
		l.shop.Unit(0).Status())
	assert.Equal(t, published, l.rel.AppBag(l.shop))

	l.rel.Remove()
	l.Settle()
	assert.Equal(t, hooks.Active(""), l.shop.Unit(0).Status())
}

func TestOurOwnMistakesAreErrors(t *testing.T) {
	for source, want := range map[string]string{"{": "unexpected end of JSON input", "{}": "it has no uid"} {
		l := newLab(t)
		published := l.rel.AppBag(l.shop)
		l.dashboards["bad.json"] = []byte(source)
		l.shop.Leader().UpdateStatus()
		l.Settle()
		assert.EqualError(t, l.err, `cannot provide dashboard: cannot encode dashboard "bad.json": `+want)
		assert.ErrorIs(t, l.err, relation.ErrInvalidRequest)
		assert.Equal(t, published, l.rel.AppBag(l.shop))
	}
}
