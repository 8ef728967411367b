package ledger

import (
	"errors"
	"fmt"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/digest"
)

// Scope picks one of our two bags on a relation.
type Scope bool

// The scopes. Only the leader writes the application's bag.
const (
	AppBag  Scope = true
	UnitBag Scope = false
)

// Content returns the keys that one of our bags should have, given what it has.
// An empty value deletes a key, and keys that it leaves out stay as they are.
type Content func(current hooks.Bag) (hooks.Bag, error)

// Publish keeps one of our bags up to date on every relation of the endpoint.
//
// inputs is any text that changes when the content would. While it is what it
// was, a quick hook neither calls content nor touches the bag.
func (t *Table[R]) Publish(scope Scope, inputs string, content Content) error {
	return t.publish(scope, inputs, func(rel hooks.Relation) error { return t.ledger.Update(rel, scope, content) })
}

// Set is [Table.Publish] for keys of our application's bag that are cheap to
// make. A quick hook that has them to write does not read the bag first.
func (t *Table[R]) Set(bag hooks.Bag) error {
	return t.publish(AppBag, fmt.Sprint(bag), t.setter(bag))
}

// Replace writes these keys of our application's bag on one relation. It reports
// what [Table.Update] does, but a quick hook writes without reading the bag first.
func (t *Table[R]) Replace(rec *Record[R], bag hooks.Bag) (done bool, err error) {
	return t.write(rec, AppBag, t.setter(bag))
}

func (t *Table[R]) setter(bag hooks.Bag) func(hooks.Relation) error {
	return func(rel hooks.Relation) error {
		if t.ledger.depth == quick {
			return t.ledger.hook.SetAppBag(rel, bag)
		}
		return t.ledger.Update(rel, AppBag, func(hooks.Bag) (hooks.Bag, error) { return bag, nil })
	}
}

func (t *Table[R]) publish(scope Scope, inputs string, write func(hooks.Relation) error) error {
	if t.Empty() {
		return nil
	}
	mark := digest.Of(inputs)
	for rec := range t.Records() {
		last := &rec.UnitMark
		if scope == AppBag {
			last = &rec.AppMark
		}
		if *last == mark && t.ledger.depth == quick {
			continue
		}
		done, err := t.write(rec, scope, write)
		if err != nil {
			return err
		}
		if *last = ""; done {
			*last = mark
		}
	}
	return nil
}

// Update writes the keys of one bag that differ from content. It reports false
// if the bag is not ours to write now: we do not lead, we are leaving, or Juju
// refuses the relation. A later hook tries again.
func (t *Table[R]) Update(rec *Record[R], scope Scope, content Content) (done bool, err error) {
	return t.write(rec, scope, func(rel hooks.Relation) error { return t.ledger.Update(rel, scope, content) })
}

func (t *Table[R]) write(rec *Record[R], scope Scope, write func(hooks.Relation) error) (done bool, err error) {
	l := t.ledger
	if l.Leaving() || scope == AppBag && !l.Leader() || rec.Presence != Present {
		return false, nil
	}
	err = write(t.Relation(rec))
	switch {
	case errors.Is(err, hooks.ErrRelationGone):
		rec.Presence = Refused
		return false, nil
	case errors.Is(err, hooks.ErrNotLeader):
		return false, nil
	}
	return err == nil, err
}

// Update writes the keys of one of our bags that differ from content.
func (l *Ledger) Update(rel hooks.Relation, scope Scope, content Content) error {
	h := l.hook
	read, write := func() (hooks.Bag, error) { return h.UnitBag(rel, h.Unit) }, h.SetUnitBag
	if scope == AppBag {
		read, write = func() (hooks.Bag, error) { return h.AppBag(rel, h.Unit.App()) }, h.SetAppBag
	}
	current, err := read()
	if err != nil {
		return err
	}
	wanted, err := content(current)
	if err != nil {
		return err
	}
	changes := hooks.Bag{}
	for key, value := range wanted {
		if current[key] != value {
			changes[key] = value
		}
	}
	if len(changes) == 0 {
		return nil
	}
	return write(rel, changes)
}
