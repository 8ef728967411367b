package plan_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/charm/internal/fake"
	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/charm/internal/supervisor"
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

func TestARouteStaysWhereItIsUntilItsNewHostHasACertificate(t *testing.T) {
	subdomains := harness.Config{"external_hostname": "gw.test", "routing_mode": "subdomain"}
	t.Run("on its subdomain", func(t *testing.T) {
		s := fake.NewStory(t, 1, subdomains)
		shop := s.Ask("shop", nil)
		s.Configure(harness.Config{"routes": "lab-shop: {path: /a}"})
		s.Certify()
		s.Configure(harness.Config{"routes": shopSite})
		assert.Equal(t, "https://lab-shop.gw.test/a", s.URL(shop))
	})
	t.Run("but not on a subdomain of a name that is given up", func(t *testing.T) {
		s := fake.NewStory(t, 1, subdomains)
		shop := s.Ask("shop", nil)
		s.Certify()
		s.Configure(harness.Config{"routes": shopSite, "routing_mode": "path"})
		assert.Equal(t, "https://gw.test/lab-shop", s.URL(shop))
	})
	t.Run("or until the next wildcard is issued", func(t *testing.T) {
		s := fake.NewStory(t, 1, subdomains)
		shop := s.Ask("shop", nil)
		s.Certify()
		s.Configure(harness.Config{"external_hostname": "next.test"})
		assert.Equal(t, "https://lab-shop.gw.test/", s.URL(shop))
	})
}

func TestANewSiteStartsOnItsHostWithoutWaitingForACertificate(t *testing.T) {
	s := fake.NewStory(t, 1, gateway)
	s.Certify()
	s.Configure(harness.Config{"routes": "lab-old: {host: old.test, path: /, backends: ['http://legacy.test']}"})
	assert.Equal(t, "https://old.test/", report(t, s, 0, harness.Params{}).Sites[0].URL)
}

func TestASiteOnTheHostThatTheProxyIsLeavingHidesNoURL(t *testing.T) {
	s, shop := replicated(t)
	blog := s.Ask("blog", nil)
	s.Edge.Unit(2).Pause()
	s.Configure(harness.Config{"external_hostname": "next.test", "routes": "lab-blog: {host: gw.test, path: /}\nlab-away: {host: gw.test, path: /lab-shop}"})
	require.Equal(t, "http://gw.test/lab-shop", s.URL(shop))
	assertLeads(t, s, s.URL(shop), "shop-0", 0, 1, 2)

	s.RunsOf(s.Edge.Unit(2).Resume)
	assert.Equal(t, "http://next.test/lab-shop http://gw.test/", s.URL(shop)+" "+s.URL(blog))
	assertLeads(t, s, s.URL(blog), "blog-0", 0, 1, 2)
}

func TestAnAddressThatIsInUseIsNotAlsoKept(t *testing.T) {
	s := fake.NewStory(t, 1, harness.Config{"external_hostname": "gw.test", "routes": "lab-shop: {host: gw.test, path: /store}\nlab-docs: {host: docs.test, path: /v1}"})
	s.Ask("shop", nil)
	tenant(s, "docs", harness.Bag{"config": strings.Replace(prefixes("/")["config"], "PathPrefix(`/`)", "Host(`docs.test`)", 1)})
	assert.Equal(t, "active: Serving at http://gw.test", s.Status())
	assert.NotContains(t, loaded(s, 0), "holdfast-reserved")
}

func TestAWebPortIsRefusedOnlyIfThePodsWouldHaveToBindIt(t *testing.T) {
	for name, c := range map[string]struct {
		config harness.Config
		want   string
	}{"with the Service": {gateway, "active"}, "without": {noService, "blocked: option http_port: port 8000 is held by something else"}} {
		t.Run(name, func(t *testing.T) {
			s := fake.NewStory(t, 1, c.config)
			s.Edge.Container(0).Taken = []supervisor.Port{{Number: 8000}}
			s.Configure(harness.Config{"http_port": 8000})
			assert.Contains(t, s.Status(), c.want)
		})
	}
}
