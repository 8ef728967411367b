package state

import (
	"iter"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAMoveBelongsToTheRevisionThatTheHookWillCommit(t *testing.T) {
	l := newProxy(t, true).holding("shop", "a")
	l.Rev = 7
	l.preparing("shop", "b")
	l.Decide(nil)
	assert.Equal(t, Binding{Published: at("a"), Next: at("b"), Since: 8}, l.sender("shop").Binding)
}

func TestTheSameRequestMovesWhenItIsOfferedAnotherAddress(t *testing.T) {
	l := newProxy(t, true).holding("shop", "a")
	l.in.Rules.Offers = func(_ *record, _ *sender, wants *string) iter.Seq[offer] {
		return slices.Values([]offer{{Request: wants, Address: at("b")}})
	}
	l.Decide(names("b"))
	assert.Equal(t, "accepted=a published=a blocked", l.show("shop"))
	l.Decide(nil)
	assert.Equal(t, "accepted=a published=a next=b", l.show("shop"))
}

func TestALingeringAddressIsClaimedUntilTheHookAfterItsURLHasChanged(t *testing.T) {
	l := newProxy(t, true).holding("shop", "a")
	l.ask("blog", "a")
	l.preparing("shop", "b")
	assert.Equal(t, "pending=a blocked", l.show("blog"))
	l.hook()
	assert.Equal(t, "accepted=b published=b", l.show("shop"))
	assert.Equal(t, "pending=a blocked", l.show("blog"))
	l.hook()
	assert.Equal(t, "accepted=a published=a", l.show("blog"))
}

func TestWithoutLingersAnAddressIsCededAtOnce(t *testing.T) {
	l := newProxy(t, false).holding("shop", "a")
	l.ask("blog", "a")
	l.ask("shop", "b")
	l.Decide(nil)
	assert.Equal(t, "accepted=b published=a next=b ceded", l.show("shop"))
	assert.Equal(t, "accepted=a next=a", l.show("blog"))
	l.advance(served(l.Rev))
	assert.Equal(t, "accepted=b next=b", l.show("shop"), "its URL would lead to another's route")
}

func TestWithoutLingersAnAddressThatNoOneAsksForIsStillServed(t *testing.T) {
	l := newProxy(t, false).holding("shop", "a")
	l.preparing("shop", "b")
	assert.Equal(t, []Address{*at("a")}, l.sender("shop").Former())
	l.preparing("blog", "a")
	assert.Empty(t, l.sender("shop").Former())
}

func TestACancelledAddressLingersForOneHook(t *testing.T) {
	for _, c := range []struct {
		lingers bool
		former  []Address
		rival   string
	}{{true, []Address{*at("b")}, "pending=b blocked"}, {false, nil, "accepted=b next=b"}} {
		l := newProxy(t, c.lingers).holding("shop", "a")
		l.preparing("shop", "b")
		l.ask("shop", "a")
		l.ask("blog", "b")
		l.Decide(nil)
		assert.Equal(t, c.former, l.sender("shop").Former())
		assert.Equal(t, c.rival, l.show("blog"))
		l.commit()
		l.hook()
		assert.Equal(t, "accepted=b published=b", l.show("blog"))
	}
}

func TestAWithdrawnRouteLingersUntilItsURLIsTakenBack(t *testing.T) {
	for name, withdraw := range map[string]func(*lab){
		"cleared": func(l *lab) { l.hear("shop", Seen[string]{Reading: Empty}) },
		"broken":  func(l *lab) { l.record("shop").End() },
	} {
		for _, lingers := range []bool{false, true} {
			l := newProxy(t, lingers).holding("shop", "a", "blog", "a")
			withdraw(l)
			l.Decide(nil)
			assert.Equal(t, lingers, l.sender("shop").Served() != nil, name)
			assert.Equal(t, lingers, l.sender("blog").Served() == nil, name)
			l.advance(&Evidence{})
			assert.Zero(t, l.sender("shop").Binding, name)
			l.commit()
			l.hook()
			assert.Equal(t, "accepted=a published=a", l.show("blog"), name)
		}
	}
}

func TestRoutesThatSwapAddressesChangeInOneRevision(t *testing.T) {
	for _, lingers := range []bool{false, true} {
		l := newProxy(t, lingers).holding("shop", "a", "blog", "b")
		l.ask("shop", "b")
		l.ask("blog", "a")
		assert.Empty(t, l.Decide(nil))
		assert.Empty(t, l.sender("shop").Former())
		assert.Empty(t, l.sender("blog").Former())
		l.advance(served(l.Rev))
		assert.Equal(t, "accepted=b published=b", l.show("shop"))
		assert.Equal(t, "accepted=a published=a", l.show("blog"))
	}
}

func TestARouteGivesUpItsMoveToSwapPublishedAddresses(t *testing.T) {
	l := newProxy(t, true).holding("shop", "a", "blog", "b")
	l.preparing("shop", "c")
	l.ask("shop", "b")
	l.ask("blog", "a")
	l.Decide(nil)
	l.advance(served(0))
	assert.Equal(t, "accepted=b published=b", l.show("shop"))
	assert.Equal(t, "accepted=a published=a", l.show("blog"))
}

func TestAnUnreachableHolderIsServedUntilAnotherAsks(t *testing.T) {
	l := newProxy(t, true).holding("shop", "a")
	l.hear("shop", Seen[string]{Reading: Unreachable})
	l.hook()
	assert.Equal(t, "unreachable accepted=a published=a", l.show("shop"))
	l.ask("blog", "a")
	l.Decide(nil)
	assert.Equal(t, "unreachable published=a ceded", l.show("shop"))
	assert.Equal(t, "accepted=a next=a", l.show("blog"))
	assert.Empty(t, l.problems())
}

func TestWhenAMovingRoutesAddressIsReserved(t *testing.T) {
	for reserved, want := range map[string]string{
		"a":   "accepted=b published=a next=b ceded",
		"b":   "accepted=b published=a blocked",
		"a b": "pending=b published=a ceded blocked",
	} {
		l := newProxy(t, true).holding("shop", "a")
		l.preparing("shop", "b")
		l.Decide(names(reserved))
		assert.Equal(t, want, l.show("shop"), reserved)
	}
}

func TestAURLIsNotCededToTheSameSenderOnAnotherRelation(t *testing.T) {
	for name, ceded := range map[string]bool{"twin": false, "twin/0": true} {
		l := newProxy(t, false).holding("shop", "a")
		l.ask("shop", "b")
		l.ask(name, "a")
		l.record("twin").App = "shop"
		l.Decide(nil)
		assert.Equal(t, ceded, l.sender("shop").Ceded, name)
	}
}

func TestAURLFoundInTheBagStaysUnlessItsRequestIsBlocked(t *testing.T) {
	l := newProxy(t, true).holding("shop", "a")
	l.in.Rules.Check = func(_ *record, _ *sender, r *string) error { return map[string]error{"b": ErrNotYet}[*r] }
	for app, request := range map[string]string{"blog": "a", "wiki": "b"} {
		l.ask(app, request)
		l.sender(app).Found("http://old/"+app, l.Rev+1)
	}
	l.hook()
	assert.Nil(t, l.sender("blog").Published)
	assert.Equal(t, &Address{URL: "http://old/wiki"}, l.sender("wiki").Published)
}

// A swap skips the gate, so it may hand over only addresses that have been through it.
func TestAnAddressThatIsStillBeingPreparedIsNotSwapped(t *testing.T) {
	l := newProxy(t, true).holding("shop", "a", "blog", "b")
	l.preparing("shop", "c")
	l.ask("shop", "b")
	l.ask("blog", "c")
	l.Decide(nil)
	l.advance(served(0))
	assert.Equal(t, "accepted=c pending=b published=a next=c blocked", l.show("shop"))
	assert.Equal(t, "accepted=b pending=c published=b blocked", l.show("blog"))
	l.commit()

	l.hook()
	l.hook()
	assert.Equal(t, "accepted=b published=b", l.show("shop"))
	assert.Equal(t, "accepted=c published=c", l.show("blog"))
}

func TestARouteThatClaimsNothingStillMoves(t *testing.T) {
	l := newProxy(t, true).holding("shop", "")
	l.in.Rules.Offers = func(_ *record, _ *sender, wants *string) iter.Seq[offer] {
		return slices.Values([]offer{{Request: wants, Address: at("b")}})
	}
	l.Decide(nil)
	assert.Equal(t, at("b"), l.sender("shop").Next)
}
