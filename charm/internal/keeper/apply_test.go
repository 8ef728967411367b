package keeper_test

import (
	"fmt"
	"os"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/charm/internal/fake"
	"github.com/holdfast-ingress/holdfast/charm/internal/keeper"
	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/charm/internal/pod"
	"github.com/holdfast-ingress/holdfast/charm/internal/supervisor"
	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
	"github.com/holdfast-ingress/holdfast/workload"
	"github.com/holdfast-ingress/holdfast/workload/workloadtest"
)

// container is the fake, with ports that fail to bind and a view of each handover.
type container struct {
	*fake.Container
	unbound  []supervisor.Unbound
	probe    error
	handOver func() // is called just before a new Traefik starts
}

// newContainer returns that of a unit which has yet to run a hook.
func newContainer(t *testing.T) *container {
	return &container{
		Container: fake.Deploy(harness.NewModel(t, "lab"), "edge", 1).Container(0),
		handOver:  func() {},
	}
}

func (c *container) Supervise(order supervisor.Order, patience time.Duration) (supervisor.Status, error) {
	if order.Static != "" {
		c.handOver()
	}
	status, err := c.Container.Supervise(order, patience)
	status.Unbound = c.unbound
	return status, err
}

func (c *container) Probe(supervisor.Port) error { return c.probe }

func (c *container) open(t *testing.T) *keeper.Traefik {
	traefik, err := keeper.Open(c, pod.Pod{})
	require.NoError(t, err)
	return traefik
}

// apply is a hook that has Traefik serve one TCP route, which is named after its port.
func (c *container) apply(t *testing.T, port int) plan.TraefikOutcome {
	config := &traefikcfg.Config{
		Major: 3, HTTPPort: 80, HTTPSPort: 443, Ready: true,
		Routes:  []traefikcfg.Route{{Name: fmt.Sprint("db", port), Backends: []string{"shop.test"}, Port: 8080, Scheme: "http", ListenPort: port}},
		Process: traefikcfg.Process{DynamicFile: fake.DynamicFile, APIAddress: pod.Pod{}.APIAddress()},
	}
	return c.open(t).Apply(plan.TraefikOrder{Config: config})
}

func TestTheOldTraefikNeverLoadsRoutesThatAreForTheNew(t *testing.T) {
	c := newContainer(t)
	require.True(t, c.apply(t, 5432).Serving())
	old, atHandover := string(c.Loaded), ""
	c.handOver = func() { atHandover = string(c.Loaded) }
	require.True(t, c.apply(t, 6379).Serving())
	assert.Equal(t, old, atHandover)
	assert.NotEqual(t, old, string(c.Loaded))
}

func TestATraefikWithoutAClientsPortDoesNotCountAsServing(t *testing.T) {
	for port, serving := range map[int]bool{80: false, 5432: false, traefikcfg.DiagnosticsPort: true} {
		c := newContainer(t)
		c.unbound = []supervisor.Unbound{{Port: supervisor.Port{Number: port}, Cause: "address already in use"}}
		outcome := c.apply(t, 5432)
		assert.Equal(t, serving, outcome.Serving(), "URLs are published on its word; port %d", port)
		assert.True(t, outcome.Loaded, "every other port serves")
		assert.Equal(t, !serving, slices.Equal(outcome.Unbound, []int{port}))
		require.Len(t, outcome.Failures, 1)
		assert.ErrorContains(t, outcome.Failures[0], "cannot listen on port")
	}
}

func TestEachCutIsLoggedOnce(t *testing.T) {
	c := newContainer(t)
	c.apply(t, 5432)
	at := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	c.Cuts = []supervisor.Cut{{At: at, Streams: 20, Why: "of this"}, {At: at.Add(time.Second), Streams: 1, Why: "of that"}}
	c.open(t).LogCuts(func(string) error { return syscall.EPIPE })
	var lines []string
	for range 2 {
		c.open(t).LogCuts(func(line string) error {
			lines = append(lines, line)
			return nil
		})
	}
	assert.Equal(t, []string{
		"20 open connections were cut at 2026-03-01T12:00:00Z, because of this",
		"1 open connection was cut at 2026-03-01T12:00:01Z, because of that",
	}, lines)
	assert.Equal(t, lines, c.open(t).Supervision().Cuts)
}

func TestOnlyAPortInUseIsAnObstacle(t *testing.T) {
	for cause, want := range map[error]string{nil: "", syscall.EADDRINUSE: "address already in use", syscall.EPERM: "", syscall.EACCES: ""} {
		c := newContainer(t)
		c.probe = cause
		assert.Equal(t, want, c.open(t).Obstacle(plan.PodPort{Number: 80}), "%v", cause)
	}
}

func TestARestartedContainerKeepsItsStrictCheckUntilTraefikServes(t *testing.T) {
	c, strict := newContainer(t), supervisor.RestartCheck(pod.Pod{})
	c.Planned.Checks = map[string]workload.Check{supervisor.ReadyCheck: strict}
	c.Failing = "out of memory"
	require.False(t, c.apply(t, 5432).Loaded)
	assert.Equal(t, strict, c.Planned.Checks[supervisor.ReadyCheck])

	c.Failing = ""
	require.True(t, c.apply(t, 5432).Serving())
	assert.Equal(t, 3, c.Planned.Checks[supervisor.ReadyCheck].Threshold)
}

func TestOnlyItsOwnerCanReadTheFileWithThePrivateKeys(t *testing.T) {
	m, pebble := harness.NewModel(t, "lab"), workloadtest.New(t, "traefik")
	app := m.Deploy("edge", func(h *hooks.Hook) error {
		c, err := workload.Connect(h, "traefik")
		if err != nil {
			return err
		}
		return (&keeper.Pebble{Container: c}).Write(fake.DynamicFile, []byte("a key"))
	}, pebble.Pods())
	m.Settle()
	info, err := os.Stat(pebble.In(app.Unit(0)).Path(fake.DynamicFile))
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode().Perm())
}
