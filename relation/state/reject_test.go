package state

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// reject has the proxy refuse one route that spans the relations of some applications.
func (l *lab) reject(apps ...string) {
	var groups [][]*sender
	for _, app := range apps {
		groups = append(groups, l.record(app).Senders)
	}
	Reject(&l.Table, groups, &Fault{Cause: "rejected"})
	l.Decide(nil)
}

func TestTheFallbackIsTheLastRequestThatTheProxyLoaded(t *testing.T) {
	l := newLab(t).holding("shop", "a")
	assert.Nil(t, l.sender("shop").Fallback)
	l.preparing("shop", "b")
	l.preparing("shop", "c")
	assert.Equal(t, &Fallback[string]{new("a")}, l.sender("shop").Fallback)
	l.preparing("shop", "a")
	assert.Nil(t, l.sender("shop").Fallback)
}

func TestARejectedSenderFallsBackAndKeepsItsClaim(t *testing.T) {
	l := newProxy(t, false).holding("shop", "a", "shop/0", "u", "blog", "a")
	l.ask("shop", "b")
	l.Decide(nil)
	assert.Equal(t, "accepted=a next=a", l.show("blog"))
	l.reject("shop")
	assert.Equal(t, "accepted=a pending=b published=a rejected", l.show("shop"))
	assert.Equal(t, "accepted=u published=u", l.show("shop/0"))
	assert.Equal(t, "pending=a blocked", l.show("blog"))

	l.commit()
	l.hook()
	assert.Equal(t, "accepted=a pending=b published=a rejected", l.show("shop"), "it is not offered again")
	l.record("shop").Pardon()
	l.hook()
	assert.Equal(t, "accepted=b published=b", l.show("shop"))
}

func TestOnlyTheSendersThatChangedAreRejected(t *testing.T) {
	l := newLab(t).holding("shop", "a", "shop/0", "u", "twin", "b")
	l.ask("shop/0", "v")
	l.ask("shop/1", "w")
	l.Decide(nil)
	l.reject("shop", "twin")
	assert.Equal(t, "accepted=a", l.show("shop"))
	assert.Equal(t, "accepted=b", l.show("twin"))
	assert.Equal(t, "accepted=u pending=v rejected", l.show("shop/0"))
	assert.Equal(t, "pending=w rejected", l.show("shop/1"))
	assert.Equal(t, []string{"in:1 shop/0: rejected"}, l.problems(), "the reason is given once")
}

func TestRejectingWhatWasLoadedTakesItFromItsOwners(t *testing.T) {
	l := newProxy(t, true).holding("shop", "a", "shop/0", "u", "twin", "b")
	l.Decide(nil)
	l.reject("shop", "twin")
	l.advance(served(l.Rev))
	assert.Equal(t, "pending=a rejected", l.show("shop"))
	assert.Equal(t, "accepted=u published=u", l.show("shop/0"))
	assert.Equal(t, []string{"in:1 shop: rejected", "in:2 twin: rejected"}, l.problems())
}

func TestWhoseNewsMayMendARejection(t *testing.T) {
	fault := &Fault{}
	for name, c := range map[string]struct {
		senders []*sender
		want    bool
	}{
		"no senders":                     {nil, false},
		"nothing was rejected":           {[]*sender{{}, {Unit: "shop/0"}}, false},
		"the unit was":                   {[]*sender{{Unit: "shop/0", Rejected: fault}}, true},
		"another unit was":               {[]*sender{{Unit: "shop/1", Rejected: fault}}, false},
		"the application has lost all":   {[]*sender{{Rejected: fault}}, true},
		"the application has a fallback": {[]*sender{{Rejected: fault, Accepted: new("a")}}, false},
	} {
		assert.Equal(t, c.want, (&record{Senders: c.senders}).Mends("shop/0"), name)
	}
}
