package harness

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/holdfast-ingress/holdfast/hooks"
)

// Run is the record of one hook or action.
type Run struct {
	Unit   hooks.Unit
	Event  hooks.Event
	Calls  []Call
	Writes []Write // what its commit changed; rewriting the same value is no change
	// Err is why it failed, or nil. For an action that called action-fail, it is
	// that message.
	Err     error
	Results map[string]string // of an action, by their keys as set

	Duration time.Duration // of the charm's code, tool calls included
	PeakRSS  int64         // of a packed charm's process, in bytes
	Output   string        // a packed charm's standard output, then its standard error
}

// String names the run, such as "edge/0 ingress-relation-joined (ingress:3 shop/0)".
func (r Run) String() string {
	text := string(r.Unit) + " " + r.Event.Name
	if !r.Event.Kind.IsRelation() {
		return text
	}
	return text + " (" + strings.TrimSpace(r.Event.Relation.String()+" "+string(r.Event.RemoteUnit)) + ")"
}

// Call is one call of a hook tool.
type Call struct {
	Tool  string
	Args  []string
	Stdin []byte
	Err   error // a [*hooks.ToolError] if the tool refused
}

// Store is a kind of place that a hook writes to.
type Store string

// The stores.
const (
	StoreAppBag  Store = "application bag"
	StoreUnitBag Store = "unit bag"
	StoreState   Store = "state"
	StoreSecret  Store = "secret"
	StorePorts   Store = "ports"
)

// Write is a committed change.
type Write struct {
	Store    Store
	Relation hooks.Relation // of a bag
	// Keys are those set or deleted, in order. For a secret it is the URI, and
	// for ports those that are now open.
	Keys []string
}

// String describes the change, such as "application bag ingress:3 [url]".
func (w Write) String() string {
	if w.Relation.Endpoint == "" {
		return fmt.Sprint(w.Store, " ", w.Keys)
	}
	return fmt.Sprint(w.Store, " ", w.Relation, " ", w.Keys)
}

// Params holds an action's parameters.
type Params map[string]any

// RunAction runs an action at once, ahead of any hooks that are due. If the
// charm has metadata, the action and its parameters must agree with it. An
// action that fails does not fail the test: see [Run.Err].
func (u *Unit) RunAction(name string, params Params) Run {
	u.app.m.t.Helper()
	params, err := u.checkAction(name, params)
	if err != nil {
		u.app.m.t.Fatalf("cannot run action %s on %s: %v", name, u.name, err)
	}
	c := u.newContext(hook{kind: hooks.Action, subject: name})
	c.params, c.run.Results = params, map[string]string{}
	c.execute()
	if c.run.Err == nil {
		c.run.Err = c.actionFailure
	}
	u.app.m.record(c.run)
	return c.run
}

func (u *Unit) checkAction(name string, given Params) (Params, error) {
	if !u.installed || u.life == Dead || !u.charm.runs() {
		return nil, errors.New("no charm is installed there")
	}
	// Parameters reach Juju as JSON, which is also all that its validator takes.
	params := Params{}
	if given != nil {
		text, err := json.Marshal(given)
		if err != nil {
			return nil, err
		}
		if err := json.Unmarshal(text, &params); err != nil {
			return nil, err
		}
	}
	if u.charm.meta == nil {
		return params, nil
	}
	spec, ok := u.charm.meta.actions.ActionSpecs[name]
	if !ok {
		return nil, errors.New("the charm has no such action")
	}
	if err := spec.ValidateParams(params); err != nil {
		return nil, err
	}
	return spec.InsertDefaults(params)
}

// runHook runs a hook, and reports whether a failure is one the test asked for.
func (u *Unit) runHook(h hook) (run Run, expected bool) {
	if h.remote != nil && h.kind != hooks.RelationDeparted {
		delete(h.member.cache, h.remote)
	}
	if h.kind == hooks.Stop {
		u.status = hooks.Maintenance("stopping charm software")
	}
	c := u.newContext(h)
	c.execute()
	if err := c.run.Err; err == nil || errors.Is(err, ErrSkipped) {
		u.complete(h)
	} else {
		u.fail(h)
	}
	u.app.m.record(c.run)
	return c.run, c.faulted
}

// execute runs the charm, and commits if it succeeds.
func (c *hookContext) execute() {
	m := c.unit.app.m
	if m.running {
		m.t.Fatalf("cannot run %s on %s: another hook is running", c.hook.name(), c.unit.name)
	}
	m.running = true
	defer func() { m.running = false }()

	env := c.environment()
	h, err := hooks.New(c.getenv(env), c)
	if err != nil {
		m.t.Fatalf("cannot run %s on %s: %v", c.hook.name(), c.unit.name, err)
	}
	c.run.Unit, c.run.Event = h.Unit, h.Event
	switch {
	case errors.Is(c.fault.err, ErrSkipped):
		err = ErrSkipped
	case c.killed():
		err = ErrKilled
	case c.unit.charm.fn != nil:
		err = c.callFunction(h)
	default:
		err = c.dispatch(env)
	}
	c.ended = true
	switch {
	case c.killed() || err == nil && errors.Is(c.fault.err, ErrKilled):
		err, c.faulted = ErrKilled, true
	case errors.Is(err, ErrSkipped):
		c.faulted = true
	case err == nil:
		err = c.commit()
	}
	c.run.Err = err
}

// killSignal unwinds an in-process charm that has been killed.
type killSignal struct{}

func (c *hookContext) callFunction(h *hooks.Hook) error {
	start := time.Now()
	defer func() {
		c.run.Duration = time.Since(start)
		if c.killed() { // any other panic keeps its stack
			if r := recover(); r != nil && r != (killSignal{}) {
				panic(r)
			}
		}
	}()
	return h.Dispatch(c.unit.charm.fn)
}

// Run implements [hooks.Tools] for a charm in this process.
func (c *hookContext) Run(tool string, args []string, stdin []byte) ([]byte, error) {
	if c.ended || c.killed() { // a deferred call, or a Hook that was kept
		return nil, fmt.Errorf("cannot run %s: the hook is over", tool)
	}
	for _, arg := range args {
		if len(arg) > maxArgument || strings.IndexByte(arg, 0) >= 0 {
			return nil, fmt.Errorf("cannot run %s: an argument is too long or holds a NUL", tool)
		}
	}
	out, err := c.call(tool, args, stdin)
	if c.killed() {
		panic(killSignal{})
	}
	if err != nil {
		return nil, err
	}
	return out, nil
}

// maxArgument is the most that Linux passes in one argument.
const maxArgument = 131071

func (c *hookContext) killed() bool {
	return len(c.run.Calls) >= c.fault.afterCalls && errors.Is(c.fault.err, ErrKilled)
}
