package workloadtest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"path"
	"syscall"
	"time"

	"github.com/canonical/pebble/internals/plan"
	"github.com/gorilla/websocket"

	"github.com/holdfast-ingress/holdfast/internal/fakepebble"
	"github.com/holdfast-ingress/holdfast/workload"
)

// process is a command that a client has asked for. It runs once its input has
// ended, and its output is sent when it has.
type process struct {
	command workload.Command
	split   bool // Standard error has a stream of its own.
	stderr  []byte
}

// program returns the real process for a command, or nil if the test gave none.
func (c *Container) program(ctx context.Context, command workload.Command) *exec.Cmd {
	program := cmp.Or(c.fake.Programs[command.Args[0]], c.fake.Programs[path.Base(command.Args[0])])
	if program == "" {
		return nil
	}
	cmd := exec.CommandContext(ctx, program)
	for _, arg := range command.Args[1:] {
		if path.IsAbs(arg) {
			arg = c.Path(arg)
		}
		cmd.Args = append(cmd.Args, arg)
	}
	cmd.Dir, cmd.Env = c.Path(command.WorkingDir), []string{"TMPDIR=" + c.Path("/tmp")}
	for name, value := range command.Environment {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, 5*time.Second
	return cmd
}

func (c *Container) exec(r *http.Request) (any, error) {
	var request struct {
		Command       []string
		Environment   map[string]string
		User, Timeout string
		WorkingDir    string `json:"working-dir"`
		Split         bool   `json:"split-stderr"`
	}
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		return nil, err
	}
	if len(request.Command) == 0 {
		return nil, errors.New("must specify command")
	}
	command := workload.Command{Args: request.Command, Environment: request.Environment, WorkingDir: request.WorkingDir, User: request.User}
	command.Timeout, _ = time.ParseDuration(request.Timeout) // It may have none.
	if c.fake.Exec == nil && c.program(r.Context(), command) == nil {
		return nil, fmt.Errorf("cannot find executable %q", command.Args[0])
	}
	ch := c.newChange()
	ch.process = &process{command: command, split: request.Split}
	return ch, nil
}

// run returns what [workload.Container.Exec] should.
func (c *Container) run(command workload.Command) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), cmp.Or(command.Timeout, time.Minute))
	defer cancel()
	cmd := c.program(ctx, command)
	if cmd == nil {
		return c.fake.Exec(command)
	}
	cmd.Stdin = bytes.NewReader(command.Stdin)
	stdout, err := cmd.Output()
	if ctx.Err() != nil {
		return nil, fmt.Errorf("timed out after %v", command.Timeout)
	}
	if exit, exited := errors.AsType[*exec.ExitError](err); exited {
		return stdout, &workload.ExitError{Code: exit.ExitCode(), Stderr: string(exit.Stderr)}
	}
	return stdout, err
}

// stream serves one of a command's three WebSockets.
func (c *Container) stream(w http.ResponseWriter, r *http.Request) {
	ch := c.changeOf(r)
	if ch == nil || ch.process == nil {
		http.NotFound(w, r)
		return
	}
	conn, err := new(websocket.Upgrader).Upgrade(w, r, nil)
	if err != nil {
		return
	}
	defer conn.Close()
	switch p := ch.process; r.PathValue("stream") {
	case "stdio":
		p.command.Stdin = receive(conn)
		stdout, err := c.run(p.command)
		if exit, exited := errors.AsType[*workload.ExitError](err); exited {
			ch.Tasks[0].Data.ExitCode, p.stderr, err = exit.Code, []byte(exit.Stderr), nil
		}
		if ch.finish(err); !p.split {
			stdout = append(stdout, p.stderr...)
		}
		send(conn, stdout)
	case "stderr":
		<-ch.done
		send(conn, p.stderr)
	}
	// Closing with input unread could lose the output, so the client closes first.
	for err == nil {
		_, _, err = conn.ReadMessage()
	}
}

// receive reads a stream, which ends with a message of text.
func receive(conn *websocket.Conn) (content []byte) {
	for {
		kind, data, err := conn.ReadMessage()
		if err != nil || kind != websocket.BinaryMessage {
			return content
		}
		content = append(content, data...)
	}
}

func send(conn *websocket.Conn, content []byte) {
	if conn.WriteMessage(websocket.BinaryMessage, content) == nil {
		_ = conn.WriteMessage(websocket.TextMessage, []byte(`{"command":"end"}`))
	}
}

// launch starts a service's real program. It returns nil if the test gave none.
func (c *Container) launch(config *plan.Service) (*fakepebble.Program, error) {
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
	return fakepebble.StartProgram(config.Name, cmd, cancel)
}
