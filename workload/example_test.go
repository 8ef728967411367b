package workload_test

import (
	"errors"
	"fmt"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/dev/exampletest"
	"github.com/holdfast-ingress/holdfast/workload"
	"github.com/holdfast-ingress/holdfast/workload/workloadtest"
)

// The charm says in every hook what its container should have, so a new pod gets it too.
func Example() {
	charm := func(h *hooks.Hook) error {
		c, err := workload.Connect(h, "shop")
		if errors.Is(err, workload.ErrNotReady) {
			return h.SetStatus(hooks.Waiting("waiting for the container"))
		} else if err != nil {
			return err
		}
		layer := workload.Layer{Services: map[string]workload.Service{"shop": {Command: "shop serve", Startup: "enabled"}}}
		if err := c.AddLayer("shop", layer); err != nil {
			return err
		}
		return c.Replan()
	}

	t := exampletest.New() // In a test, this is its *testing.T.
	defer t.End()
	m, fake := harness.NewModel(t, "lab"), workloadtest.New(t, "shop")
	unit := m.Deploy("shop", charm, fake.Pods()).Unit(0)
	m.Settle()
	unit.Churn()
	m.Settle()
	fmt.Println(fake.In(unit).Running())
	// Output: [shop]
}
