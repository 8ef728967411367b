package metrics_test

import (
	"fmt"
	"testing"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation"
	"github.com/holdfast-ingress/holdfast/relation/metrics"
)

func ExampleProvide() {
	shop := func(h *hooks.Hook) error {
		l, err := relation.Open(h, relation.Options{})
		if err != nil {
			return err
		}
		err = metrics.Provide(l, "metrics-endpoint", metrics.Config{
			Charm:      "shop",
			Jobs:       []metrics.Job{{Port: 9090}},
			AlertRules: []byte("groups: [{name: shop, rules: [{alert: ShopDown, expr: up == 0, for: 5m}]}]"),
		})
		if err != nil {
			return err
		}

		return l.Commit()
	}

	m := harness.NewModel(new(testing.T), "lab")
	app := m.Deploy("shop", shop)
	m.Deploy("prometheus", nil)
	rel := m.Relate("shop:metrics-endpoint", "prometheus:metrics-endpoint")
	m.Settle()
	fmt.Println(rel.AppBag(app)["scrape_jobs"])
	// Output: [{"metrics_path":"/metrics","static_configs":[{"targets":["*:9090"]}]}]
}
