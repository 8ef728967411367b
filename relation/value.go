package relation

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/fields"
	"github.com/holdfast-ingress/holdfast/relation/internal/wire"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// This file takes a value of an author's type from a bag to the table, and back. The table
// has it as JSON, without the content of its secrets.

// A codec does that for one type, in one hook.
type codec[T any] struct {
	ledger *Ledger
	// decode returns the value in a bag, or nil. custom says that it is the author's own.
	decode     func(hooks.Bag) (*T, error)
	custom     bool
	hasSecrets bool
}

// newCodec refuses a type that would give a wrong result later. decode is nil to go by the tags.
func newCodec[T any](l *Ledger, decode func(hooks.Bag) (*T, error)) (*codec[T], error) {
	t := reflect.TypeFor[T]()
	c := &codec[T]{ledger: l, decode: decode, custom: decode != nil, hasSecrets: len(fields.SecretKeys(t)) > 0}
	if decode == nil {
		c.decode = decodeStruct[T]
	}
	if decode == nil && t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("%v is not a struct, so it needs a decoder", t)
	}
	return c, cmp.Or(fields.CheckStorable(t, decode == nil), fields.CheckRules(t))
}

// decodeStruct returns nil for a bag that has none of T's keys.
func decodeStruct[T any](bag hooks.Bag) (*T, error) {
	value := new(T)
	found, err := fields.Fill(value, bag)
	if !found || err != nil {
		return nil, err
	}
	return value, nil
}

// decoder returns judge, or nil for [None].
func (c *codec[T]) decoder() func(hooks.Bag) (*json.RawMessage, error) {
	if reflect.TypeFor[T]() == reflect.TypeFor[None]() && !c.custom {
		return nil
	}
	return c.judge
}

// judge is a [Spec]'s decoder: it returns the valid value in a bag, as the table has it.
func (c *codec[T]) judge(bag hooks.Bag) (*json.RawMessage, error) {
	h := c.ledger.hook
	before := h.Calls("secret-get")
	value, err := c.decode(bag)
	if h.Calls("secret-get") > before {
		// Its content would be stored, and never follow a new revision.
		err = fmt.Errorf("cannot track %v: its decoder reads a secret, where it needs a field of type Secret", reflect.TypeFor[T]())
		h.Abort(err)
		return nil, err
	}
	if err != nil || value == nil {
		return nil, wire.Fault(err)
	}
	return c.accept(value)
}

// accept returns a decoded value as the table has it, or its fault.
func (c *codec[T]) accept(value *T) (*json.RawMessage, error) {
	if !c.custom || c.hasSecrets {
		if err := c.complete(value, newest); err != nil {
			return nil, err
		}
	}
	text, err := json.Marshal(value)
	if err != nil {
		return nil, wire.Fault(err)
	}
	return new(json.RawMessage(text)), nil
}

// A revision says which of a secret's to read. Juju keeps each unit on one, until it refreshes.
type revision string

const (
	current revision = "--peek=false"
	newest  revision = "--peek"
	adopted revision = "--refresh" // the newest, which becomes the current one
)

var secretURI = regexp.MustCompile(`^secret:(//[0-9a-f-]{36}/)?[0-9a-v]{20}$`)

// complete gives a value the content of its secrets, and judges the whole. An error other than
// a [*state.Fault] is Juju's.
func (c *codec[T]) complete(value *T, which revision) error {
	var fault error
	for _, secret := range fields.Secrets(value) {
		if !secretURI.MatchString(secret.URI) { // What came in its place may be the password itself.
			return state.Faultf(secret.Key, "%sexpected the URI of a Juju secret", when(secret.URI == "", "missing, "))
		}
		content, err := c.ledger.secret(secret.URI, which)
		if errors.Is(err, hooks.ErrNoSecret) {
			err = state.Faultf(secret.Key, "the secret does not exist, or is not granted")
		} else if err != nil {
			return err
		}
		fault = cmp.Or(fault, err, secret.Fill(content))
	}
	if fault == nil {
		fault = fields.Judge(value)
	}
	if fault == nil {
		return nil
	}
	passing := *state.AsFault(wire.Fault(fault))
	passing.Passing = c.hasSecrets // A grant or a new revision mends it, while the bag stays the same.
	return &passing
}

type secretKey struct {
	uri   string
	which revision
}

// secret reads a revision once in a hook.
func (l *Ledger) secret(uri string, which revision) (content map[string]string, _ error) {
	content = l.secrets[secretKey{uri, which}]
	if content != nil {
		return content, nil
	}
	out, err := l.hook.Run("secret-get", "--format=json", string(which), "--", uri)
	if err == nil {
		err = json.Unmarshal(out, &content)
	}
	l.secrets[secretKey{uri, which}] = content
	if which == adopted {
		l.secrets[secretKey{uri, current}] = content
	}
	return content, err
}

// open returns a value from the table, with the last good revision of its secrets, or nil. The
// fault is that of the newest revision. If Juju fails, so does the hook.
func (c *codec[T]) open(text *json.RawMessage) (*T, *state.Fault) {
	if !c.hasSecrets || stored[T](text) == nil {
		return stored[T](text), nil
	}
	with := func(which revision) (*T, *state.Fault) {
		value := stored[T](text)
		err := c.complete(value, which)
		fault, invalid := errors.AsType[*state.Fault](err)
		switch {
		case err == nil:
			return value, nil
		case !invalid:
			c.ledger.hook.Abort(err)
		}
		return nil, fault
	}
	if !c.ledger.Thorough() { // A new revision brings secret-changed, which is thorough.
		if value, _ := with(current); value != nil {
			return value, nil
		}
	}
	value, fault := with(newest)
	if value != nil {
		return with(adopted)
	}
	value, _ = with(current)
	return value, fault
}

// value returns what a sender, which may be nil, is served. It blocks the sender if the newest
// revision of a secret is bad, and each thorough hook then judges its bag again.
func (c *codec[T]) value(s *state.Sender[json.RawMessage]) *T {
	value, fault := c.open(s.Served())
	if fault != nil && s.Reading == state.Valid {
		s.Hear(state.Seen[json.RawMessage]{Reading: state.Unfit, Fault: fault}, false)
	}
	return value
}

// follow opens a sender's value if the hook tells of a new revision of one of its secrets.
// Otherwise a good revision would not become the current one unless the charm asked for it.
func (c *codec[T]) follow(s *state.Sender[json.RawMessage]) {
	event := c.ledger.hook.Event
	id := event.SecretID[strings.LastIndexAny(event.SecretID, ":/")+1:]
	if event.Kind == hooks.SecretChanged && s.Served() != nil && strings.Contains(string(*s.Served()), id) {
		c.value(s)
	}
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
