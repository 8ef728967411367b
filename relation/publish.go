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

// errLater leaves one bag as it is until a later hook.
var errLater = errors.New("not in this hook")

// A draft is what one of our bags should say.
type draft struct {
	// inputs is any text that changes when the bag should. Its digest is the bag's mark.
	inputs string
	// changes returns the keys to write. fresh says that the mark has changed, where
	// otherwise the bag is only being checked.
	changes func(fresh bool) (hooks.Bag, error)
	// written, if set, is called once the bag says it.
	written func()
}

// Publish keeps one of our bags up to date on every relation of the endpoint. content returns
// the keys that the bag should have, given what it has. An empty value deletes a key, and
// keys that it leaves out stay as they are.
//
// inputs is any text that changes when the content would. While it is what it was, a
// thorough hook still checks one relation and those whose turn it is. If the first of
// those differs, as when the content has the unit's address, it checks them all.
func (t *Tracker[R]) Publish(scope Scope, inputs string, content func(current hooks.Bag) (hooks.Bag, error)) error {
	inputs = digest.Of(inputs) // It may be long, and is digested for each relation.
	return t.publish(scope, func(rec *state.Record[R]) *draft {
		return &draft{inputs: inputs, changes: func(bool) (hooks.Bag, error) { return t.changes(rec, scope, content) }}
	})
}

// Set is [Tracker.Publish] for keys of our application's bag that are cheap to make. New ones
// are written without reading the bag first.
func (t *Tracker[R]) Set(bag hooks.Bag) error { return t.set(AppBag, bag) }

func (t *Tracker[R]) set(scope Scope, bag hooks.Bag) error {
	if len(bag) == 0 {
		return nil
	}
	return t.publish(scope, t.fixed(scope, bag))
}

func (t *Tracker[R]) fixed(scope Scope, bag hooks.Bag) func(*state.Record[R]) *draft {
	inputs := digest.Of(fmt.Sprintf("%q", bag))
	return func(rec *state.Record[R]) *draft {
		return &draft{inputs: inputs, changes: func(fresh bool) (hooks.Bag, error) {
			if fresh && !t.isDue(rec) {
				return bag, nil
			}
			return t.changes(rec, scope, func(hooks.Bag) (hooks.Bag, error) { return bag, nil })
		}}
	}
}

// publish brings our bag on each relation up to its draft. A nil draft leaves it alone.
func (t *Tracker[R]) publish(scope Scope, draftFor func(*state.Record[R]) *draft) error {
	l := t.ledger
	if err := l.mustBeOpen("publish on " + t.Name); err != nil || l.Leaving() || scope == AppBag && !l.Leader() {
		return err
	}
	marks, write := &t.local.UnitMarks, l.hook.SetUnitBag
	if scope == AppBag {
		marks, write = &t.local.AppMarks, l.hook.SetAppBag
	}
	if *marks == nil {
		*marks = map[int]string{}
	}
	// An endpoint with claims may have many requirers, whose bags depend on their inputs alone.
	sample, all := t.spec.Claims == nil && (t.depth > quick || t.moved), false
	for rec := range t.Live() {
		last, d := (*marks)[rec.ID], draftFor(rec)
		if last == refusedMark || d == nil {
			continue
		}
		mark := digest.Of(d.inputs)
		if mark == last && !sample && !all && !t.isDue(rec) {
			continue
		}
		changes, err := d.changes(mark != last)
		if err == nil && len(changes) > 0 {
			err = write(t.Relation(rec), changes)
		}
		if err == nil && d.written != nil {
			d.written()
		}
		switch {
		case err == nil && sample && mark == last:
			sample, all = false, len(changes) > 0
		case err == nil:
			(*marks)[rec.ID] = mark
		case errors.Is(err, hooks.ErrRelationGone):
			(*marks)[rec.ID] = refusedMark
		case errors.Is(err, hooks.ErrNotLeader), errors.Is(err, errLater):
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
