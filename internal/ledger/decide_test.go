package ledger_test

import (
	"errors"
	"iter"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/ledger"
)

func TestAClaimGoesToItsHolderAndThenToTheOldest(t *testing.T) {
	l := newLab(t)
	l.reserved = []ledger.Claim{{Kind: "name", Name: "ours"}}
	blog, shop := l.ask("blog"), l.ask("shop")
	assert.Equal(t, "get get juju-log state-set", blog.say("shop"), "it asks once whether the holder is still there")
	assert.Equal(t, "[in:1 blog: name shop is held by in:2 shop]", l.problems())
	assert.True(t, slices.Collect(l.table(0).Records())[0].Sender("").Displaced())
	assert.False(t, slices.Collect(l.table(0).Records())[1].Sender("").Displaced())
	assert.Empty(t, l.act("look"))
	assert.Equal(t, "get state-set", shop.unitSays(0, "zero"))
	assert.Equal(t, "get juju-log state-set", shop.unitSays(0, "shop"), "its own relation is plainly there")

	shop.say("ours")
	assert.Contains(t, l.problems(), "in:2 shop: name ours is reserved for the proxy itself")
	shop.say("")
	assert.Equal(t, "shop zero", l.served(0))
}

func TestAHolderThatJujuRefusesYields(t *testing.T) {
	l := newLab(t)
	shop, blog := l.ask("shop"), l.ask("blog")
	shop.unitSays(0, "zero")
	blog.say("shop")
	shop.rel.SetUnreadable(true)
	l.do(l.configure)
	assert.Equal(t, "zero shop", l.served(0))
	assert.Equal(t, "[]", l.problems())
	blog.say("zero")
	assert.Equal(t, "zero", l.served(0))
}

func TestTheCallersCheck(t *testing.T) {
	l := newLab(t)
	verdicts := map[string]error{"no": errors.New("not that"), "wait": ledger.ErrNotYet}
	l.spec.Check = func(_ *record, _ *sender, name *string) error { return verdicts[*name] }
	shop := l.ask("shop")
	app := func() *sender { return slices.Collect(l.table(0).Records())[0].Sender("") }
	for name, want := range map[string]string{"no": "[in:1 shop: not that]", "wait": "[]"} {
		shop.say(name)
		assert.Equal(t, want, l.problems())
		assert.Equal(t, name == "no", app().Refused())
		assert.Equal(t, "shop", l.served(0))
	}
	verdicts["shop"] = ledger.ErrNotYet
	l.act("look")
	assert.Equal(t, "shop", l.served(0))
	verdicts["shop"] = errors.New("not any more")
	l.act("look")
	assert.Empty(t, l.served(0))
	assert.False(t, l.table(0).Problems()[0].Held)
	shop.say("store")
	assert.Equal(t, "store", l.served(0))
}

func TestOffersConcessionsAndRanks(t *testing.T) {
	l := newLab(t)
	alias := map[string]string{}
	l.spec.Claims = func(_ *record, _ *sender, names *string) (claims []ledger.Claim) {
		for name := range strings.FieldsSeq(*names) {
			claims = append(claims, ledger.Claim{Kind: "name", Name: name + alias[name]})
		}
		return claims
	}
	l.spec.Concede = func(_ *record, offered, held *string, contested func(ledger.Claim) bool) *string {
		if held == nil || !strings.Contains(*offered, " ") {
			return nil
		}
		return new(strings.Join(slices.DeleteFunc(strings.Fields(*offered), func(name string) bool {
			return contested(ledger.Claim{Kind: "name", Name: name})
		}), " "))
	}
	l.spec.Rank = func(rec *record, _ *string) int { return -rec.ID }
	_, blog := l.ask("shop"), l.ask("blog")
	blog.say("shop sho")
	assert.Equal(t, "shop sho", l.served(0))
	assert.Equal(t, "[in:2 blog: name shop is held by in:1 shop]", l.problems())

	blog.say("sho")
	alias["sho"] = "p"
	l.act("look")
	assert.Equal(t, "sho", l.served(0), "the higher rank gives way")

	l.spec.Offers = func(_ *record, _ *sender, wants *string) iter.Seq[ledger.Offer[string]] {
		return slices.Values([]ledger.Offer[string]{{Request: wants}, {Request: new("spare"), Stopgap: true}})
	}
	l.act("look")
	assert.Equal(t, "spare sho", l.served(0))
	assert.Equal(t, "[in:1 shop: name shop is held by in:2 blog]", l.problems())
}

func TestOnlyClaimsOnHostsIgnoreCase(t *testing.T) {
	assert.Equal(t, []ledger.Claim{{Kind: "Host", Name: "a"}, {Kind: "path", Name: "A"}},
		ledger.Claims([]ledger.Claim{{Kind: "Host", Name: "A"}, {Kind: "path", Name: "A"}}))
}

func TestADraftChangesNothingUntilItIsEnacted(t *testing.T) {
	l := newLab(t)
	shop := l.ask("shop")
	l.before = func(opened *ledger.Ledger, table *table) {
		opened.Draft(nil, func() { assert.Equal(t, []string{"store"}, table.Served()) })
		assert.Equal(t, []string{"shop"}, table.Served())
		require.ErrorContains(t, opened.Commit(), "needs Decide first")
	}
	shop.say("store")
	assert.Equal(t, "store", l.served(0))
}

func TestAnAdoptedRequestIsHeld(t *testing.T) {
	l := newLab(t)
	l.ask("bad")
	l.before = func(_ *ledger.Ledger, table *table) {
		for rec := range table.Records() {
			for _, unit := range []hooks.Unit{"", "bad/0", "bad/7"} {
				rec.Sender(unit).Adopt(new("adopted"))
			}
		}
	}
	l.act("look")
	assert.Equal(t, "adopted", l.served(0))
}

// picky has the charm reject a relation's senders while any is served a name that starts with "no".
func (l *lab) picky() {
	l.options.Wary = true
	l.after = func(_ *ledger.Ledger, t *table) error {
		for rec := range t.Records() {
			if slices.ContainsFunc(rec.Senders, func(s *sender) bool { return s.Served() != nil && strings.HasPrefix(*s.Served(), "no") }) {
				t.Reject([][]*sender{rec.Senders}, ledger.Faultf("", "rejected"))
			}
		}
		t.Confirm()
		return nil
	}
}

func TestARejectedSenderFallsBackAndKeepsItsClaim(t *testing.T) {
	l := newLab(t)
	l.picky()
	thief, shop := l.ask("thief"), l.ask("shop", harness.Units(2))
	thief.say("shop")
	shop.say("no")
	assert.Equal(t, "thief shop", l.served(0))

	thief.say("thief")
	shop.unitSays(0, "zero")
	assert.Equal(t, "thief shop zero", l.served(0), "the news of another sender is tried by itself")
	assert.Equal(t, "[in:2 shop: rejected]", l.problems())

	l.after = nil
	shop.unitSays(1, "one")
	assert.Equal(t, "thief shop zero one", l.served(0))
	l.do(l.configure)
	assert.Equal(t, "thief no zero one", l.served(0), "a thorough hook offers it again")

	l.picky()
	l.act("look")
	assert.Equal(t, "thief shop zero", l.served(0), "neither grant was confirmed")
	assert.Equal(t, "[in:2 shop: rejected]", l.problems(), "the reason is given once")
	shop.say("store")
	assert.Equal(t, "thief store zero one", l.served(0))
}

func TestRejectingWhatWasConfirmedTakesItDown(t *testing.T) {
	l := newLab(t)
	l.options.Wary = true
	l.after = func(_ *ledger.Ledger, t *table) error { t.Confirm(); return nil }
	shop := l.ask("shop")
	shop.unitSays(0, "no")
	l.after = nil
	shop.say("store")
	shop.say("shop")
	l.picky()
	l.act("look")
	assert.Equal(t, "no", l.served(0), "the owner loses it")
	shop.unitSays(0, "zero")
	assert.Equal(t, "shop zero", l.served(0))
}
