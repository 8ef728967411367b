package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/charm/internal/fake"
	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/harness"
)

var gateway = harness.Config{"external_hostname": "gw.test"}

// prefixes returns a tenant's configuration with a router for each path.
func prefixes(paths ...string) harness.Bag {
	config := "http:\n  services: {s: {loadBalancer: {servers: [{url: 'http://tenant.test'}]}}}\n  routers:\n"
	for i, path := range paths {
		config += fmt.Sprintf("    r%d: {rule: 'PathPrefix(`%s`)', service: s}\n", i, path)
	}
	return harness.Bag{"config": config}
}

func tenant(s *fake.Story, name string, bag harness.Bag) fake.Neighbour {
	n := s.Join(plan.RouteEndpoint, name)
	n.Send(bag)
	s.Settle()
	return n
}

// loaded returns the configuration that a unit's Traefik has, without our notes on it.
func loaded(s *fake.Story, unit int) string {
	lines := strings.Split(strings.TrimSpace(string(s.Edge.Container(unit).Loaded)), "\n")
	return lines[len(lines)-1]
}

func TestAContestedPortComesWhenItsHolderLetsGo(t *testing.T) {
	listen := func(ports ...int) harness.Bag {
		config, static := "http:\n  services: {s: {loadBalancer: {servers: []}}}\n  routers:\n", "entryPoints:\n"
		for _, port := range ports {
			config += fmt.Sprintf("    r%[1]d: {rule: 'ClientIP(`0.0.0.0/0`)', service: s, entryPoints: [p%[1]d]}\n", port)
			static += fmt.Sprintf("  p%[1]d: {address: ':%[1]d'}\n", port)
		}
		return harness.Bag{"config": config, "static": static}
	}
	s := fake.NewStory(t, 1, gateway)
	spans, relay := tenant(s, "spans", listen(4317, 4318)), tenant(s, "relay", listen(3500, 4318))
	assert.Equal(t, "blocked: traefik-route:2 relay: TCP port 4318 for every request is held by traefik-route:1 spans", s.Status())

	relay.Send(harness.Bag{"config": "{{"})
	s.Edge.Scale(2)
	s.Settle()
	for unit := range 2 {
		assert.Contains(t, loaded(s, unit), `"r3500"`)
		assert.Equal(t, 1, strings.Count(loaded(s, unit), `r4318"`))
	}
	spans.Remove()
	s.Settle()
	assert.Contains(t, loaded(s, 1), `"r4318"`, "though what asks for it is only held")
	assert.NotContains(t, loaded(s, 1), "r4317")
}

func TestAPathBelowARouteNeedsItsHoldersLeave(t *testing.T) {
	s := fake.NewStory(t, 1, gateway)
	s.Ask("shop", nil)
	tenant(s, "guest", prefixes("/lab-shop/admin", "/own"))
	const blocked = "blocked: traefik-route:2 guest: address /lab-shop/, where guest has a router, is held by ingress:1 shop"
	assert.Equal(t, blocked, s.Status())
	assert.Contains(t, loaded(s, 0), "/own")
	assert.NotContains(t, loaded(s, 0), "/admin")

	s.Configure(harness.Config{"routes": "lab-shop: {shared: true}"})
	assert.Equal(t, "active: Serving at http://gw.test", s.Status())
	assert.Contains(t, loaded(s, 0), "/admin")
	s.Configure(harness.Config{"routes": ""})
	assert.Equal(t, blocked, s.Status())
	assert.Contains(t, loaded(s, 0), "/own")
}

func TestPassthroughGivesWayWhenRoutesGetTLS(t *testing.T) {
	s := fake.NewStory(t, 1, gateway)
	tenant(s, "forge", harness.Bag{"static": "entryPoints: {ssh: {address: ':2222'}}", "config": `tcp:
  services: {s: {loadBalancer: {servers: [{address: "forge.test:3000"}]}}}
  routers:
    web: {rule: 'HostSNI("gw.test")', service: s, entryPoints: [websecure], tls: {passthrough: true}}
    ssh: {rule: 'HostSNI("*")', service: s, entryPoints: [ssh]}`})
	shop := s.Ask("shop", nil)
	assert.Equal(t, "active: Serving at http://gw.test", s.Status())
	assert.Contains(t, loaded(s, 0), "passthrough")

	s.Certify()
	assert.Equal(t, "https://gw.test/lab-shop", s.URL(shop))
	assert.Equal(t, "blocked: traefik-route:1 forge: TLS for host gw.test is held by ingress:2 shop", s.Status())
	assert.NotContains(t, loaded(s, 0), "passthrough")
	assert.Contains(t, loaded(s, 0), `"ssh"`)
}

func TestTheProxyIsNoBackend(t *testing.T) {
	s := fake.NewStory(t, 1, gateway)
	shop := s.Ask("shop", harness.Bag{"port": "80"})
	for _, host := range []string{"localhost", s.Edge.Unit(0).Address(), fake.Address, "edge-0.edge-endpoints.lab.svc.cluster.local", "gw.test"} {
		shop.SetUnitBag(shop.App.Unit(0), harness.Bag{"host": `"` + host + `"`})
		s.Settle()
		assert.Equal(t, "blocked: ingress:1 shop/0: host: "+host+":80 is the proxy itself, so requests would go round in a loop", s.Status())
		assert.Contains(t, loaded(s, 0), "shop-0.test:80")
	}
}

func TestTooManyRoutersAreNeitherTriedNorStored(t *testing.T) {
	s := fake.NewStory(t, 1, gateway)
	big := tenant(s, "big", prefixes("/big"))
	trials := s.Edge.Container(0).Trials
	big.Send(prefixes(strings.Fields(strings.Repeat("/many ", 1001))...))
	s.Settle()
	assert.Equal(t, "blocked: traefik-route:1 big: config.http.routers: 1001 are more than the limit of 1000", s.Status())
	assert.Equal(t, trials, s.Edge.Container(0).Trials)
	assert.NotContains(t, fmt.Sprint(s.Edge.Unit(0).State()), "/many")
	assert.Contains(t, loaded(s, 0), "/big")
}

func TestASlowTrialCostsNoOtherTenantItsTurn(t *testing.T) {
	s := fake.NewStory(t, 1, gateway)
	container := s.Edge.Container(0)
	tenant(s, "slow", prefixes("/"+fake.Stalls))
	assert.Contains(t, s.Status(), "traefik-route:1 slow: its configuration was too slow to load")
	tenant(s, "quick", prefixes("/quick"))
	assert.Contains(t, loaded(s, 0), "/quick")
	assert.Equal(t, 2, container.Trials, "no other's hook waits for it again")

	for range 3 {
		s.UpdateStatus()
		s.Settle()
	}
	assert.Equal(t, 4, container.Trials)
	assert.Contains(t, s.Status(), "blocked: traefik-route:1 slow: config: Traefik 3.7.1 refuses it: it has been too slow to load 3 times")
}

func TestResyncTriesOnlyARefusedConfigurationAgain(t *testing.T) {
	s := fake.NewStory(t, 1, gateway)
	tenant(s, "good", prefixes("/good"))
	s.Edge.Leader().RunAction("resync", nil)
	assert.Equal(t, 1, s.Edge.Container(0).Trials)

	tenant(s, "bad", prefixes("/"+fake.Poison))
	s.Edge.Leader().RunAction("resync", nil)
	assert.Equal(t, 3, s.Edge.Container(0).Trials)
}

func TestOnlyTheVerdictsOnPresentConfigurationsAreRemembered(t *testing.T) {
	s := fake.NewStory(t, 1, gateway)
	docs := tenant(s, "docs", prefixes("/a"))
	size := len(fmt.Sprint(s.Edge.Unit(0).State()))
	docs.Send(prefixes("/b"))
	s.Step()
	require.Contains(t, loaded(s, 0), "`/b`")
	assert.Len(t, fmt.Sprint(s.Edge.Unit(0).State()), size)
}

func TestOnlyTheTenantThatStalledIsNamed(t *testing.T) {
	s := fake.NewStory(t, 1, gateway)
	tenant(s, "quick", prefixes("/quick"))
	tenant(s, "slow", prefixes("/"+fake.Stalls))
	assert.NotContains(t, s.Status(), "quick")
}

func TestABackendOfAUnitMovesWithoutWaitingForTraefik(t *testing.T) {
	s := fake.NewStory(t, 1, gateway)
	db := s.AskTCP("db", 1, "5432")
	asks := s.Edge.Container(0).Asks
	s.RunsOf(func() { db.SetUnitBag(db.App.Unit(0), harness.Bag{"host": "moved.test"}) })
	assert.Contains(t, loaded(s, 0), "moved.test")
	assert.Equal(t, asks, s.Edge.Container(0).Asks)
}
