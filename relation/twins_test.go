package relation_test

import (
	"iter"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation"
)

// again relates the application a second time, with the same bags.
func (w workload) again(endpoint string) workload {
	rel := w.lab.Relate("edge:"+endpoint, w.Name()+":second")
	rel.SetAppBag(w.App, w.rel.AppBag(w.App))
	for _, unit := range w.Units() {
		rel.SetUnitBag(unit, w.rel.UnitBag(unit))
	}
	return workload{w.App, w.lab, rel}
}

// alwaysServes fails the test if any later hook of the provider has other routes.
func (l *lab) alwaysServes(want ...string) {
	l.Observe(func(run harness.Run) {
		if view := l.seen[run.Unit]; run.Unit.App() == "edge" {
			assert.Equal(l.t, want, lines(view.routes), run)
		}
	})
}

func TestTwinsAreOneRouteThatOutlivesEither(t *testing.T) {
	for gone := range 2 {
		l := newLab(t, harness.Units(2))
		first := l.ask("shop", 2)
		l.Settle()
		l.alwaysServes("lab-shop shop-0,shop-1:8080")
		twins := []workload{first, first.again("ingress")}
		l.Settle()
		assert.Equal(t, answerFor("lab-shop"), twins[1].answer())
		assert.Equal(t, []hooks.Relation{twins[1].id()}, l.routes()[0].Also)
		assert.Equal(t, hooks.Active(""), l.status())

		twins[gone].rel.Remove()
		l.Settle()
		assert.Equal(t, answerFor("lab-shop"), twins[1-gone].answer())
	}
}

func TestTwinsOfEveryDialectGetTheURL(t *testing.T) {
	for endpoint, d := range map[string]dialect{"ingress": v1, "per-unit": perUnit} {
		t.Run(endpoint, func(t *testing.T) {
			l, first := d.start(t)
			second := first.again(endpoint)
			l.Settle()
			assert.Len(t, l.routes(), 1)
			assert.Equal(t, d.answer, second.answer())
		})
	}
}

func TestATwinThatDiffersIsBlockedUntilBothAgree(t *testing.T) {
	l, first := v2App.start(t)
	second := first.again("ingress")
	second.say(bag{"port": "81"})
	assert.Equal(t, "prefix lab-shop is held by ingress:1 shop", second.problem().Cause)
	assert.Empty(t, second.answer())

	for _, port := range []int{81, 82} {
		first.say(bag{"port": strconv.Itoa(port)})
		second.say(bag{"port": strconv.Itoa(port)})
		assert.Equal(t, []string{"lab-shop shop-0:" + strconv.Itoa(port)}, l.served())
		assert.Equal(t, answerFor("lab-shop"), second.answer())
		assert.Equal(t, hooks.Active(""), l.status())
	}
}

func TestAnotherApplicationIsNoTwin(t *testing.T) {
	l, _ := v2App.start(t, abroad)
	thief := l.ask("thief", 1)
	thief.say(v2Bag("shop"))
	assert.Contains(t, thief.problem().Cause, "is held by")
}

func TestTwinsMoveTogether(t *testing.T) {
	l, first := v2App.start(t)
	first.again("ingress")
	l.Settle()
	place := relation.Place{Host: "shop.test"}
	l.policy.Places = func(route) iter.Seq[relation.Place] { return slices.Values([]relation.Place{place}) }
	l.UpdateStatus()
	l.Settle()
	require.Len(t, l.routes(), 1)
	assert.Equal(t, place, l.routes()[0].Place)
	assert.Equal(t, hooks.Active(""), l.status())
}

func TestAUnitMovesThoughItsBagOnTheOlderTwinIsInvalid(t *testing.T) {
	l, first := v2App.start(t)
	second := first.again("ingress")
	first.unitSays(0, bag{"host": "`"})
	second.unitSays(0, bag{"host": `"moved"`})
	assert.Equal(t, []string{"lab-shop moved:8080"}, l.served())
}

func TestTwinsKeepTheURLsOfAnEarlierCharm(t *testing.T) {
	for _, port := range []string{"8080", "banana"} {
		l := oldLab(t)
		first := l.ask("shop", 1)
		second := first.again("ingress")
		second.say(bag{"port": port})
		for _, w := range []workload{first, second} {
			w.rel.SetAppBag(l.edge, bag{"ingress": v2App.answer})
		}
		l.adopt = []route{{Relation: hooks.Relation{Endpoint: "ingress", ID: 1}, Prefix: "lab-shop", Hosts: []string{"shop-0"}, Port: 8080}}
		l.Observe(func(run harness.Run) { assert.Equal(t, v2App.answer, second.answer(), run) })
		inherit(l, first, v2App.answer)
		assert.Equal(t, []string{"lab-shop shop-0:8080"}, l.served())
	}
}
