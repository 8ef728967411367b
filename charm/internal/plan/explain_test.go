package plan_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/charm/internal/explain"
	"github.com/holdfast-ingress/holdfast/charm/internal/fake"
	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/harness"
)

func report(t *testing.T, s *fake.Story, unit int, params harness.Params) (report explain.Report) {
	params["format"] = "json"
	run := s.Edge.Unit(unit).RunAction("explain", params)
	require.NoError(t, run.Err)
	require.NoError(t, json.Unmarshal([]byte(run.Results["report"]), &report))
	return report
}

func TestExplainOnAFollower(t *testing.T) {
	s := fake.NewStory(t, 2, harness.Config{"external_hostname": "gw.test"})
	s.Ask("shop", nil).Send(harness.Bag{"port": "0"})
	s.Settle()
	s.Ask("thief", nil)
	s.Configure(harness.Config{"routes": "lab-thief: {path: /lab-shop}"})
	s.Join(plan.PerUnitEndpoint, "quiet")
	s.Settle()
	s.Edge.Service.Events = []string{"TopologyAwareHintsDisabled: too few endpoints"}
	s.Edge.Container(1).RawData = `{"services": {"juju-lab-shop-service@file": {"serverStatus": {"http://shop-0.test:8080": "DOWN"},
		"loadBalancer": {"healthCheck": {}, "servers": [{"url": "http://shop-0.test:8080"}]}}}}`

	text := s.Edge.Unit(1).RunAction("explain", nil).Results["report"]
	text = strings.Join(strings.Fields(text), " ")
	for _, want := range []string{
		"ingress:1 shop blocked 2026-01-01 00:00:00Z",
		"ingress-per-unit:3 quiet waiting",
		"lab-shop http://gw.test/lab-shop http://shop-0.test:8080 down",
		`ingress:1 shop fault port: expected an integer from 1 to 65534, got "0" held its last accepted request`,
		"ingress:2 thief fault address /lab-shop is held by ingress:1 shop held its last",
		"edge-lb 192.0.2.10 80/TCP,443/TCP",
		"TopologyAwareHintsDisabled: too few endpoints",
	} {
		assert.Contains(t, text, want)
	}
	for _, params := range []harness.Params{{"relation": 2}, {"relation": " Ingress:2"}, {"application": "Thief"}} {
		relations := report(t, s, 1, params).Relations
		require.Len(t, relations, 1, params)
		assert.Equal(t, "ingress:1 shop", relations[0].Problems[0].Holder)
	}
	assert.ErrorContains(t, s.Edge.Unit(1).RunAction("explain", harness.Params{"application": "nobody"}).Err, "no application")
}

func TestExplainAURL(t *testing.T) {
	s := fake.NewStory(t, 1, harness.Config{"external_hostname": "gw.test"})
	s.Ask("shop", nil)
	s.Ask("blog", harness.Bag{"port": "0"})
	s.AskTCP("db", 1, "5432")
	s.Join(plan.RouteEndpoint, "api").Send(harness.Bag{"config": "http: {routers: {r: {service: s, rule: 'Path(`/v1`) && Method(`POST`)'}}}"})
	s.Settle()
	check := func(want map[string]string) {
		for url, reason := range want {
			assert.Contains(t, report(t, s, 0, harness.Params{"url": url}).URL.Reason, reason, url)
		}
	}
	check(map[string]string{
		"http://GW.test/lab-shop/cart": "taken by lab-shop",
		"/lab-shop":                    "taken by lab-shop",
		"gw.test:5432":                 "taken by the TCP route lab-db-0",
		"gw.test/v1":                   "if the request fits it",
		"http://gw.test/lab-shopping":  "no rule matches",
		"http://gw.test/lab-blog":      "ingress:2 blog is blocked",
		"http://gw.test:81/lab-shop":   "does not listen on port 81",
		"https://gw.test/lab-shop":     "TLS is off",
	})
	s.Certify()
	check(map[string]string{"http://gw.test/lab-shop": "redirected to https://gw.test/lab-shop, which is taken by lab-shop"})
	assert.Equal(t, []string{"gw.test"}, report(t, s, 0, harness.Params{}).Certificates[0].Names)
}

func TestNothingIsIgnoredInSilence(t *testing.T) {
	s := fake.NewStory(t, 1, harness.Config{
		"external_hostname": "gw.test", "routing_mode": "subdomain", "basic_auth_user": fake.User,
		"enable_experimental_forward_auth": false, "loadbalancer_external_traffic_policy": "Cluster",
		"routes": "lab-shp: {sticky: true}\nlab-shop: {allow: 192.0.2.0/24}\nlab-db-0: {path: /db}\nlab-db: {sticky: true}",
	})
	s.Ask("shop", harness.Bag{"strip-prefix": "true", "redirect-https": "true"})
	s.AskTCP("db", 1, "5432")
	s.Join(plan.ForwardAuthEndpoint, "auth")
	s.Settle()
	s.Edge.Container(0).RawData = `{"routers": {"r@file": {"status": "disabled", "error": ["no such service"]}}}`

	text := s.Edge.Unit(0).RunAction("explain", nil).Results["report"]
	for _, want := range []string{
		"redirect-https: TLS is off", "strip-prefix: in subdomain mode", "loadbalancer_external_traffic_policy is Cluster",
		"routes: lab-shp: no application of that name is related and served; the nearest is lab-shop",
		"routes: path: it does not apply to a TCP route", "lab-db: only guards such as allow reach its units", "it does not cover a TCP route",
		"enable_experimental_forward_auth is false", "router r is disabled: no such service",
	} {
		assert.Contains(t, text, want)
	}
	assert.Contains(t, s.Status(), "forward-auth is related but not enabled; routes has settings for lab-shp")
}

func TestExplainFollowsARequest(t *testing.T) {
	s := fake.NewStory(t, 1, harness.Config{
		"external_hostname": "gw.test", "basic_auth_user": fake.User,
		"routes": "lab-shop: {host: shop.test, redirect_from: www.shop.test, allow: 192.0.2.0/24}\nlab-wiki: {maintenance: true}",
	})
	s.Ask("shop", harness.Bag{"strip-prefix": "true"})
	s.Ask("wiki", nil)
	s.AskTCP("db", 1, "5432")
	s.Join(plan.RouteEndpoint, "api").Send(harness.Bag{"config": "http: {routers: {r: {service: s, rule: 'Path(`/v1`)'}}}"})
	s.Settle()
	s.Edge.Container(0).RawData = `{"routers": {"r@file": {"service": "s"}}, "services": {"s@file": {"loadBalancer": {"servers": [{"url": "http://api.test"}]}}}}`
	verdict := func(url string) *explain.Verdict { return report(t, s, 0, harness.Params{"url": url}).URL }

	shop := verdict("http://shop.test/lab-shop/cart?id=7")
	assert.Equal(t, []string{"allow 192.0.2.0/24", "basic auth (a password)"}, shop.Guards)
	assert.Equal(t, []explain.Probe{{Backend: "http://shop-0.test:8080", Result: "asked for shop.test/cart?id=7"}}, shop.Probes)
	assert.Equal(t, []explain.Probe{{Backend: "http://api.test", Result: "asked for gw.test/v1"}}, verdict("/v1").Probes)
	assert.Equal(t, "db0.test:5432", verdict("gw.test:5432").Probes[0].Backend)
	assert.Empty(t, verdict("gw.test:5432").Guards)
	assert.Contains(t, verdict("/lab-wiki").Reason, "answers 503")
	for _, old := range []string{"http://gw.test/lab-shop/cart", "http://www.shop.test/"} {
		assert.Contains(t, verdict(old).Reason, "has moved to http://shop.test/lab-shop")
		assert.Empty(t, verdict(old).Probes)
	}
	assert.Equal(t, "http://gw.test/lab-wiki", verdict("http://lab-wiki.gw.test/").MovedTo)
}

func TestPreviewWritesNothing(t *testing.T) {
	s := fake.NewStory(t, 2, harness.Config{"external_hostname": "gw.test"})
	s.Ask("shop", nil)
	s.Certify()
	for unit := range 2 {
		writes := s.Edge.Container(unit).Writes + s.Edge.Service.Writes
		run := s.Edge.Unit(unit).RunAction("preview", harness.Params{"options": "{http_port: 81, routes: {lab-shop: {host: shop.test}}}"})
		require.NoError(t, run.Err)
		assert.Contains(t, run.Results["report"], "https://gw.test/lab-shop  https://shop.test/lab-shop")
		assert.Empty(t, run.Writes)
		assert.Equal(t, writes, s.Edge.Container(unit).Writes+s.Edge.Service.Writes)
	}
}

func TestExplainGivesEachRelationItsReasonOrRemedy(t *testing.T) {
	s := fake.NewStory(t, 1, nil)
	s.Ask("shop", nil)
	s.Ask("thief", nil)
	s.Configure(harness.Config{"routes": "lab-thief: {path: /lab-shop}"})
	s.Ask("blog", harness.Bag{"port": "0"})
	s.AskTCP("db", 2, "5432")
	s.AskTCP("greedy", 1, "8082")
	s.Join(plan.IngressEndpoint, "slow")
	s.Join(plan.PerUnitEndpoint, "quiet")
	s.Settle()

	said := map[string]string{}
	for _, relation := range report(t, s, 0, harness.Params{}).Relations {
		said[relation.App] = relation.Why
		for _, problem := range relation.Problems {
			said[relation.App] += problem.Remedy
		}
	}
	assert.Equal(t, map[string]string{
		"shop":   "",
		"thief":  "give thief another host or path in the option routes",
		"blog":   "have blog send a valid port, by mending its configuration or its charm, or remove the relation",
		"db":     "set or widen tcp_port_range, or have db/1 use another port",
		"greedy": "set or widen tcp_port_range, or have greedy/0 use another port",
		"slow":   "it needs a request from the application and a host from one of its units",
		"quiet":  "quiet has yet to send anything that can be used",
	}, said)
}

func TestExplainSaysWhatIsWrongWithTheService(t *testing.T) {
	s := fake.NewStory(t, 1, nil)
	trouble := func() string { return report(t, s, 0, harness.Params{}).Balancer.Trouble }
	assert.Empty(t, trouble())
	s.Edge.Service.Address = ""
	assert.Equal(t, "it has no address yet", trouble())
	s.Edge.Service.Exists = false
	assert.Equal(t, "it does not exist", trouble())
	s.Edge.Service.Err = plan.ErrUntrusted
	assert.Contains(t, trouble(), "juju trust edge")
}

func TestEndpointsAreListedUnderTheNamesThatTraefikK8sUses(t *testing.T) {
	s := fake.NewStory(t, 1, harness.Config{"external_hostname": "gw.test"})
	s.Ask("shop", nil)
	s.AskTCP("db", 1, "5432")
	s.Join(plan.UpstreamEndpoint, "outer").Send(harness.Bag{"ingress": `{"url": "http://outer.test/in"}`})
	s.Settle()
	for key, base := range map[string]string{"proxied-endpoints": "http://gw.test", "external-endpoints": "http://outer.test/in"} {
		assert.JSONEq(t, `{"edge": {"url": "`+base+`"}, "shop": {"url": "`+base+`/lab-shop"}, "db/0": {"url": "gw.test:5432"}}`,
			s.Edge.Leader().RunAction("show-"+key, nil).Results[key])
	}
}

func TestPreviewSaysWhetherTraefikIsRestarted(t *testing.T) {
	for release, want := range map[string]string{"3.7.23": "a new Traefik takes over", "2.11.2": "Traefik restarts"} {
		t.Run(release, func(t *testing.T) {
			s := storyOn(t, release, nil)
			assert.Contains(t, s.Edge.Leader().RunAction("preview", harness.Params{"options": "log_level: warn"}).Results["report"], want)
		})
	}
}
