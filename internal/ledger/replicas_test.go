package ledger_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/ledger"
)

// holdShop adds the requirer shop, whose name is held under an invalid bag, so that a replica
// can learn of it only from a ruling.
func (l *lab) holdShop() requirer {
	r := l.ask("shop")
	r.say("bad")
	return r
}

func (l *lab) scale(units int) { l.do(func() { l.edge.Scale(units) }) }

func TestTheMirrorIsKeptOnlyWhileThereAreFollowers(t *testing.T) {
	l := newLab(t)
	var ruled string
	l.after = func(opened *ledger.Ledger, _ *table) error {
		if !opened.Leader() {
			opened.Ruled("memo", &ruled)
		}
		return opened.Share("memo", "from "+opened.Hook().Unit)
	}
	shop := l.holdShop()
	l.peers().SetAppBag(l.edge, harness.Bag{"charm": "its own"})
	l.do(l.UpdateStatus)
	assert.Len(t, l.peers().AppBag(l.edge), 1)

	l.scale(2)
	assert.Equal(t, "shop", l.served(1))
	assert.Equal(t, "from edge/0", ruled)
	assert.True(t, l.ledger(1).Informed())
	rel, others := l.ledger(0).Peers()
	assert.Equal(t, hooks.Relation{Endpoint: "peers"}, rel)
	assert.True(t, others)
	assert.Empty(t, l.act("look"), "a leader does not read what it wrote")
	assert.NotContains(t, l.do(l.UpdateStatus), "set")

	l.do(shop.rel.Remove)
	assert.Empty(t, l.served(1))
	assert.NotContains(t, l.peers().AppBag(l.edge), "k/in")
	assert.Contains(t, l.edge.Unit(1).State()["k/in"], "gone")
	l.do(l.UpdateStatus)
	assert.True(t, l.table(1).Empty())
	l.scale(1)
	assert.Equal(t, harness.Bag{"charm": "its own"}, l.peers().AppBag(l.edge))
}

func TestAFollowerTakesOverWhatIsHeld(t *testing.T) {
	l := newLab(t)
	l.holdShop()
	l.scale(2)
	l.edge.Unit(1).ReplaceState(nil)
	l.do(func() { l.edge.Elect(1) })
	assert.Equal(t, "shop", l.served(1))
	assert.Contains(t, l.peers().AppBag(l.edge)["k"], `"author":"edge/1"`)
	l.do(func() { l.edge.Elect(0) })
	assert.Contains(t, l.peers().AppBag(l.edge)["k"], `"author":"edge/0"`)
}

// mirror replaces the records in the mirror, and has only the follower look at them.
func (l *lab) mirror(records string) {
	l.peers().SetAppBag(l.edge, harness.Bag{"k/in": records})
	l.edge.Unit(1).RunAction("look", nil)
}

func TestAFollowerKeepsWhatItInheritedForAsLongAsTheMirrorDoes(t *testing.T) {
	l := newLab(t, harness.Units(2))
	l.ask("shop")
	l.mirror(`[{"id":1,"app":"shop","senders":[{"accepted":"shop"},{"unit":"shop/5","accepted":"five"}]},
		{"id":7,"app":"new","senders":[{"accepted":"new"}]}]`)
	assert.Equal(t, "shop five new", l.served(1))
	l.edge.Unit(1).RunAction("resync", nil)
	assert.Equal(t, "shop five new", l.served(1), "Juju may have yet to tell of them")
	l.edge.Unit(1).UpdateStatus()
	l.edge.Unit(0).SkipHook("relation-changed")
	l.Settle()
	assert.Equal(t, "shop five new", l.served(1), "a follower never overrules its leader")

	l.mirror(`[{"id":1,"app":"other","senders":[{"unit":"shop/6","accepted":"six"}]}]`)
	assert.Equal(t, "shop", l.served(1))
}

func TestALeaderDropsWhatItInheritedOnceJujuHasCaughtUp(t *testing.T) {
	l := newLab(t, harness.Units(2))
	blog := l.ask("blog")
	l.mirror(`[{"id":1,"app":"blog","senders":[{"unit":"blog/5","accepted":"five"}]},{"id":7,"app":"new","senders":[{"accepted":"new"}]}]`)
	l.do(func() { l.edge.Elect(1) })
	blog.say("new")
	assert.Equal(t, "blog five new", l.served(1), "a relation that Juju has yet to tell of cannot be probed")
	l.do(l.UpdateStatus)
	assert.Equal(t, "new", l.served(1))
}

func TestNoRulingBringsBackWhoHasLeft(t *testing.T) {
	l := newLab(t, harness.Units(2))
	shop, blog := l.ask("shop", harness.Units(2)), l.ask("blog")
	shop.unitSays(1, "one")
	stale := l.peers().AppBag(l.edge)["k/in"]
	l.do(func() { shop.Scale(1); blog.rel.Remove() })
	assert.NotContains(t, l.peers().AppBag(l.edge)["k/in"], "shop/1")
	assert.Contains(t, l.peers().AppBag(l.edge)["k/in"], "shop/0", "the leader has judged it")
	l.mirror(stale)
	l.edge.Unit(0).SkipHook("relation-changed")
	l.do(l.edge.Unit(1).UpdateStatus)
	l.mirror(stale)
	assert.Equal(t, "shop", l.served(1))
}

func TestAMirrorOfAnotherFormatOrModelCountsForNothing(t *testing.T) {
	l := newLab(t, harness.Units(2))
	l.Settle()
	const records = `[{"id":7,"app":"new","senders":[{"accepted":"new"}]}]`
	l.peers().SetAppBag(l.edge, harness.Bag{"k": fmt.Sprintf(`{"format":%d,"model":"other"}`, ledger.Format)})
	l.mirror(records)
	assert.Empty(t, l.served(1))
	assert.Empty(t, l.ledger(1).Alarms())

	newer := fmt.Sprintf(`{"format":%d}`, ledger.Format+1)
	l.peers().SetAppBag(l.edge, harness.Bag{"k": newer})
	l.do(l.UpdateStatus)
	assert.Contains(t, l.ledger(0).Alarms()[0], "refresh to a newer charm")
	assert.Equal(t, newer, l.peers().AppBag(l.edge)["k"])
}

func TestANewcomerThatIsElectedAsksItsPeers(t *testing.T) {
	l := newLab(t)
	l.holdShop()
	var asked, answered bool
	l.Observe(func(run harness.Run) {
		asked = asked || strings.Contains(l.peers().AppBag(l.edge)["k"], `"asking":true`)
		answered = answered || l.peers().UnitBag(l.edge.Unit(0))["k/in"] != ""
		if run.Unit == "edge/1" && l.ledger(1).Leader() {
			assert.Equal(t, "shop", l.served(1), run)
		}
	})
	l.do(func() { l.edge.Scale(2); l.edge.Elect(1) })
	assert.True(t, asked && answered)
	assert.True(t, l.ledger(1).Leader())
	assert.NotContains(t, l.peers().UnitBag(l.edge.Unit(0)), "k")
}

func TestAnAskerWaitsForItsEldersUntilUpdateStatus(t *testing.T) {
	l := newLab(t)
	l.after = func(opened *ledger.Ledger, _ *table) error {
		if opened.Hook().Unit == "edge/0" {
			return ledger.ErrNotYet // It never commits, so it never answers.
		}
		return nil
	}
	l.do(func() { l.edge.Scale(2); l.edge.Elect(1) })
	assert.False(t, l.ledger(1).Informed())
	assert.NotContains(t, l.do(l.configure), "set", "the question stands")
	l.do(l.UpdateStatus)
	assert.True(t, l.ledger(1).Leader())
}

func TestAnAskerWithNoElderLeads(t *testing.T) {
	l := newLab(t, harness.Units(11))
	for number := range 9 {
		l.edge.Unit(number).Remove()
	}
	l.edge.Elect(9)
	l.Settle()
	assert.True(t, l.ledger(9).Leader())
}

func TestARefreshedUnitIsNoNewcomer(t *testing.T) {
	l := newLab(t, harness.Units(2))
	l.skip = true
	l.Settle()
	l.skip = false
	l.edge.Unit(1).RunAction("look", nil)
	assert.False(t, l.ledger(1).Informed())
	l.options.Forget = true
	l.edge.Unit(1).RunAction("look", nil)
	assert.True(t, l.ledger(1).Informed())

	l.options.Forget = false
	l.edge.Unit(1).ReplaceState(nil)
	l.edge.Unit(1).SkipHook("stop")
	l.do(l.edge.Unit(1).Churn)
	assert.True(t, l.ledger(1).Informed())
}

func TestADyingUnitChangesNothing(t *testing.T) {
	for _, blind := range []bool{false, true} {
		t.Run(fmt.Sprint("goal-state fails: ", blind), func(t *testing.T) {
			l := newLab(t, harness.Units(2))
			l.edge.Elect(1)
			l.ask("shop")
			if blind {
				l.edge.FakeTool("goal-state", func(harness.Call) (string, error) { return "", ledger.ErrNotYet })
			}
			l.Observe(func(run harness.Run) {
				if run.Unit == "edge/1" {
					assert.True(t, l.ledger(1).Leaving(), run)
					assert.Equal(t, "shop", l.served(1), run)
				}
			})
			l.scale(1)
			assert.False(t, l.ledger(0).Leaving())
		})
	}
}

func TestAUnitThatGetsUpdateStatusIsStaying(t *testing.T) {
	l := newLab(t)
	l.Settle()
	l.edge.FakeTool("goal-state", func(harness.Call) (string, error) { return "", ledger.ErrNotYet })
	l.setState(map[string]string{"k": fmt.Sprintf(`{"format":%d,"leaving":true}`, ledger.Format)})
	l.act("look")
	assert.True(t, l.ledger(0).Leaving())
	l.do(l.UpdateStatus)
	assert.False(t, l.ledger(0).Leaving())
}

func TestABackupHoldsWhatLostStateDid(t *testing.T) {
	l := newLab(t)
	l.holdShop().unitSays(0, "")
	backup, err := l.ledger(0).Snapshot()
	require.NoError(t, err)
	assert.Equal(t, `[{"id":1,"app":"shop","senders":[{"accepted":"shop"}]}]`, backup["k/in"])

	var attached bool
	l.options.Backup = func() (map[string]string, bool) { return backup, attached }
	l.edge.Unit(0).ReplaceState(nil)
	l.scale(2)
	assert.True(t, l.ledger(0).Recovering())
	assert.False(t, l.ledger(1).Recovering(), "what a new replica finds is an earlier unit's")
	assert.Empty(t, l.peers().AppBag(l.edge), "a leader that knows nothing tells nobody so")

	attached = true
	l.do(l.configure)
	assert.False(t, l.ledger(0).Recovering())
	assert.Equal(t, "shop", l.served(0))
	assert.Equal(t, "shop", l.served(1))
}

func TestALeaderThatLosesItsStateGoesByTheMirror(t *testing.T) {
	l := newLab(t, harness.Units(2))
	l.holdShop()
	l.options.Backup = func() (map[string]string, bool) { return nil, false }
	l.edge.Unit(0).ReplaceState(nil)
	l.ask("blog")
	assert.Equal(t, "shop blog", l.served(0))
	assert.Contains(t, l.peers().AppBag(l.edge)["k/in"], "blog")
	assert.NotContains(t, l.peers().AppBag(l.edge)["k/in"], "blog/0", "it cannot say that a sender holds nothing")
}

func TestAFailureOfJujuFailsTheHook(t *testing.T) {
	l := newLab(t, harness.Units(2))
	shop := l.ask("shop")
	for _, tool := range []string{"state-get", "is-leader", "relation-get", "relation-set", "juju-log", "state-set"} {
		l.skip = true
		shop.say(tool)
		shop.unitSays(0, "bad")
		l.skip = false
		l.edge.Unit(0).FailTool("resync", tool, "no connection")
		l.edge.Unit(0).RunAction("resync", nil)
		assert.ErrorContains(t, l.failure, "cannot run "+tool)
	}
}
