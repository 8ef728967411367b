package hooks

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/flowyaml"
)

// Tools runs Juju's hook tools. Run returns the tool's standard output, or a
// [*ToolError] if the tool ran and failed.
type Tools interface {
	Run(tool string, args []string, stdin []byte) ([]byte, error)
}

// The failures that a caller can tell apart with [errors.Is].
var (
	// ErrRelationGone is a relation that Juju may still list but no longer
	// lets us use: suspended, removed by force, or torn down in another model.
	// Juju answers a follower that reads its own application's bag likewise.
	ErrRelationGone = errors.New("relation is gone")
	// ErrNotLeader is a write that only the leader may make.
	ErrNotLeader = errors.New("unit is not the leader")
	// ErrNoSecret is a secret that does not exist or is not granted to us.
	ErrNoSecret = errors.New("no such secret")
	// ErrQuota is a key or value that is larger than Juju allows.
	ErrQuota = errors.New("over Juju's size limit")
)

// ToolError is a hook tool's refusal.
type ToolError struct {
	Tool    string
	Code    int    // the exit status
	Message string // standard error, less Juju's "ERROR " prefix
}

func (e *ToolError) Error() string { return "cannot run " + e.Tool + ": " + e.Message }

// Is matches the package's sentinel errors. Juju gives them no codes, so this
// is the one place that reads its messages.
func (e *ToolError) Is(target error) bool {
	says := func(text string) bool { return strings.Contains(e.Message, text) }
	denied := says("permission denied") || says("not found")
	switch target {
	case ErrRelationGone:
		return denied && (strings.HasPrefix(e.Tool, "relation-") || e.Tool == "network-get") || says("relation not found")
	case ErrNoSecret:
		return denied && strings.HasPrefix(e.Tool, "secret-")
	case ErrNotLeader:
		return says("not the leader") || says("cannot write relation settings")
	case ErrQuota:
		return says("max allowed")
	}
	return false
}

// commands runs the hook tools that Juju puts on the PATH.
type commands struct{}

func (commands) Run(tool string, args []string, stdin []byte) ([]byte, error) {
	cmd := exec.Command(tool, args...)
	if stdin != nil {
		cmd.Stdin = bytes.NewReader(stdin)
	}
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		message := strings.TrimPrefix(strings.TrimSpace(string(exit.Stderr)), "ERROR ")
		return nil, &ToolError{Tool: tool, Code: exit.ExitCode(), Message: message}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot run %s: %w", tool, err)
	}
	return out, nil
}

// Run runs any hook tool, and returns what it prints. It is for the tools and
// options that this package does not wrap. A refusal is a [*ToolError].
func (h *Hook) Run(tool string, args ...string) ([]byte, error) {
	if strings.HasPrefix(tool, "state-") {
		h.state = nil // It may change what State has kept.
	}
	return h.run(tool, args, nil)
}

// Calls returns how often this hook has run a tool so far.
func (h *Hook) Calls(tool string) int { return h.calls[tool] }

func (h *Hook) run(tool string, args []string, stdin []byte) ([]byte, error) {
	h.calls[tool]++
	return h.tools.Run(tool, args, stdin)
}

// do runs a tool for its effect.
func (h *Hook) do(tool string, args ...string) error {
	_, err := h.run(tool, args, nil)
	return err
}

// ask runs a tool and decodes its answer into result.
func (h *Hook) ask(result any, tool string, args ...string) error {
	out, err := h.run(tool, append([]string{"--format=json"}, args...), nil)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(out, result); err != nil {
		return fmt.Errorf("cannot decode the output of %s: %w", tool, err)
	}
	return nil
}

// send gives a tool its settings on standard input, which, unlike an argument,
// has no size limit. The tool reads them as YAML.
func (h *Hook) send(settings map[string]string, tool string, args ...string) error {
	input, err := flowyaml.Marshal(settings)
	if err != nil {
		return fmt.Errorf("cannot encode the input of %s: %w", tool, err)
	}
	_, err = h.run(tool, append(args, "--file", "-"), input)
	return err
}

// maxArgument is the most that Linux passes in one argument.
const maxArgument = 131071

// argument makes free text fit to be an argument, so that no message can be
// what fails a hook.
func argument(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text[:min(len(text), maxArgument)], "\x00", " "), "")
}
