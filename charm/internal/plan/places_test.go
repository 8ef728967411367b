package plan_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-ingress/holdfast/charm/internal/fake"
	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/harness"
)

func TestAnOperatorsPathIsAClaimLikeAnyOther(t *testing.T) {
	s := fake.NewStory(t, 1, harness.Config{"external_hostname": "gw.test"})
	shop, blog := s.Ask("shop", nil), s.Ask("blog", nil)
	s.Configure(harness.Config{"routes": "lab-shop: {path: /lab-blog, allow: 192.0.2.0/24}"})
	assert.Equal(t, "blocked: ingress:1 shop: address /lab-blog is held by ingress:2 blog", s.Status())
	assert.Equal(t, "http://gw.test/lab-shop", s.URL(shop))
	assert.Contains(t, string(s.Edge.Container(0).Loaded), "192.0.2.0/24", "the allow list applies where the route still is")

	shop.Send(harness.Bag{"port": "9090"})
	s.Settle()
	assert.Contains(t, string(s.Edge.Container(0).Loaded), "shop-0.test:9090", "and so do its own changes")

	blog.Remove()
	s.Settle()
	assert.Equal(t, "http://gw.test/lab-blog", s.URL(shop))
	assert.Equal(t, "active: Serving at http://gw.test", s.Status())
}

func TestSettingsReachAHeldRoute(t *testing.T) {
	s := fake.NewStory(t, 1, harness.Config{"external_hostname": "gw.test"})
	shop := s.Ask("shop", nil)
	shop.Send(harness.Bag{"port": "banana"})
	s.Settle()
	s.Configure(harness.Config{"routes": "lab-shop: {host: shop.test, path: /}"})
	assert.Equal(t, "http://shop.test/", s.URL(shop))
	s.Configure(harness.Config{"routes": "", "routing_mode": "subdomain"})
	assert.Equal(t, "http://lab-shop.gw.test/", s.URL(shop))
}

func TestASparePortIsKeptForLife(t *testing.T) {
	s := fake.NewStory(t, 2, harness.Config{"external_hostname": "gw.test", "tcp_port_range": "20000-20001"})
	db := s.AskTCP("db", 4, "5432")
	assert.JSONEq(t, `{"db/0": {"url": "gw.test:5432"}, "db/1": {"url": "gw.test:20000"}, "db/2": {"url": "gw.test:20001"}}`,
		db.AppBag(s.Edge.App)["ingress"])
	assert.Equal(t, "blocked: ingress-per-unit:1 db/3: TCP port 5432 is held by ingress-per-unit:1 db/0", s.Status())

	db.App.Unit(0).Remove()
	s.Configure(harness.Config{"tcp_port_range": ""})
	s.Edge.Elect(1)
	s.Settle()
	assert.JSONEq(t, `{"db/3": {"url": "gw.test:5432"}, "db/1": {"url": "gw.test:20000"}, "db/2": {"url": "gw.test:20001"}}`,
		db.AppBag(s.Edge.App)["ingress"])
}

func TestOneUnitMayHaveTwoTCPPorts(t *testing.T) {
	s := fake.NewStory(t, 1, harness.Config{"external_hostname": "gw.test"})
	ldap := s.AskTCP("ldap", 1, "3893")
	second := s.Relate("edge:"+plan.PerUnitEndpoint, "ldap:ldaps")
	second.SetUnitBag(ldap.App.Unit(0), harness.Bag{"model": "lab", "name": "ldap/0", "host": "ldap0.test", "port": "3894", "mode": "tcp"})
	s.Settle()
	assert.JSONEq(t, `{"ldap/0": {"url": "gw.test:3894"}}`, second.AppBag(s.Edge.App)["ingress"])
	assert.Len(t, s.Edge.Service.Spec.Ports, 4)
}

func TestAnOptionCannotTakeAHeldPort(t *testing.T) {
	s := fake.NewStory(t, 1, harness.Config{"external_hostname": "gw.test"})
	db := s.AskTCP("db", 1, "5432")
	s.Configure(harness.Config{"http_port": 5432})
	assert.Equal(t, "blocked: option http_port: port 5432 is held by ingress-per-unit:1 db/0", s.Status())
	db.Remove()
	s.Settle()
	assert.Equal(t, "active: Serving at http://gw.test:5432", s.Status())
}

func TestNoRelationGetsThePodsOwnPorts(t *testing.T) {
	s := fake.NewStory(t, 1, nil)
	for _, port := range []string{"80", "443", "8082", "18082", "18083", "38813"} {
		n := s.AskTCP("db"+port, 1, port)
		assert.Contains(t, s.Status(), "blocked", port)
		assert.Empty(t, n.AppBag(s.Edge.App), port)
		n.Remove()
		s.Settle()
	}
}
