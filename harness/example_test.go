package harness_test

import (
	"fmt"
	"log"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
)

// console stands where a test would pass its *testing.T.
type console struct{}

func (console) Helper()                           {}
func (console) Failed() bool                      { return false }
func (console) Cleanup(func())                    {}
func (console) Logf(format string, args ...any)   { log.Printf(format, args...) }
func (console) Fatalf(format string, args ...any) { log.Panicf(format, args...) }

// greeter answers the name in a related application's bag.
func greeter(h *hooks.Hook) error {
	if h.Event.Kind != hooks.RelationChanged || h.Event.RemoteUnit != "" {
		return nil
	}
	bag, err := h.AppBag(h.Event.Relation, h.Event.RemoteApp)
	if err != nil {
		return err
	}
	return h.SetAppBag(h.Event.Relation, hooks.Bag{"greeting": "hello, " + bag["name"]})
}

func Example() {
	m := harness.NewModel(console{}, "lab")
	host, guest := m.Deploy("host", greeter), m.Deploy("guest", nil)
	rel := m.Relate("host:door", "guest:door")
	rel.SetAppBag(guest, harness.Bag{"name": "Ada"})
	m.Settle()
	fmt.Println(rel.AppBag(host))
	// Output: map[greeting:hello, Ada]
}

func ExampleModel_Observe() {
	m := harness.NewModel(console{}, "lab")
	m.Observe(func(run harness.Run) { fmt.Println(run) })
	m.Deploy("host", greeter)
	m.Settle()
	// Output:
	// host/0 install
	// host/0 leader-elected
	// host/0 config-changed
	// host/0 start
}

func ExampleUnit_KillHook() {
	m := harness.NewModel(console{}, "lab")
	host, guest := m.Deploy("host", greeter), m.Deploy("guest", nil)
	rel := m.Relate("host:door", "guest:door")
	m.Settle()

	m.Observe(func(run harness.Run) { fmt.Println(run, run.Writes, run.Err) })
	host.Unit(0).KillHook("relation-changed", 2)
	rel.SetAppBag(guest, harness.Bag{"name": "Ada"})
	m.Settle()
	// Output:
	// host/0 door-relation-changed (door:0) [] hook was killed
	// host/0 door-relation-changed (door:0) [application bag door:0 [greeting]] <nil>
}
