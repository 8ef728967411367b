package charm

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-ingress/holdfast/harness"
)

func TestAnOperatorsPathIsAClaimLikeAnyOther(t *testing.T) {
	s := newStory(t, 1, harness.Config{"external_hostname": "gw.test"})
	shop, blog := s.ask("shop", nil), s.ask("blog", nil)
	s.configure(harness.Config{"routes": "lab-shop: {path: /lab-blog, allow: 192.0.2.0/24}"})
	assert.Equal(t, "blocked: ingress:1 shop: address /lab-blog is held by ingress:2 blog", s.status())
	assert.Equal(t, "http://gw.test/lab-shop", s.url(shop))
	assert.Contains(t, string(s.edge.container(0).loaded), "192.0.2.0/24", "the allow list applies where the route still is")

	shop.send(harness.Bag{"port": "9090"})
	s.Settle()
	assert.Contains(t, string(s.edge.container(0).loaded), "shop-0.test:9090", "and so do its own changes")

	blog.Remove()
	s.Settle()
	assert.Equal(t, "http://gw.test/lab-blog", s.url(shop))
	assert.Equal(t, "active: Serving at http://gw.test", s.status())
}

func TestSettingsReachAHeldRoute(t *testing.T) {
	s := newStory(t, 1, harness.Config{"external_hostname": "gw.test"})
	shop := s.ask("shop", nil)
	shop.send(harness.Bag{"port": "banana"})
	s.Settle()
	s.configure(harness.Config{"routes": "lab-shop: {host: shop.test, path: /}"})
	assert.Equal(t, "http://shop.test/", s.url(shop))
	s.configure(harness.Config{"routes": "", "routing_mode": "subdomain"})
	assert.Equal(t, "http://lab-shop.gw.test/", s.url(shop))
}

func TestASparePortIsKeptForLife(t *testing.T) {
	s := newStory(t, 2, harness.Config{"external_hostname": "gw.test", "tcp_port_range": "20000-20001"})
	db := s.askTCP("db", 4, "5432")
	assert.JSONEq(t, `{"db/0": {"url": "gw.test:5432"}, "db/1": {"url": "gw.test:20000"}, "db/2": {"url": "gw.test:20001"}}`,
		db.AppBag(s.edge.App)["ingress"])
	assert.Equal(t, "blocked: ingress-per-unit:1 db/3: TCP port 5432 is held by ingress-per-unit:1 db/0", s.status())

	db.app.Unit(0).Remove()
	s.configure(harness.Config{"tcp_port_range": ""})
	s.edge.Elect(1)
	s.Settle()
	assert.JSONEq(t, `{"db/3": {"url": "gw.test:5432"}, "db/1": {"url": "gw.test:20000"}, "db/2": {"url": "gw.test:20001"}}`,
		db.AppBag(s.edge.App)["ingress"])
}

func TestOneUnitMayHaveTwoTCPPorts(t *testing.T) {
	s := newStory(t, 1, harness.Config{"external_hostname": "gw.test"})
	s.askTCP("ldap", 1, "3893")
	second := s.relate(perUnitEndpoint, "again")
	second.SetUnitBag(second.app.Unit(0), harness.Bag{"model": "lab", "name": "ldap/0", "host": "ldap0.test", "port": "3894", "mode": "tcp"})
	s.Settle()
	assert.JSONEq(t, `{"ldap/0": {"url": "gw.test:3894"}}`, second.AppBag(s.edge.App)["ingress"])
	assert.Len(t, s.edge.lb.spec.Ports, 4)
}

func TestAnOptionCannotTakeAHeldPort(t *testing.T) {
	s := newStory(t, 1, harness.Config{"external_hostname": "gw.test"})
	db := s.askTCP("db", 1, "5432")
	s.configure(harness.Config{"http_port": 5432})
	assert.Equal(t, "blocked: option http_port: port 5432 is held by ingress-per-unit:1 db/0", s.status())
	db.Remove()
	s.Settle()
	assert.Equal(t, "active: Serving at http://gw.test:5432", s.status())
}

func TestNoRelationGetsThePodsOwnPorts(t *testing.T) {
	s := newStory(t, 1, nil)
	for _, port := range []string{"80", "443", "8082", "18082", "18083", "38813"} {
		n := s.askTCP("db"+port, 1, port)
		assert.Contains(t, s.status(), "blocked", port)
		assert.Empty(t, n.AppBag(s.edge.App), port)
		n.Remove()
		s.Settle()
	}
}
