package fake

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"gopkg.in/yaml.v3"

	"github.com/holdfast-ingress/holdfast/charm/internal/keeper"
	"github.com/holdfast-ingress/holdfast/charm/internal/pod"
	"github.com/holdfast-ingress/holdfast/charm/internal/supervisor"
)

// lastGoodFile is what a supervisor that is started again goes on with.
var lastGoodFile = pod.Pod{}.SupervisorDir() + "/static.yaml"

// Supervise implements [keeper.Container]. A new Traefik is up, or has failed, at once.
func (c *Container) Supervise(order supervisor.Order, _ time.Duration) (status supervisor.Status, _ error) {
	if !c.Up(keeper.TraefikService) {
		return status, errors.New("cannot reach the supervisor: connection refused")
	}
	if c.held = c.held || order.Hold && c.Serving(); order.Static != "" {
		c.Orders++
		c.handOver([]byte(order.Static), order.Afresh)
	}
	if c.Working {
		c.cpu += time.Second
	}
	for i, cut := range c.Cuts {
		c.Cuts[i].Logged = cut.Logged || !cut.At.After(order.Logged)
	}
	status = supervisor.Status{Held: c.held, Failure: c.failure, Ports: c.ports, CPU: c.cpu, Cuts: slices.Clone(c.Cuts)}
	if c.Serving() {
		status.Serving = supervisor.Digest(c.Static)
	}
	if strings.HasPrefix(c.Release, "2.") {
		status.Restarts = "Traefik 2 cannot be handed its sockets"
	}
	return status, nil
}

func (c *Container) handOver(static []byte, afresh bool) {
	c.held, c.failure = false, ""
	if afresh || !slices.Equal(static, c.Static) {
		switch file := c.Files[DynamicFile]; {
		case c.Failing != "":
			c.failure = c.Failing
		case len(file) == 0:
			c.failure = "there are no routes"
		default:
			if c.failure = refusalOf(file); c.failure == "" {
				c.Static, c.ports, c.Deaf = static, once(&staticPorts, string(static), portsOf), false
				c.Files[lastGoodFile] = static
				c.Restarts++
			}
		}
	}
	c.reload()
}

var staticPorts sync.Map

func portsOf(static string) (ports []supervisor.Port, _ error) {
	var config struct {
		EntryPoints map[string]struct{ Address string } `yaml:"entryPoints"`
	}
	_ = yaml.Unmarshal([]byte(static), &config) // A damaged one has no ports.
	for ep := range maps.Values(config.EntryPoints) {
		address, udp := strings.CutSuffix(ep.Address, "/udp")
		number, _ := strconv.Atoi(address[strings.LastIndex(address, ":")+1:])
		ports = append(ports, supervisor.Port{Number: number, UDP: udp})
	}
	return ports, nil
}

// Probe implements [keeper.Container].
func (c *Container) Probe(port supervisor.Port) error {
	if slices.Contains(c.Taken, port) || slices.Contains(c.ports, port) {
		return syscall.EADDRINUSE
	}
	return nil
}

// Lose has something else in the pod hold a port that Traefik is to listen on.
func (c *Container) Lose(port supervisor.Port) {
	c.Taken = append(c.Taken, port)
	c.ports = slices.DeleteFunc(slices.Clone(c.ports), func(own supervisor.Port) bool { return own == port })
}
