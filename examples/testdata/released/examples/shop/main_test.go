package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation/ingresstest"
	"github.com/holdfast-ingress/holdfast/workload/workloadtest"
)

func TestShopFollowsItsURL(t *testing.T) {
	m, container := harness.NewModel(t, "lab"), workloadtest.New(t, "shop")
	edge := ingresstest.DeployProxy(m, "edge")
	app := m.Deploy("shop", shop, harness.CharmDir("."), harness.Units(2), container.Pods())
	unit := app.Unit(1)
	m.Settle()
	assert.Equal(t, hooks.Waiting("no ingress URL yet"), unit.Status())

	rel := m.Relate("edge:ingress", "shop:ingress")
	m.Settle()
	assert.Equal(t, hooks.Active("serving at https://edge.test/lab-shop"), unit.Status())
	assert.Contains(t, container.In(unit).File("/srv/index.html"), "https://edge.test/lab-shop")
	assert.Equal(t, []string{"start shop"}, container.In(unit).Events(), "a new URL needs no restart")

	app.Configure(harness.Config{"port": 9090})
	m.Settle()
	assert.Equal(t, 9090, edge.Routes()[0].Port)

	rel.Remove()
	m.Settle()
	assert.Equal(t, hooks.Waiting("no ingress URL yet"), unit.Status())
}

func TestANewPodStartsWithTheLastGoodPort(t *testing.T) {
	m, container := harness.NewModel(t, "lab"), workloadtest.New(t, "shop")
	app := m.Deploy("shop", shop, harness.CharmDir("."), container.Pods())
	unit := app.Unit(0)
	m.Settle()

	app.Configure(harness.Config{"port": 70000})
	unit.Churn()
	m.Settle()
	assert.Equal(t, hooks.Blocked(`option port: expected at most 65534, got "70000"; no ingress URL yet`), unit.Status())
	assert.Equal(t, []string{"shop"}, container.In(unit).Running())
	assert.Contains(t, container.In(unit).Plan().Services["shop"].Command, "-p 8080")
}
