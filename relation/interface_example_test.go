package relation_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation"
	"github.com/holdfast-ingress/holdfast/relation/ingresstest"
)

func ExampleTrack() {
	type server struct {
		Host string `json:"host" validate:"required"`
		Port int    `json:"port" validate:"min=1,max=65535" want:"a TCP port"`
	}
	shop := func(h *hooks.Hook) error {
		l, err := relation.Open(h, relation.Options{})
		if err != nil {
			return err
		}
		db, err := relation.Track(l, "db", relation.Interface[server, relation.None]{})
		if err != nil {
			return err
		}
		db.Publish(hooks.Bag{"database": "shop"})
		if err := l.Commit(); err != nil {
			return err
		}
		if h.Event.Kind == hooks.RelationChanged && h.Event.RemoteUnit == "" {
			fmt.Println(db.App(), l.Status())
		}
		return nil
	}

	m := harness.NewModel(new(testing.T), "lab")
	m.Deploy("shop", shop)
	db := m.Deploy("db", nil)
	rel := m.Relate("shop:db", "db:db")
	for _, port := range []string{"5432", "banana"} {
		rel.SetAppBag(db, harness.Bag{"host": "db.test", "port": port})
		m.Settle()
	}
	// Output:
	// &{db.test 5432} {active }
	// &{db.test 5432} {blocked db:0 db: port: expected a TCP port, got "banana"}
}

func ExampleConfig() {
	type options struct {
		LogLevel string `json:"log-level" validate:"oneof=debug info"`
	}
	var current *options
	m := harness.NewModel(new(testing.T), "lab")
	app := m.Deploy("shop", func(h *hooks.Hook) error {
		l, err := relation.Open(h, relation.Options{})
		if err != nil {
			return err
		}
		if current, err = relation.Config[options](l); err != nil {
			return err
		}
		return errors.Join(l.Commit(), h.SetStatus(l.Status()))
	})
	for _, level := range []string{"info", "loud"} {
		app.Configure(harness.Config{"log-level": level})
		m.Settle()
	}
	fmt.Println(current.LogLevel, app.Unit(0).Status())
	// Output: info {blocked option log-level: expected one of debug, info, got "loud"}
}

func ExampleProvider_Reject() {
	var serving []relation.Route
	m := harness.NewModel(new(testing.T), "lab")
	edge := m.Deploy("edge", func(h *hooks.Hook) error {
		p, err := relation.ProvideIngress(h, "ingress")
		if err != nil {
			return err
		}
		for _, route := range p.Routes() {
			if route.Scheme == relation.H2C { // A real charm would ask its proxy.
				p.Reject(route, errors.New("this proxy has no h2c"))
			}
		}
		serving = p.Routes()
		p.Publish(func(r relation.Route) string { return "https://edge.test/" + r.Prefix })
		return errors.Join(p.Commit(), h.SetStatus(p.Status()))
	})
	shop := ingresstest.DeployRequirer(m, "shop", relation.Request{Host: "shop.test", Port: 80})
	m.Relate("edge:ingress", "shop:ingress")
	m.Settle()
	shop.Ask(relation.Request{Host: "shop.test", Port: 81, Scheme: relation.H2C})
	m.Settle()
	fmt.Println(serving[0].Backends(), edge.Unit(0).Status())
	// Output: [shop.test:80] {blocked ingress:0 shop: this proxy has no h2c}
}
