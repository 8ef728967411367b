package plan_test

import (
	"maps"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/charm/internal/fake"
	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/charm/internal/supervisor"
	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// markAt returns whose backend a URL leads to through the Service, on each replica.
func markAt(t *testing.T, s *fake.Story, url string) (marks []string) {
	t.Helper()
	for unit := range s.Edge.Units() {
		route, _, err := s.Edge.Container(unit).Request(fake.ParseURL(url))
		require.NoError(t, err)
		marks = append(marks, route.Mark)
	}
	return marks
}

func TestPortsComeGoAndMoveWithoutANewTraefik(t *testing.T) {
	for _, release := range []string{"3.7.23", "2.11.2"} {
		t.Run(release, func(t *testing.T) {
			s := storyOn(t, release, harness.Config{"external_hostname": "gw.test", "tcp_port_range": "20000-20020"})
			c := s.Edge.Container(0)
			before := c.Restarts
			s.Ask("shop", nil)

			db := s.AskTCP("db", 12, "5432")
			assert.Equal(t, []string{"db11"}, markAt(t, s, "gw.test:20010"))
			s.Configure(harness.Config{"http_port": 8000, "https_port": 8443})
			assert.Equal(t, []string{"shop-0"}, markAt(t, s, "http://gw.test:8000/lab-shop"))
			s.AskTCP("heir", 1, "80")
			assert.Equal(t, []string{"heir0"}, markAt(t, s, "gw.test:80"))
			db.Remove()
			s.Settle()

			assert.Len(t, s.Edge.Service.Spec.Ports, 3)
			assert.Equal(t, before, c.Restarts)
		})
	}
}

func TestASparePortIsNotGivenOutAgainAtOnce(t *testing.T) {
	s := fake.NewStory(t, 2, nil)
	db := s.AskTCP("db", 1, "5432")
	first := s.Edge.Service.Target(5432)
	db.Remove()
	s.AskTCP("ldap", 1, "3893")

	assert.NotEqual(t, first, s.Edge.Service.Target(3893))
	assert.Equal(t, []string{"ldap0", "ldap0"}, markAt(t, s, fake.Address+":3893"))
}

func TestSparePortsDoubleWhenTheyRunOut(t *testing.T) {
	s := fake.NewStory(t, 1, harness.Config{"tcp_port_range": "20000-20099"})
	s.AskTCP("db", 70, "5432")

	assert.Equal(t, 2, s.Edge.Container(0).Restarts)
	targets := map[int]bool{}
	for _, port := range s.Edge.Service.Spec.Ports[2:] {
		targets[port.Target] = true
	}
	assert.Len(t, targets, 70)
	assert.Equal(t, traefikcfg.FirstSparePort+69, slices.Max(slices.Collect(maps.Keys(targets))), "they are given in turn")
}

func TestATenantMayHaveAPortThatThePodsUseForAnother(t *testing.T) {
	s := fake.NewStory(t, 1, harness.Config{"external_hostname": "gw.test"})
	s.AskTCP("db", 1, "5432")
	s.Configure(harness.Config{"http_port": 8000})
	for _, port := range []int{80, traefikcfg.FirstSparePort, traefikcfg.FirstSparePort + 9} {
		name, number := "t"+strconv.Itoa(port), strconv.Itoa(port)
		tenant(s, name, harness.Bag{
			"static": "entryPoints: {" + name + ": {address: ':" + number + "'}}",
			"config": "tcp: {routers: {" + name + ": {entryPoints: [" + name + "], rule: 'HostSNI(`*`)', service: " + name + "}}, " +
				"services: {" + name + ": {loadBalancer: {servers: [{address: '" + name + ".test:9'}]}}}}",
		})
		assert.Equal(t, []string{name}, markAt(t, s, "gw.test:"+number))
	}
	assert.Equal(t, []string{"db0"}, markAt(t, s, "gw.test:5432"))
}

func TestASparePortThatSomethingElseHasIsPassedOver(t *testing.T) {
	s := fake.NewStory(t, 1, nil)
	s.Edge.Container(0).Lose(supervisor.Port{Number: traefikcfg.FirstSparePort})
	s.AskTCP("db", 1, "5432")

	assert.Equal(t, traefikcfg.FirstSparePort+1, s.Edge.Service.Target(5432))
	assert.Contains(t, s.Status(), "active")
}

func TestAPortThatWasServedWithoutTheServiceKeepsItsListener(t *testing.T) {
	s := fake.NewStory(t, 1, noService)
	s.AskTCP("db", 1, "5432")
	s.Configure(harness.Config{"loadbalancer_enabled": true})
	s.AskTCP("ldap", 1, "3893")

	assert.Equal(t, 5432, s.Edge.Service.Target(5432))
	assert.Equal(t, traefikcfg.FirstSparePort, s.Edge.Service.Target(3893))
}

func TestARouteKeepsItsSparePortUntilItHasLeftTheTable(t *testing.T) {
	s := fake.NewStory(t, 2, gateway)
	db := s.AskTCP("db", 1, "5432")
	spare := s.Edge.Service.Target(5432)
	s.Observe(func(run harness.Run) {
		if s.Edge.Service.HasPort(5432) {
			assert.Equal(t, spare, s.Edge.Service.Target(5432), run.String())
		}
	})
	s.RunsOf(db.Remove)
	assert.NotContains(t, s.Edge.Relations(plan.PeersEndpoint)[0].AppBag(s.Edge.App)["holdfast/value/charm"], `"slots"`)
}

func TestTheWebPortsAreWiredOnlyOnceAMoveWithoutTheServiceHasEnded(t *testing.T) {
	s := fake.NewStory(t, 2, noService)
	shop := s.Ask("shop", nil)
	s.Edge.Unit(1).Pause()
	s.Configure(harness.Config{"http_port": 8000, "https_port": 8443})
	s.Configure(harness.Config{"loadbalancer_enabled": true})
	s.RunsOf(s.Edge.Unit(1).Resume)

	require.Equal(t, "http://gw.test:8000/lab-shop", s.URL(shop))
	assert.Equal(t, 8000, s.Edge.Service.Target(8000))
}

func TestAServiceThatCouldNotBeDeletedLeadsToNoOtherRoute(t *testing.T) {
	s := fake.NewStory(t, 1, gateway)
	s.AskTCP("db", 1, "5432")
	s.Edge.Service.Err = plan.ErrUnauthorized
	s.Configure(noService)
	s.Configure(harness.Config{"loadbalancer_enabled": true})
	s.AskTCP("ldap", 1, "3893")

	assert.NotEqual(t, "ldap0", takes(t, s, "gw.test:5432").Mark)
}
