package harness

import (
	"encoding/json"
	"fmt"
	"maps"

	"github.com/holdfast-ingress/holdfast/hooks"
)

func checkStateEntries(state map[string]string) error {
	for key, value := range state {
		if len(key) > hooks.MaxStateKey {
			return fmt.Errorf("max allowed key length (%d) exceeded", hooks.MaxStateKey)
		}
		if len(value) > hooks.MaxStateValue {
			return fmt.Errorf("max allowed value length (%d) exceeded", hooks.MaxStateValue)
		}
	}
	return nil
}

func checkState(state map[string]string) error {
	if err := checkStateEntries(state); err != nil {
		return err
	}
	return checkSize(state, hooks.MaxState)
}

func (c *hookContext) stateGet(cmd command) (any, error) {
	u, state := c.unit, c.state
	if state == nil {
		state = u.state
	}
	if key := cmd.arg(0); key != "" && key != "-" {
		value, ok := state[key]
		if !ok && cmd.has("strict") {
			return nil, fmt.Errorf("%q not found", key)
		}
		return value, nil
	}
	if c.state != nil {
		return c.state, nil
	}
	var err error
	if u.stateJSON == nil {
		u.stateJSON, err = json.Marshal(u.state)
	}
	return json.RawMessage(u.stateJSON), err
}

func (c *hookContext) writableState() map[string]string {
	if c.state == nil {
		c.state = clone(c.unit.state)
	}
	return c.state
}

func (c *hookContext) stateSet(cmd command) (any, error) {
	changes, err := cmd.settings()
	if err != nil {
		return nil, err
	}
	if err := checkStateEntries(changes); err != nil {
		return nil, err
	}
	maps.Copy(c.writableState(), changes)
	return nil, nil
}

func (c *hookContext) stateDelete(cmd command) (any, error) {
	if len(cmd.args) > 1 {
		return nil, usagef("unrecognized args: %q", cmd.args[1:])
	}
	delete(c.writableState(), cmd.arg(0))
	return nil, nil
}
