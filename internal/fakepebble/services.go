package fakepebble

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/canonical/pebble/internals/plan"
)

// service is one that has been started.
type service struct {
	config  *plan.Service
	program *Program // nil if the service only pretends to run
}

// Running is [workload.Container.Running].
func (p *Pebble) Running() ([]string, error) { return p.Active(), p.Answer() }

// Active is [Pebble.Running] as the test's question, which counts as no call.
func (p *Pebble) Active() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(p.services)), func(name string) bool { return !p.Up(name) })
}

// Up reports whether a service is running. It is the test's question, and counts as no call.
func (p *Pebble) Up(name string) bool {
	s := p.services[name]
	return s != nil && (s.program == nil || s.program.alive())
}

// Replan is [workload.Container.Replan].
func (p *Pebble) Replan() error { return p.act("replan") }

// Start is [workload.Container.Start], for one service.
func (p *Pebble) Start(name string) error { return p.act("start", name) }

// Restart is [workload.Container.Restart], for one service.
func (p *Pebble) Restart(name string) error { return p.act("restart", name) }

func (p *Pebble) act(action string, names ...string) error {
	err := cmp.Or(p.Answer(), p.takePlanned())
	if err != nil {
		return err
	}
	stop, start, err := p.Order(action, names)
	if err != nil {
		return err
	}
	return p.StopAndStart(stop, start)
}

// Order returns the services that one of Pebble's actions stops and starts, with
// those that they depend on, each in its turn.
func (p *Pebble) Order(action string, names []string) (stop, start []string, _ error) {
	switch action {
	case "start":
		start = names
	case "stop":
		stop = names
	case "restart":
		stop, start = names, names
	default:
		for _, name := range slices.Sorted(maps.Keys(p.plan.Services)) {
			config := p.plan.Services[name]
			changed := p.Up(name) && !p.services[name].config.Equal(config)
			if changed {
				stop = append(stop, name)
			}
			if changed || config.Startup == plan.StartupEnabled {
				start = append(start, name)
			}
		}
	}
	stopping, err := p.plan.StopOrder(stop)
	if err != nil {
		return nil, nil, err
	}
	starting, err := p.plan.StartOrder(start)
	return slices.Concat(stopping...), slices.Concat(starting...), err
}

// StopAndStart carries out what [Pebble.Order] returns.
func (p *Pebble) StopAndStart(stop, start []string) (err error) {
	for _, name := range stop {
		p.End(name)
	}
	for _, name := range start {
		err = errors.Join(err, p.start(name))
	}
	return err
}

func (p *Pebble) start(name string) (err error) {
	if p.Up(name) {
		return nil
	}
	s := &service{config: p.plan.Services[name]}
	p.Events = append(p.Events, "start "+name)
	if p.Launch != nil {
		s.program, err = p.Launch(s.config)
	}
	if err != nil {
		return err
	}
	p.services[name] = s
	if p.OnStart != nil {
		p.OnStart(name)
	}
	return nil
}

// End stops a service, until something starts it again. It counts as no call, so a
// test can use it for a crash.
func (p *Pebble) End(name string) {
	if !p.Up(name) {
		return
	}
	program := p.services[name].program
	if program != nil {
		program.stop()
	}
	delete(p.services, name)
	p.Events = append(p.Events, "stop "+name)
}

// StopAll ends every service.
func (p *Pebble) StopAll() {
	for name := range p.services {
		p.End(name)
	}
}

// Signal sends a signal to running services.
func (p *Pebble) Signal(signal string, names []string) error {
	number, known := signals[signal]
	for _, name := range names {
		switch {
		case !known:
			return fmt.Errorf("invalid signal name %q", signal)
		case !p.Up(name):
			return fmt.Errorf("cannot send signal to %q: service is not running", name)
		case p.services[name].program != nil:
			err := p.services[name].program.cmd.Process.Signal(number)
			if err != nil {
				return err
			}
		}
		p.Events = append(p.Events, signal+" "+name)
	}
	return nil
}
