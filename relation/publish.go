package relation

import (
	"errors"
	"fmt"
	"maps"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/digest"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// A Scope picks one of our two bags on a relation.
type Scope bool

// The scopes. Only the leader writes the application's bag.
const (
	AppBag  Scope = true
	UnitBag Scope = false
)

// refusedMark stands for a bag that Juju would not let us use. It is tried again once
// Juju shows the relation.
const refusedMark = "refused"

// Publish keeps one of our bags up to date on every relation of the endpoint. content returns
// the keys that the bag should have, given what it has. An empty value deletes a key, and
// keys that it leaves out stay as they are.
//
// inputs is any text that changes when the content would. While it is what it
// was, content is called and the bag is read only where the relation is [Tracker.Due].
func (t *Tracker[R]) Publish(scope Scope, inputs string, content func(current hooks.Bag) (hooks.Bag, error)) error {
	return t.publish(scope, inputs, func(rec *state.Record[R]) (hooks.Bag, error) { return t.changes(rec, scope, content) })
}

// Set is [Tracker.Publish] for keys of our application's bag that are cheap to
// make. Unless the relation is due, they are written without reading the bag first.
func (t *Tracker[R]) Set(bag hooks.Bag) error {
	return t.publish(AppBag, fmt.Sprint(bag), func(rec *state.Record[R]) (hooks.Bag, error) {
		if !t.Due(rec) {
			return bag, nil
		}
		return t.changes(rec, AppBag, func(hooks.Bag) (hooks.Bag, error) { return bag, nil })
	})
}

// publish writes the keys that edit returns, on each relation that is due or has other inputs.
func (t *Tracker[R]) publish(scope Scope, inputs string, edit func(*state.Record[R]) (hooks.Bag, error)) error {
	l := t.ledger
	if len(t.Records) == 0 || l.Leaving() || scope == AppBag && !l.Leader() {
		return nil
	}
	marks, write := &t.local.UnitMarks, l.hook.SetUnitBag
	if scope == AppBag {
		marks, write = &t.local.AppMarks, l.hook.SetAppBag
	}
	if *marks == nil {
		*marks = map[int]string{}
	}
	mark := digest.Of(inputs)
	for rec := range t.Live() {
		last := (*marks)[rec.ID]
		if last == refusedMark || last == mark && !t.Due(rec) {
			continue
		}
		changes, err := edit(rec)
		if err == nil && len(changes) > 0 {
			err = write(t.Relation(rec), changes)
		}
		switch {
		case err == nil:
			(*marks)[rec.ID] = mark
		case errors.Is(err, hooks.ErrRelationGone):
			(*marks)[rec.ID] = refusedMark
		case errors.Is(err, hooks.ErrNotLeader):
			delete(*marks, rec.ID)
		default:
			return err
		}
	}
	return nil
}

func (t *Tracker[R]) ownBag(rec *state.Record[R], scope Scope) (hooks.Bag, error) {
	h := t.ledger.hook
	if scope == AppBag {
		return h.AppBag(t.Relation(rec), h.Unit.App())
	}
	return h.UnitBag(t.Relation(rec), h.Unit)
}

// changes reads one of our bags, and returns the keys of content that differ from it.
func (t *Tracker[R]) changes(rec *state.Record[R], scope Scope, content func(hooks.Bag) (hooks.Bag, error)) (hooks.Bag, error) {
	current, err := t.ownBag(rec, scope)
	if err != nil {
		return nil, err
	}
	wanted, err := content(current)
	changes := maps.Clone(wanted)
	maps.DeleteFunc(changes, func(key, value string) bool { return current[key] == value })
	return changes, err
}
