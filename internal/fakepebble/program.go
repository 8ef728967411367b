package fakepebble

import (
	"bytes"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// okayDelay is how long a real program must stay up to count as started.
const okayDelay = 200 * time.Millisecond

// signals are those that a real program can be sent.
var signals = map[string]syscall.Signal{
	"SIGHUP": syscall.SIGHUP, "SIGINT": syscall.SIGINT, "SIGQUIT": syscall.SIGQUIT, "SIGKILL": syscall.SIGKILL,
	"SIGTERM": syscall.SIGTERM, "SIGUSR1": syscall.SIGUSR1, "SIGUSR2": syscall.SIGUSR2, "SIGWINCH": syscall.SIGWINCH,
}

// A Program is the real process of a service.
type Program struct {
	cmd    *exec.Cmd
	cancel func()
	exited chan struct{}
}

// StartProgram runs the process of a service, and waits to see it stay up. cancel kills it.
func StartProgram(name string, cmd *exec.Cmd, cancel func()) (*Program, error) {
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, &output
	started := &Program{cmd: cmd, cancel: cancel, exited: make(chan struct{})}
	err := cmd.Start()
	if err != nil {
		return nil, err
	}
	go func() {
		_ = cmd.Wait() // How it ended is of no interest.
		close(started.exited)
	}()
	select {
	case <-started.exited:
		return nil, fmt.Errorf("service %s exited quickly: %s", name, strings.TrimSpace(output.String()))
	case <-time.After(okayDelay):
		return started, nil
	}
}

func (p *Program) alive() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

func (p *Program) stop() {
	p.cancel()
	<-p.exited
}
