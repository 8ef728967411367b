package relation_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation"
)

// A workload asks for ingress, the same way in every hook.
func ExampleRequireIngress() {
	shop := func(h *hooks.Hook) error {
		in, err := relation.RequireIngress(h, "ingress", relation.Request{Port: 8080, StripPrefix: true})
		if err != nil {
			return err
		}
		if in.URL == "" {
			return h.SetStatus(hooks.Waiting("no ingress URL yet"))
		}
		return h.SetStatus(hooks.Active("serving at " + in.URL))
	}

	m := harness.NewModel(new(testing.T), "lab")
	app, edge := m.Deploy("shop", shop), m.Deploy("edge", nil)
	rel := m.Relate("shop:ingress", "edge:ingress")
	m.Settle()
	fmt.Println(app.Unit(0).Status().Message)

	rel.SetAppBag(edge, harness.Bag{"ingress": `{"url": "https://gateway.test/lab-shop"}`})
	m.Settle()
	fmt.Println(app.Unit(0).Status().Message)
	// Output:
	// no ingress URL yet
	// serving at https://gateway.test/lab-shop
}

// A proxy serves the routes, and then publishes their URLs. A route whose
// requirer sends a bad port is held.
func ExampleProvideIngress() {
	var served []relation.Route
	serve := func(routes []relation.Route) error { // stands for configuring the proxy
		if len(routes) > 100 {
			return errors.New("cannot serve more than 100 routes")
		}
		served = routes
		return nil
	}
	proxy := func(h *hooks.Hook) error {
		p, err := relation.ProvideIngress(h, "ingress")
		if err != nil {
			return err
		}
		if err := serve(p.Routes()); err != nil {
			p.Report(err) // the status shows it, and the published URLs stay
		} else {
			p.Publish(func(r relation.Route) string { return "https://gateway.test/" + r.Prefix })
		}
		if err := p.Commit(); err != nil {
			return err
		}
		return h.SetStatus(p.Status())
	}

	m := harness.NewModel(new(testing.T), "lab")
	edge, shop := m.Deploy("edge", proxy), m.Deploy("shop", nil)
	rel := m.Relate("edge:ingress", "shop:ingress")
	rel.SetUnitBag(shop.Unit(0), harness.Bag{"host": `"shop-0.test"`})
	for _, port := range []string{"8080", "banana"} {
		rel.SetAppBag(shop, harness.Bag{"model": `"lab"`, "name": `"shop"`, "port": port})
		m.Settle()
		fmt.Println(served[0].Hosts, served[0].Port, rel.AppBag(edge)["ingress"], edge.Unit(0).Status().Name)
	}
	fmt.Println(edge.Unit(0).Status().Message)
	// Output:
	// [shop-0.test] 8080 {"url": "https://gateway.test/lab-shop"} active
	// [shop-0.test] 8080 {"url": "https://gateway.test/lab-shop"} blocked
	// ingress:0 shop: port: expected an integer from 1 to 65534, got "banana"
}

// One ledger serves two endpoints under the proxy's own policy, and keeps a
// port for the proxy itself.
func ExampleLedger() {
	policy := relation.Policy{Check: func(r relation.Route) error {
		if r.Scheme == relation.H2C {
			return errors.New("this proxy does not speak h2c")
		}
		return nil
	}}
	var reports []relation.Report
	proxy := func(h *hooks.Hook) error {
		l, err := relation.Open(h, relation.Options{})
		if err != nil {
			return err
		}
		p, err := l.Provide(relation.Endpoints{PerApp: "ingress", PerUnit: "ingress-per-unit"}, policy)
		if err != nil {
			return err
		}
		l.Decide(relation.Claim{Kind: "TCP port", Name: "443"})
		p.Publish(func(r relation.Route) string { return "https://gateway.test/" + r.Prefix })
		reports = l.Reports()
		return l.Commit()
	}

	m := harness.NewModel(new(testing.T), "lab")
	m.Deploy("edge", proxy)
	m.Deploy("rpc", func(h *hooks.Hook) error {
		_, err := relation.RequireIngress(h, "ingress", relation.Request{Port: 9000, Scheme: relation.H2C})
		return err
	})
	m.Deploy("db", relation.Charm(relation.Options{}, func(l *relation.Ledger) (hooks.Status, error) {
		in, err := l.RequirePerUnit("ingress", relation.Request{Port: 443, TCP: true})
		return hooks.Active(in.URL), err
	}))
	m.Relate("edge:ingress", "rpc:ingress")
	m.Relate("edge:ingress-per-unit", "db:ingress")
	m.Settle()
	for _, report := range reports {
		fmt.Println(report.State, report.Problems)
	}
	// Output:
	// blocked [ingress:0 rpc: this proxy does not speak h2c]
	// blocked [ingress-per-unit:1 db/0: TCP port 443 is reserved for the proxy itself]
}
