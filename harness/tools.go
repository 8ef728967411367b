package harness

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gopkg.in/yaml.v2"

	"github.com/holdfast-ingress/holdfast/hooks"
)

// tool is a hook tool. What run returns is printed, unless it is nil.
type tool struct {
	run func(*hookContext, command) (any, error)
	// flags lists the options it takes. One that ends in "=" has a value.
	flags []string
}

func takes(run func(*hookContext, command) (any, error), flags ...string) tool {
	return tool{run, append(flags, "format=")}
}

var secretFlags = []string{"label=", "description=", "owner=", "expire=", "rotate=", "file="}

var tools = map[string]tool{
	"relation-ids":       takes((*hookContext).relationIDs),
	"relation-list":      takes((*hookContext).relationList, "relation=", "app"),
	"relation-get":       takes((*hookContext).relationGet, "relation=", "app"),
	"relation-set":       takes((*hookContext).relationSet, "relation=", "app", "file="),
	"relation-model-get": takes((*hookContext).relationModelGet, "relation="),
	"network-get":        takes((*hookContext).networkGet, "relation="),
	"goal-state":         takes((*hookContext).goalState),

	"is-leader":               takes((*hookContext).isLeader),
	"config-get":              takes((*hookContext).configGet, "all"),
	"status-set":              takes((*hookContext).statusSet, "application"),
	"status-get":              takes((*hookContext).statusGet, "application", "include-data"),
	"application-version-set": takes((*hookContext).versionSet),
	"juju-log":                takes((*hookContext).log, "log-level=", "debug"),
	"open-port":               takes((*hookContext).openPort, "endpoints="),
	"close-port":              takes((*hookContext).closePort, "endpoints="),
	"opened-ports":            takes((*hookContext).openedPorts, "endpoints"),

	"storage-list": takes((*hookContext).storageList),
	"storage-get":  takes((*hookContext).storageGet, "storage="),
	"resource-get": {run: (*hookContext).resourceGet},

	"state-get":    takes((*hookContext).stateGet, "strict"),
	"state-set":    takes((*hookContext).stateSet, "file="),
	"state-delete": takes((*hookContext).stateDelete),

	"action-get":  takes((*hookContext).actionGet),
	"action-set":  takes((*hookContext).actionSet),
	"action-fail": takes((*hookContext).actionFail),
	"action-log":  takes((*hookContext).actionLog),

	"secret-add":      takes((*hookContext).secretAdd, secretFlags...),
	"secret-set":      takes((*hookContext).secretSet, secretFlags...),
	"secret-get":      takes((*hookContext).secretGet, "label=", "refresh", "peek"),
	"secret-info-get": takes((*hookContext).secretInfoGet, "label="),
	"secret-ids":      takes((*hookContext).secretIDs),
	"secret-remove":   takes((*hookContext).secretRemove, "revision="),
	"secret-grant":    takes((*hookContext).secretGrant, "relation="),
	"secret-revoke":   takes((*hookContext).secretRevoke, "relation="),
}

// unmodelled are the rest of Juju's tools, which answer only through [App.FakeTool].
var unmodelled = []string{"credential-get", "juju-reboot", "leader-get", "leader-set", "storage-add", "unit-get"}

// FakeTool has answer stand in for a hook tool on all of the application's units:
// for one that the harness lacks, such as credential-get, or in place of its own.
// An error is the tool's refusal.
func (a *App) FakeTool(name string, answer func(Call) (output string, err error)) {
	if a.fakeTools == nil {
		a.fakeTools = map[string]func(Call) (string, error){}
	}
	a.fakeTools[name] = answer
}

var (
	errNotLeader = errors.New("this unit is not the leader")
	errDenied    = errors.New("permission denied")
)

// usageError is a mistake in a tool's arguments, which has its own exit status.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// call runs a tool and records the call.
func (c *hookContext) call(name string, args []string, stdin []byte) ([]byte, *hooks.ToolError) {
	call := Call{Tool: name, Args: args, Stdin: stdin}
	out, err := c.answer(call)
	var refusal *hooks.ToolError
	if err != nil {
		refusal = &hooks.ToolError{Tool: name, Code: 1, Message: err.Error()}
		if errors.As(err, new(usageError)) {
			refusal.Code = 2
		}
		call.Err = refusal
	}
	c.run.Calls = append(c.run.Calls, call)
	return out, refusal
}

func (c *hookContext) answer(call Call) ([]byte, error) {
	t, ok := tools[call.Tool]
	switch fake := c.unit.app.fakeTools[call.Tool]; {
	case call.Tool == c.fault.tool:
		c.faulted = true
		return nil, errors.New(c.fault.message)
	case fake != nil:
		output, err := fake(call)
		return []byte(output), err
	case !ok:
		return nil, usagef("the harness has no hook tool %q; App.FakeTool adds one", call.Tool)
	case c.hook.kind != hooks.Action && strings.HasPrefix(call.Tool, "action-"):
		return nil, errors.New("not running an action")
	}
	cmd, err := t.parse(call)
	if err != nil {
		return nil, err
	}
	value, err := t.run(c, cmd)
	if err != nil || value == nil {
		return nil, err
	}
	return render(value, cmd.flag("format"))
}

// command is a parsed call.
type command struct {
	flags environment
	args  []string
	stdin []byte
}

func (cmd command) flag(name string) string { return cmd.flags.get(name) }

func (cmd command) has(name string) bool { return strings.EqualFold(cmd.flag(name), "true") }

func (cmd command) arg(i int) string {
	if i < len(cmd.args) {
		return cmd.args[i]
	}
	return ""
}

var shortFlags = map[string]string{"r": "relation", "l": "log-level", "a": "all", "s": "storage"}

// parse takes options from anywhere before "--", as Juju does.
func (t tool) parse(call Call) (command, error) {
	cmd := command{stdin: call.Stdin, flags: make(environment, 0, 6)}
	for rest := call.Args; len(rest) > 0; {
		arg := rest[0]
		rest = rest[1:]
		if arg == "--" {
			cmd.args = append(cmd.args, rest...)
			break
		}
		if len(arg) < 2 || arg[0] != '-' {
			cmd.args = append(cmd.args, arg)
			continue
		}
		name, value, joined := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		if len(name) == 1 {
			name = shortFlags[name]
		}
		switch isSwitch := slices.Contains(t.flags, name); {
		case !isSwitch && !slices.Contains(t.flags, name+"="):
			return cmd, usagef("option provided but not defined: %s", arg)
		case joined:
		case isSwitch:
			value = "true"
		case len(rest) == 0:
			return cmd, usagef("option needs an argument: %s", arg)
		default:
			value, rest = rest[0], rest[1:]
		}
		cmd.flags = append(cmd.flags, name, value)
	}
	return cmd, nil
}

var null = json.RawMessage("null")

// render prints a tool's answer, which may be JSON already.
func render(value any, format string) ([]byte, error) {
	text, ok := value.(json.RawMessage)
	if !ok {
		var err error
		if text, err = json.Marshal(value); err != nil {
			return nil, err
		}
	}
	switch format {
	case "json":
		return text, nil
	case "", "smart", "yaml":
		var plain any
		if err := json.Unmarshal(text, &plain); err != nil {
			return nil, err
		}
		if format == "yaml" {
			return yaml.Marshal(plain)
		}
		return renderSmart(plain)
	}
	return nil, usagef("invalid value %q for option --format: unknown format", format)
}

// renderSmart is the format that shell scripts get by default.
func renderSmart(value any) ([]byte, error) {
	switch value := value.(type) {
	case nil:
		return nil, nil
	case string:
		return []byte(value + "\n"), nil
	case bool:
		if value {
			return []byte("True\n"), nil
		}
		return []byte("False\n"), nil
	case []any:
		var lines []byte
		for _, item := range value {
			lines = fmt.Appendln(lines, item)
		}
		return lines, nil
	}
	return yaml.Marshal(value)
}
