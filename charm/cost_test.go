package charm

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/charm/internal/fake"
	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/dev/testca"
)

// busyStory has every feature on that could cost a hook a call.
func busyStory(t *testing.T) *fake.Story {
	s := fake.NewStory(t, 3, harness.Config{
		"external_hostname": "gw.test", "routing_mode": "subdomain", "basic_auth_user": fake.User, "enable_experimental_forward_auth": true,
	})
	s.Certify()
	s.Join(plan.ForwardAuthEndpoint, "auth").Send(harness.Bag{"decisions_address": "http://auth.test", "app_names": `["app0"]`})
	s.Join(plan.RouteEndpoint, "tenant").Send(harness.Bag{"config": "{}"})
	for _, endpoint := range []string{plan.MetricsEndpoint, plan.DashboardEndpoint, plan.LoggingEndpoint, plan.TracingEndpoint, plan.CAEndpoint} {
		s.Join(endpoint, "the-"+endpoint)
	}
	for i := range 20 {
		s.Ask(fmt.Sprint("app", i), nil)
	}
	return s
}

func tools(run harness.Run) (names []string) {
	for _, call := range run.Calls {
		names = append(names, call.Tool)
	}
	return names
}

func TestARelationChangedMakesAtMostTenCalls(t *testing.T) {
	s := busyStory(t)
	var shop, thief fake.Neighbour
	for _, step := range []func(){
		func() { shop = s.Ask("shop", nil) },
		func() { shop.SetUnitBag(shop.App.Unit(0), harness.Bag{"host": `"moved.test"`}) },
		func() { shop.Send(harness.Bag{"port": "banana"}) },
		func() { shop.Send(harness.Bag{"port": "8081"}) },
		func() { thief = s.Ask("thief", harness.Bag{"name": `"shop"`}) },
		func() { thief.Send(harness.Bag{"name": `"honest"`}) },
		func() { s.AskTCP("db", 2, "5432") },
	} {
		runs := s.RunsOf(step)
		require.NotEmpty(t, runs)
		for _, run := range runs {
			assert.LessOrEqual(t, len(run.Calls), 10, "%s: %v", run.Event.Name, tools(run))
		}
	}
}

func TestAHookWithNothingToDoMakesAtMostSixCallsAndNoRequest(t *testing.T) {
	s := fake.NewStory(t, 3, harness.Config{"external_hostname": "gw.test", "basic_auth_user": fake.User})
	s.Certify()
	s.Ask("shop", nil)
	requests, writes := s.Edge.Service.Requests, s.Edge.Container(1).Restarts
	seen := map[hooks.Kind]bool{}
	for _, run := range s.RunsOf(func() { s.Join(plan.PerUnitEndpoint, "quiet", harness.Units(2)) }) {
		if run.Event.Kind != hooks.RelationChanged || run.Event.Relation.Endpoint == plan.PeersEndpoint {
			seen[run.Event.Kind] = true
			assert.LessOrEqual(t, len(run.Calls), 6, "%s: %v", run.Event.Name, tools(run))
			assert.NotContains(t, tools(run), "relation-set")
		}
	}
	assert.Len(t, seen, 3, "created, joined and a peer change")
	assert.Equal(t, requests, s.Edge.Service.Requests)
	assert.Equal(t, writes, s.Edge.Container(1).Restarts)
}

func TestAChangeToEveryRouteIsOneWrite(t *testing.T) {
	s := busyStory(t)
	for _, change := range []harness.Config{
		{"basic_auth_user": strings.Replace(fake.User, "op", "me", 1)},
		{"enable_experimental_forward_auth": false},
	} {
		c := s.Edge.Container(0)
		writes, restarts := c.Writes, c.Restarts
		s.Configure(change)
		assert.Equal(t, writes+1, c.Writes, change)
		assert.Equal(t, restarts, c.Restarts, change)
	}
}

func TestAChangeOfStateIsLoggedOnce(t *testing.T) {
	s := fake.NewStory(t, 1, nil)
	shop := s.Ask("shop", nil)
	for _, port := range []string{"0", "-1", "8080"} {
		shop.Send(harness.Bag{"port": port})
		s.Settle()
		s.UpdateStatus()
		s.Settle()
	}
	var lines []string
	for _, entry := range s.Edge.Unit(0).Logs() {
		lines = append(lines, string(entry.Level)+" "+entry.Message)
	}
	assert.Equal(t, []string{
		"INFO ready: ingress:1 shop",
		`WARNING blocked: ingress:1 shop: port: expected an integer from 1 to 65534, got "0"`,
		"INFO ready: ingress:1 shop",
	}, lines)
}

func TestTwoHundredHostsCostWhatOneDoes(t *testing.T) {
	const hosts = 200
	routes := func(n int) (text string) {
		for i := range n {
			text += fmt.Sprintf("lab-old%d: {host: site%[1]d.test, backends: [http://192.0.2.7]}\n", i)
		}
		return text + "lab-shop: {host: shop.test}"
	}
	s := fake.NewStory(t, 2, harness.Config{"external_hostname": "gw.test", "routes": routes(hosts)})
	shop := s.Ask("shop", nil)
	s.Certify()
	require.Equal(t, "https://shop.test/lab-shop", s.URL(shop))
	requests := func() []string {
		return testca.Requests(s.Edge.Relations(plan.CertificatesEndpoint)[0].AppBag(s.Edge.App))
	}
	before := requests()
	require.Len(t, before, hosts+1)

	for _, run := range s.RunsOf(func() { shop.SetUnitBag(shop.App.Unit(0), harness.Bag{"host": `"moved.test"`}) }) {
		assert.LessOrEqual(t, len(run.Calls), 10, "%s: %v", run.Event.Name, tools(run))
	}
	s.Configure(harness.Config{"routes": routes(hosts + 1)})
	assert.Equal(t, before, requests()[:len(before)])
	assert.Equal(t, "waiting: waiting for a certificate for site200.test", s.Status())

	s.Configure(harness.Config{"routes": routes(2 * hosts)})
	assert.Contains(t, s.Status(), "that would pass the limit of 300 names")
	assert.Equal(t, before, requests()[:len(before)])
	assert.Len(t, s.Edge.Container(1).Serves().Certificates, hosts+1)
}

func TestANginxRouteMakesAtMostTenCalls(t *testing.T) {
	s := busyStory(t)
	blog := s.Join(plan.NginxEndpoint, "blog")
	// A new host costs more, since a certificate is asked for it.
	s.RunsOf(func() {
		blog.Send(harness.Bag{"service-hostname": "blog.test", "service-name": "blog", "service-namespace": "lab", "service-port": "80"})
	})
	for _, run := range s.RunsOf(func() {
		blog.Send(harness.Bag{"limit-rps": "5"})
		blog.App.Scale(2)
	}) {
		assert.LessOrEqual(t, len(run.Calls), 10, "%s: %v", run.Event.Name, tools(run))
	}
}
