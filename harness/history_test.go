package harness_test

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
)

// mirror keeps in its state what relation hooks alone have told it.
func mirror(h *hooks.Hook) error {
	event := h.Event
	if event.Relation.Endpoint != "site" {
		return nil
	}
	key := event.Relation.String() + " " + string(event.RemoteUnit)
	switch {
	case event.Kind == hooks.RelationDeparted || event.Kind == hooks.RelationBroken:
		return h.DeleteState(key)
	case event.Kind == hooks.RelationCreated:
		return h.SetState(hooks.Bag{key: "created"})
	case event.Kind == hooks.RelationChanged && event.RemoteUnit != "":
		bag, err := h.UnitBag(event.Relation, event.RemoteUnit)
		if err != nil {
			return err
		}
		return h.SetState(hooks.Bag{key: bag["n"]})
	}
	return nil
}

// Whatever the operator does, and however it interleaves with hooks and their
// failures, a settled unit has been told exactly what is so.
func TestHooksTellTheWholeTruth(t *testing.T) {
	t.Parallel()
	metadata := web()
	rapid.Check(t, func(t *rapid.T) {
		m := harness.NewModel(t, "lab", harness.Seed(rapid.Uint64().Draw(t, "seed")))
		edge, shop := m.Deploy("edge", mirror, metadata), m.Deploy("shop", idle, harness.FromModel("other"))
		rel, suspended := m.Relate("edge:site", "shop:out"), false
		few := rapid.IntRange(1, 3)
		pick := func(app *harness.App) *harness.Unit { return rapid.SampledFrom(app.Units()).Draw(t, "unit") }
		moves := []func(){
			func() { edge.Scale(few.Draw(t, "units")) },
			func() { shop.Scale(few.Draw(t, "units")) },
			func() { pick(edge).Churn() },
			func() { pick(edge).KillHook("", few.Draw(t, "calls")) },
			func() { pick(edge).FailCommit("") },
			func() {
				if u := pick(edge); u.Life() == harness.Alive {
					number, _ := strconv.Atoi(strings.TrimPrefix(string(u.Name()), "edge/"))
					edge.Elect(number)
				}
			},
			func() {
				if rel.Life() == harness.Alive {
					rel.SetUnitBag(pick(shop), harness.Bag{"n": strconv.Itoa(few.Draw(t, "n"))})
				}
			},
			func() {
				if rel.Life() == harness.Alive {
					rel.Remove()
				} else if rel.Life() == harness.Dead {
					rel, suspended = m.Relate("edge:site", "shop:out"), false
				}
			},
			func() {
				if suspended = !suspended && rel.Life() == harness.Alive; suspended {
					rel.Suspend()
				} else {
					rel.Resume()
				}
			},
		}
		for _, move := range rapid.SliceOfN(rapid.IntRange(0, len(moves)-1), 5, 40).Draw(t, "moves") {
			moves[move]()
			for range rapid.IntRange(0, 12).Draw(t, "steps") {
				m.Step()
			}
		}
		m.Settle()

		var want []string
		if rel.Life() == harness.Alive && !suspended {
			want = append(want, "created")
			for _, u := range shop.Units() {
				want = append(want, rel.UnitBag(u)["n"])
			}
		}
		require.NotEqual(t, harness.Dying, rel.Life())
		require.Contains(t, edge.Units(), edge.Leader())
		for _, u := range edge.Units() {
			require.Equal(t, harness.Alive, u.Life())
			require.ElementsMatch(t, want, slices.Collect(maps.Values(u.State())))
		}
	})
}
