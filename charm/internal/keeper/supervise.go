package keeper

import (
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/charm/internal/supervisor"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// This file is a hook's side of the supervisor.

const (
	// answerPatience is for a supervisor that has only just been started.
	answerPatience = 5 * time.Second
	// startPatience has room for an old Traefik to make way, and for a new one to start.
	startPatience = 20 * time.Second
)

// Supervise implements [Container].
func (p *Pebble) Supervise(order supervisor.Order, patience time.Duration) (supervisor.Status, error) {
	client := supervisor.Client(p.pod.SupervisorSocket())
	if patience == 0 {
		return client.Send(order)
	}
	return client.Await(order, patience)
}

// Probe implements [Container]. A pod's containers share their ports.
func (p *Pebble) Probe(port supervisor.Port) error { return supervisor.Probe(p.pod.IP, port) }

// ask gives the supervisor an order, and keeps its answer.
func (t *Traefik) ask(order supervisor.Order, patience time.Duration) error {
	status, err := t.Supervise(order, patience)
	if err == nil {
		t.status = &status
	}
	return err
}

// Supervision returns the supervisor's last answer, which is empty if it gave none.
func (t *Traefik) Supervision() plan.Supervision {
	if t.status == nil {
		return plan.Supervision{}
	}
	s := plan.Supervision{Restarts: t.status.Restarts, Bound: map[plan.PodPort]bool{}}
	for _, port := range t.status.Ports {
		s.Bound[plan.PodPort(port)] = true
	}
	for _, cut := range t.status.Cuts {
		s.Cuts = append(s.Cuts, cut.String())
	}
	return s
}

// LogCuts passes log a line for each cut of streams that no hook has logged yet.
func (t *Traefik) LogCuts(log func(line string) error) {
	if t.status == nil {
		return
	}
	for _, cut := range t.status.Cuts {
		if !cut.Logged && (log(cut.String()) != nil || t.ask(supervisor.Order{Logged: cut.At}, 0) != nil) {
			return // The next hook tries again.
		}
	}
}

// Obstacle returns why Traefik could not have a port, or "" unless something else
// has the port. Any other failure of the probe may be the charm container's alone,
// and the supervisor reports a port that it cannot bind itself.
func (t *Traefik) Obstacle(port plan.PodPort) string {
	cause := t.Probe(supervisor.Port(port))
	if !errors.Is(cause, syscall.EADDRINUSE) {
		return ""
	}
	// Whatever runs as Traefik's service may be what has the port.
	_, planned := t.planned.Services[TraefikService]
	if planned && (t.ask(supervisor.Order{}, 0) != nil || slices.Contains(t.status.Ports, supervisor.Port(port))) {
		return ""
	}
	return cause.Error()
}

// run brings Pebble's plan into effect, and has the supervisor answering.
func (t *Traefik) run(around plan.Surroundings) error {
	layer, changed := t.layer(around)
	supervised, watched := slices.Contains(t.running, TraefikService), slices.Contains(t.running, WatcherService)
	if t.status == nil || !watched {
		if err := t.Install(t.pod.BinaryFile()); err != nil && t.status == nil {
			return fmt.Errorf("cannot copy the supervisor into the container: %w", err)
		}
	}
	if changed {
		if err := t.AddLayer(layer); err != nil {
			return fmt.Errorf("cannot update Pebble's plan: %w", err)
		}
	}
	var err error
	switch {
	case !supervised:
		err = t.Start(TraefikService)
	case t.status == nil && (t.ask(supervisor.Order{}, 0) != nil && !t.ours() || t.ask(supervisor.Order{}, answerPatience) != nil):
		err = t.Restart(TraefikService) // It is the image's own, or it hangs.
	}
	if err == nil && t.status == nil {
		err = t.ask(supervisor.Order{}, answerPatience)
	}
	if _, redefined := layer.Services[WatcherService]; redefined && watched && err == nil {
		err = t.Replan()
	} else if !watched {
		_ = t.Start(WatcherService) // The charm is right without it, and explain says that it is down.
	}
	if err != nil {
		return fmt.Errorf("cannot start Traefik: %w", err)
	}
	return nil
}

// ours reports whether some version of this charm defined Traefik's service. The
// image may bring one of the same name.
func (t *Traefik) ours() bool {
	return t.planned.Services[TraefikService].Environment[versionVar] != ""
}

// has reports whether Traefik serves with a static configuration, and with nothing pending.
func (t *Traefik) has(static []byte) bool {
	s := t.status
	return s.Serving == supervisor.Digest(static) && !s.Busy && !s.Held && len(s.Unbound) == 0
}

// errStarting is for a Traefik that the supervisor is still waiting for.
var errStarting = errors.New("a new Traefik is still loading its routes")

// handOver has Traefik serve with a static configuration. afresh replaces even one
// that has it already.
func (t *Traefik) handOver(static []byte, afresh bool) error {
	if t.status.Restarts != "" && t.status.Serving != "" && t.TakeTurn != nil {
		defer t.TakeTurn()()
	}
	err := t.ask(supervisor.Order{Static: string(static), Afresh: afresh}, startPatience+t.loadTime())
	switch s := t.status; {
	case err != nil:
		return err
	case s.Failure != "" && s.Serving != "":
		return fmt.Errorf("cannot start a new Traefik, so the old one serves on: %s", s.Failure)
	case s.Failure != "":
		return fmt.Errorf("cannot start Traefik: %s", s.Failure)
	case s.Busy || s.Serving != supervisor.Digest(static):
		return errStarting
	}
	return nil
}

// unbound returns the ports of clients that the serving Traefik goes without, and an error
// for each port of any kind that is needed.
func (t *Traefik) unbound(config *traefikcfg.Config) (ports []int, failures []error) {
	for _, u := range t.status.Unbound {
		before := len(ports)
		for _, port := range config.Ports() {
			if u.Port == (supervisor.Port{Number: port.Listener(), UDP: port.UDP}) {
				ports = append(ports, port.Number)
			}
		}
		if len(ports) > before || !config.IsSpare(u.Port.Number) {
			failures = append(failures, fmt.Errorf("cannot listen on port %v: %s", u.Port, u.Cause))
		}
	}
	return ports, failures
}

// Resume has Traefik serve the files on storage, unless one serves already.
func (t *Traefik) Resume(around plan.Surroundings) error {
	if t.status == nil && t.ours() && slices.Contains(t.running, TraefikService) {
		return nil // It may be a later version's, which we cannot talk to.
	}
	if t.status == nil {
		if len(t.files[t.pod.StaticFile()]) == 0 {
			return nil
		}
		if err := t.run(around); err != nil {
			return err
		}
	}
	return errors.Join(t.serveStored(), t.relaxCheck())
}

// serveStored is the last resort of a pod in which no Traefik serves: the static
// configuration on storage is the last that one did serve with.
func (t *Traefik) serveStored() error {
	static := t.files[t.pod.StaticFile()]
	if t.status.Serving != "" || t.status.Busy || len(static) == 0 {
		return nil
	}
	return t.handOver(static, false)
}

// Ready reports whether Traefik serves routes that are fit to send traffic to.
func (t *Traefik) Ready() bool {
	if t.status == nil || t.status.Serving == "" {
		return false
	}
	_, err := t.API(traefikcfg.ReadyPath, 500*time.Millisecond)
	return err == nil
}
