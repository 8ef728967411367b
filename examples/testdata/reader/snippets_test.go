// Package reader is what a reader of the docs might write around their snippets and
// tables. Before it is compiled, each comment that starts "snippet:" is replaced with
// the first Go block under that heading of that page.
package reader

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation"
	"github.com/holdfast-ingress/holdfast/relation/ingresstest"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

func TestTrackKeepsTheLastGoodServer(t *testing.T) {
	var connected string
	connect := func(host string, port int) { connected = fmt.Sprint(host, ":", port) }
	m := harness.NewModel(t, "lab")
	shop := m.Deploy("shop", withLedger(relation.Options{}, func(l *relation.Ledger) error {
		connected = ""
		// snippet: library.md, Any other interface
		assert.LessOrEqual(t, len(db.Remotes()), 1)
		return nil
	}))
	database := m.Deploy("database", nil)
	rel := m.Relate("shop:db", "database:db")
	rel.SetAppBag(database, harness.Bag{"host": "db.test", "port": "5432"})
	m.Settle()
	assert.Equal(t, "db.test:5432", connected)
	assert.Equal(t, "shop", rel.AppBag(shop)["database"])

	rel.SetAppBag(database, harness.Bag{"port": "banana"})
	m.Settle()
	assert.Equal(t, "db.test:5432", connected)
	assert.Contains(t, shop.Unit(0).Status().Message, "port: expected a TCP port")
}

// snippet: library.md, Secrets

func TestServeAndTrackShareAPassword(t *testing.T) {
	users, password := map[string]string{}, ""
	passwordFor := func(rel hooks.Relation) string { return "sesame for " + rel.String() }
	addUser := func(user login) error { users[user.Username] = user.Password; return nil }
	dropUser := func(name string) error { delete(users, name); return nil }
	m := harness.NewModel(t, "lab")
	m.Deploy("database", withLedger(relation.Options{}, func(l *relation.Ledger) error {
		// snippet: library.md, The provider's side
	}))
	m.Deploy("shop", withLedger(relation.Options{}, func(l *relation.Ledger) error {
		db, err := relation.Track(l, "db", relation.Interface[database, relation.None]{})
		if err != nil {
			return err
		}
		db.Publish(hooks.Bag{"database": "shop"})
		if db.App() != nil {
			password = db.App().User.Content.Password
		}
		return nil
	}))
	rel := m.Relate("shop:db", "database:db")
	m.Settle()
	assert.Equal(t, map[string]string{"shop": password}, users)

	rel.Remove()
	m.Settle()
	assert.Empty(t, users)
}

func TestRoutesBecomeTraefiksConfiguration(t *testing.T) {
	var written string
	m := harness.NewModel(t, "lab")
	m.Deploy("edge", func(h *hooks.Hook) error {
		p, failure := relation.ProvideIngress(h, "ingress")
		if failure != nil {
			return failure
		}
		// snippet: library.md, With Traefik
		written = string(file)
		return errors.Join(err, p.Commit())
	})
	ingresstest.DeployRequirer(m, "shop", relation.Request{Host: "10.1.0.7", Port: 8080})
	m.Relate("edge:ingress", "shop:ingress")
	m.Settle()
	assert.Contains(t, written, `"http://10.1.0.7:8080"`)
}

// serve stands for the proxy's workload.
var serve func([]relation.Route) error

// snippet: library.md, Write a proxy

func TestTheProxyServesAndThenPublishes(t *testing.T) {
	var served []relation.Route
	failure := errors.New("the proxy is down")
	serve = func(routes []relation.Route) error {
		served = routes
		return failure
	}
	m := harness.NewModel(t, "lab")
	edge, shop := m.Deploy("edge", proxy), ingresstest.DeployRequirer(m, "shop", relation.Request{Port: 8080})
	m.Relate("edge:ingress", "shop:ingress")
	m.Settle()
	assert.Empty(t, shop.URL(0))
	assert.Contains(t, edge.Unit(0).Status().Message, "the proxy is down")

	failure = nil
	m.UpdateStatus()
	m.Settle()
	assert.Equal(t, "https://gateway.test/lab-shop", shop.URL(0))

	shop.Corrupt(hooks.Bag{"port": "banana"})
	m.Settle()
	assert.Equal(t, []int{8080}, ports(served))
	assert.Equal(t, "https://gateway.test/lab-shop", shop.URL(0))
	assert.Contains(t, edge.Unit(0).Status().Message, "port")
}

// charm greets each guest that has given its name.
func charm(h *hooks.Hook) error {
	type guest struct {
		Name string `json:"name"`
	}
	return withLedger(relation.Options{}, func(l *relation.Ledger) error {
		door, err := relation.Track(l, "door", relation.Interface[guest, relation.None]{})
		if err == nil && door.App() != nil {
			door.Publish(hooks.Bag{"greeting": "hello, " + door.App().Name})
		}
		return err
	})(h)
}

// snippet: harness.md, Testing charms with the harness

// withLedger returns a charm that does its work between opening a ledger and committing it.
func withLedger(options relation.Options, work func(*relation.Ledger) error) func(*hooks.Hook) error {
	return relation.Charm(options, func(l *relation.Ledger) (hooks.Status, error) { return hooks.Status{}, work(l) })
}

func ports(routes []relation.Route) (all []int) {
	for _, r := range routes {
		all = append(all, r.Port)
	}
	return all
}
