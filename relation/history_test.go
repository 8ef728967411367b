package relation_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-ingress/holdfast/hooks"
)

// inherit has the provider take over from a charm that left this answer.
func inherit(l *lab, w workload, answer string) {
	w.rel.SetAppBag(l.edge, bag{"ingress": answer})
	l.Settle()
	l.edge.Refresh(l.provide)
	l.Settle()
}

func TestAnEarlierCharmsURLStaysUntilARequestIsAccepted(t *testing.T) {
	const left = "url: http://old.test/lab-shop\n"
	l := oldLab(t)
	shop := l.ask("shop", 1)
	shop.say(bag{"port": "banana"})
	inherit(l, shop, left)
	l.UpdateStatus()
	l.Settle()
	assert.Equal(t, "port", shop.problem().Field)
	assert.Equal(t, left, shop.answer())

	shop.say(bag{"port": "8080"})
	assert.Equal(t, answerFor("lab-shop"), shop.answer())
}

func TestAnEarlierCharmsMapKeepsItsInvalidUnit(t *testing.T) {
	l := oldLab(t)
	db := l.askPerUnit("db", 2, nil)
	db.unitSays(1, bag{"port": "banana"})
	inherit(l, db, "db/0:\n  url: http://old.test/0\ndb/1:\n  url: http://old.test/1\n")
	assert.Equal(t, `{"db/0": `+answerFor("lab-db-0")+`, "db/1": {"url": "http://old.test/1"}}`, db.answer())
}

func TestVersion1sYAMLBecomesJSON(t *testing.T) {
	l := oldLab(t)
	shop := v1.ask(l)
	inherit(l, shop, "url: http://edge.test/lab-shop\n")
	assert.Equal(t, v1.answer, shop.answer())
}

func TestAnAdoptedRouteIsHeld(t *testing.T) {
	for name, c := range map[string]struct {
		port   int
		says   bag
		served []string
	}{
		"under an invalid bag":        {81, bag{"port": "banana"}, []string{"lab-shop shop-0:81"}},
		"but a valid bag replaces it": {81, nil, []string{"lab-shop shop-0:8080"}},
		"unless it is invalid itself": {0, bag{"port": "banana"}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			l := oldLab(t)
			shop := l.ask("shop", 1)
			shop.say(c.says)
			l.adopt = []route{{Relation: hooks.Relation{Endpoint: "ingress", ID: 1}, Prefix: "lab-shop", Hosts: []string{"shop-0"}, Port: c.port}}
			inherit(l, shop, v2App.answer)
			assert.Equal(t, c.served, l.served())
		})
	}
}

func TestLostStateDeletesNoURL(t *testing.T) {
	l := newLab(t)
	shop, blog := l.ask("shop", 1), l.ask("blog", 1)
	l.Settle()
	shop.say(bag{"port": "banana"})
	l.edge.Leader().ReplaceState(nil)
	l.UpdateStatus()
	l.Settle()
	assert.Contains(t, l.served(), "lab-blog blog-0:8080")
	assert.Equal(t, answerFor("lab-blog"), blog.answer())
	assert.Equal(t, answerFor("lab-shop"), shop.answer())
}

func TestOurOwnBagIsRepaired(t *testing.T) {
	l, shop := v2App.start(t)
	shop.rel.ReplaceAppBag(l.edge, nil)
	l.UpdateStatus()
	l.Settle()
	assert.Equal(t, v2App.answer, shop.answer())
}
