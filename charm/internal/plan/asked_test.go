package plan_test

import (
	"cmp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/charm/internal/fake"
	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/harness"
)

// askNginx relates an application that asks for the host <name>.test, and settles.
func askNginx(s *fake.Story, name string, more harness.Bag, options ...harness.Option) fake.Neighbour {
	n := s.Join(plan.NginxEndpoint, name, options...)
	n.Send(harness.Bag{"service-hostname": name + ".test", "service-name": name, "service-namespace": "lab", "service-port": "80"})
	n.Send(more)
	s.Settle()
	return n
}

// takes returns the route that a URL leads to on every unit, or the zero route.
func takes(t *testing.T, s *fake.Story, url string) (route fake.ServedRoute) {
	t.Helper()
	for i := range s.Edge.Units() {
		var found fake.ServedRoute
		if r, _, _ := s.Edge.Container(i).Request(fake.ParseURL(url)); r != nil {
			found = *r
		}
		if i > 0 {
			assert.Equal(t, route, found, url)
		}
		route = found
	}
	return route
}

func TestNginxRouteLeadsToEachUnitAndIsHeld(t *testing.T) {
	s := fake.NewStory(t, 2, harness.Config{"external_hostname": "gw.test"})
	blog := askNginx(s, "blog", harness.Bag{"additional-hostnames": "www.test", "tls-secret-name": "blog-tls"}, harness.Units(2))
	assert.Equal(t, "active: Serving at http://gw.test", s.Status())
	assert.Len(t, takes(t, s, "http://blog.test/a").Backends, 2)
	assert.Len(t, takes(t, s, "http://www.test/a").Backends, 2)
	assert.Contains(t, string(s.Edge.Container(1).Loaded), "http://blog-1.blog-endpoints.lab.svc:80")
	assert.Empty(t, blog.AppBag(s.Edge.App))
	assert.Contains(t, explained(s), "tls-secret-name: ")

	blog.Send(harness.Bag{"service-port": "banana"})
	blog.App.Scale(1)
	s.Settle()
	assert.Contains(t, s.Status(), "service-port")
	assert.Len(t, takes(t, s, "http://blog.test/").Backends, 1)
	require.NoError(t, s.Edge.Leader().RunAction("resync", nil).Err)
	s.Settle()
	assert.Len(t, takes(t, s, "http://blog.test/").Backends, 1)

	blog.Remove()
	s.Settle()
	assert.Zero(t, takes(t, s, "http://blog.test/"))
	assert.Equal(t, "active: Serving at http://gw.test", s.Status())
}

func TestNginxRouteGetsACertificate(t *testing.T) {
	s := fake.NewStory(t, 2, harness.Config{"external_hostname": "gw.test"})
	askNginx(s, "blog", harness.Bag{"additional-hostnames": "www.test"})
	ca, authority := s.Join(plan.CertificatesEndpoint, "ca"), fake.NewCA()
	for _, name := range []string{"news", "wiki"} {
		askNginx(s, name, nil)
		assert.NotEmpty(t, takes(t, s, "http://gw.test/lab-"+name).Backends, "it waits here for its certificate")
		ca.Send(authority.Answer(ca.AppBag(s.Edge.App), s.Edge.Now))
		s.Settle()
	}
	assert.NotContains(t, s.Status(), "certificate")
	for _, host := range []string{"blog", "www", "news", "wiki"} {
		assert.NotEmpty(t, takes(t, s, "https://"+host+".test/").Backends, host)
	}
}

func TestNginxRouteYieldsItsHostToTheOperator(t *testing.T) {
	s := fake.NewStory(t, 2, harness.Config{"external_hostname": "gw.test", "routes": "lab-away: {host: away.test}"})
	blog, shop := askNginx(s, "blog", harness.Bag{"additional-hostnames": "away.test"}), s.Ask("shop", nil)
	assert.NotContains(t, takes(t, s, "http://away.test/x").Router, "blog")
	for host, why := range map[string]string{"gw.test": "the proxy's own host", "away.test": "kept for lab-away"} {
		blog.Send(harness.Bag{"service-hostname": host})
		s.Settle()
		assert.Contains(t, s.Status(), why)
		assert.Contains(t, takes(t, s, "http://blog.test/").Router, "lab-blog", "it is held")
	}
	blog.Send(harness.Bag{"service-hostname": "blog.test", "additional-hostnames": ""})
	s.Settle()

	s.Configure(harness.Config{"routes": "lab-shop: {host: blog.test, path: /}"})
	assert.Equal(t, "http://blog.test/", s.URL(shop))
	assert.Contains(t, takes(t, s, "http://blog.test/").Router, "lab-shop")
	assert.Contains(t, takes(t, s, "http://gw.test/lab-blog").Router, "lab-blog")
	assert.Contains(t, s.Status(), "blocked: lab-blog has lost its host")

	s.Configure(harness.Config{"routes": "lab-blog: {host: mine.test}"})
	assert.Contains(t, takes(t, s, "http://mine.test/").Router, "lab-blog")
	assert.Zero(t, takes(t, s, "http://blog.test/"))

	s.Configure(harness.Config{"routes": "lab-blog: {path: /b}"})
	assert.Contains(t, takes(t, s, "http://blog.test/b").Router, "lab-blog")
	assert.Equal(t, "active: Serving at http://gw.test", s.Status())
}

func TestNginxRoutesContestAHost(t *testing.T) {
	s := fake.NewStory(t, 1, harness.Config{"external_hostname": "gw.test", "routing_mode": "subdomain"})
	askNginx(s, "blog", harness.Bag{"additional-hostnames": "www.test"})
	askNginx(s, "api", harness.Bag{"service-hostname": "blog.test", "path-routes": "/api"})
	assert.Contains(t, takes(t, s, "http://blog.test/api/a").Router, "lab-api")

	late := askNginx(s, "late", harness.Bag{"service-hostname": "www.test"})
	assert.Contains(t, s.Status(), "address www.test/ is held by nginx-route:1 blog")
	late.Send(harness.Bag{"service-hostname": "lab-shop.gw.test"})
	s.Settle()
	assert.Contains(t, s.Status(), "kept for the route of that name")
	late.Remove()

	guest := askNginx(s, "guest", harness.Bag{"service-namespace": "west", "service-hostname": "blog.test", "path-routes": "/login"}, harness.FromModel("west"))
	assert.Contains(t, s.Status(), "host blog.test is held by")
	guest.Send(harness.Bag{"service-hostname": "guest.test"})
	s.Settle()
	assert.Contains(t, takes(t, s, "http://guest.test/login").Router, "west-guest")
	assert.Contains(t, string(s.Edge.Container(0).Loaded), "guest-0.guest-endpoints.west.svc")
}

func TestNginxRouteKeepsItsGuardsAndTheOperators(t *testing.T) {
	s := fake.NewStory(t, 2, harness.Config{"external_hostname": "gw.test", "basic_auth_user": fake.User})
	blog := askNginx(s, "blog", harness.Bag{"owasp-modsecurity-crs": "True"})
	assert.True(t, takes(t, s, "http://blog.test/").Closed)
	assert.Contains(t, s.Status(), "blocked: closed lab-blog: owasp-modsecurity-crs")

	blog.Send(harness.Bag{"owasp-modsecurity-crs": "", "max-body-size": "20", "whitelist-source-range": "192.0.2.0/25,198.51.100.0/24"})
	s.Configure(harness.Config{"routes": "lab-blog: {allow: [192.0.2.0/24, 198.51.100.7, 203.0.113.0/24]}"})
	route := takes(t, s, "http://blog.test/")
	assert.Contains(t, string(s.Edge.Container(1).Loaded), "20971520")
	assert.True(t, route.Allow && route.Basic && !route.Closed)
	assert.Contains(t, strings.Join(strings.Fields(string(s.Edge.Container(1).Loaded)), ""), `["192.0.2.0/25","198.51.100.7/32"]`)

	s.Configure(harness.Config{"routes": "lab-blog: {allow: 203.0.113.0/24}"})
	assert.True(t, takes(t, s, "http://blog.test/").Closed)
	assert.Contains(t, explained(s), "no address of its allow list")
}

func TestAGuardInAnInvalidNginxRouteBagAppliesAndNoneIsLifted(t *testing.T) {
	for name, fault := range map[string]harness.Bag{"port": {"service-port": "banana"}, "name": {"service-name": "no such name"}} {
		t.Run(name, func(t *testing.T) {
			s := fake.NewStory(t, 2, gateway)
			blog := askNginx(s, "blog", harness.Bag{"service-namespace": "far", "limit-rps": "7"}, harness.FromModel("far"))
			valid := blog.AppBag(blog.App)
			blog.Send(fault)
			s.RunsOf(func() { blog.Send(harness.Bag{"whitelist-source-range": "192.0.2.0/24", "limit-rps": ""}) })
			require.Contains(t, s.Status(), "blocked: nginx-route:")
			route := takes(t, s, "http://blog.test/")
			assert.True(t, route.Allow && !route.Closed)
			assert.Contains(t, string(s.Edge.Container(1).Loaded), "rateLimit")

			s.RunsOf(func() { blog.Send(harness.Bag{"auth-url": "http://sso.test"}) })
			assert.True(t, takes(t, s, "http://blog.test/").Closed)

			s.RunsOf(func() { blog.ReplaceAppBag(blog.App, valid) })
			route = takes(t, s, "http://blog.test/")
			assert.False(t, route.Allow || route.Closed)
		})
	}
}

func TestAnotherIngressIsNamed(t *testing.T) {
	s := fake.NewStory(t, 1, nil)
	other := s.Join(plan.IngressEndpoint, "other")
	other.Send(harness.Bag{"_supported_versions": "- v1\n"})
	s.Settle()
	assert.Contains(t, s.Status(), "speaks Kubeflow's ingress")
	other.Send(harness.Bag{"_supported_versions": "", "service-hostname": "other.test", "service-port": "80"})
	s.Settle()
	assert.Contains(t, s.Status(), "speaks the nginx integrator's old ingress")
}

func TestOnlyANginxRouteThatGoesByTheClientKeepsItsAddress(t *testing.T) {
	for key, want := range map[string]string{"max-body-size": "", "limit-rps": "Local", "whitelist-source-range": "Local"} {
		t.Run(key, func(t *testing.T) {
			s := fake.NewStory(t, 1, gateway)
			askNginx(s, "blog", harness.Bag{key: cmp.Or(map[string]string{"whitelist-source-range": "192.0.2.0/24"}[key], "5")})
			assert.Equal(t, want, s.Edge.Service.Spec.TrafficPolicy)
		})
	}
}

func TestExplainNamesOnlyTheHostsThatAreWithheld(t *testing.T) {
	s := fake.NewStory(t, 1, harness.Config{"external_hostname": "gw.test", "routing_mode": "subdomain"})
	askNginx(s, "blog", harness.Bag{"service-hostname": "lab-blog.gw.test", "additional-hostnames": "www.test,gw.test", "path-routes": "/news"})
	assert.Equal(t, []string{"additional-hostnames: gw.test is the proxy's own host"}, report(t, s, 0, harness.Params{}).Relations[0].Routes[0].NotInEffect)

	s.Configure(harness.Config{"routes": "lab-shop: {host: lab-blog.gw.test}"})
	assert.Zero(t, takes(t, s, "http://www.test/news"), "without its main host it has no other")
}

func TestANginxRouteThatWaitsOnItsSubdomainExposesOnlyItsPath(t *testing.T) {
	s := fake.NewStory(t, 1, harness.Config{"external_hostname": "gw.test", "routing_mode": "subdomain"})
	s.Certify()
	askNginx(s, "blog", harness.Bag{"path-routes": "/news"})
	assert.NotEmpty(t, takes(t, s, "https://lab-blog.gw.test/news").Backends)
	assert.Zero(t, takes(t, s, "https://lab-blog.gw.test/admin"))
}

func TestAPathForANginxRouteIsNotKeptOnTheProxysHost(t *testing.T) {
	s := fake.NewStory(t, 1, gateway)
	askNginx(s, "blog", nil)
	s.Configure(harness.Config{"routes": "lab-blog: {path: /news}"})
	tenant(s, "paper", prefixes("/news"))
	assert.Equal(t, "active: Serving at http://gw.test", s.Status())
	assert.Equal(t, "tenant", takes(t, s, "http://gw.test/news").Mark)
}
