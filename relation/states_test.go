package relation_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation"
)

func TestARelationWaitsForTheApplicationAndOneUnit(t *testing.T) {
	l := newLab(t)
	shop := l.relate("ingress", "shop", harness.Units(2))
	for _, changes := range []bag{nil, v2Bag("shop")} {
		shop.say(changes)
		assert.Equal(t, relation.Waiting, shop.report().State)
		assert.Equal(t, hooks.Active("1 relation waiting for data"), l.status())
		assert.Empty(t, l.routes())
		assert.Empty(t, shop.rel.AppBag(l.edge))
	}
	assert.Empty(t, l.edge.Leader().Logs())

	shop.unitSays(1, bag{"host": `"shop-1"`})
	assert.Equal(t, relation.Ready, shop.report().State)
	assert.Equal(t, []string{"lab-shop shop-1:8080"}, l.served())
	assert.Equal(t, answerFor("lab-shop"), shop.answer())
}

func TestCreatedAndJoinedReadNoBag(t *testing.T) {
	l := newLab(t)
	l.Settle()
	peers, seen := l.edge.Relations("peers")[0], 0
	l.Observe(func(run harness.Run) {
		for _, call := range run.Calls {
			if run.Event.Kind != hooks.RelationChanged && strings.HasPrefix(call.Tool, "relation-") {
				assert.Contains(t, strings.Join(call.Args, " "), fmt.Sprint("peers:", peers.ID()), run)
				assert.Equal(t, "relation-get", call.Tool, run)
				seen++
			}
		}
	})
	l.ask("shop", 2)
	l.Settle()
	assert.Positive(t, seen, "they do read the table")
}

func TestAnInvalidFirstRequestGetsNothing(t *testing.T) {
	l := newLab(t)
	shop := l.ask("shop", 1)
	shop.say(bag{"port": "0"})
	assert.False(t, shop.problem().Held)
	assert.Empty(t, l.routes())
	assert.Empty(t, shop.answer())
}

func TestAHeldRouteOutlastsEveryHookUntilItIsMended(t *testing.T) {
	l, shop := v2App.start(t, abroad)
	shop.say(bag{"port": "banana", "name": `"store"`})
	for name, event := range map[string]func(){
		"update-status": l.UpdateStatus,
		"a new pod":     l.edge.Leader().Churn,
		"a refresh":     func() { l.edge.Refresh(l.provide) },
		"resync":        func() { l.edge.Leader().RunAction("resync", nil) },
	} {
		event()
		l.Settle()
		assert.Equal(t, []route{v2App.route}, l.routes(), name)
		assert.Equal(t, v2App.answer, shop.answer(), name)
		assert.Equal(t, "port", shop.problem().Field, name)
	}

	shop.say(bag{"port": "81"})
	assert.Equal(t, []string{"lab-store shop-0:81"}, l.served())
	assert.Equal(t, answerFor("lab-store"), shop.answer())
	assert.Equal(t, []harness.LogEntry{
		{Level: hooks.LevelInfo, Message: "ready: ingress:1 shop"},
		{Level: hooks.LevelWarning, Message: `blocked: ingress:1 shop: port: expected an integer from 1 to 65534, got "banana"`},
		{Level: hooks.LevelInfo, Message: "ready: ingress:1 shop"},
	}, l.edge.Leader().Logs())
}

func TestAHeldRouteFollowsTheProxysAddress(t *testing.T) {
	l, shop := v2App.start(t)
	shop.say(bag{"port": "banana"})
	l.base = "https://front.test/"
	l.edge.Configure(harness.Config{"hostname": "front.test"})
	l.Settle()
	assert.Equal(t, `{"url": "https://front.test/lab-shop"}`, shop.answer())
}

func TestAFaultIsAsSmallAsItsSender(t *testing.T) {
	l := newLab(t)
	shop, blog, db := l.ask("shop", 2), l.ask("blog", 1), l.askPerUnit("db", 2, nil)
	l.Settle()
	shop.unitSays(0, bag{"host": "`"})
	db.unitSays(0, bag{"port": "banana"})
	shop.Scale(3) // and the new unit is silent

	shop.unitSays(1, bag{"host": `"moved"`})
	shop.say(bag{"port": "81"})
	blog.say(bag{"port": "82"})
	db.unitSays(1, bag{"port": "83"})
	assert.Equal(t, []string{"lab-shop moved,shop-0:81", "lab-blog blog-0:82", "lab-db-0 db-0:9090", "lab-db-1 db-1:83"}, l.served())
	assert.Equal(t, `{"db/0": `+answerFor("lab-db-0")+`, "db/1": `+answerFor("lab-db-1")+`}`, db.answer())
	assert.Equal(t, "shop/0", shop.problem().Sender)
	assert.Equal(t, "db/0", db.problem().Sender)
	assert.Equal(t, relation.Ready, blog.report().State)
}

func TestOnlyTheRequirersOwnWordRemovesARoute(t *testing.T) {
	for name, c := range map[string]struct {
		dialect dialect
		word    func(workload)
		served  []string
		answer  string
	}{
		"it clears its bag":        {v2App, func(w workload) { w.rel.ReplaceAppBag(w.App, nil) }, nil, ""},
		"its last unit departs":    {v2App, func(w workload) { w.Scale(0) }, []string{"lab-shop :8080"}, v2App.answer},
		"its last unit is cleared": {v2App, func(w workload) { w.rel.ReplaceUnitBag(w.Unit(0), nil) }, []string{"lab-shop :8080"}, v2App.answer},
		"version 1 loses its unit": {v1, func(w workload) { w.Scale(0) }, []string{"lab-shop :8080"}, v1.answer},
		"a routed unit departs":    {perUnit, func(w workload) { w.Scale(0) }, nil, ""},
		"a routed unit is cleared": {perUnit, func(w workload) { w.rel.ReplaceUnitBag(w.Unit(0), nil) }, nil, ""},
	} {
		t.Run(name, func(t *testing.T) {
			l, w := c.dialect.start(t)
			c.dialect.say(w, bag{"port": "banana"}) // a held route goes like any other
			c.word(w)
			l.Settle()
			assert.Equal(t, c.served, l.served())
			assert.Equal(t, c.answer, w.answer())
		})
	}
}

func TestABrokenRelationIsForgotten(t *testing.T) {
	l, shop := v2App.start(t)
	shop.say(bag{"port": "banana"})
	shop.rel.Remove()
	l.Settle()
	assert.Empty(t, l.routes())
	assert.Equal(t, hooks.Active(""), l.status())
}

func TestUpdateStatusMakesUpForMissedHooks(t *testing.T) {
	l := newLab(t)
	shop, blog := l.ask("shop", 2), l.ask("blog", 1)
	l.Settle()
	l.edge.Leader().SkipHook("relation-departed")
	shop.Scale(1)
	l.Settle()
	l.edge.Leader().SkipHook("relation-broken")
	blog.rel.Remove()
	l.Settle()
	require.Equal(t, []string{"lab-shop shop-0,shop-1:8080", "lab-blog :8080"}, l.served())

	l.edge.Leader().FailTool("update-status", "relation-ids", "connection is shut down")
	l.UpdateStatus()
	l.Settle()
	assert.Len(t, l.served(), 2, "a failed listing drops nothing")

	l.UpdateStatus()
	l.Settle()
	assert.Equal(t, []string{"lab-shop shop-0:8080"}, l.served())
}

func TestABagThatCouldNotBeReadIsReadLater(t *testing.T) {
	l, shop := loneLab(t)
	l.edge.Leader().FailTool("relation-changed", "relation-get", "connection is shut down")
	shop.say(bag{"port": "81"})
	assert.Equal(t, []route{v2App.route}, l.routes())
	assert.Equal(t, hooks.Active("1 relation unreadable"), l.status())

	l.UpdateStatus()
	l.Settle()
	assert.Equal(t, []string{"lab-shop shop-0:81"}, l.served())
}

func TestOnlyAChangeOrAResyncJudgesABag(t *testing.T) {
	l, shop := v2App.start(t)
	l.edge.Leader().SkipHook("relation-changed")
	shop.say(bag{"port": "81"})
	l.UpdateStatus()
	l.Settle()
	assert.Equal(t, []route{v2App.route}, l.routes())

	l.edge.Leader().RunAction("resync", nil)
	assert.Equal(t, []string{"lab-shop shop-0:81"}, l.served())
}

func TestAFailingProxyPromisesNothingNewAndTakesNothingBack(t *testing.T) {
	l, shop := v2App.start(t)
	l.failure = errors.New("cannot reach the proxy")
	blog := l.ask("blog", 1)
	l.Settle()
	assert.Equal(t, hooks.Waiting("cannot reach the proxy"), l.status())
	assert.Equal(t, v2App.answer, shop.answer())
	assert.Empty(t, blog.answer())

	l.failure = nil
	l.UpdateStatus()
	l.Settle()
	assert.Equal(t, answerFor("lab-blog"), blog.answer())
}

func TestTheStatusSpellsOutOnlyTheFirstProblems(t *testing.T) {
	l := newLab(t)
	l.askPerUnit("db", 5, bag{"port": "x"})
	l.Settle()
	const cause = `: port: expected an integer from 1 to 65535, got "x"; `
	assert.Equal(t, hooks.Blocked("per-unit:1 db/0"+cause+"per-unit:1 db/1"+cause+"per-unit:1 db/2"+cause+"and 2 more"), l.status())
}

func TestAMoveTakesTheSameFewCallsAtAnySize(t *testing.T) {
	var calls []int
	for _, relations := range []int{1, 40} {
		l, shop := manyRelations(t, relations)
		shop.unitSays(0, bag{"host": `"moved"`})
		require.Contains(t, l.served(), "lab-app0 moved:8080")
		runs := l.Runs()
		calls = append(calls, len(runs[len(runs)-1].Calls))
	}
	assert.Equal(t, calls[0], calls[1])
	assert.LessOrEqual(t, calls[1], 10)
}

// manyRelations returns a settled lab, and its first requirer.
func manyRelations(t testing.TB, n int) (*lab, workload) {
	l := oldLab(t)
	first := l.ask("app0", 1)
	for i := 1; i < n; i++ {
		l.ask(fmt.Sprint("app", i), 1)
	}
	l.Settle()
	l.edge.Refresh(l.provide)
	l.Settle()
	return l, first
}

func TestARequestThatDoesNotFitIsInvalidUntilItDoes(t *testing.T) {
	l, shop := loneLab(t)
	unit := l.edge.Leader()
	state := unit.State()
	for i := range 25 { // the charm's own state, past three quarters of the quota
		state[fmt.Sprint("ballast", i)] = strings.Repeat("x", hooks.MaxStateValue)
	}
	unit.ReplaceState(state)

	blog := l.ask("blog", 1)
	shop.unitSays(0, bag{"host": `"moved"`})
	assert.Equal(t, []string{"lab-shop moved:8080"}, l.served(), "a served backend can always move")
	assert.Equal(t, relation.Blocked, blog.report().State)
	assert.Contains(t, l.status().Message, "ingress:2 blog: does not fit: Juju's unit state is full")
	assert.Empty(t, blog.answer())

	state = unit.State()
	delete(state, "ballast0")
	delete(state, "ballast1")
	unit.ReplaceState(state)
	l.UpdateStatus()
	l.Settle()
	assert.Equal(t, answerFor("lab-blog"), blog.answer())
	assert.Equal(t, hooks.Active(""), l.status())
}

func TestStateOfANewerFormatIsLeftAlone(t *testing.T) {
	m := harness.NewModel(t, "lab")
	var failure error
	unit := m.Deploy("edge", func(h *hooks.Hook) error {
		_, failure = relation.Open(h, relation.Options{})
		return nil
	}).Unit(0)
	state := map[string]string{"holdfast": `{"format": 99}`}
	unit.ReplaceState(state)
	m.Settle()
	assert.ErrorIs(t, failure, relation.ErrNewerState)
	assert.Equal(t, state, unit.State())
}
