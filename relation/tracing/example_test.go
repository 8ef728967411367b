package tracing_test

import (
	"fmt"
	"testing"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation"
	"github.com/holdfast-ingress/holdfast/relation/tracing"
)

func ExampleRequire() {
	shop := func(h *hooks.Hook) error {
		l, err := relation.Open(h, relation.Options{})
		if err != nil {
			return err
		}
		url, err := tracing.Require(l, "tracing", tracing.OTLPHTTP)
		if err != nil {
			return err
		}
		status := hooks.Active("tracing is off")
		if url != "" {
			status = hooks.Active("spans go to " + url + "/v1/traces")
		}
		if err := h.SetStatus(status); err != nil {
			return err
		}
		return l.Commit()
	}

	m := harness.NewModel(new(testing.T), "lab")
	app, tempo := m.Deploy("shop", shop), m.Deploy("tempo", nil)
	rel := m.Relate("shop:tracing", "tempo:tracing")
	rel.SetAppBag(tempo, harness.Bag{
		"receivers": `[{"protocol": {"name": "otlp_http", "type": "http"}, "url": "http://tempo.test:4318"}]`,
	})
	m.Settle()
	fmt.Println(app.Unit(0).Status().Message)
	// Output: spans go to http://tempo.test:4318/v1/traces
}
