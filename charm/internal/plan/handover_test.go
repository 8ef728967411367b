package plan_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-ingress/holdfast/charm/internal/fake"
	"github.com/holdfast-ingress/holdfast/charm/internal/supervisor"
	"github.com/holdfast-ingress/holdfast/harness"
)

func updateStatus(s *fake.Story) {
	s.UpdateStatus()
	s.Settle()
}

func TestANewTraefikThatFailsLeavesTheOldOneFollowingTheRoutes(t *testing.T) {
	s := fake.NewStory(t, 1, noService)
	c := s.Edge.Container(0)
	stored := c.Files[fake.StaticFile]
	c.Failing = "out of memory"

	db := s.AskTCP("db", 1, "5432")
	s.Ask("shop", nil)

	assert.Contains(t, s.Status(), "waiting: cannot start a new Traefik, so the old one serves on: out of memory; ")
	assert.Empty(t, db.AppBag(s.Edge.App))
	assert.Contains(t, string(c.Loaded), "lab-shop")
	assert.Equal(t, stored, c.Files[fake.StaticFile])

	c.Failing = ""
	updateStatus(s)
	assert.Contains(t, db.AppBag(s.Edge.App)["ingress"], ":5432")
}

// noService has Traefik listen where clients come.
var noService = harness.Config{"loadbalancer_enabled": false, "external_hostname": "gw.test"}

func TestAPortThatWillNotBind(t *testing.T) {
	s := fake.NewStory(t, 1, noService)
	c := s.Edge.Container(0)
	c.Taken = []supervisor.Port{{Number: 7000}, {Number: 20000}, {Number: 53, UDP: true}}

	db := s.AskTCP("db", 1, "7000")
	assert.Contains(t, s.Status(), "db/0: TCP port 7000 cannot be bound in this pod (address already in use)")
	assert.Equal(t, 1, c.Restarts)

	s.Configure(harness.Config{"tcp_port_range": "20000-20001"})
	assert.Contains(t, db.AppBag(s.Edge.App)["ingress"], ":20001")

	dns := s.Join("traefik-route", "dns")
	dns.Send(harness.Bag{
		"static": `entryPoints: {dns: {address: ":53/udp"}}`,
		"config": `udp: {routers: {dns: {entryPoints: [dns], service: dns}}, services: {dns: {loadBalancer: {servers: [{address: "dns.test:53"}]}}}}`,
	})
	s.Settle()
	assert.Contains(t, s.Status(), "UDP port 53 cannot be bound")
	assert.NotContains(t, string(c.Static), ":53/udp")

	c.Taken = nil
	updateStatus(s)
	assert.Contains(t, s.Status(), "active")
	assert.Contains(t, string(c.Static), ":53/udp")
}

func TestATraefikAtWorkIsWaitedForOnce(t *testing.T) {
	s := fake.NewStory(t, 1, nil)
	c := s.Edge.Container(0)
	c.Deaf, c.Working = true, true

	var restartsWhileLoading []int
	s.Observe(func(harness.Run) {
		if strings.Contains(s.Status(), "still loading the routes") {
			restartsWhileLoading = append(restartsWhileLoading, c.Restarts)
		}
	})

	shop := s.Ask("shop", nil)
	assert.Equal(t, []int{1}, restartsWhileLoading)
	assert.Equal(t, 2, c.Restarts)
	assert.NotEmpty(t, s.URL(shop))
}

func TestOnlyRestartsOfReplicasAreTakenInTurn(t *testing.T) {
	s := fake.NewStory(t, 2, nil)
	s.Configure(harness.Config{"log_level": "warn"})
	assert.Zero(t, s.Edge.Fleet.Turns)

	for number := range 2 {
		s.Edge.Container(number).Release = "2.11.2"
		s.Edge.Unit(number).Churn()
	}
	s.Settle()
	assert.Zero(t, s.Edge.Fleet.Turns, "a pod that serves nothing yet waits for nobody")
	s.Configure(harness.Config{"log_level": "error"})
	assert.Equal(t, 2, s.Edge.Fleet.Turns)
}

func TestTraefik2IsNotStoppedForOneThatWouldFail(t *testing.T) {
	s := fake.NewStory(t, 1, nil)
	c := s.Edge.Container(0)
	c.Release = "2.11.2"
	s.Edge.Unit(0).Churn()
	s.Settle()
	stored, orders := c.Files[fake.DynamicFile], c.Orders

	s.AskTCP(fake.Poison, 1, "5432")
	updateStatus(s)

	assert.Contains(t, s.Status(), fake.PoisonRefusal)
	assert.Equal(t, orders, c.Orders)
	assert.Equal(t, stored, c.Files[fake.DynamicFile])
}
