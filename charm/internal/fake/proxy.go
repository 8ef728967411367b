// Package fake runs the real charm on the harness, with a workload container, a
// Service and an authority that live in memory. Only tests import it, and they import
// package charm too, which sets [world.Run].
package fake

import (
	"context"
	"crypto"
	"errors"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/holdfast-ingress/holdfast/charm/internal/explain"
	"github.com/holdfast-ingress/holdfast/charm/internal/keeper"
	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/charm/internal/traefikapi"
	"github.com/holdfast-ingress/holdfast/charm/internal/world"
	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation/certificates"
)

// Epoch is where every test's clock starts.
var Epoch = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)

// rsaKey is every RSA key that a proxy makes, since each takes as long as a hundred hooks.
var rsaKey = sync.OnceValues(certificates.RSA.Generate)

// charmDir is the project's top folder, wherever the test is that runs.
var charmDir = func() harness.Option {
	_, file, _, _ := runtime.Caller(0)
	return harness.CharmDir(filepath.Join(filepath.Dir(file), "../../.."))
}()

// Proxy is the real charm on the harness, in a world of fakes.
type Proxy struct {
	*harness.App
	Service *Service
	Fleet   Fleet
	// Kubelet has the fleet's pods follow the units and their containers.
	Kubelet bool
	Now     time.Time // the clock, which moves only when a test moves it

	Containers map[hooks.Unit]*Container
	// broken has the hook tool that fails on each unit.
	broken map[hooks.Unit]string
}

// Deploy deploys the charm under a name. It runs no hook.
func Deploy(m *harness.Model, name string, units int) *Proxy {
	p := &Proxy{Service: &Service{Address: Address}, Now: Epoch, Containers: map[hooks.Unit]*Container{}, broken: map[hooks.Unit]string{}}
	p.App = m.Deploy(name, p.Run, charmDir, harness.Units(units), harness.Pods(p.startPod))
	m.Observe(func(run harness.Run) { p.arm(run.Unit) })
	return p
}

// Run is the charm, for [harness.App.Refresh].
func (p *Proxy) Run(h *hooks.Hook) error {
	c := p.Containers[h.Unit]
	if p.Kubelet {
		p.updatePods()
	}
	return world.Run(world.World{
		Now: p.Now, Addresses: func() []string { return []string{c.Unit.Address()} },
		Container: func() (keeper.Container, error) {
			if c.Absent {
				return nil, errors.New("dial unix pebble.socket: no such file or directory")
			}
			return c, nil
		},
		Service: func() (world.Service, error) { return p.Service, nil },
		Fleet:   func() (world.Fleet, error) { return &p.Fleet, nil },
		Probe: func(_ context.Context, probes []explain.Probe, _ []string) {
			for i := range probes {
				probes[i].Result = "asked for " + probes[i].Host + probes[i].Target
			}
		},
		Traffic: func() (traefikapi.Traffic, error) { return traefikapi.ParseTraffic(c.Metrics), nil },
		NewKey: func(kind certificates.KeyType) (crypto.Signer, error) {
			if kind == certificates.RSA {
				return rsaKey()
			}
			return kind.Generate()
		},
	}, h)
}

// startPod gives a unit a container. Storage outlives its pod, but not the unit.
func (p *Proxy) startPod(u *harness.Unit) (stop func()) {
	if c := p.Containers[u.Name()]; c != nil && c.Unit == u {
		c.Replace()
	} else {
		p.Containers[u.Name()] = newContainer(u, p.Service)
	}
	p.arm(u.Name())
	if p.Kubelet {
		p.Fleet.Pods = slices.DeleteFunc(p.Fleet.Pods, func(pod plan.PodState) bool { return pod.Ordinal == Number(u) })
	}
	return nil
}

// Number returns a unit's number.
func Number(u *harness.Unit) int {
	_, number, _ := strings.Cut(string(u.Name()), "/")
	return Must(strconv.Atoi(number))
}

// Pod returns the state of a unit's pod, as the last hook left it.
func (p *Proxy) Pod(u *harness.Unit) plan.PodState {
	for _, pod := range p.Fleet.Pods {
		if pod.Ordinal == Number(u) {
			return pod
		}
	}
	return plan.PodState{Ordinal: Number(u)}
}

// updatePods lists a pod for each unit that has one. A pod is ready until its first
// Traefik has started, since only that brings a check.
func (p *Proxy) updatePods() {
	var pods []plan.PodState
	for _, u := range p.Units() {
		if c := p.Containers[u.Name()]; c != nil && c.Unit == u {
			pod, fresh := p.Pod(u), !c.Serving() && !p.Pod(u).Labelled
			pod.Unready = !fresh && !c.Serves().Ready
			pod.Answers = !pod.Labelled && !pod.Barred && c.Serves().Ready
			pods = append(pods, pod)
		}
	}
	p.Fleet.Pods, p.Fleet.Set.Replicas = pods, len(pods)
}

// Container returns the workload of the unit with this number. It is the same
// value for the life of the unit.
func (p *Proxy) Container(number int) *Container { return p.Containers[p.Unit(number).Name()] }

// BreakTool has a hook tool fail in every hook of a unit, which need not exist yet.
func (p *Proxy) BreakTool(unit, tool string) {
	p.broken[hooks.Unit(unit)] = tool
	p.arm(hooks.Unit(unit))
}

// MendTools undoes [Proxy.BreakTool].
func (p *Proxy) MendTools() {
	for unit := range p.broken {
		delete(p.broken, unit)
		p.Containers[unit].Unit.RunAction("show-config", nil) // It uses up the fault that was set for the next hook.
	}
}

func (p *Proxy) arm(unit hooks.Unit) {
	if c, tool := p.Containers[unit], p.broken[unit]; c != nil && tool != "" {
		c.Unit.FailTool("", tool, "the controller is away")
	}
}
