package charm

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
)

// busyStory has every feature on that could cost a hook a call.
func busyStory(t *testing.T) *story {
	s := newStory(t, 3, harness.Config{
		"external_hostname": "gw.test", "routing_mode": "subdomain", "basic_auth_user": storyUser, "enable_experimental_forward_auth": true,
	})
	s.certify()
	s.relate(forwardAuthEndpoint, "auth").send(harness.Bag{"decisions_address": "http://auth.test", "app_names": `["app0"]`})
	s.relate(routeEndpoint, "tenant").send(harness.Bag{"config": "{}"})
	for _, endpoint := range []string{metricsEndpoint, dashboardEndpoint, loggingEndpoint, tracingEndpoint, caEndpoint} {
		s.relate(endpoint, "the-"+endpoint)
	}
	for i := range 20 {
		s.ask(fmt.Sprint("app", i), nil)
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
	var shop, thief neighbour
	for _, step := range []func(){
		func() { shop = s.ask("shop", nil) },
		func() { shop.SetUnitBag(shop.app.Unit(0), harness.Bag{"host": `"moved.test"`}) },
		func() { shop.send(harness.Bag{"port": "banana"}) },
		func() { shop.send(harness.Bag{"port": "8081"}) },
		func() { thief = s.ask("thief", harness.Bag{"name": `"shop"`}) },
		func() { thief.send(harness.Bag{"name": `"honest"`}) },
		func() { s.askTCP("db", 2, "5432") },
	} {
		runs := s.runs(step)
		require.NotEmpty(t, runs)
		for _, run := range runs {
			assert.LessOrEqual(t, len(run.Calls), 10, "%s: %v", run.Event.Name, tools(run))
		}
	}
}

func TestAHookWithNothingToDoMakesAtMostFiveCallsAndNoRequest(t *testing.T) {
	s := newStory(t, 3, harness.Config{"external_hostname": "gw.test", "basic_auth_user": storyUser})
	s.certify()
	s.ask("shop", nil)
	requests, writes := s.edge.lb.requests, s.edge.container(1).restarts
	seen := map[hooks.Kind]bool{}
	for _, run := range s.runs(func() { s.relate(perUnitEndpoint, "quiet", harness.Units(2)) }) {
		if run.Event.Kind != hooks.RelationChanged || run.Event.Relation.Endpoint == peersEndpoint {
			seen[run.Event.Kind] = true
			assert.LessOrEqual(t, len(run.Calls), 5, "%s: %v", run.Event.Name, tools(run))
			assert.NotContains(t, tools(run), "relation-set")
		}
	}
	assert.Len(t, seen, 3, "created, joined and a peer change")
	assert.Equal(t, requests, s.edge.lb.requests)
	assert.Equal(t, writes, s.edge.container(1).restarts)
}

func TestAChangeToEveryRouteIsOneWrite(t *testing.T) {
	s := busyStory(t)
	for _, change := range []harness.Config{
		{"basic_auth_user": strings.Replace(storyUser, "op", "me", 1)},
		{"external_hostname": "other.test"},
	} {
		c := s.edge.container(0)
		writes, restarts := c.writes, c.restarts
		s.configure(change)
		assert.Equal(t, writes+1, c.writes, change)
		assert.Equal(t, restarts, c.restarts, change)
	}
}

func TestAChangeOfStateIsLoggedOnce(t *testing.T) {
	s := newStory(t, 1, nil)
	shop := s.ask("shop", nil)
	for _, port := range []string{"0", "-1", "8080"} {
		shop.send(harness.Bag{"port": port})
		s.Settle()
		s.UpdateStatus()
		s.Settle()
	}
	var lines []string
	for _, entry := range s.edge.Unit(0).Logs() {
		lines = append(lines, string(entry.Level)+" "+entry.Message)
	}
	assert.Equal(t, []string{
		"INFO ready: ingress:1 shop",
		`WARNING blocked: ingress:1 shop: port: expected an integer from 1 to 65534, got "0"`,
		"INFO ready: ingress:1 shop",
	}, lines)
}
