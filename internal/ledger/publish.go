package ledger

import (
	"errors"
	"fmt"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/digest"
)

// Scope picks one of our two bags on a relation.
type Scope bool

// These are the scopes. Only the leader writes the application's bag.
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
// was, content is called and the bag is read only where the relation is [Table.Due].
func (t *Table[R]) Publish(scope Scope, inputs string, content Content) error {
	return t.publish(scope, inputs, t.updater(scope, content))
}

// Set is [Table.Publish] for keys of our application's bag that are cheap to
// make. Unless the relation is due, they are written without reading the bag first.
func (t *Table[R]) Set(bag hooks.Bag) error {
	return t.publish(AppBag, fmt.Sprint(bag), t.setter(bag))
}

// Replace is [Table.Update] for keys of our application's bag that do not depend on
// what is there. Unless the relation is due, it does not read the bag first.
func (t *Table[R]) Replace(rec *Record[R], bag hooks.Bag) (done bool, err error) {
	return t.write(rec, AppBag, t.setter(bag))
}

// Update writes the keys of one bag that differ from content. It reports false
// if the bag is not ours to write now: we do not lead, we are leaving, or Juju
// refuses the relation. A later hook tries again.
func (t *Table[R]) Update(rec *Record[R], scope Scope, content Content) (done bool, err error) {
	return t.write(rec, scope, t.updater(scope, content))
}

// An edit returns the keys to write to one of our bags on a relation.
type edit[R any] func(*Record[R]) (hooks.Bag, error)

func (t *Table[R]) updater(scope Scope, content Content) edit[R] {
	return func(rec *Record[R]) (hooks.Bag, error) { return t.ledger.changes(t.Relation(rec), scope, content) }
}

func (t *Table[R]) setter(bag hooks.Bag) edit[R] {
	return func(rec *Record[R]) (hooks.Bag, error) {
		if !t.Due(rec) {
			return bag, nil
		}
		return t.ledger.changes(t.Relation(rec), AppBag, func(hooks.Bag) (hooks.Bag, error) { return bag, nil })
	}
}

func (t *Table[R]) publish(scope Scope, inputs string, edit edit[R]) error {
	if t.Empty() {
		return nil
	}
	mark := digest.Of(inputs)
	for rec := range t.Records() {
		last := &rec.UnitMark
		if scope == AppBag {
			last = &rec.AppMark
		}
		if *last == mark && !t.Due(rec) {
			continue
		}
		changes, ours, err := t.prepare(rec, scope, edit)
		if err != nil {
			return err
		}
		if *last = ""; !ours {
			continue
		}
		send := func() error {
			done, err := t.send(rec, scope, changes)
			if done {
				*last = mark
			}
			return err
		}
		if t.spec.WriteAtCommit {
			t.ledger.OnCommit(send)
		} else if err := send(); err != nil {
			return err
		}
	}
	return nil
}

func (t *Table[R]) write(rec *Record[R], scope Scope, edit edit[R]) (done bool, err error) {
	changes, ours, err := t.prepare(rec, scope, edit)
	if !ours {
		return false, err
	}
	return t.send(rec, scope, changes)
}

// prepare returns the keys to write to one bag, if it is ours to write now.
func (t *Table[R]) prepare(rec *Record[R], scope Scope, edit edit[R]) (changes hooks.Bag, ours bool, err error) {
	l := t.ledger
	if l.Leaving() || scope == AppBag && !l.Leader() || rec.Presence != Present {
		return nil, false, nil
	}
	changes, err = edit(rec)
	ours, err = rec.outcome(err)
	return changes, ours, err
}

func (t *Table[R]) send(rec *Record[R], scope Scope, changes hooks.Bag) (done bool, err error) {
	return rec.outcome(t.ledger.send(t.Relation(rec), scope, changes))
}

// outcome reports whether a call on one of our bags succeeded. Juju's refusal of
// the relation, or of our leadership, is not an error.
func (r *Record[R]) outcome(err error) (bool, error) {
	switch {
	case errors.Is(err, hooks.ErrRelationGone):
		r.Presence = Refused
		return false, nil
	case errors.Is(err, hooks.ErrNotLeader):
		return false, nil
	}
	return err == nil, err
}

// Update writes the keys of one of our bags that differ from content.
func (l *Ledger) Update(rel hooks.Relation, scope Scope, content Content) error {
	changes, err := l.changes(rel, scope, content)
	if err != nil {
		return err
	}
	return l.send(rel, scope, changes)
}

// changes reads one of our bags, and returns the keys of content that differ from it.
func (l *Ledger) changes(rel hooks.Relation, scope Scope, content Content) (changes hooks.Bag, err error) {
	var current hooks.Bag
	if h := l.hook; scope == AppBag {
		current, err = h.AppBag(rel, h.Unit.App())
	} else {
		current, err = h.UnitBag(rel, h.Unit)
	}
	if err != nil {
		return nil, err
	}
	wanted, err := content(current)
	if err != nil {
		return nil, err
	}
	changes = hooks.Bag{}
	for key, value := range wanted {
		if current[key] != value {
			changes[key] = value
		}
	}
	return changes, nil
}

func (l *Ledger) send(rel hooks.Relation, scope Scope, changes hooks.Bag) error {
	switch {
	case len(changes) == 0:
		return nil
	case scope == AppBag:
		return l.hook.SetAppBag(rel, changes)
	}
	return l.hook.SetUnitBag(rel, changes)
}
