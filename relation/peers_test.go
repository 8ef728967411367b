package relation_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
)

func TestOneUnitKeepsTheTableInThePeerBagToo(t *testing.T) {
	l, shop := v2App.start(t)
	shop.say(bag{"port": "banana"})
	l.edge.Leader().ReplaceState(nil)
	l.UpdateStatus()
	l.Settle()
	assert.Equal(t, []route{v2App.route}, l.routes())
}

func TestANewReplicaHoldsTheLeadersRoutesAndCanLead(t *testing.T) {
	l, shop := v2App.start(t)
	shop.say(bag{"port": "banana"})
	l.edge.Scale(2)
	l.Settle()
	assert.Equal(t, []string{"lab-shop shop-0:8080"}, l.servedBy(l.edge.Unit(1)))
	assert.Equal(t, l.status(), l.edge.Unit(1).Status())

	l.edge.Elect(1)
	l.UpdateStatus()
	l.Settle()
	assert.Equal(t, []route{v2App.route}, l.routes())
	assert.Equal(t, v2App.answer, shop.answer())
}

func TestReplicasAgreeOnAContestedClaimInAnyOrder(t *testing.T) {
	for seed := range uint64(20) {
		l := emptyLab(t)
		l.Model = harness.NewModel(t, "lab", harness.Seed(seed))
		l.edge = l.Deploy("edge", l.provide, harness.Peer("peers"), harness.Units(3))
		l.Settle()
		l.ask("shop", 1)
		l.ask("rival", 1).say(bag{"name": `"shop"`})
		require.Len(t, l.served(), 1)
		for _, unit := range l.edge.Units() {
			assert.Equal(t, l.served(), l.servedBy(unit), "seed %d", seed)
			assert.Equal(t, l.status(), unit.Status(), "seed %d", seed)
		}
	}
}

func TestADyingLeaderChangesNothing(t *testing.T) {
	l := newLab(t, harness.Units(2))
	shop, db := l.ask("shop", 2), l.askPerUnit("db", 2, nil)
	l.edge.Elect(1)
	l.Settle()
	dying, served, units := l.edge.Unit(1), l.served(), db.answer()
	require.Len(t, served, 3)

	var broken int
	l.Observe(func(run harness.Run) {
		if run.Event.Kind == hooks.RelationBroken {
			broken++
		}
		assert.Equal(t, served, l.servedBy(dying), run)
		assert.Equal(t, answerFor("lab-shop"), shop.answer(), run)
		assert.Equal(t, units, db.answer(), run)
	})
	l.edge.Scale(1)
	l.Settle()
	assert.Equal(t, 2, broken)
	assert.Equal(t, served, l.served())
}
