package relation_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation"
)

func picky(r route) error {
	switch {
	case r.Port == 22:
		return errors.New("no SSH here")
	case slices.Contains(r.Hosts, "nowhere"):
		return errors.New("host not found")
	}
	return nil
}

// inBothWays runs a story on a provider that refuses routes before it accepts them,
// and on one that does so afterwards.
func inBothWays(t *testing.T, story func(t *testing.T, l *lab)) {
	t.Run("Check", func(t *testing.T) {
		l := newLab(t, abroad)
		l.policy.Check = picky
		story(t, l)
	})
	t.Run("Reject", func(t *testing.T) {
		l := newLab(t, abroad)
		l.reject = picky
		story(t, l)
	})
}

func TestARefusedRequestLeavesTheLastGoodRoute(t *testing.T) {
	inBothWays(t, func(t *testing.T, l *lab) {
		shop := l.ask("shop", 1)
		l.Settle()
		shop.say(bag{"port": "22", "name": `"store"`})
		for _, event := range []func(){func() {}, l.UpdateStatus, l.edge.Leader().Churn} {
			event()
			l.Settle()
			assert.Equal(t, relation.Problem{Relation: shop.id(), Sender: "shop", Cause: "no SSH here", Held: true}, shop.problem())
			assert.Equal(t, []string{"lab-shop shop-0:8080"}, l.served())
			assert.Equal(t, answerFor("lab-shop"), shop.answer())
		}
		shop.unitSays(0, bag{"host": `"moved"`})
		assert.Equal(t, []string{"lab-shop moved:8080"}, l.served())

		shop.say(bag{"port": "81"})
		assert.Equal(t, []string{"lab-store moved:81"}, l.served())
		assert.Equal(t, hooks.Active(""), l.status())
	})
}

func TestARefusedHostBlocksItsUnit(t *testing.T) {
	inBothWays(t, func(t *testing.T, l *lab) {
		shop := l.ask("shop", 2)
		l.Settle()
		shop.unitSays(1, bag{"host": `"nowhere"`})
		shop.say(bag{"port": "81"})
		shop.unitSays(0, bag{"host": `"moved"`})
		assert.Equal(t, "shop/1", shop.problem().Sender)
		assert.Equal(t, []string{"lab-shop moved,shop-1:81"}, l.served())

		shop.Scale(1)
		l.Settle()
		assert.Equal(t, hooks.Active(""), l.status())
	})
}

func TestARefusedFirstRequestGetsNothingUntilEitherBagMendsIt(t *testing.T) {
	inBothWays(t, func(t *testing.T, l *lab) {
		shop, blog := l.ask("shop", 1), l.ask("blog", 1)
		shop.rel.SetAppBag(shop.App, bag{"port": "22"})
		blog.unitSays(0, bag{"host": `"nowhere"`})
		assert.Equal(t, "no SSH here", shop.problem().Cause)
		assert.Equal(t, "host not found", blog.problem().Cause)
		assert.Empty(t, l.routes())
		assert.Empty(t, shop.answer()+blog.answer())

		shop.say(bag{"port": "80"})
		blog.unitSays(0, bag{"host": `"blog-0"`})
		assert.Equal(t, []string{"lab-shop shop-0:80", "lab-blog blog-0:8080"}, l.served())
	})
}

func TestARouteThatTheProxyComesToRefuseIsTakenDownAndComesBack(t *testing.T) {
	l, shop := v2App.start(t)
	l.reject = func(route) error { return errors.New("not today") }
	l.UpdateStatus()
	l.Settle()
	assert.False(t, shop.problem().Held)
	assert.Empty(t, shop.answer())

	l.reject = nil
	l.UpdateStatus()
	l.Settle()
	assert.Equal(t, v2App.answer, shop.answer())
}

func TestARequestThatCameWhileTheProxyWasAwayCanStillBeRejected(t *testing.T) {
	l, shop := v2App.start(t)
	l.failure = errors.New("cannot reach the proxy")
	shop.say(bag{"port": "81"})
	shop.say(bag{"port": "22"})
	l.failure, l.reject = nil, picky
	l.UpdateStatus()
	l.Settle()
	assert.Equal(t, []route{v2App.route}, l.routes())
}

func TestARejectedMoveKeepsItsClaimFromThoseWhoWait(t *testing.T) {
	l := newLab(t, abroad)
	l.reject = picky
	thief, shop := l.ask("thief", 1), l.ask("shop", 1)
	l.Settle()
	thief.say(bag{"name": `"shop"`})
	shop.say(bag{"name": `"store"`, "port": "22"})
	assert.Equal(t, []string{"lab-thief thief-0:8080", "lab-shop shop-0:8080"}, l.served())
}

func TestRejectingTwinsOrOneUnit(t *testing.T) {
	l, first := v2App.start(t)
	second, db := first.again("ingress"), l.askPerUnit("db", 2, nil)
	l.reject = picky
	l.Settle()
	first.say(bag{"port": "22"})
	second.say(bag{"port": "22"})
	db.unitSays(0, bag{"port": "22"})
	db.unitSays(1, bag{"port": "81"})
	assert.Equal(t, []string{"lab-shop shop-0:8080", "lab-db-0 db-0:9090", "lab-db-1 db-1:81"}, l.served())
	assert.Equal(t, "no SSH here", second.problem().Cause)
}

func TestAPolicyThatCountsHostsRefusesOnlyTheOneTooMany(t *testing.T) {
	l := newLab(t)
	l.policy.Check = func(r route) error {
		if len(r.Hosts) < 1 || len(r.Hosts) > 2 {
			return errors.New("expected one host or two")
		}
		return nil
	}
	shop := l.ask("shop", 2)
	l.Settle()
	shop.Scale(3)
	shop.unitSays(2, bag{"host": `"another"`})
	assert.Equal(t, "shop/2", shop.problem().Sender)
	assert.Equal(t, []string{"lab-shop shop-0,shop-1:8080"}, l.served())
}

func TestAHostIsJudgedWithTheRequestThatIsServed(t *testing.T) {
	l := newLab(t, abroad)
	var loops bool
	l.policy.Check = func(r route) error {
		if loops && r.Port == 8080 && slices.Contains(r.Hosts, "localhost") {
			return errors.New("it loops")
		}
		return nil
	}
	shop := l.ask("shop", 1)
	l.ask("blog", 1)
	l.Settle()
	loops = true
	shop.say(bag{"name": `"blog"`, "port": "81"}) // The name is taken, so port 8080 stays.
	shop.unitSays(0, bag{"host": `"localhost"`})
	assert.NotContains(t, l.served(), "lab-shop localhost:8080")
	l.UpdateStatus()
	l.Settle()
	assert.NotContains(t, l.served(), "lab-shop localhost:8080")

	shop.say(bag{"name": `"shop"`})
	assert.Contains(t, l.served(), "lab-shop localhost:81")
	assert.Equal(t, hooks.Active(""), l.status())
}
