package harness_test

import (
	"errors"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
)

func TestLifeOfAUnit(t *testing.T) {
	t.Parallel()
	readyAt := map[int]bool{}
	for seed := range uint64(20) {
		m := harness.NewModel(t, "lab", harness.Seed(seed))
		app := m.Deploy("web", idle, web())
		u := app.Unit(0)

		ran := settle(m, u)
		readyAt[slices.Index(ran, "server-pebble-ready")] = true
		assert.Equal(t, []string{
			"install", "peers-relation-created", "leader-elected", "data-storage-attached", "config-changed", "start",
		}, except(ran, "server-pebble-ready"))

		u.Churn()
		ran = settle(m, u)
		assert.Greater(t, slices.Index(ran, "server-pebble-ready"), 1)
		assert.Equal(t, []string{"stop", "upgrade-charm", "config-changed", "start"}, except(ran, "server-pebble-ready"))

		app.Remove()
		assert.Equal(t, []string{"data-storage-detaching", "stop", "remove"}, settle(m, u))
		assert.Equal(t, harness.Dead, app.Life())
	}
	assert.Greater(t, len(readyAt), 2, "the seed moves pebble-ready")
	assert.NotContains(t, readyAt, -1)
}

func TestSeedDecidesTheOrder(t *testing.T) {
	t.Parallel()
	order := func(seed uint64) (names []string) {
		m := harness.NewModel(t, "lab", harness.Seed(seed))
		m.Observe(func(r harness.Run) { names = append(names, r.String()) })
		m.Deploy("a", idle, harness.Units(3), web())
		m.Deploy("b", idle, harness.Units(3), web())
		rel := m.Relate("a:site", "b:upstream")
		m.Settle()
		rel.Remove()
		m.Settle()
		return names
	}
	first := order(1)
	assert.Equal(t, first, order(1))
	assert.NotEqual(t, first, order(2))
	assert.ElementsMatch(t, first, order(2))
}

func TestConfig(t *testing.T) {
	t.Parallel()
	m := harness.NewModel(t, "lab")
	var seen harness.Config
	app := m.Deploy("web", func(h *hooks.Hook) error { seen = nil; return h.Config(&seen) }, web())
	m.Settle()
	assert.Equal(t, harness.Config{"port": 80.0}, seen)

	app.Configure(harness.Config{"port": 81})
	app.Configure(harness.Config{"title": "hi"})
	assert.Equal(t, []string{"config-changed"}, settle(m, app.Unit(0)))
	assert.Equal(t, harness.Config{"port": 81.0, "title": "hi"}, seen)

	app.Configure(harness.Config{"port": nil})
	app.Configure(harness.Config{"port": 81})
	assert.Empty(t, settle(m, app.Unit(0)), "a change that is undone in time is not seen")

	app.SetTrust(true)
	assert.Equal(t, []string{"config-changed"}, settle(m, app.Unit(0)))
}

func TestLeadership(t *testing.T) {
	t.Parallel()
	m := harness.NewModel(t, "lab")
	app := m.Deploy("web", idle, harness.Units(3))
	assert.Contains(t, settle(m, app.Unit(1)), "leader-settings-changed")

	app.Elect(1)
	app.Elect(2)
	require.True(t, m.Step())
	assert.Equal(t, "web/2 leader-elected", lastRun(m).String())
	assert.False(t, m.Step(), "neither the old leader nor the passing one hears of it")
}

func TestDyingLeaderStillLeads(t *testing.T) {
	t.Parallel()
	m := harness.NewModel(t, "lab")
	var departing hooks.Unit
	var leads bool
	var planned []hooks.Unit
	var listed []hooks.Relation
	edge := m.Deploy("edge", func(h *hooks.Hook) (err error) {
		if h.Unit == "edge/1" && h.Event.Kind == hooks.RelationDeparted && h.Event.Relation.Endpoint == "in" {
			departing = h.Event.DepartingUnit
			leads, _ = h.IsLeader()
			listed, _ = h.Relations("in")
			planned, err = h.PlannedUnits()
		}
		return err
	}, harness.Units(2), harness.Peer("peers"))
	m.Deploy("shop", nil)
	rel := m.Relate("edge:in", "shop:out")
	edge.Elect(1)
	m.Settle()

	dying := edge.Unit(1)
	edge.Scale(1)
	edge.Scale(2)
	ran := settle(m, dying)
	require.Contains(t, ran, "peers-relation-departed edge/0")
	assert.Equal(t, []string{"in-relation-departed shop/0", "in-relation-broken", "stop", "remove", "install"},
		except(ran, "peers-relation-departed edge/0")[:5], "its name is used again, once it has gone")
	assert.Equal(t, hooks.Unit("edge/1"), departing)
	assert.True(t, leads)
	assert.Equal(t, []hooks.Unit{"edge/0"}, planned)
	assert.Len(t, listed, 1)
	assert.Equal(t, harness.Alive, rel.Life())
	assert.Equal(t, harness.Dead, dying.Life())
	assert.Same(t, edge.Unit(0), edge.Leader())
}

func TestRefreshInheritsWhatWasLeft(t *testing.T) {
	t.Parallel()
	m := harness.NewModel(t, "lab")
	var pods []string
	edge := m.Deploy("edge", nil, harness.Pods(func(*harness.Unit) func() {
		pods = append(pods, "start")
		return func() { pods = append(pods, "stop") }
	}))
	m.Deploy("shop", nil)
	rel := m.Relate("edge:in", "shop:out")
	rel.SetAppBag(edge, harness.Bag{"url": "old"})
	edge.Unit(0).ReplaceState(map[string]string{"k": "v"})
	edge.AddSecret("tls", map[string]string{"key": "pem"})
	m.Settle()
	address := edge.Unit(0).Address()

	edge.Refresh(func(h *hooks.Hook) error {
		ref := hooks.Relation{Endpoint: "in", ID: rel.ID()}
		bag, errBag := h.AppBag(ref, "edge")
		units, errUnits := h.RemoteUnits(ref)
		state, errState := h.State()
		secret, errSecret := h.OwnSecret("tls")
		assert.Equal(t, []string{"old", "v", "pem"}, []string{bag["url"], state["k"], secret["key"]})
		assert.Equal(t, []hooks.Unit{"shop/0"}, units)
		return errors.Join(errBag, errUnits, errState, errSecret)
	})
	assert.Equal(t, []string{"upgrade-charm", "config-changed", "start"}, settle(m, edge.Unit(0)))
	assert.Equal(t, []string{"start", "stop", "start"}, pods)
	assert.NotEqual(t, address, edge.Unit(0).Address())
}

func TestPebbleEvents(t *testing.T) {
	t.Parallel()
	m := harness.NewModel(t, "lab")
	u := m.Deploy("web", idle, web()).Unit(0)
	m.Settle()
	m.UpdateStatus()
	u.PebbleCheckFailed("server", "up")
	u.PebbleNotice("server", "example.test/poke")
	u.PebbleNotice("server", "example.test/poke")
	u.KillHook("pebble-check-failed", 0)
	assert.Equal(t, []string{"server-pebble-check-failed", "server-pebble-custom-notice", "update-status"}, settle(m, u),
		"notices coalesce, and a failed one is dropped")
}

func TestAction(t *testing.T) {
	t.Parallel()
	m := harness.NewModel(t, "lab")
	u := m.Deploy("web", on(hooks.Action, func(h *hooks.Hook) error {
		var params struct{ Name string }
		if err := h.ActionParams(&params); err != nil {
			return err
		}
		err := errors.Join(h.SetState(map[string]string{"last": params.Name}), h.SetActionResults(map[string]string{params.Name: "hello"}))
		if params.Name == "nobody" {
			return h.FailAction("who?")
		}
		return err
	}), web()).Unit(0)
	m.Settle()

	assert.Equal(t, map[string]string{"world": "hello"}, u.RunAction("greet", nil).Results)
	require.EqualError(t, u.RunAction("greet", harness.Params{"name": "nobody"}).Err, "who?")
	require.ErrorContains(t, u.RunAction("greet", harness.Params{"name": "stdout"}).Err, "reserved")
	assert.Equal(t, "nobody", u.State()["last"], "action-fail commits, and an error does not")
	assert.False(t, m.Step())
}

func TestWhatFailsTheTest(t *testing.T) {
	t.Parallel()
	pair := func(m *harness.Model) *harness.Relation {
		m.Deploy("a", nil, web())
		m.Deploy("b", nil, web())
		defer m.Settle()
		return m.Relate("a:site", "b:upstream")
	}
	for want, story := range map[string]func(*harness.Model){
		"web/0 install (seed 7): no luck": func(m *harness.Model) {
			m.Deploy("web", func(*hooks.Hook) error { return errors.New("no luck") })
			m.Settle()
		},
		"hooks are still due": func(m *harness.Model) {
			n := 0
			m.Deploy("web", func(h *hooks.Hook) error {
				if n++; !h.Event.Kind.IsRelation() {
					return nil
				}
				return h.SetAppBag(h.Event.Relation, hooks.Bag{"n": strconv.Itoa(n)})
			}, harness.Peer("peers"))
			m.Settle()
		},
		"invalid application name": func(m *harness.Model) { m.Deploy("web-1", nil) },
		"application already":      func(m *harness.Model) { pair(m); m.Deploy("a", nil) },
		"has no endpoint":          func(m *harness.Model) { pair(m); m.Relate("a:db", "b:site") },
		"does not fit":             func(m *harness.Model) { pair(m); m.Relate("a:site", "b:site") },
		"limit of 1":               func(m *harness.Model) { pair(m); m.Deploy("c", nil); m.Relate("c:x", "b:upstream") },
		"across models":            func(m *harness.Model) { pair(m).Suspend() },
		"cannot find c in":         func(m *harness.Model) { pair(m).AppBag(m.Deploy("c", nil)) },
		"peer relation":            func(m *harness.Model) { m.Deploy("a", nil, web()).Relations("peers")[0].Remove() },
		"unknown option":           func(m *harness.Model) { m.Deploy("a", nil, web()).Configure(harness.Config{"prot": 1}) },
		"expected int":             func(m *harness.Model) { m.Deploy("a", nil, web()).Configure(harness.Config{"port": true}) },
		"no container":             func(m *harness.Model) { m.Deploy("a", nil, web()).Unit(0).PebbleReady("db") },
		"highest number":           func(m *harness.Model) { m.Deploy("a", nil, web(), harness.Units(2)).Unit(0).Remove() },
		"no charm is installed":    func(m *harness.Model) { m.Deploy("a", idle).Unit(0).RunAction("greet", nil) },
		"no executable dispatch":   func(m *harness.Model) { m.DeployPacked("a", "testdata/web") },
		"would break relation": func(m *harness.Model) {
			a := m.Deploy("a", nil)
			m.Deploy("b", nil)
			m.Relate("a:db", "b:db")
			a.Refresh(idle, web())
		},
	} {
		s := watch(story)
		assert.Contains(t, s.fatal, want)
		assert.Contains(t, s.logs, "seed 7")
	}
}
