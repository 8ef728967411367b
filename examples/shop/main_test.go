package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation"
)

// proxy is the least that provides ingress: it gives every route a URL.
func proxy(h *hooks.Hook) error {
	p, err := relation.ProvideIngress(h, "ingress")
	if err != nil {
		return err
	}
	p.Publish(func(r relation.Route) string { return "https://gateway.test/" + r.Prefix })
	return p.Commit()
}

func TestShopFollowsItsURL(t *testing.T) {
	m := harness.NewModel(t, "lab")
	m.Deploy("edge", proxy)
	app := m.Deploy("shop", shop, harness.CharmDir("."), harness.Units(2))
	m.Settle()
	assert.Equal(t, hooks.Waiting("no ingress URL yet"), app.Unit(1).Status())

	rel := m.Relate("edge:ingress", "shop:ingress")
	m.Settle()
	assert.Equal(t, hooks.Active("serving at https://gateway.test/lab-shop"), app.Unit(1).Status())

	app.Configure(harness.Config{"port": 70000})
	m.Settle()
	assert.Equal(t, hooks.StatusBlocked, app.Unit(1).Status().Name)
	assert.Equal(t, "8080", rel.AppBag(app)["port"])

	app.Configure(harness.Config{"port": 9090})
	m.Settle()
	assert.Equal(t, "9090", rel.AppBag(app)["port"])

	rel.Remove()
	m.Settle()
	assert.Equal(t, hooks.Waiting("no ingress URL yet"), app.Unit(1).Status())
}
