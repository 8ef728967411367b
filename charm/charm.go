// Package charm runs Traefik as a Juju charm.
//
// Every hook makes the same pass: read, plan, apply, conclude, commit. This package
// does the reading, applying and committing, and internal/plan makes every decision.
// A failure of Pebble or Kubernetes goes into the status and leaves what is served as
// it is; only a failure of Juju itself fails the hook. docs/architecture.md has the whole.
package charm

import (
	"net"
	"time"

	"github.com/holdfast-ingress/holdfast/charm/internal/balancer"
	"github.com/holdfast-ingress/holdfast/charm/internal/fleet"
	"github.com/holdfast-ingress/holdfast/charm/internal/keeper"
	"github.com/holdfast-ingress/holdfast/charm/internal/pod"
	"github.com/holdfast-ingress/holdfast/charm/internal/probe"
	"github.com/holdfast-ingress/holdfast/charm/internal/supervisor"
	"github.com/holdfast-ingress/holdfast/charm/internal/traefikapi"
	"github.com/holdfast-ingress/holdfast/charm/internal/watcher"
	"github.com/holdfast-ingress/holdfast/charm/internal/world"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation/certificates"
)

func init() { world.Run = run }

// Run handles one hook or action.
func Run(h *hooks.Hook) error {
	p := pod.FromEnv()
	return run(world.World{
		Pod:       p,
		Now:       time.Now(),
		Addresses: func() []string { return addresses(p) },
		Container: func() (keeper.Container, error) { return keeper.Dial(p) },
		Service:   func() (world.Service, error) { return balancer.Connect(p, h.Model, h.Unit.App()) },
		Fleet:     func() (world.Fleet, error) { return fleet.Connect(p, h.Unit.App()) },
		Probe:     probe.Try,
		Traffic:   func() (traefikapi.Traffic, error) { return watcher.RecentTraffic(p) },
		NewKey:    certificates.KeyType.Generate,
	}, h)
}

// addresses returns those of the network that the pod's containers share.
func addresses(p pod.Pod) (own []string) {
	if p.IP != "" {
		return []string{p.IP}
	}
	found, _ := net.InterfaceAddrs() // Without them, a loop is still known by loopback and by name.
	for _, address := range found {
		if network, ok := address.(*net.IPNet); ok {
			own = append(own, network.IP.String())
		}
	}
	return own
}

// Supervise is the process that runs Traefik, given the arguments after "supervise".
// It returns nil once it has drained Traefik after SIGTERM.
func Supervise(args []string) error { return supervisor.Main(pod.FromEnv(), args) }

// Watch is the process that runs beside Traefik. It returns only if it fails.
func Watch() error { return watcher.Run(pod.FromEnv()) }
