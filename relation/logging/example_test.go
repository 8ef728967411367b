package logging_test

import (
	"fmt"
	"testing"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation"
	"github.com/holdfast-ingress/holdfast/relation/logging"
)

func ExampleRequire() {
	shop := func(h *hooks.Hook) error {
		l, err := relation.Open(h, relation.Options{})
		if err != nil {
			return err
		}
		urls, err := logging.Require(l, "logging")
		if err != nil {
			return err
		}
		if err := h.SetStatus(hooks.Active(fmt.Sprint("logs go to ", urls))); err != nil {
			return err
		}
		return l.Commit()
	}

	m := harness.NewModel(new(testing.T), "lab")
	app, loki := m.Deploy("shop", shop), m.Deploy("loki", nil)
	rel := m.Relate("shop:logging", "loki:logging")
	rel.SetUnitBag(loki.Unit(0), harness.Bag{"endpoint": `{"url": "http://loki.test:3100/loki/api/v1/push"}`})
	m.Settle()
	fmt.Println(app.Unit(0).Status().Message)
	// Output: logs go to [http://loki.test:3100/loki/api/v1/push]
}
