package relation_test

import (
	"errors"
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

func TestAClaimStaysWithItsHolderUntilItLetsGo(t *testing.T) {
	for name, letGo := range map[string]func(workload){
		"it breaks the relation": func(w workload) { w.rel.Remove() },
		"it clears its bag":      func(w workload) { w.rel.ReplaceAppBag(w.App, nil) },
		"it takes another name":  func(w workload) { w.rel.SetAppBag(w.App, bag{"name": `"store"`}) },
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t, abroad)
			blog, shop := l.ask("blog", 1), l.ask("shop", 1) // the newcomer's relation is the older
			l.Settle()
			blog.say(bag{"name": `"shop"`})
			assert.Equal(t, relation.Problem{
				Relation: blog.id(), Sender: "blog", Cause: "prefix lab-shop is held by ingress:2 shop", Contested: "prefix", Holder: "ingress:2 shop",
				HolderEndpoint: "ingress", Held: true,
			}, blog.problem())
			assert.Equal(t, []string{"lab-blog blog-0:8080", "lab-shop shop-0:8080"}, l.served())

			letGo(shop)
			l.Settle()
			assert.Contains(t, l.served(), "lab-shop blog-0:8080")
			assert.Equal(t, answerFor("lab-shop"), blog.answer())
			assert.Equal(t, hooks.StatusActive, l.status().Name)
		})
	}
}

func TestAHeldRouteKeepsItsClaim(t *testing.T) {
	l, shop := v2App.start(t, abroad)
	shop.say(bag{"port": "banana"})
	rival := l.ask("rival", 1)
	rival.say(bag{"name": `"shop"`})
	assert.Equal(t, "ingress:1 shop", rival.problem().Holder)
	assert.Equal(t, []route{v2App.route}, l.routes())
	assert.Empty(t, rival.answer())
}

func TestTwoApplicationsSwapNames(t *testing.T) {
	l := newLab(t, abroad)
	shop, blog := l.ask("shop", 1), l.ask("blog", 1)
	l.Settle()
	shop.say(bag{"name": `"blog"`})
	require.Equal(t, "ingress:2 blog", shop.problem().Holder)
	blog.say(bag{"name": `"shop"`})
	assert.Equal(t, []string{"lab-blog shop-0:8080", "lab-shop blog-0:8080"}, l.served())
	assert.Equal(t, answerFor("lab-blog"), shop.answer())
	assert.Equal(t, answerFor("lab-shop"), blog.answer())
	assert.Equal(t, hooks.Active(""), l.status())
}

func TestATieGoesToTheLowestID(t *testing.T) {
	l := oldLab(t, abroad)
	l.ask("shop", 1)
	rival := l.ask("rival", 1)
	rival.say(bag{"name": `"shop"`})
	l.edge.Refresh(l.provide)
	l.Settle()
	assert.Equal(t, "ingress:1 shop", rival.problem().Holder)
}

func TestAnUnreadableHolderIsServedButYields(t *testing.T) {
	l := newLab(t)
	old := l.ask("old", 1, harness.FromModel("far"))
	old.say(bag{"name": `"shop"`})
	old.rel.SetUnreadable(true)
	l.edge.Leader().RunAction("resync", nil)
	assert.True(t, old.report().Unreadable)
	assert.Equal(t, []string{"lab-shop old-0:8080"}, l.served())

	shop := l.ask("shop", 1)
	l.Settle()
	assert.Equal(t, []string{"lab-shop shop-0:8080"}, l.served())
	assert.Equal(t, answerFor("lab-shop"), shop.answer())
	assert.Equal(t, hooks.Active("1 relation unreadable"), l.status())
}

func TestPrefixesAreClaimedAcrossEndpoints(t *testing.T) {
	l, _ := perUnit.start(t, abroad)
	rival := l.ask("rival", 1)
	rival.say(bag{"name": `"db-0"`})
	assert.Equal(t, "prefix lab-db-0 is held by per-unit:1 db/0", rival.problem().Cause)
}

func TestATCPPortHasOneHolder(t *testing.T) {
	l := newLab(t)
	l.reserved = []relation.Claim{{Kind: "TCP port", Name: "443"}}
	db := l.askPerUnit("db", 1, bag{"mode": "tcp"})
	l.Settle()
	rival := l.askPerUnit("rival", 1, bag{"mode": "tcp"})
	l.Settle()
	assert.Equal(t, "TCP port 9090 is held by per-unit:1 db/0", rival.problem().Cause)

	db.unitSays(0, bag{"port": "443"})
	assert.Equal(t, "TCP port 443 is reserved for the proxy itself", db.problem().Cause)
	assert.Equal(t, []string{"lab-db-0 db-0:9090"}, l.served())
}

func TestAPolicyRefusesOrPostponesARequest(t *testing.T) {
	l, shop := v2App.start(t)
	verdict := errors.New("port 22 is not for the web")
	l.policy.Check = func(r route) error {
		if r.Port == 22 {
			return verdict
		}
		return nil
	}
	shop.say(bag{"port": "22"})
	assert.Equal(t, "port 22 is not for the web", shop.problem().Cause)
	assert.Equal(t, []route{v2App.route}, l.routes())

	verdict = relation.ErrNotYet
	l.UpdateStatus()
	l.Settle()
	assert.Equal(t, hooks.StatusActive, l.status().Name)
	assert.Equal(t, []route{v2App.route}, l.routes())

	verdict = nil
	l.UpdateStatus()
	l.Settle()
	assert.Equal(t, []string{"lab-shop shop-0:22"}, l.served())
}

func TestAClaimIsSharedByThoseWhoAgree(t *testing.T) {
	l := newLab(t)
	l.policy.Claims = func(r route) []relation.Claim {
		return []relation.Claim{{Kind: "listener", Name: "web", Share: string(r.Scheme)}}
	}
	l.ask("shop", 1)
	l.ask("blog", 1)
	l.Settle()
	rpc := l.ask("rpc", 1)
	rpc.say(bag{"scheme": `"h2c"`})
	assert.Len(t, l.routes(), 2)
	assert.Contains(t, rpc.problem().Cause, "listener web is held by ingress:")
}

func TestARouteKeepsThePlaceThatItGot(t *testing.T) {
	l := newLab(t)
	l.policy.Places = func(r route) iter.Seq[relation.Place] {
		if r.Place.Port != 0 {
			return slices.Values([]relation.Place{r.Place})
		}
		return slices.Values([]relation.Place{{Port: 20000}, {Port: 20001}})
	}
	l.policy.Claims = func(r route) []relation.Claim {
		return []relation.Claim{{Kind: "port", Name: strconv.Itoa(r.Place.Port)}}
	}
	var dbs []workload
	for _, name := range []string{"first", "second", "third"} {
		dbs = append(dbs, l.askPerUnit(name, 1, bag{"mode": "tcp"}))
		l.Settle()
	}
	assert.Contains(t, dbs[2].problem().Cause, "is held by")

	dbs[0].rel.Remove()
	l.Settle()
	ports := map[string]int{}
	for _, r := range l.routes() {
		ports[r.App] = r.Place.Port
	}
	assert.Equal(t, map[string]int{"second": 20001, "third": 20000}, ports)
}

func TestARefusedBackendBlocksWhoeverBringsItAbout(t *testing.T) {
	l := newLab(t)
	l.policy.Check = func(r relation.Route) error {
		if slices.Contains(r.Hosts, "localhost") && r.Port == 80 {
			return errors.New("it loops")
		}
		return nil
	}
	shop := l.ask("shop", 1)
	host := func(name string) {
		shop.rel.SetUnitBag(shop.Unit(0), bag{"host": strconv.Quote(name)})
		l.Settle()
	}
	host("localhost")
	shop.say(bag{"port": "80"})
	assert.Equal(t, "shop", shop.problem().Sender)
	assert.Equal(t, []string{"lab-shop localhost:8080"}, l.served())

	host("shop-0")
	host("localhost")
	assert.Equal(t, "shop/0", shop.problem().Sender)
	assert.Equal(t, []string{"lab-shop shop-0:80"}, l.served())

	shop.say(bag{"port": "8080"})
	assert.Equal(t, []string{"lab-shop localhost:8080"}, l.served())
	assert.Equal(t, hooks.StatusActive, l.status().Name)
}
