package relation_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
)

func TestASenderInThisModelMustGiveJujusNames(t *testing.T) {
	const model = `model: expected "lab", the model that Juju has it in, got "far"`
	v2App.refuses(t, []refused{
		{"model", `"far"`, model},
		{"name", `"store"`, `name: expected "shop", its name in Juju, got "store"`},
	})
	v1.refuses(t, []refused{
		{"model", "far", model},
		{"name", "store", `name: expected "shop", its name in Juju, got "store"`},
	})
	perUnit.refuses(t, []refused{
		{"model", "far", model},
		{"name", "db/1", `name: expected "db/0", its name in Juju, got "db/1"`},
	})
}

func labOnJuju(t *testing.T, version string, options ...harness.Option) *lab {
	l := emptyLab(t, harness.JujuVersion(version))
	l.edge = l.Deploy("edge", l.provide, append(options, harness.Peer("peers"))...)
	return l
}

func (l *lab) modelQuestions() (count int) {
	for _, run := range l.Runs() {
		count += len(slices.DeleteFunc(slices.Clone(run.Calls), func(c harness.Call) bool { return c.Tool != "relation-model-get" }))
	}
	return count
}

func TestOnlyASenderInAnotherModelNamesItself(t *testing.T) {
	for version, questions := range map[string]int{"3.6.9": 2, "3.6.1": 0} {
		t.Run(version, func(t *testing.T) {
			l := labOnJuju(t, version)
			far, near := l.ask("shop", 1, harness.FromModel("far")), l.ask("blog", 1)
			far.say(bag{"model": `"far"`, "name": `"store"`})
			near.say(bag{"name": `"news"`})
			assert.Equal(t, []string{"far-store shop-0:8080", "lab-blog blog-0:8080"}, l.served())
			assert.NotEmpty(t, far.report().Foreign)
			assert.Empty(t, near.report().Foreign)
			assert.Equal(t, "name", near.problem().Field)
			assert.Equal(t, questions, l.modelQuestions())
		})
	}
}

func TestAConsumedOfferIsInAnotherModelWhateverItsName(t *testing.T) {
	l := labOnJuju(t, "3.6.9", abroad)
	shop := l.ask("shop", 1)
	shop.say(bag{"name": `"store"`})
	assert.Equal(t, "shop", shop.report().App)
	assert.Equal(t, l.UUID(), shop.report().Foreign)
	assert.Equal(t, []string{"lab-store shop-0:8080"}, l.served())
}

func TestEachRelationsModelIsAskedOnce(t *testing.T) {
	l := newLab(t, harness.Units(2))
	shop := l.ask("shop", 3)
	l.askPerUnit("db", 2, nil)
	l.Settle()
	shop.say(bag{"port": "81"})
	l.edge.Elect(1)
	l.edge.Refresh(l.provide)
	l.UpdateStatus()
	l.Settle()
	require.Len(t, l.served(), 3)
	assert.Equal(t, 2, l.modelQuestions())
}

func TestNothingIsAcceptedUntilJujuNamesTheModel(t *testing.T) {
	l := newLab(t)
	db := l.relate("per-unit", "db")
	l.Settle()
	l.edge.Leader().FailTool("per-unit-relation-changed", "relation-model-get", "connection is shut down")
	db.unitSays(0, bag{"model": "lab", "name": "db/0", "host": "db-0", "port": "9090"})
	assert.Empty(t, l.routes())
	assert.Equal(t, hooks.Active("1 relation unreadable"), l.status())

	l.UpdateStatus()
	l.Settle()
	assert.Equal(t, perUnit.answer, db.answer())
}
