package harness_test

import (
	"errors"
	"strconv"
	"strings"
	"testing"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
)

// BenchmarkHook is a relation-changed of seven tool calls, two of them writes.
// The time includes the charm's own encoding and decoding.
func BenchmarkHook(b *testing.B) {
	record := strings.Repeat(`{"host":"shop.lab.svc","port":8080},`, 10)
	m := harness.NewModel(b, "lab")
	m.Deploy("edge", on(hooks.RelationChanged, func(h *hooks.Hook) error {
		_, errLeader := h.IsLeader()
		_, errState := h.State()
		bag, errBag := h.AppBag(h.Event.Relation, h.Event.RemoteApp)
		return errors.Join(errLeader, errState, errBag, h.Config(new(struct{ Port int })),
			h.SetState(hooks.Bag{"record": record + bag["n"]}), h.SetAppBag(h.Event.Relation, bag), h.SetStatus(hooks.Active("")))
	}), web())
	shop := m.Deploy("shop", nil, harness.Units(3))
	rel := m.Relate("edge:site", "shop:out")
	m.Settle()
	b.ReportAllocs()
	for n := 0; b.Loop(); n++ {
		rel.SetAppBag(shop, harness.Bag{"n": strconv.Itoa(n)})
		m.Settle()
	}
}

// BenchmarkPackedToolCall is a shell script's hook of ten tool calls.
func BenchmarkPackedToolCall(b *testing.B) {
	m := harness.NewModel(b, "lab")
	m.DeployPacked("web", writeCharm(b, strings.Repeat("is-leader\n", 10)))
	m.Settle()
	for b.Loop() {
		m.UpdateStatus()
		m.Settle()
	}
	b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(10*b.N), "µs/call")
}

// BenchmarkCrowd settles a lone unit that answers each of many in its application's bag.
func BenchmarkCrowd(b *testing.B) {
	for _, units := range []int{50, 200, 800} {
		b.Run("units="+strconv.Itoa(units), func(b *testing.B) {
			hookCount := 0
			for b.Loop() {
				hookCount += len(settleCrowd(b, units).Runs())
			}
			b.ReportMetric(float64(hookCount)/float64(b.N), "hooks")
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(hookCount), "µs/hook")
		})
	}
}
