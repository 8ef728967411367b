package reader

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation"
	"github.com/holdfast-ingress/holdfast/relation/ingresstest"
)

func TestRequireIngressKeepsTheLastGoodRequestAndAnswer(t *testing.T) {
	var in relation.Ingress
	port, invalid := 8080, false
	m := harness.NewModel(t, "lab")
	edge := ingresstest.DeployProxy(m, "edge")
	m.Deploy("shop", func(h *hooks.Hook) (err error) {
		in, err = relation.RequireIngress(h, "ingress", relation.Request{Host: "shop.test", Port: port})
		invalid = errors.Is(err, relation.ErrInvalidRequest)
		if invalid {
			return nil
		}
		return err
	})
	rel := m.Relate("edge:ingress", "shop:ingress")
	m.Settle()
	assert.Equal(t, "https://edge.test/lab-shop", in.URL)
	assert.False(t, invalid)

	port = 70000
	m.UpdateStatus()
	m.Settle()
	assert.True(t, invalid)
	assert.Equal(t, "https://edge.test/lab-shop", in.URL)
	assert.Equal(t, []int{8080}, ports(edge.Routes()))

	edge.Pause()
	rel.SetAppBag(edge.App, harness.Bag{"ingress": "banana"})
	m.Settle()
	assert.Equal(t, "https://edge.test/lab-shop", in.URL)
	assert.Len(t, in.Problems, 1)
}

func TestRequirePerUnitGivesEachUnitAURL(t *testing.T) {
	urls := map[string]bool{}
	m := harness.NewModel(t, "lab")
	ingresstest.DeployProxy(m, "edge")
	m.Deploy("db", withLedger(relation.Options{}, func(l *relation.Ledger) error {
		in, err := l.RequirePerUnit("ingress", relation.Request{Port: 8080})
		urls[in.URL] = true
		return err
	}), harness.Units(2))
	m.Relate("edge:ingress-per-unit", "db:ingress")
	m.Settle()
	assert.Equal(t, map[string]bool{"": true, "https://edge.test/lab-db-0": true, "https://edge.test/lab-db-1": true}, urls)
}
