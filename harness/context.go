package harness

import (
	"fmt"
	"slices"

	"github.com/holdfast-ingress/holdfast/hooks"
)

// hookContext is one run of a hook, with the writes that Juju holds back until
// it succeeds.
type hookContext struct {
	unit  *Unit
	hook  hook
	run   Run
	fault fault

	faulted  bool // the test, and not the charm, is to blame for a failure
	ended    bool
	follower bool // once told that it does not lead, it stays so

	bags    []pendingBag
	state   map[string]string // nil until it is changed
	ports   []string
	secrets []*pendingSecret

	params        Params
	actionFailure error
}

type pendingBag struct {
	member *member
	app    bool
	bag    Bag
}

func (p pendingBag) target() (*databag, Store) {
	if p.app {
		return &p.member.end.databag, StoreAppBag
	}
	return &p.member.databag, StoreUnitBag
}

func (u *Unit) newContext(h hook) *hookContext {
	return &hookContext{unit: u, hook: h, fault: u.takeFault(h), ports: u.ports}
}

func (c *hookContext) leads() bool {
	c.follower = c.follower || !c.unit.leads()
	return !c.follower
}

// commit applies secrets first and for good, then all else or none of it.
func (c *hookContext) commit() error {
	if err := c.commitSecrets(); err != nil {
		return fmt.Errorf("cannot commit: %w", err)
	}
	if c.fault.err != nil {
		c.faulted = true
		return c.fault.err
	}
	if err := c.checkCommit(); err != nil {
		return fmt.Errorf("cannot commit: %w", err)
	}
	u := c.unit
	for _, pending := range c.bags {
		d, store := pending.target()
		if old := d.bag; d.store(pending.bag) {
			c.wrote(Write{Store: store, Relation: pending.member.end.ref(), Keys: changedKeys(old, pending.bag)})
			u.app.m.changed()
		}
	}
	if c.state != nil {
		if keys := changedKeys(u.state, c.state); len(keys) > 0 {
			u.state, u.stateJSON = c.state, nil
			c.wrote(Write{Store: StoreState, Keys: keys})
		}
	}
	if !slices.Equal(u.ports, c.ports) {
		u.ports = c.ports
		c.wrote(Write{Store: StorePorts, Keys: u.Ports()})
	}
	return nil
}

func (c *hookContext) checkCommit() error {
	for _, pending := range c.bags {
		if pending.app && !c.unit.leads() {
			c.faulted = true // only the test can move leadership during a hook
			return errNotLeader
		}
		if err := checkSize(pending.bag, maxBag); err != nil {
			return err
		}
	}
	return checkSize(c.state, hooks.MaxState)
}

func (c *hookContext) wrote(w Write) { c.run.Writes = append(c.run.Writes, w) }

func changedKeys(before, after map[string]string) []string {
	var keys []string
	for key, value := range after {
		if old, ok := before[key]; !ok || old != value {
			keys = append(keys, key)
		}
	}
	for key := range before {
		if _, ok := after[key]; !ok {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}
