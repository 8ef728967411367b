package relation_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation"
)

// An operation is one use of the library on the endpoint "many", with what the other side sends.
type operation struct {
	charm     func(*hooks.Hook) error
	app, unit func(name string) bag
}

func always(b bag) func(string) bag { return func(string) bag { return b } }

var operations = map[string]operation{
	"Track": {charm(relation.Options{}, func(l *relation.Ledger) error {
		e, err := relation.Track(l, "many", relation.Interface[database, member]{})
		if err == nil {
			e.Remotes()
			e.Publish(bag{"database": "shop"})
			e.PublishUnit(bag{"role": "web"})
		}
		return err
	}), always(bag{"name": "shop", "port": "5432"}), always(bag{"address": "192.0.2.7"})},
	"Serve": {charm(relation.Options{}, func(l *relation.Ledger) error {
		return relation.Serve(l, "many", relation.Service[order, grant]{
			Claims: func(o order) []relation.Claim { return []relation.Claim{{Kind: "database", Name: o.Database}} },
			Answer: func(r relation.Requirer[order]) (grant, error) {
				return grant{r.Request.Database, 1, relation.Secret[login]{Content: login{r.Name, "sesame-1"}}}, nil
			},
		})
	}), func(name string) bag { return bag{"database": name} }, always(nil)},
	"RequireIngress": {func(h *hooks.Hook) error {
		_, err := relation.RequireIngress(h, "many", request{Port: 80})
		return err
	}, always(bag{"ingress": answerFor("shop")}), always(nil)},
	"RequirePerUnit": {func(h *hooks.Hook) error {
		_, err := requirePerUnit(h, "many", request{Port: 80})
		return err
	}, always(bag{"ingress": `{"hub/0": {"url": "edge.test:80"}}`}), always(nil)},
	"ProvideIngress": {func(h *hooks.Hook) error {
		p, err := relation.ProvideIngress(h, "many")
		if err != nil {
			return err
		}
		p.Publish(func(r route) string { return "http://edge.test/" + r.Prefix })
		return p.Commit()
	}, v2Bag, always(bag{"host": `"192.0.2.7"`})},
}

// deploy returns a settled model in which the operation has n relations.
func (o operation) deploy(t testing.TB, n int) (*harness.Model, *harness.App) {
	m := harness.NewModel(t, "lab")
	hub := m.Deploy("hub", nil)
	for i := range n {
		app := m.Deploy(fmt.Sprint("app", i), nil)
		rel := m.Relate("hub:many", app.Name()+":one")
		rel.SetAppBag(app, o.app(app.Name()))
		rel.SetUnitBag(app.Unit(0), o.unit(app.Name()))
	}
	m.Settle()
	hub.Refresh(o.charm)
	m.Settle()
	return m, hub
}

// idleEvents bring a hook in which nothing changes.
var idleEvents = map[string]func(hub *harness.App, n int){
	"config-changed": func(hub *harness.App, n int) { hub.Configure(harness.Config{"unused": n}) },
	"update-status":  func(hub *harness.App, _ int) { hub.Unit(0).UpdateStatus() },
	"pebble-ready":   func(hub *harness.App, _ int) { hub.Unit(0).PebbleReady("web") },
	"notice":         func(hub *harness.App, _ int) { hub.Unit(0).PebbleNotice("web", "shop.test/news") },
	"action":         func(hub *harness.App, _ int) { hub.Unit(0).RunAction("look", nil) },
}

func TestAHookThatChangesNothingMakesAtMostSeventyCalls(t *testing.T) {
	for name, o := range operations {
		m, hub := o.deploy(t, 100)
		m.Observe(func(run harness.Run) { assert.LessOrEqual(t, len(run.Calls), 70, "%s in %s", name, run) })
		for _, event := range idleEvents {
			event(hub, 1)
			m.Settle()
		}
	}
}

func TestANewAddressReachesEveryRelation(t *testing.T) {
	m, hub := operations["RequireIngress"].deploy(t, 30)
	relations := hub.Relations("many")
	relations[0].SetUnreadable(true)
	hub.Unit(0).SetAddress("192.0.2.8")
	m.Settle()
	for _, rel := range relations[1:] {
		assert.Equal(t, `"192.0.2.8"`, rel.UnitBag(hub.Unit(0))["host"])
	}
}

// BenchmarkIdle is a hook that changes nothing. It includes the harness's answers, and no process.
func BenchmarkIdle(b *testing.B) {
	for name, o := range operations {
		for _, relations := range []int{1, 1000} {
			m, hub := o.deploy(b, relations)
			for _, hook := range []string{"config-changed", "update-status"} {
				b.Run(fmt.Sprintf("%s/%s/relations=%d", name, hook, relations), func(b *testing.B) {
					for n := 0; b.Loop(); n++ {
						idleEvents[hook](hub, n)
						m.Step()
					}
					runs := m.Runs()
					b.ReportMetric(float64(len(runs[len(runs)-1].Calls)), "calls")
				})
			}
		}
	}
}
