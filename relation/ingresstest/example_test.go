package ingresstest_test

import (
	"fmt"
	"testing"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation"
	"github.com/holdfast-ingress/holdfast/relation/ingresstest"
)

// Either side would be the charm under test.
func Example() {
	m := harness.NewModel(new(testing.T), "lab")
	edge := ingresstest.DeployProxy(m, "edge")
	shop := ingresstest.DeployRequirer(m, "shop", relation.Request{Port: 8080}, harness.Units(2))
	m.Relate("edge:ingress", "shop:ingress")
	m.Settle()
	fmt.Println(shop.URL(1))

	shop.Corrupt(hooks.Bag{"port": "banana"})
	edge.SetBase("http://front.test/apps/")
	m.UpdateStatus()
	m.Settle()
	fmt.Println(shop.URL(1), edge.Routes()[0].Port, edge.Leader().Status().Name)

	shop.Ask(relation.Request{Port: 9090})
	m.Settle()
	fmt.Println(shop.URL(1), edge.Routes()[0].Port, edge.Leader().Status().Name)
	// Output:
	// https://edge.test/lab-shop
	// http://front.test/apps/lab-shop 8080 blocked
	// http://front.test/apps/lab-shop 9090 active
}

func ExampleDeployPerUnitRequirer() {
	m := harness.NewModel(new(testing.T), "lab")
	ingresstest.DeployProxy(m, "edge")
	db := ingresstest.DeployPerUnitRequirer(m, "db", relation.Request{Port: 5432, TCP: true})
	m.Relate("edge:ingress-per-unit", "db:ingress")
	m.Settle()
	db.Scale(2)
	m.Settle()
	fmt.Println(db.URL(0), db.URL(1))
	// Output: edge.test:5432 edge.test:20000
}
