package harness_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
)

// lab is a settled model in which a charm is related to an application with none.
type lab struct {
	*harness.Model
	puppet
	edge, shop *harness.App
	rel        *harness.Relation
	ref        hooks.Relation
}

func newLab(t *testing.T, shop ...harness.Option) *lab {
	t.Helper()
	t.Parallel()
	l := &lab{Model: harness.NewModel(t, "lab")}
	l.edge, l.shop = l.Deploy("edge", l.charm, harness.Units(2)), l.Deploy("shop", nil, shop...)
	l.rel = l.Relate("edge:in", "shop:out")
	l.ref = hooks.Relation{Endpoint: "in", ID: l.rel.ID()}
	l.Settle()
	return l
}

func TestWhatEachRelationHookSees(t *testing.T) {
	t.Parallel()
	m := harness.NewModel(t, "lab")
	var saw []string
	edge := m.Deploy("edge", func(h *hooks.Hook) error {
		if !h.Event.Kind.IsRelation() {
			return nil
		}
		units, err := h.RemoteUnits(h.Event.Relation)
		if unit := h.Event.RemoteUnit; unit != "" && err == nil {
			var bag hooks.Bag
			bag, err = h.UnitBag(h.Event.Relation, unit)
			assert.Contains(t, bag, "ingress-address")
		}
		saw = append(saw, fmt.Sprintf("%s(%s) %v", strings.TrimPrefix(string(h.Event.Kind), "relation-"), h.Event.RemoteUnit, units))
		return err
	})
	shop := m.Deploy("shop", nil, harness.Units(2))
	rel := m.Relate("edge:in", "shop:out")
	rel.SetAppBag(shop, harness.Bag{"port": "80"})
	edge.Pause()
	m.Settle()
	edge.Resume()
	m.Settle()
	rel.Remove()
	m.Settle()
	assert.Equal(t, []string{
		"created() []",
		"changed() []",
		"joined(shop/0) [shop/0]",
		"changed(shop/0) [shop/0]",
		"joined(shop/1) [shop/0 shop/1]",
		"changed(shop/1) [shop/0 shop/1]",
		"departed(shop/0) [shop/1]",
		"departed(shop/1) []",
		"broken() []",
	}, saw)
	assert.Equal(t, harness.Dead, rel.Life())
}

func TestWritesCoalesce(t *testing.T) {
	l := newLab(t)
	l.rel.SetUnitBag(l.shop.Unit(0), harness.Bag{"a": "1"})
	l.rel.SetAppBag(l.shop, harness.Bag{"a": "1", "b": "1"})
	l.rel.SetAppBag(l.shop, harness.Bag{"a": "2", "b": ""})
	assert.Equal(t, []string{"in-relation-changed", "in-relation-changed shop/0"}, settle(l.Model, l.edge.Unit(0)))

	l.rel.ReplaceAppBag(l.shop, harness.Bag{"a": "2"})
	assert.False(t, l.Step(), "the same content is no change")
}

func TestUnitBagsAreCachedUntilTheirOwnHook(t *testing.T) {
	l := newLab(t)
	read := func() (values string) {
		require.NoError(t, l.do(l.edge.Unit(0), func(h *hooks.Hook) error {
			app, errApp := h.AppBag(l.ref, "shop")
			unit, errUnit := h.UnitBag(l.ref, "shop/0")
			values = app["k"] + "," + unit["k"]
			return errors.Join(errApp, errUnit)
		}).Err)
		return values
	}
	assert.Equal(t, ",", read())
	l.rel.SetAppBag(l.shop, harness.Bag{"k": "app"})
	l.rel.SetUnitBag(l.shop.Unit(0), harness.Bag{"k": "unit"})
	assert.Equal(t, "app,", read())
	l.Settle()
	assert.Equal(t, "app,unit", read())
}

func TestCommit(t *testing.T) {
	l := newLab(t)
	u := l.edge.Unit(0)
	write := func(h *hooks.Hook) error {
		return errors.Join(h.SetAppBag(l.ref, hooks.Bag{"url": ""}), h.SetAppBag(l.ref, hooks.Bag{"url": "x"}),
			h.SetState(map[string]string{"empty": ""}), h.SetStatus(hooks.Active("up")))
	}
	run := l.do(u, func(h *hooks.Hook) error { return errors.Join(write(h), errors.New("no luck")) })
	require.EqualError(t, run.Err, "no luck")
	assert.Empty(t, l.rel.AppBag(l.edge))
	assert.Empty(t, u.State())
	assert.Equal(t, hooks.Active("up"), u.Status(), "a status is not held back")

	assert.Equal(t, []harness.Write{
		{Store: harness.StoreAppBag, Relation: l.ref, Keys: []string{"url"}},
		{Store: harness.StoreState, Keys: []string{"empty"}},
	}, l.do(u, write).Writes)
	assert.Empty(t, l.do(u, write).Writes, "deleting and setting the same value is no change")

	run = l.do(u, func(h *hooks.Hook) error {
		defer l.edge.Elect(1)
		return h.SetAppBag(l.ref, hooks.Bag{"url": "y"})
	})
	require.ErrorContains(t, run.Err, "not the leader")
	assert.Equal(t, harness.Bag{"url": "x"}, l.rel.AppBag(l.edge))
}

func TestRefusals(t *testing.T) {
	l := newLab(t)
	long := strings.Repeat("x", hooks.MaxStateValue)
	for want, act := range map[string]func(*hooks.Hook) error{
		"relation-get: permission denied": func(h *hooks.Hook) error { _, err := h.AppBag(l.ref, "edge"); return err },
		"permission denied":               func(h *hooks.Hook) error { _, err := h.UnitBag(l.ref, "edge/0"); return err },
		"expected unit name":              func(h *hooks.Hook) error { _, err := h.UnitBag(l.ref, "shop"); return err },
		"relation not found":              func(h *hooks.Hook) error { return h.SetUnitBag(hooks.Relation{ID: 9}, nil) },
		"cannot write relation settings":  func(h *hooks.Hook) error { return h.SetAppBag(l.ref, hooks.Bag{"k": "v"}) },
		"status-set: this unit is not":    func(h *hooks.Hook) error { return h.SetAppStatus(hooks.Active("")) },
		"secret-add: this unit is not":    func(h *hooks.Hook) error { return h.SetAppSecret("a", hooks.Bag{"key": "v"}) },
		`invalid status "error"`:          func(h *hooks.Hook) error { return h.SetStatus(hooks.Status{Name: "error"}) },
		"yaml:":                           func(h *hooks.Hook) error { return h.SetUnitBag(l.ref, hooks.Bag{long[:1100]: "v"}) },
		"key length (256)":                func(h *hooks.Hook) error { return h.SetState(hooks.Bag{long[:257]: "v"}) },
		"value length (65536)":            func(h *hooks.Hook) error { return h.SetState(hooks.Bag{"k": long + "x"}) },
		"cannot commit: max allowed total": func(h *hooks.Hook) (err error) {
			for i := range 32 {
				err = errors.Join(err, h.SetState(hooks.Bag{long[:i+1]: long}))
			}
			return err
		},
	} {
		assert.ErrorContains(t, l.do(l.edge.Unit(1), act).Err, want)
	}
}

func TestPeers(t *testing.T) {
	t.Parallel()
	m, p := harness.NewModel(t, "lab"), &puppet{}
	app := m.Deploy("web", p.charm, harness.Units(2), harness.Peer("peers"))
	m.Settle()
	ref := hooks.Relation{Endpoint: "peers", ID: app.Relations("peers")[0].ID()}
	require.NoError(t, p.do(app.Unit(0), func(h *hooks.Hook) error {
		return errors.Join(h.SetAppBag(ref, hooks.Bag{"k": "v"}), h.SetUnitBag(ref, hooks.Bag{"k": "v"}))
	}).Err)
	assert.Equal(t, []string{"peers-relation-changed"}, settle(m, app.Unit(0)), "the leader hears its application bag, not its own")

	require.NoError(t, p.do(app.Unit(1), func(h *hooks.Hook) error {
		bag, err := h.AppBag(ref, "web")
		assert.Equal(t, hooks.Bag{"k": "v"}, bag)
		return err
	}).Err)
}

func TestAcrossModels(t *testing.T) {
	l := newLab(t, harness.FromModel("other"))
	u := l.edge.Unit(0)
	l.rel.Suspend()
	ran := settle(l.Model, u)
	require.Len(t, ran, 2)
	assert.Regexp(t, `^in-relation-departed remote-[0-9a-f]{32}/0$`, ran[0])
	assert.Equal(t, "in-relation-broken", ran[1])

	l.rel.Resume()
	assert.Equal(t, "in-relation-created", settle(l.Model, u)[0])
	assert.Equal(t, l.ref, lastRun(l.Model).Event.Relation)

	l.rel.SetUnreadable(true)
	require.ErrorIs(t, l.do(u, func(h *hooks.Hook) error {
		listed, _ := h.Relations("in")
		assert.Equal(t, []hooks.Relation{l.ref}, listed)
		app, _ := h.RemoteApp(l.ref)
		_, err := h.AppBag(l.ref, app)
		return err
	}).Err, hooks.ErrRelationGone)
}
