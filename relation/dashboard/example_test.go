package dashboard_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation"
	"github.com/holdfast-ingress/holdfast/relation/dashboard"
)

func ExampleProvide() {
	shop := func(h *hooks.Hook) error {
		l, err := relation.Open(h, relation.Options{})
		if err != nil {
			return err
		}
		err = dashboard.Provide(l, "grafana-dashboard", dashboard.Config{
			Charm:      "shop",
			Dashboards: map[string][]byte{"sales.json": []byte(`{"uid": "shop-sales", "title": "Sales"}`)},
		})
		if err != nil {
			return err
		}

		return l.Commit()
	}

	m := harness.NewModel(new(testing.T), "lab")
	app := m.Deploy("shop", shop)
	m.Deploy("grafana", nil)
	rel := m.Relate("shop:grafana-dashboard", "grafana:grafana-dashboard")
	m.Settle()
	fmt.Println(strings.Contains(rel.AppBag(app)["dashboards"], "sales.json"))
	// Output: true
}
