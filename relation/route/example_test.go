package route_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation"
	"github.com/holdfast-ingress/holdfast/relation/route"
)

// A workload writes a router for whatever host the proxy has.
func Example() {
	shop := func(h *hooks.Hook) error {
		l, err := relation.Open(h, relation.Options{})
		if err != nil {
			return err
		}
		_, err = route.Require(l, "traefik-route", func(g route.Gateway) route.Config {
			if g.Host == "" {
				return route.Config{}
			}
			return route.Config{Dynamic: "http: {routers: {shop: {rule: Host(`" + g.Host + "`)}}}"}
		})
		return errors.Join(err, l.Commit())
	}

	var tenants []route.Tenant
	proxy := func(h *hooks.Hook) error {
		l, err := relation.Open(h, relation.Options{})
		if err != nil {
			return err
		}
		p, err := route.Provide(l, "traefik-route", route.Policy{})
		if err != nil {
			return err
		}
		l.Decide()
		tenants = p.Tenants()
		return errors.Join(p.Publish(route.Gateway{Scheme: "https", Host: "gateway.test"}), l.Commit())
	}

	m := harness.NewModel(new(testing.T), "lab")
	m.Deploy("edge", proxy)
	m.Deploy("shop", shop)
	m.Relate("edge:traefik-route", "shop:traefik-route")
	m.Settle()
	fmt.Println(tenants[0].App, tenants[0].Config.Dynamic)
	// Output: shop {"http":{"routers":{"shop":{"rule":"Host(`gateway.test`)"}}}}
}
