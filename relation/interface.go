package relation

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// An Interface says what the other side of any relation sends: an App in its
// application's bag, and a Unit in each unit's. Either may be [None]. The zero
// value goes by the structs' tags:
//
//	json:"port"               the key; its value may be JSON or plain text
//	validate:"min=1"          the rules of github.com/go-playground/validator
//	want:"a TCP port"         what the status is to say that it expected
//	secret:"true"             keeps a bad value out of the status
//
// A struct with a method Validate() error has that called last. A bag with none of
// the keys has yet to be written. Values are kept in unit state as JSON, so send a
// password as the URI of a Juju secret.
type Interface[App, Unit any] struct {
	// DecodeApp and DecodeUnit take the place of the tags. They return nil for a bag
	// that holds no value yet, and their error blocks the sender.
	DecodeApp  func(hooks.Bag) (*App, error)
	DecodeUnit func(hooks.Bag) (*Unit, error)
	// Ready tells [Ready] from [Waiting]. By default any value makes a relation ready.
	Ready func(Remote[App, Unit]) bool
	// MaxBag is the most bytes that a bag may hold. Zero means 64 KiB.
	MaxBag int
}

// None stands for a kind of bag that an [Interface] does not read.
type None struct{}

// A Remote is the last good values from the other side of one relation.
type Remote[App, Unit any] struct {
	Relation hooks.Relation
	Name     string // Juju's name for the application
	App      *App   // nil until it has sent a valid one, and once it clears its bag
	Units    map[hooks.Unit]Unit
}

// An Endpoint is our side of an [Interface].
type Endpoint[App, Unit any] struct {
	tracker *Tracker[json.RawMessage]
	bags    map[Scope]hooks.Bag
}

// Track gives an endpoint what ingress has. A bag is judged when it changes. If it is
// invalid, its relation is [Blocked], [Ledger.Status] names the field, and the last
// good value stays.
func Track[App, Unit any](l *Ledger, endpoint string, spec Interface[App, Unit]) (*Endpoint[App, Unit], error) {
	app, appErr := decoder(spec.DecodeApp)
	unit, unitErr := decoder(spec.DecodeUnit)
	if err := cmp.Or(appErr, unitErr); err != nil {
		return nil, fmt.Errorf("cannot track %s: %w", endpoint, err)
	}
	e := &Endpoint[App, Unit]{bags: map[Scope]hooks.Bag{AppBag: {}, UnitBag: {}}}
	inner := Spec[json.RawMessage]{App: app, Unit: unit, MaxBag: spec.MaxBag}
	switch {
	case spec.Ready != nil:
		inner.Ready = func(rec *state.Record[json.RawMessage]) bool { return spec.Ready(e.remote(rec)) }
	case app == nil && unit == nil: // There is nothing to wait for.
		inner.Ready = func(*state.Record[json.RawMessage]) bool { return true }
	}
	var err error
	e.tracker, err = TrackSpec(l, endpoint, inner)
	if err != nil {
		return nil, err
	}
	l.writers = append(l.writers, e.write)
	return e, nil
}

// decoder returns the ledger's decoder for bags that hold a T, or nil for [None]. The
// ledger gets JSON, which unlike a T is sure to come back from unit state unchanged.
func decoder[T any](decode func(hooks.Bag) (*T, error)) (func(hooks.Bag) (*json.RawMessage, error), error) {
	switch t := reflect.TypeFor[T](); {
	case decode != nil:
	case t == reflect.TypeFor[None]():
		return nil, nil
	case t.Kind() != reflect.Struct:
		return nil, fmt.Errorf("%v is not a struct, so it needs a decoder", t)
	default:
		decode = decodeStruct[T]
	}
	return func(bag hooks.Bag) (*json.RawMessage, error) {
		value, err := decode(bag)
		if err == nil && value == nil {
			return nil, nil
		}
		var text json.RawMessage
		if err == nil {
			text, err = json.Marshal(value)
		}
		if err != nil {
			return nil, state.AsFault(err)
		}
		return &text, nil
	}, nil
}

// Remotes returns what each relation has sent, oldest relation first.
func (e *Endpoint[App, Unit]) Remotes() []Remote[App, Unit] {
	var remotes []Remote[App, Unit]
	for rec := range e.tracker.Live() {
		remotes = append(remotes, e.remote(rec))
	}
	return remotes
}

// App returns the application's value from the oldest relation that has one, or nil.
func (e *Endpoint[App, Unit]) App() *App {
	return stored[App](e.tracker.FirstServed())
}

func (e *Endpoint[App, Unit]) remote(rec *state.Record[json.RawMessage]) Remote[App, Unit] {
	remote := Remote[App, Unit]{Relation: e.tracker.Relation(rec), Name: rec.App, Units: map[hooks.Unit]Unit{}}
	for _, s := range rec.Senders {
		if s.Unit == "" {
			remote.App = stored[App](s.Served())
		} else if unit := stored[Unit](s.Served()); unit != nil {
			remote.Units[s.Unit] = *unit
		}
	}
	return remote
}

// stored returns nil for a value that an earlier version of the charm held in a type
// that no longer fits.
func stored[T any](text *json.RawMessage) *T {
	value := new(T)
	if text == nil || json.Unmarshal(*text, value) != nil {
		return nil
	}
	return value
}

// Publish has [Ledger.Commit] keep these keys in our application's bag on every
// relation, if this unit leads. An empty value deletes a key.
func (e *Endpoint[App, Unit]) Publish(bag hooks.Bag) { maps.Copy(e.bags[AppBag], bag) }

// PublishUnit is [Endpoint.Publish] for this unit's own bag.
func (e *Endpoint[App, Unit]) PublishUnit(bag hooks.Bag) { maps.Copy(e.bags[UnitBag], bag) }

func (e *Endpoint[App, Unit]) write() (err error) {
	if bag := e.bags[AppBag]; len(bag) > 0 {
		err = e.tracker.Set(bag)
	}
	if bag := e.bags[UnitBag]; len(bag) > 0 && err == nil {
		err = e.tracker.Publish(UnitBag, fmt.Sprintf("%q", bag), func(hooks.Bag) (hooks.Bag, error) { return bag, nil })
	}
	return err
}
