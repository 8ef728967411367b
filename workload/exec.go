package workload

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/canonical/pebble/client"
)

// A Command is a program to run in the container. Only Args is required.
type Command struct {
	Args        []string // the program and its arguments, which no shell reads
	Stdin       []byte
	Environment map[string]string
	WorkingDir  string
	User        string
	Timeout     time.Duration // after which Pebble kills it; 20 s by default
}

// An ExitError is a command that ran and exited with a status other than 0.
type ExitError struct {
	Code   int
	Stderr string
}

func (e *ExitError) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("exit status %d: %s", e.Code, strings.TrimSpace(e.Stderr)), ": ")
}

// Exec runs a command to its end, and returns its standard output. The error is
// an [*ExitError] if the command itself failed, and any other if it could not run.
func (c *Container) Exec(cmd Command) ([]byte, error) {
	timeout := cmp.Or(cmd.Timeout, changeTimeout)
	return Call(c, timeout+callTimeout, func(pebble *client.Client) ([]byte, error) {
		var stdout, stderr bytes.Buffer
		process, err := pebble.Exec(&client.ExecOptions{
			Command: cmd.Args, Environment: cmd.Environment, WorkingDir: cmd.WorkingDir, User: cmd.User,
			Timeout: timeout, Stdin: bytes.NewReader(cmd.Stdin), Stdout: &stdout, Stderr: &stderr,
		})
		if err == nil {
			err = process.Wait()
		}
		if exit, exited := errors.AsType[*client.ExitError](err); exited {
			return stdout.Bytes(), &ExitError{Code: exit.ExitCode(), Stderr: stderr.String()}
		}
		if err != nil {
			return nil, err // The client may still be writing to the buffers.
		}
		return stdout.Bytes(), nil
	})
}
