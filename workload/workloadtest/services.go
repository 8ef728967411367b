package workloadtest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/canonical/pebble/internals/plan"
	"gopkg.in/yaml.v3"

	"github.com/holdfast-ingress/holdfast/workload"
)

// okayDelay is how long a real program must stay up to count as started.
const okayDelay = 200 * time.Millisecond

// service is one that has been started.
type service struct {
	config *plan.Service
	// The rest is set only for a real program.
	cmd    *exec.Cmd
	stop   func()
	exited chan struct{}
}

func (c *Container) getPlan(*http.Request) (any, error) {
	text, err := yaml.Marshal(c.plan)
	return string(text), err
}

func (c *Container) addLayer(r *http.Request) (any, error) {
	var request struct {
		Label, Layer string
		Combine      bool
	}
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		return nil, err
	}
	layer, err := plan.ParseLayer(0, request.Label, []byte(request.Layer))
	if err != nil {
		return nil, err
	}
	layers := slices.Clone(c.plan.Layers)
	switch i := slices.IndexFunc(layers, func(l *plan.Layer) bool { return l.Label == request.Label }); {
	case i < 0:
		layers = append(layers, layer)
	case !request.Combine:
		return nil, fmt.Errorf("layer %q already exists", request.Label)
	default:
		if layers[i], err = plan.CombineLayers(layers[i], layer); err != nil {
			return nil, err
		}
		layers[i].Label = request.Label
	}
	all, err := plan.CombineLayers(layers...)
	if err != nil {
		return nil, err
	}
	next := &plan.Plan{Layers: layers, Services: all.Services, Checks: all.Checks, LogTargets: all.LogTargets}
	if err := next.Validate(); err != nil {
		return nil, err
	}
	c.plan = next
	return true, nil
}

func (c *Container) listChecks(*http.Request) (any, error) {
	type info struct {
		Name   string `json:"name"`
		Status string `json:"status"`
	}
	infos := []info{}
	for _, name := range slices.Sorted(maps.Keys(c.plan.Checks)) {
		infos = append(infos, info{name, either(c.failing[name], "down", "up")})
	}
	return infos, nil
}

func (c *Container) listServices(*http.Request) (any, error) {
	type info struct {
		Name    string `json:"name"`
		Current string `json:"current"`
	}
	infos := []info{}
	for _, name := range slices.Sorted(maps.Keys(c.plan.Services)) {
		infos = append(infos, info{name, either(c.running(name), "active", "inactive")})
	}
	return infos, nil
}

func either(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

func (c *Container) running(name string) bool {
	s := c.services[name]
	if s == nil {
		return false
	}
	select {
	case <-s.exited:
		return false
	default:
		return true
	}
}

func (c *Container) changeServices(r *http.Request) (any, error) {
	var request struct {
		Action   string
		Services []string
	}
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		return nil, err
	}
	var stop, start []string
	switch request.Action {
	case "start":
		start = request.Services
	case "stop":
		stop = request.Services
	case "restart":
		stop, start = request.Services, request.Services
	default:
		for _, name := range slices.Sorted(maps.Keys(c.plan.Services)) {
			config := c.plan.Services[name]
			changed := c.running(name) && !c.services[name].config.Equal(config)
			if changed {
				stop = append(stop, name)
			}
			if changed || config.Startup == plan.StartupEnabled {
				start = append(start, name)
			}
		}
	}
	stopping, err := c.plan.StopOrder(stop)
	if err != nil {
		return nil, err
	}
	starting, err := c.plan.StartOrder(start)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Concat(stopping...) {
		c.stopService(name)
	}
	for _, name := range slices.Concat(starting...) {
		err = errors.Join(err, c.startService(name))
	}
	ch := c.newChange()
	ch.finish(err)
	return ch, nil
}

func (c *Container) startService(name string) error {
	if c.running(name) {
		return nil
	}
	s := &service{config: c.plan.Services[name]}
	base, extra, err := s.config.ParseCommand()
	if err != nil {
		return err
	}
	c.services[name], c.events = s, append(c.events, "start "+name)
	ctx, stop := context.WithCancel(context.Background())
	s.stop = stop
	s.cmd = c.program(ctx, workload.Command{Args: append(base, extra...), Environment: s.config.Environment, WorkingDir: s.config.WorkingDir})
	if s.cmd == nil {
		return nil
	}
	var output bytes.Buffer
	s.cmd.Stdout, s.cmd.Stderr, s.exited = &output, &output, make(chan struct{})
	if err := s.cmd.Start(); err != nil {
		close(s.exited)
		return err
	}
	go func() {
		_ = s.cmd.Wait() // How it ended is of no interest.
		close(s.exited)
	}()
	select {
	case <-s.exited:
		return fmt.Errorf("service %s exited quickly: %s", name, strings.TrimSpace(output.String()))
	case <-time.After(okayDelay):
		return nil
	}
}

func (c *Container) stopService(name string) {
	if !c.running(name) {
		return
	}
	s := c.services[name]
	if s.stop(); s.cmd != nil {
		<-s.exited
	}
	delete(c.services, name)
	c.events = append(c.events, "stop "+name)
}

// signals are those that a real program can be sent.
var signals = map[string]syscall.Signal{
	"SIGHUP": syscall.SIGHUP, "SIGINT": syscall.SIGINT, "SIGQUIT": syscall.SIGQUIT, "SIGKILL": syscall.SIGKILL,
	"SIGTERM": syscall.SIGTERM, "SIGUSR1": syscall.SIGUSR1, "SIGUSR2": syscall.SIGUSR2, "SIGWINCH": syscall.SIGWINCH,
}

func (c *Container) signal(r *http.Request) (any, error) {
	var request struct {
		Signal   string
		Services []string
	}
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		return nil, err
	}
	signal, known := signals[request.Signal]
	for _, name := range request.Services {
		switch {
		case !known:
			return nil, fmt.Errorf("invalid signal name %q", request.Signal)
		case !c.running(name):
			return nil, fmt.Errorf("cannot send signal to %q: service is not running", name)
		case c.services[name].cmd != nil:
			if err := c.services[name].cmd.Process.Signal(signal); err != nil {
				return nil, err
			}
		}
		c.events = append(c.events, request.Signal+" "+name)
	}
	return true, nil
}
