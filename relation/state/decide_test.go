package state

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAClaimStaysWithItsHolderAndThenGoesToTheOldest(t *testing.T) {
	l := newLab(t).holding("blog", "b", "wiki", "w", "shop/0", "s")
	l.ask("wiki", "s")
	l.ask("blog", "s")
	holder := Relation{Endpoint: "in", ID: 3}
	assert.Equal(t, []Clash{{Relation{Endpoint: "in", ID: 1}, holder, "shop/0"}, {Relation{Endpoint: "in", ID: 2}, holder, "shop/0"}}, l.Decide(nil))
	assert.Equal(t, "accepted=b pending=s blocked", l.show("blog"))
	assert.Equal(t, &Fault{Cause: "name s is held by in:3 shop/0", Contested: "name", Holder: "in:3 shop/0", HolderEndpoint: "in"}, l.sender("blog").Blocked)
	l.commit()

	l.hear("shop/0", Seen[string]{Reading: Gone})
	l.hook()
	assert.Equal(t, "accepted=s", l.show("blog"))
	assert.Equal(t, []string{"in:2 wiki: name s is held by in:1 blog"}, l.problems())

	l.hear("wiki", Seen[string]{Reading: Empty})
	l.hook()
	assert.Equal(t, "empty", l.show("wiki"))
}

func TestTheOldestRelationWinsAcrossEndpoints(t *testing.T) {
	l := newLab(t)
	l.ask("shop", "a")
	other := &Endpoint[int]{Name: "other"}
	other.Rules.Claims = func(*Record[int], *Sender[int], Offer[int]) []Claim { return names("a") }
	other.Meet(0).Meet("db/0").Hear(Seen[int]{Request: new(1)}, false)
	l.Parts = append(l.Parts, other)
	l.Decide(nil)
	assert.Equal(t, []string{"in:1 shop: name a is held by other:0 db/0"}, l.problems())
}

func TestAReservedClaimHasNoHolder(t *testing.T) {
	l := newLab(t)
	l.ask("shop", "a")
	l.ask("blog", "b")
	assert.Empty(t, l.Decide([]Claim{{Kind: "name", Name: "a"}, {Kind: "name", Name: "b", Why: "is the dashboard's"}}))
	assert.Equal(t, []string{"in:1 shop: name a is reserved for the proxy itself", "in:2 blog: name b is the dashboard's"}, l.problems())
}

func TestBadDataKeepsAClaimAndABrokenRelationDoesNot(t *testing.T) {
	l := newLab(t).holding("shop", "a", "blog", "a")
	l.hear("shop", Seen[string]{Reading: Invalid, Fault: &Fault{Cause: "bad"}})
	l.hook()
	assert.Equal(t, "invalid accepted=a fault", l.show("shop"))
	assert.Equal(t, "pending=a blocked", l.show("blog"))

	l.record("shop").End()
	l.Decide(nil)
	assert.Equal(t, "accepted=a", l.show("blog"))
}

func TestAStickyClaimOutlastsAClearedBag(t *testing.T) {
	for _, lingers := range []bool{false, true} {
		l := newLab(t)
		l.Lingers, l.in.Rules.Sticky = lingers, true
		l.holding("shop", "a", "blog", "a")
		l.hear("shop", Seen[string]{Reading: Empty})
		l.hook()
		assert.Equal(t, "empty accepted=a", l.show("shop"), "lingers: %t", lingers)
		assert.Equal(t, "pending=a blocked", l.show("blog"), "lingers: %t", lingers)
	}
}

func TestTheProxysCheck(t *testing.T) {
	no, later := errors.New("no"), fmt.Errorf("the proxy is away: %w", ErrNotYet)
	for name, c := range map[string]struct {
		old, fresh      error
		want            string
		served, refused bool
	}{
		"both pass":                    {nil, nil, "accepted=b", true, false},
		"the new one is refused":       {nil, no, "accepted=a pending=b blocked", true, true},
		"the new one must wait":        {nil, later, "accepted=a pending=b", true, false},
		"neither can be checked":       {later, later, "accepted=a pending=b", true, false},
		"the old one has gone bad":     {no, later, "accepted=a pending=b blocked", false, true},
		"the new one replaces the bad": {no, nil, "accepted=b", true, false},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t).holding("shop", "a")
			l.in.Rules.Check = func(_ *record, _ *sender, r *string) error { return map[string]error{"a": c.old, "b": c.fresh}[*r] }
			l.ask("shop", "b")
			l.Decide(nil)
			assert.Equal(t, c.want, l.show("shop"))
			assert.Equal(t, c.served, l.sender("shop").Served() != nil)
			assert.Equal(t, c.refused, l.sender("shop").Refused())
		})
	}
}

func TestUnitsAreCheckedAgainWhenTheirApplicationChanges(t *testing.T) {
	l := newLab(t).holding("shop", "a", "shop/0", "")
	l.in.Rules.Check = func(rec *record, s *sender, _ *string) error {
		if s.Unit != "" && *rec.Sender("").Accepted == "a" {
			return errors.New("it loops")
		}
		return nil
	}
	l.Decide(nil)
	assert.Nil(t, l.sender("shop/0").Served())
	l.commit()
	l.ask("shop", "b")
	l.Decide(nil)
	assert.NotNil(t, l.sender("shop/0").Served())
	assert.Empty(t, l.problems())
}

func TestASecondOfferEndsAClashUnlessItIsAStopgap(t *testing.T) {
	for stopgap, want := range map[bool]string{false: "accepted=spare pending=a", true: "accepted=spare pending=a blocked"} {
		l := newLab(t).holding("shop", "a")
		l.in.Rules.Offers = func(_ *record, _ *sender, wants *string) iter.Seq[offer] {
			return slices.Values([]offer{{Request: wants}, {Request: new("spare"), Stopgap: stopgap}})
		}
		l.ask("blog", "a")
		l.Decide(nil)
		assert.Equal(t, "accepted=a", l.show("shop"))
		assert.Equal(t, want, l.show("blog"))
	}
}

func TestASenderMayConcedeWhatIsContested(t *testing.T) {
	l := newLab(t).holding("shop", "a", "blog", "b")
	meanwhile := map[string]*string{}
	l.in.Rules.Concede = func(rec *record, offered, served *string, contested func(Claim) bool) *string {
		meanwhile[rec.App] = served
		left := slices.DeleteFunc(strings.Fields(*offered), func(name string) bool { return contested(names(name)[0]) })
		if len(left) == 0 {
			return nil
		}
		return new(strings.Join(left, " "))
	}
	l.ask("blog", "a b c")
	l.ask("wiki", "a")
	l.Decide(nil)
	assert.Equal(t, "accepted=b c pending=a b c blocked", l.show("blog"))
	assert.Equal(t, "pending=a blocked", l.show("wiki"))
	assert.Equal(t, map[string]*string{"blog": new("b"), "wiki": nil}, meanwhile)
}

func TestOfHoldersThatComeToClashTheHigherRankGivesWay(t *testing.T) {
	for loser, rank := range map[string]func(*record, *string) int{
		"blog": nil,
		"shop": func(rec *record, _ *string) int { return -rec.ID },
	} {
		l := newLab(t).holding("shop", "a", "blog", "b")
		l.in.Rules.Rank = rank
		l.in.Rules.Claims = func(*record, *sender, offer) []Claim { return names("same") }
		l.Decide(nil)
		assert.Len(t, l.problems(), 1)
		assert.Nil(t, l.sender(loser).Accepted, loser)
	}
}

func TestALaterDecisionReplacesAnEarlierOne(t *testing.T) {
	l := newProxy(t, true).holding("shop", "a")
	l.ask("shop", "b")
	before := *l.sender("shop")
	l.Decide(nil)
	assert.Equal(t, "accepted=b published=a next=b", l.show("shop"))
	l.Decide(names("b"))
	assert.Equal(t, "accepted=a pending=b published=a blocked", l.show("shop"))
	l.Undo()
	assert.Equal(t, before, *l.sender("shop"))

	l.ask("shop", "c")
	l.Undo()
	assert.Equal(t, "accepted=a pending=c published=a", l.show("shop"), "there is nothing left to undo")
}

func TestAFollowerAcceptsOnlyWhatClaimsNothing(t *testing.T) {
	l := newLab(t).holding("shop", "a", "shop/0", "", "shop/1", "b")
	l.ask("shop", "c")
	l.ask("shop/0", " ")
	l.ask("shop/1", "")
	l.ask("blog", "d")
	l.ask("blog/0", "")
	l.Follow()
	assert.Equal(t, "accepted=a pending=c", l.show("shop"))
	assert.Equal(t, new(" "), l.sender("shop/0").Accepted)
	assert.Equal(t, new("b"), l.sender("shop/1").Accepted, "only the leader frees a claim")
	assert.Equal(t, "pending=d", l.show("blog"))
	assert.Equal(t, "accepted=", l.show("blog/0"))
	l.Undo()
	assert.Equal(t, "pending=", l.show("blog/0"))
}

func TestAFollowerMovesNothing(t *testing.T) {
	l := newProxy(t, true).holding("shop", "a")
	l.ask("shop", "b")
	l.ask("blog", "")
	l.Follow()
	assert.Equal(t, "accepted=a pending=b published=a", l.show("shop"))
	assert.Equal(t, "pending=", l.show("blog"), "an address is the leader's to give, even if it claims nothing")
}

func TestAnEndpointWithoutClaimsAcceptsAllByItself(t *testing.T) {
	l := newLab(t)
	l.in.Rules = Rules[string]{}
	l.ask("shop", "a")
	l.Decide(nil)
	assert.Equal(t, "pending=a", l.show("shop"))
	l.in.AcceptAll()
	l.Undo()
	assert.Equal(t, "accepted=a", l.show("shop"))
	l.ask("shop", "b")
	l.in.AcceptAll()
	assert.Equal(t, "accepted=b", l.show("shop"))

	l.in.Rules.Merge = func(accepted, fresh *string) *string { return new(*accepted + *fresh) }
	l.ask("shop", "c")
	l.ask("blog", "d")
	l.in.AcceptAll()
	l.in.AcceptAll()
	assert.Equal(t, "accepted=bc", l.show("shop"))
	assert.Equal(t, "accepted=d", l.show("blog"))
}

func TestSendersWithNoAddressSwapClaims(t *testing.T) {
	l := newLab(t).holding("shop", "a", "blog", "b")
	l.ask("shop", "b")
	l.ask("blog", "a")
	assert.Empty(t, l.Decide(nil))
	assert.Equal(t, "accepted=b", l.show("shop"))
	assert.Equal(t, "accepted=a", l.show("blog"))
}
