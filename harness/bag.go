package harness

import (
	"fmt"
	"maps"

	"github.com/holdfast-ingress/holdfast/hooks"
)

// Bag is a databag. It cannot hold an empty value: writing one deletes the key.
type Bag = hooks.Bag

const maxBag = 16 << 20

// databag is a stored bag. The map is replaced and never changed, so a cache
// may keep it.
type databag struct {
	bag     Bag
	version int
}

// store replaces the bag, and reports whether that is a change.
func (d *databag) store(bag Bag) bool {
	if maps.Equal(d.bag, bag) {
		return false
	}
	d.bag = bag
	d.version++
	return true
}

func merged(bag Bag, changes map[string]string) Bag {
	bag = clone(bag)
	for key, value := range changes {
		if bag[key] = value; value == "" {
			delete(bag, key)
		}
	}
	return bag
}

func checkSize(settings map[string]string, limit int) error {
	size := 0
	for key, value := range settings {
		size += len(key) + len(value)
	}
	if size > limit {
		return fmt.Errorf("max allowed total size (%d) exceeded", limit)
	}
	return nil
}

// jujuKeys is what Juju itself writes in a unit's bag.
func (a *App) jujuKeys() Bag {
	return Bag{"ingress-address": a.address, "private-address": a.address, "egress-subnets": a.address + "/32"}
}

// AppBag returns a copy of an application's bag.
func (r *Relation) AppBag(app *App) Bag {
	r.m.t.Helper()
	return clone(r.endOf(app).bag)
}

// UnitBag returns a copy of a unit's bag, which starts with Juju's own keys:
// ingress-address, private-address and egress-subnets.
func (r *Relation) UnitBag(unit *Unit) Bag {
	r.m.t.Helper()
	return clone(r.memberOf(unit).bag)
}

// SetAppBag merges changes into an application's bag, as its leader would.
func (r *Relation) SetAppBag(app *App, changes Bag) {
	r.m.t.Helper()
	e := r.endOf(app)
	r.write(&e.databag, merged(e.bag, changes))
}

// SetUnitBag merges changes into a unit's bag, as the unit would.
func (r *Relation) SetUnitBag(unit *Unit, changes Bag) {
	r.m.t.Helper()
	mem := r.memberOf(unit)
	r.write(&mem.databag, merged(mem.bag, changes))
}

// ReplaceAppBag makes bag the whole of an application's bag. Nil clears it.
func (r *Relation) ReplaceAppBag(app *App, bag Bag) {
	r.m.t.Helper()
	r.write(&r.endOf(app).databag, merged(nil, bag))
}

// ReplaceUnitBag makes bag the whole of a unit's bag, beside Juju's own keys.
func (r *Relation) ReplaceUnitBag(unit *Unit, bag Bag) {
	r.m.t.Helper()
	r.write(&r.memberOf(unit).databag, merged(unit.app.jujuKeys(), bag))
}

func (r *Relation) write(d *databag, bag Bag) {
	r.m.t.Helper()
	if r.life == Dead {
		r.m.t.Fatalf("cannot write to relation %q: it has been removed", r)
	}
	if err := checkSize(bag, maxBag); err != nil {
		r.m.t.Fatalf("cannot write to relation %q: %v", r, err)
	}
	if d.store(bag) {
		r.m.changed()
	}
}

func (r *Relation) endOf(app *App) *end {
	for _, e := range r.ends {
		if e.app == app {
			return e
		}
	}
	r.m.t.Helper()
	r.m.t.Fatalf("cannot find %s in relation %q", app.name, r)
	return nil
}

func (r *Relation) memberOf(unit *Unit) *member {
	for _, mem := range r.endOf(unit.app).members {
		if mem.unit == unit {
			return mem
		}
	}
	r.m.t.Helper()
	r.m.t.Fatalf("cannot find %s in relation %q", unit.name, r)
	return nil
}
