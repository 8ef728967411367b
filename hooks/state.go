package hooks

import "maps"

// Juju's default quotas on a unit's state, in bytes. A key or value that is too
// long fails with [ErrQuota]; a total that is too large fails the whole hook.
const (
	MaxStateKey   = 256
	MaxStateValue = 64 << 10
	MaxState      = 2 << 20
)

// State returns a copy of this unit's state, which Juju keeps across pods.
// Only the first call in a hook runs a tool.
func (h *Hook) State() (map[string]string, error) {
	if err := h.loadState(); err != nil {
		return nil, err
	}
	return maps.Clone(h.state), nil
}

func (h *Hook) loadState() error {
	if h.state != nil {
		return nil
	}
	var stored map[string]string // Juju prints null for none.
	if err := h.ask(&stored, "state-get"); err != nil {
		return err
	}
	h.state = make(map[string]string, len(stored))
	maps.Copy(h.state, stored)
	return nil
}

// SetState merges changes into this unit's state. An empty value is stored.
func (h *Hook) SetState(changes map[string]string) error {
	if err := h.send(changes, "state-set"); err != nil {
		return err
	}
	if h.state != nil {
		maps.Copy(h.state, changes)
	}
	return nil
}

// DeleteState removes a key from this unit's state.
func (h *Hook) DeleteState(key string) error {
	if err := h.do("state-delete", "--", key); err != nil {
		return err
	}
	delete(h.state, key)
	return nil
}
