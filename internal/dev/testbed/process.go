package testbed

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/holdfast-ingress/holdfast/internal/confine"
)

// patience bounds a wait for something that is bound to happen. It is long
// because it matters only when a test is about to fail.
const patience = 90 * time.Second

const pollInterval = 20 * time.Millisecond

// process is a daemon in a session of its own, with a container's capabilities. Like a container's first
// process, it takes all that it started with it when it ends.
type process struct {
	cmd  *exec.Cmd
	log  string
	done chan struct{}
}

// startProcess appends the command's output to the log. If this process dies
// with no chance to clean up, the daemon gets the orphaned signal.
func startProcess(cmd *exec.Cmd, log string, orphaned syscall.Signal) (*process, error) {
	out, err := os.OpenFile(log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer out.Close()
	cmd.Stdout, cmd.Stderr = out, out
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: orphaned}
	p := &process{cmd: cmd, log: log, done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// The thread that starts the daemon must last, since its end sends the orphaned signal.
		err := confine.Run(func() error {
			err := cmd.Start()
			if err == nil {
				started <- nil
				_ = cmd.Wait() // it is always killed
			}
			return err
		})
		if err != nil {
			started <- err
			return
		}
		for p.killSession(func(string) bool { return true }) > 0 {
			time.Sleep(time.Millisecond)
		}
		close(p.done)
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// StartDaemon runs a program until the test ends. If that fails, it logs the end
// of the program's output.
func StartDaemon(t T, cmd *exec.Cmd) {
	t.Helper()
	log, err := os.CreateTemp("", "daemon-*.log")
	must(t, "make a log", err)
	log.Close()
	p, err := startProcess(cmd, log.Name(), syscall.SIGKILL)
	t.Cleanup(func() {
		if p.end(syscall.SIGKILL); t.Failed() {
			t.Logf("The log of %s ends:\n%s", filepath.Base(cmd.Path), tail(log.Name()))
		}
		must(t, "remove a log", os.Remove(log.Name()))
	})
	must(t, "start "+cmd.Path, err)
}

// killSession kills the session's processes whose names match, and counts them.
func (p *process) killSession(match func(name string) bool) (killed int) {
	for _, pid := range p.session(match) {
		if syscall.Kill(pid, syscall.SIGKILL) == nil {
			killed++
		}
	}
	return killed
}

// session returns the session's processes whose names match.
func (p *process) session(match func(name string) bool) (pids []int) {
	entries, _ := os.ReadDir("/proc")
	session := strconv.Itoa(p.cmd.Process.Pid)
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		// The format is "pid (name) state parent group session …".
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		open, end := bytes.IndexByte(stat, '('), bytes.LastIndexByte(stat, ')')
		if open < 0 {
			continue // it has just gone
		}
		fields := strings.Fields(string(stat[end+1:]))
		// A zombie holds its ports until the last of its threads has gone too.
		const state, sid, threads = 0, 3, 17
		if fields[sid] != session || fields[state] == "Z" && fields[threads] == "1" {
			continue
		}
		if match(string(stat[open+1 : end])) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// end signals the daemon, and waits until its whole session has gone.
func (p *process) end(signal syscall.Signal) {
	if p == nil {
		return
	}
	_ = p.cmd.Process.Signal(signal) // it may have ended already
	select {
	case <-p.done:
	case <-time.After(patience):
		p.end(syscall.SIGKILL)
	}
}

func (p *process) running() bool {
	if p == nil {
		return false
	}
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

// await polls until the daemon passes a check.
func (p *process) await(check func() error) error {
	for deadline := time.Now().Add(patience); ; time.Sleep(pollInterval) {
		err := check()
		if err == nil {
			return nil
		}
		if !p.running() {
			err = errors.New("it exited")
		} else if time.Now().Before(deadline) {
			continue
		}
		return fmt.Errorf("%w; its log ends:\n%s", err, tail(p.log))
	}
}

func tail(path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		return err.Error()
	}
	return string(text[max(0, len(text)-4000):])
}
