package charm

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/charm/internal/fake"
	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
)

// crowd has the charm take over so many relations at once, which spares their hooks.
func crowd(t testing.TB, units, relations int) (*harness.Model, *fake.Proxy, fake.Neighbour) {
	m := harness.NewModel(t, "lab")
	p := fake.Deploy(m, "edge", units)
	p.Refresh(nil)
	var n fake.Neighbour
	for i := range relations {
		name := fmt.Sprint("app", i)
		n.App = m.Deploy(name, nil)
		n.Relation = m.Relate("edge:ingress", name+":ingress")
		n.Send(harness.Bag{"model": `"lab"`, "name": `"` + name + `"`, "port": "8080"})
		n.SetUnitBag(n.App.Unit(0), harness.Bag{"host": fmt.Sprintf(`"%s-0.%[1]s-endpoints.lab.svc.cluster.local"`, name)})
	}
	m.Settle()
	p.Refresh(p.Run)
	m.Settle()
	return m, p, n
}

func TestTenThousandRelationsCostNoMoreCalls(t *testing.T) {
	t.Parallel()
	m, p, last := crowd(t, 2, 10_000)
	require.Equal(t, hooks.StatusActive, p.Status().Name, p.Status().Message)
	require.Contains(t, last.AppBag(p.App)["ingress"], "/lab-app9999")

	before, calls := len(m.Runs()), map[hooks.Unit]int{}
	last.SetUnitBag(last.App.Unit(0), harness.Bag{"host": `"moved.test"`})
	m.Settle()
	for _, run := range m.Runs()[before:] {
		calls[run.Unit] += len(run.Calls)
		assert.LessOrEqual(t, len(run.Calls), 10, "%s: %v", run, tools(run))
		for _, call := range run.Calls {
			assert.Less(t, len(call.Stdin), 4<<10, "%s rewrites more than its own part with %s", run, call.Tool)
		}
	}
	for i, unit := range p.Units() {
		assert.LessOrEqual(t, calls[unit.Name()], 16, unit.Name())
		assert.Contains(t, string(p.Container(i).Loaded), "moved.test")
		assert.Len(t, p.Container(i).Serves().Routes, 10_000)
	}
}

func BenchmarkMovingABackend(b *testing.B) {
	for _, relations := range []int{1, 100, 1000} {
		b.Run(fmt.Sprint(relations, " relations"), func(b *testing.B) {
			m, _, last := crowd(b, 1, relations)
			for i := 0; b.Loop(); i++ {
				last.SetUnitBag(last.App.Unit(0), harness.Bag{"host": fmt.Sprintf(`"moved%d.test"`, i)})
				m.Settle()
			}
		})
	}
}
