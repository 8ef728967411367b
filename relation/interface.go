package relation

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"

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
// A struct with a method Validate() error has that called last. Values are kept as
// JSON, and a type that would not come back whole is refused. Take a password in a
// field of type [Secret].
//
// Only an empty bag withdraws a value. One that has none of the keys is waited for
// until there is a value, and is invalid after that.
type Interface[App, Unit any] struct {
	// Name, if given, must be the endpoint's interface in metadata.yaml.
	Name string
	// DecodeApp and DecodeUnit take the place of the tags. They return nil for a bag that
	// has none of their keys, and their error blocks the sender. They give a [Secret] only its URI.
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
	tracker         *Tracker[json.RawMessage]
	app             *codec[App]
	unit            *codec[Unit]
	appBag, unitBag hooks.Bag
}

// Track gives an endpoint what ingress has. A bag is judged when it changes. If it is
// invalid, its relation is [Blocked], [Ledger.Status] names the field, and the last
// good value stays. To give each relation an answer of its own, use [Serve].
//
// On a peer endpoint, App is the application's bag as it is committed, whoever wrote it,
// and Units are the other units.
func Track[App, Unit any](l *Ledger, endpoint string, spec Interface[App, Unit]) (*Endpoint[App, Unit], error) {
	app, appErr := newCodec(l, spec.DecodeApp)
	unit, unitErr := newCodec(l, spec.DecodeUnit)
	err := cmp.Or(appErr, unitErr)
	if err != nil {
		return nil, fmt.Errorf("cannot track %s: %w", endpoint, err)
	}
	e := &Endpoint[App, Unit]{app: app, unit: unit, appBag: hooks.Bag{}, unitBag: hooks.Bag{}}
	inner := Spec[json.RawMessage]{Interface: spec.Name, App: app.decoder(), Unit: unit.decoder(), MaxBag: spec.MaxBag}
	switch {
	case spec.Ready != nil:
		inner.Ready = func(rec *state.Record[json.RawMessage]) bool { return spec.Ready(e.remote(rec)) }
	case inner.App == nil && inner.Unit == nil: // There is nothing to wait for.
		inner.Ready = func(*state.Record[json.RawMessage]) bool { return true }
	}
	e.tracker, err = TrackSpec(l, endpoint, inner)
	if err != nil {
		return nil, err
	}
	l.writers = append(l.writers, e.write)
	for rec := range e.tracker.Live() {
		for _, s := range rec.Senders {
			if s.Unit == "" {
				app.follow(s)
			} else {
				unit.follow(s)
			}
		}
	}
	e.App() // If Juju will not give its secrets, the charm must not take that for a lack of them.
	return e, l.hook.Err()
}

// Remotes returns what each relation has sent, oldest relation first. Each secret in
// it costs a call or two.
func (e *Endpoint[App, Unit]) Remotes() []Remote[App, Unit] {
	var remotes []Remote[App, Unit]
	for rec := range e.tracker.Live() {
		remotes = append(remotes, e.remote(rec))
	}
	return remotes
}

// App returns the application's value from the oldest relation that has one, or nil.
func (e *Endpoint[App, Unit]) App() (value *App) {
	for rec := range e.tracker.Live() {
		value = e.app.value(rec.Sender(""))
		if value != nil {
			break
		}
	}
	return value
}

func (e *Endpoint[App, Unit]) remote(rec *state.Record[json.RawMessage]) Remote[App, Unit] {
	remote := Remote[App, Unit]{Relation: e.tracker.Relation(rec), Name: rec.App, Units: map[hooks.Unit]Unit{}}
	for _, s := range rec.Senders {
		if s.Unit == "" {
			remote.App = e.app.value(s)
		} else if unit := e.unit.value(s); unit != nil {
			remote.Units[s.Unit] = *unit
		}
	}
	return remote
}

// Publish has [Ledger.Commit] keep these keys in our application's bag on every
// relation, if this unit leads. An empty value deletes a key. After Commit, it fails the hook.
func (e *Endpoint[App, Unit]) Publish(bag hooks.Bag) {
	_ = e.tracker.ledger.mustBeOpen("publish on " + e.tracker.Name) // It has failed the hook.
	maps.Copy(e.appBag, bag)
}

// PublishUnit is [Endpoint.Publish] for this unit's own bag.
func (e *Endpoint[App, Unit]) PublishUnit(bag hooks.Bag) {
	e.Publish(nil)
	maps.Copy(e.unitBag, bag)
}

func (e *Endpoint[App, Unit]) write() error {
	return cmp.Or(e.tracker.set(AppBag, e.appBag), e.tracker.set(UnitBag, e.unitBag))
}
