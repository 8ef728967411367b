package relation_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-ingress/holdfast/harness"
)

// calls counts the calls of each tool in the hooks that follow an event.
func (l *lab) calls(event func()) map[string]int {
	before, calls := len(l.Runs()), map[string]int{}
	event()
	l.Settle()
	for _, run := range l.Runs()[before:] {
		for _, call := range run.Calls {
			calls[call.Tool]++
		}
	}
	return calls
}

func TestUpdateStatusChecksTwentyRelationsInTurn(t *testing.T) {
	l, _ := manyRelations(t, 50)
	relations := l.edge.Relations("ingress")
	for _, rel := range relations {
		rel.ReplaceAppBag(l.edge, nil)
	}
	for _, want := range []int{20, 20, 10, 0} {
		calls := l.calls(l.UpdateStatus)
		assert.Equal(t, want, calls["relation-set"])
		assert.Equal(t, 21, calls["relation-list"], "with the peers")
	}

	l.edge.Leader().SkipHook("relation-broken")
	relations[45].Remove()
	l.Settle()
	l.calls(l.UpdateStatus)
	assert.Len(t, l.routes(), 49, "a relation that is gone does not wait for its turn")
	assert.Equal(t, 50, l.calls(func() { l.edge.Leader().RunAction("resync", nil) })["relation-list"])
}

func TestConfigChangedWritesOnlyTheURLsThatChange(t *testing.T) {
	l, _ := manyRelations(t, 50)
	for base, writes := range map[string]int{"http://a.test/": 50, "http://b.test/": 50} {
		l.base = base
		calls := l.calls(func() { l.edge.Configure(harness.Config{"base": base}) })
		assert.Equal(t, writes+1, calls["relation-set"], "the URLs, and the table")
		assert.Equal(t, 2, calls["relation-get"], "the table, here and in the hook that its write brings")
	}
	assert.Zero(t, l.calls(func() { l.edge.Leader().PebbleNotice("proxy", "a.test/news") })["relation-set"])
}

func TestALeaderThatMissedItsElectionChecksEveryBag(t *testing.T) {
	l := newLab(t, harness.Units(2))
	shop := l.ask("shop", 1)
	l.Settle()
	shop.rel.ReplaceAppBag(l.edge, nil)
	l.edge.Unit(1).SkipHook("leader-elected")
	l.edge.Elect(1)
	l.edge.Configure(harness.Config{"any": "thing"})
	l.Settle()
	assert.Equal(t, answerFor("lab-shop"), shop.answer())
}
