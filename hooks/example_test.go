package hooks_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
)

// script lets an example use the harness, as a test does with its *testing.T.
type script struct{ *log.Logger }

func (script) Helper()                           {}
func (script) Cleanup(func())                    {}
func (script) Failed() bool                      { return false }
func (s script) Logf(format string, args ...any) { s.Printf(format, args...) }

func newModel() *harness.Model { return harness.NewModel(script{log.Default()}, "lab") }

// A charm is one function. Under Juju, its main is hooks.Main(charm).
func Example() {
	charm := func(h *hooks.Hook) error {
		var config struct {
			Title string `json:"title"`
		}
		if err := h.Config(&config); err != nil {
			return err
		}
		if config.Title == "" {
			return h.SetStatus(hooks.Blocked("set the title option"))
		}
		return h.SetStatus(hooks.Active("serving " + config.Title))
	}

	m := newModel()
	blog := m.Deploy("blog", charm)
	m.Settle()
	fmt.Println(blog.Unit(0).Status())
	blog.Configure(harness.Config{"title": "Notes"})
	m.Settle()
	fmt.Println(blog.Unit(0).Status())
	// Output:
	// {blocked set the title option}
	// {active serving Notes}
}

func ExampleHook_SetAppBag() {
	m := newModel()
	db := m.Deploy("db", func(h *hooks.Hook) error {
		if h.Event.Kind != hooks.RelationCreated {
			return nil
		}
		err := h.SetAppBag(h.Event.Relation, hooks.Bag{"written-by": string(h.Unit)})
		if errors.Is(err, hooks.ErrNotLeader) {
			return nil
		}
		return err
	}, harness.Units(3))
	m.Deploy("blog", nil)
	rel := m.Relate("db:sql", "blog:sql")
	m.Settle()
	fmt.Println(rel.AppBag(db))
	// Output: map[written-by:db/0]
}

func ExampleHook_OwnSecret() {
	m := newModel()
	m.Deploy("db", func(h *hooks.Hook) error {
		content, err := h.OwnSecret("admin")
		if errors.Is(err, hooks.ErrNoSecret) {
			return h.SetAppSecret("admin", map[string]string{"user": "root"})
		}
		if err == nil && h.Event.Kind == hooks.Start {
			fmt.Println(content["user"])
		}
		return err
	})
	m.Settle()
	// Output: root
}

func ExampleCombine() {
	fmt.Println(hooks.Combine(hooks.Active("serving"), hooks.Waiting("no database yet"), hooks.Blocked("option port: too high")))
	// Output: {blocked option port: too high; no database yet}
}

func ExampleHook_Run() {
	m := harness.NewModel(script{log.Default()}, "lab")
	app := m.Deploy("shop", func(h *hooks.Hook) error {
		address, err := h.Run("unit-get", "public-address")
		if err != nil {
			return err
		}
		return h.SetStatus(hooks.Active("at " + string(address)))
	})
	app.FakeTool("unit-get", func(harness.Call) (string, error) { return "192.0.2.7", nil })
	m.Settle()
	fmt.Println(app.Unit(0).Status().Message)
	// Output: at 192.0.2.7
}
