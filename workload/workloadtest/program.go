package workloadtest

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/canonical/pebble/internals/plan"

	"github.com/holdfast-ingress/holdfast/workload"
)

// okayDelay is how long a real program must stay up to count as started.
const okayDelay = 200 * time.Millisecond

// signals are those that a real program can be sent.
var signals = map[string]syscall.Signal{
	"SIGHUP": syscall.SIGHUP, "SIGINT": syscall.SIGINT, "SIGQUIT": syscall.SIGQUIT, "SIGKILL": syscall.SIGKILL,
	"SIGTERM": syscall.SIGTERM, "SIGUSR1": syscall.SIGUSR1, "SIGUSR2": syscall.SIGUSR2, "SIGWINCH": syscall.SIGWINCH,
}

// A program is the real process of a service.
type program struct {
	cmd    *exec.Cmd
	cancel func()
	exited chan struct{}
}

// launch starts a service's real program. It returns nil if the test gave none.
func (c *Container) launch(config *plan.Service) (*program, error) {
	base, extra, err := config.ParseCommand()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	cmd := c.program(ctx, workload.Command{Args: append(base, extra...), Environment: config.Environment, WorkingDir: config.WorkingDir})
	if cmd == nil {
		cancel()
		return nil, nil
	}
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, &output
	started := &program{cmd: cmd, cancel: cancel, exited: make(chan struct{})}
	err = cmd.Start()
	if err != nil {
		return nil, err
	}
	go func() {
		_ = cmd.Wait() // How it ended is of no interest.
		close(started.exited)
	}()
	select {
	case <-started.exited:
		return nil, fmt.Errorf("service %s exited quickly: %s", config.Name, strings.TrimSpace(output.String()))
	case <-time.After(okayDelay):
		return started, nil
	}
}

func (p *program) alive() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

func (p *program) stop() {
	p.cancel()
	<-p.exited
}
