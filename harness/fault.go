package harness

import (
	"errors"
	"slices"
)

// The values of [Run.Err] after an injected fault.
var (
	ErrKilled       = errors.New("hook was killed")
	ErrCommitFailed = errors.New("commit failed")
	ErrSkipped      = errors.New("hook was skipped")
)

// fault is what goes wrong in one run. The zero value is nothing.
type fault struct {
	hook string

	err        error // one of the three above, if the run is to end so
	afterCalls int

	tool, message string
}

// KillHook kills the unit's next hook of this name once it has made that many
// tool calls, or just before it exits if it makes fewer. Its held-back writes
// are lost, and it is retried.
//
// Here and in the other faults the name is a hook's in full
// ("ingress-relation-changed"), a kind ("relation-changed"), an action's, or
// empty for whatever runs next. Each fault strikes once, and no run suffers
// two. Juju does not retry actions, Pebble notices or Pebble check events.
func (u *Unit) KillHook(name string, afterCalls int) {
	u.faults = append(u.faults, fault{hook: name, err: ErrKilled, afterCalls: afterCalls})
}

// FailCommit fails the commit of the unit's next hook of this name, which is
// then retried. Its changes to secrets stay, as they do in Juju.
func (u *Unit) FailCommit(name string) {
	u.faults = append(u.faults, fault{hook: name, err: ErrCommitFailed})
}

// SkipHook takes the unit's next hook of this name as done without running it,
// as "juju resolved --no-retry" does.
func (u *Unit) SkipHook(name string) {
	u.faults = append(u.faults, fault{hook: name, err: ErrSkipped})
}

// FailTool makes every call of a tool fail with this message during the unit's
// next hook of this name. If the hook then fails, it is retried.
func (u *Unit) FailTool(name, tool, message string) {
	if _, ok := tools[tool]; !ok {
		u.app.m.t.Helper()
		u.app.m.t.Fatalf("cannot fail %q: no such hook tool", tool)
	}
	u.faults = append(u.faults, fault{hook: name, tool: tool, message: message})
}

func (u *Unit) takeFault(h hook) fault {
	for i, f := range u.faults {
		if f.hook == "" || f.hook == string(h.kind) || f.hook == h.name() {
			u.faults = slices.Delete(u.faults, i, i+1)
			return f
		}
	}
	return fault{}
}
