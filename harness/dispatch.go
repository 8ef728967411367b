package harness

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/confine"
)

// hookTimeout ends a hook that hangs. Juju would wait for ever.
const hookTimeout = 2 * time.Minute

// replyKill, in place of an exit status, has a tool kill the hook that ran it.
const replyKill = 255

// dispatch runs a packed charm, and answers its tools until it exits.
func (c *hookContext) dispatch(env environment) error {
	u, m := c.unit, c.unit.app.m
	var err error
	if m.tools == "" {
		if m.tools, err = toolDir(); err != nil {
			return err
		}
	}
	if u.charmDir == "" {
		if u.charmDir, err = m.install(u.charm); err != nil {
			return fmt.Errorf("cannot install the charm: %w", err)
		}
	}
	if c.hook.kind.IsStorage() {
		dir, err := u.storageDir(c.hook.subject)
		if err != nil {
			return err
		}
		env = append(env, "JUJU_STORAGE_LOCATION", dir)
	}
	socket := filepath.Join(m.dir, "agent")
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return fmt.Errorf("cannot listen for hook tools: %w", err)
	}
	served := make(chan struct{})
	go func() {
		defer close(served)
		c.serve(listener)
	}()

	var stdout, stderr bytes.Buffer
	cmd := exec.Command(filepath.Join(m.tools, launcher), filepath.Join(u.charmDir, "dispatch"))
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = u.charmDir, c.processEnvironment(env, socket), &stdout, &stderr
	err = c.launch(cmd)
	listener.Close()
	<-served

	c.run.Output = stdout.String() + stderr.String()
	u.logLines(hooks.LevelDebug, stdout.String())
	u.logLines(hooks.LevelWarning, stderr.String())
	return err
}

// launch runs the launcher, which reports on one pipe how the hook ended, and
// kills it if the other is closed.
func (c *hookContext) launch(cmd *exec.Cmd) error {
	report, reporter, err := os.Pipe()
	if err != nil {
		return err
	}
	defer report.Close()
	defer reporter.Close()
	lifeline, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	cmd.ExtraFiles = []*os.File{reporter}
	cmd.WaitDelay = time.Second // for a daemon that the hook left holding its output
	timer := time.AfterFunc(hookTimeout, func() { lifeline.Close() })
	err = confine.Run(cmd.Run)
	if !timer.Stop() {
		return fmt.Errorf("no exit after %v", hookTimeout)
	}
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return fmt.Errorf("cannot start dispatch: %w", err)
	}
	reporter.Close()
	var status int
	if _, err := fmt.Fscan(report, &status, &c.run.Duration, &c.run.PeakRSS); err != nil {
		return fmt.Errorf("cannot learn how dispatch ended: %w", err)
	}
	if status != 0 {
		return fmt.Errorf("exit status %d", status)
	}
	return nil
}

// processEnvironment is a fixed list, as Juju's is: there is no HOME or TMPDIR.
func (c *hookContext) processEnvironment(env environment, socket string) []string {
	u := c.unit
	env = append(env,
		"JUJU_CHARM_DIR", u.charmDir, "CHARM_DIR", u.charmDir,
		"JUJU_CONTEXT_ID", string(u.name)+"-"+c.hook.name()+"-"+strconv.Itoa(len(u.app.m.runs)),
		"JUJU_AGENT_SOCKET_NETWORK", "unix", "JUJU_AGENT_SOCKET_ADDRESS", socket,
		"PATH", u.app.m.tools+":/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
		"LANG", "C.UTF-8", "TERM", "tmux-256color", "DEBIAN_FRONTEND", "noninteractive",
		"APT_LISTCHANGES_FRONTEND", "none",
		"JUJU_API_ADDRESSES", "", "CLOUD_API_VERSION", "",
		"JUJU_MACHINE_ID", "", "JUJU_PRINCIPAL_UNIT", "", "JUJU_AVAILABILITY_ZONE", "",
		"JUJU_CHARM_HTTP_PROXY", "", "JUJU_CHARM_HTTPS_PROXY", "", "JUJU_CHARM_FTP_PROXY", "", "JUJU_CHARM_NO_PROXY", "")
	var list []string // of two values for a name, os/exec keeps the last
	for i := 0; i < len(env); i += 2 {
		list = append(list, env[i]+"="+env[i+1])
	}
	for name, value := range u.env {
		list = append(list, name+"="+value)
	}
	return list
}

// serve answers tools one at a time, as the agent does. The protocol is
// described in internal/hooktool.
func (c *hookContext) serve(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		if request, err := io.ReadAll(conn); err == nil {
			_, _ = conn.Write(c.reply(request)) // a tool that has died needs no answer
		}
		conn.Close()
	}
}

func (c *hookContext) reply(request []byte) []byte {
	head, request, _ := bytes.Cut(request, []byte{0})
	count, _ := strconv.Atoi(string(head))
	fields := bytes.SplitN(request, []byte{0}, count+1)
	if count < 1 || len(fields) != count+1 {
		return append([]byte{1}, "ERROR malformed request\n"...)
	}
	if c.killed() {
		return []byte{replyKill}
	}
	var args []string
	for _, field := range fields[1:count] {
		args = append(args, string(field))
	}
	switch out, err := c.call(filepath.Base(string(fields[0])), args, fields[count]); {
	case c.killed():
		return []byte{replyKill}
	case err != nil:
		return append([]byte{byte(err.Code)}, "ERROR "+err.Message+"\n"...)
	case len(out) > 0 && out[len(out)-1] != '\n':
		return append(append([]byte{0}, out...), '\n')
	default:
		return append([]byte{0}, out...)
	}
}

func (u *Unit) logLines(level hooks.Level, text string) {
	for line := range strings.Lines(text) {
		u.logs = append(u.logs, LogEntry{Level: level, Message: strings.TrimSuffix(line, "\n")})
	}
}
