package ledger_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/ledger"
)

func TestAChangeReadsOneBagAndAFaultIsHeld(t *testing.T) {
	l := newLab(t)
	shop := l.ask("shop", harness.Units(2))
	assert.Equal(t, "get state-set", shop.unitSays(1, "one"))
	assert.Equal(t, "shop one", l.served(0))

	l.options.Now = time.Unix(200, 0)
	assert.Equal(t, "get juju-log state-set", shop.say("bad"))
	l.options.Now = time.Unix(300, 0)
	assert.Equal(t, "ids list get ids list", l.do(l.UpdateStatus))
	in := hooks.Relation{Endpoint: "in", ID: 1}
	assert.Equal(t, []ledger.Report{{
		Relation: in, App: "shop", State: ledger.Blocked, Since: time.Unix(200, 0),
		Problems: []ledger.Problem{{Relation: in, Sender: "shop", Field: "name", Cause: `expected a good one, got "bad"`, Held: true}},
	}}, l.ledger(0).Reports())
	assert.Equal(t, []harness.LogEntry{
		{Level: hooks.LevelInfo, Message: "ready: in:1 shop"},
		{Level: hooks.LevelWarning, Message: `blocked: in:1 shop: name: expected a good one, got "bad"`},
	}, l.edge.Unit(0).Logs())

	l.do(func() { shop.Scale(1) })
	assert.Equal(t, "shop", l.served(0))
	assert.NotContains(t, l.edge.Unit(0).State()["k/in"], "shop/1", "a unit on its own keeps no mark of a departure")
	shop.say("")
	assert.Equal(t, ledger.Waiting, l.ledger(0).Reports()[0].State)
	l.do(shop.rel.Remove)
	assert.True(t, l.table(0).Empty())
}

func TestOnlyABagThatOwesAReadIsReadAgain(t *testing.T) {
	l := newLab(t)
	shop := l.ask("shop")
	const listings = "ids list get ids"
	for name, again := range map[string]bool{"good": false, "bad": false, "": false, "early": true, "broken": true} {
		shop.say(name)
		assert.Equal(t, name == "broken", l.ledger(0).Reports()[0].Unreadable, name)
		if again {
			assert.Equal(t, listings+" list get", l.do(l.configure), name)
		} else {
			assert.Equal(t, listings, l.do(l.configure), name)
		}
		assert.Equal(t, listings+" list get get", l.act("resync"), name)
		assert.Empty(t, l.act("look"))
	}
	assert.Contains(t, l.do(l.edge.Unit(0).Churn), "list get get")
}

func TestARelationThatJujuRefusesIsHeldAndWaitsForItsTurn(t *testing.T) {
	l := newLab(t)
	shop := l.ask("shop")
	shop.rel.SetUnreadable(true)
	l.act("resync")
	assert.True(t, l.ledger(0).Reports()[0].Unreadable)
	assert.Equal(t, "shop", l.served(0))
	shop.rel.SetUnreadable(false)
	l.do(l.configure)
	assert.True(t, l.ledger(0).Reports()[0].Unreadable)
	l.do(l.UpdateStatus)
	assert.False(t, l.ledger(0).Reports()[0].Unreadable)
}

func TestSkippedHooksAreMadeUpFor(t *testing.T) {
	l := newLab(t)
	edge := l.edge.Unit(0)
	l.Settle()
	l.skip = true
	blog, shop := l.ask("blog"), l.ask("shop", harness.Units(2))
	shop.unitSays(1, "one")
	l.skip = false
	shop.unitSays(0, "zero")
	assert.Equal(t, "shop zero one", l.served(0), "the first that it hears of a relation shows all of it")
	l.do(l.configure)
	assert.Equal(t, "blog shop zero one", l.served(0))

	l.skip = true
	l.do(func() { shop.Scale(1); blog.rel.Remove() })
	l.skip = false
	l.do(l.configure)
	edge.FailTool("update-status", "relation-ids", "no connection")
	l.do(l.UpdateStatus)
	assert.Equal(t, "blog shop zero one", l.served(0))
	edge.FailTool("update-status", "relation-list", "no connection")
	l.do(l.UpdateStatus)
	assert.Equal(t, "shop zero one", l.served(0))
	l.do(l.UpdateStatus)
	assert.Equal(t, "shop zero", l.served(0))
}

func TestAnEndpointWithoutClaimsAcceptsAtOnce(t *testing.T) {
	l := newLab(t)
	l.spec = ledger.Spec[string]{
		Endpoint: "in", App: decodeName, Sticky: true, MaxBag: 1 << 10,
		Merge: func(accepted, fresh *string) *string { return new(*accepted + "+" + *fresh) },
		Ready: func(rec *record) bool { return len(*rec.Sender("").Served()) > 4 },
	}
	l.skip = true
	shop := l.ask("shop")
	l.skip = false
	assert.Equal(t, "ids list get ids list get state-set", l.do(l.configure), "it asks for the application's name, and lists no unit")
	assert.Equal(t, ledger.Waiting, l.ledger(0).Reports()[0].State)
	shop.say("more")
	shop.say("")
	assert.Equal(t, "shop+more", l.served(0))
	assert.Equal(t, ledger.Ready, l.ledger(0).Reports()[0].State)

	shop.say(strings.Repeat("x", 1020))
	assert.Equal(t, "[]", l.problems())
	l.do(func() {
		shop.rel.SetAppBag(shop.App, harness.Bag{"name": strings.Repeat("x", 508), "a-longer-key": strings.Repeat("x", 501)})
	})
	assert.Equal(t, "[in:1 shop: a-longer-key: too large: the bag holds 1025 bytes, and the limit is 1 KiB]", l.problems())
}

// fill pads a unit's state to this many bytes.
func (l *lab) fill(size int) {
	state := l.edge.Unit(0).State()
	for key, value := range state {
		if strings.HasPrefix(key, "pad") {
			delete(state, key)
		} else {
			size -= len(key) + len(value)
		}
	}
	for i := 0; size > 0; i++ {
		key := fmt.Sprintf("pad%02d", i)
		state[key] = strings.Repeat("x", min(size-len(key), 60_000))
		size -= len(key) + len(state[key])
	}
	l.edge.Unit(0).ReplaceState(state)
}

func TestARequestMustFitInUnitState(t *testing.T) {
	l := newLab(t)
	shop := l.ask("shop")
	long := strings.Repeat("x", 98) // It takes 100 bytes as JSON.
	l.fill(ledger.RequestQuota - 99)
	shop.say(long)
	assert.Equal(t, "[in:1 shop: does not fit: Juju's unit state is full (requests may fill 1536 KiB)]", l.problems())
	l.fill(ledger.RequestQuota - 100)
	l.do(l.UpdateStatus)
	assert.Equal(t, long, l.served(0))

	l.fill(ledger.RequestQuota)
	shop.say(long + strings.Repeat("y", 25))
	assert.Equal(t, long, l.served(0))
	shop.say(long + strings.Repeat("y", 24))
	assert.Equal(t, "[]", l.problems(), "a served request can always grow a little")
}

func TestRequestsOfOneHookShareTheRoom(t *testing.T) {
	l := newLab(t)
	shop := l.ask("shop", harness.Units(2))
	first, second := strings.Repeat("a", 98), strings.Repeat("b", 98)
	l.skip = true
	shop.unitSays(0, first)
	shop.unitSays(1, second)
	l.skip = false
	l.fill(ledger.RequestQuota - 359) // Each takes 100 bytes, and the first 160 for its sender.
	l.act("resync")
	assert.Equal(t, "shop "+first, l.served(0))
}

func TestRecordsThatOverflowAreReadAgainInEachHook(t *testing.T) {
	l := newLab(t)
	shop := l.ask("shop")
	const quota = hooks.MaxState - 32<<10
	l.fill(quota)
	shop.say("shap")
	assert.Empty(t, l.ledger(0).Alarms())
	shop.say("shape")
	assert.Equal(t, []string{"Juju's unit state is full: remove relations, or move some to another proxy"}, l.ledger(0).Alarms())
	assert.NotContains(t, l.edge.Unit(0).State()["k/in"], "shape")
	l.fill(0)
	l.act("look")
	assert.Equal(t, "shape", l.served(0))
	assert.Empty(t, l.ledger(0).Alarms())
}

func TestMemosOutlastTheHook(t *testing.T) {
	l := newLab(t)
	var count int
	var known bool
	l.after = func(opened *ledger.Ledger, _ *table) error {
		count = 0
		known = opened.Recall("count", &count)
		return opened.Remember("count", count+1)
	}
	l.Settle()
	assert.True(t, known)
	assert.Equal(t, len(l.Runs())-1, count)

	l.setState(map[string]string{"k": `{"format":` + fmt.Sprint(ledger.Format) + `,"memos":{"count":"seven"}}`})
	assert.Contains(t, l.act("look"), "state-set")
	assert.False(t, known)
	assert.True(t, l.ledger(0).Thorough())
	require.ErrorContains(t, l.ledger(0).Remember("f", t.Fail), "cannot store f")
	require.ErrorContains(t, l.ledger(0).Share("f", t.Fail), "cannot share f")
}

func TestStateOfANewerFormatIsAnError(t *testing.T) {
	l := newLab(t)
	l.setState(map[string]string{"k": fmt.Sprintf(`{"format": %d}`, ledger.Format+1)})
	l.Settle()
	require.ErrorIs(t, l.failure, ledger.ErrNewerFormat)
}

func TestRecordsOutOfOrderAreDamage(t *testing.T) {
	l := newLab(t)
	l.ask("shop")
	for text, sound := range map[string]bool{
		`[{"id":7,"senders":[{},{"unit":"a/0"},{"unit":"a/1"}]},{"id":8},{"id":9}]`: true,

		`[{"id":7},{"id":7}]`: false, `[null]`: false, `[{"senders":[null]}]`: false, `[{"senders":[{},{}]}]`: false, `{`: false,
	} {
		l.setState(map[string]string{"k/in": text})
		l.act("look")
		assert.Equal(t, sound, l.served(0) == "", text)
	}
}

func TestFaults(t *testing.T) {
	var port int
	require.NoError(t, ledger.Field(hooks.Bag{}, "port", &port, "a port"))
	require.NoError(t, ledger.Field(hooks.Bag{"port": "80"}, "port", &port, "a port"))
	assert.Equal(t, 80, port)
	require.EqualError(t, ledger.Field(hooks.Bag{"port": "x"}, "port", &port, "a port"), `port: expected a port, got "x"`)
	missing := ledger.Expected("", "a port", "")
	require.EqualError(t, missing, "missing, expected a port")
	require.ErrorIs(t, ledger.InvalidRequest(missing), ledger.ErrInvalidRequest)
	assert.Same(t, missing, ledger.AsFault(ledger.InvalidRequest(missing)))
}
