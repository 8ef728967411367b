package relation

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/digest"
	"github.com/holdfast-ingress/holdfast/internal/fields"
	"github.com/holdfast-ingress/holdfast/relation/internal/wire"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// heldConfig is what a ledger remembers of one struct of options.
type heldConfig struct {
	Good  *json.RawMessage `json:"good,omitempty"`
	Fault *state.Fault     `json:"fault,omitempty"`
}

// Config returns the charm's last good options, or nil if they have never been
// valid. T is a struct with the tags that [Interface] describes, and config.yaml must have
// each of its fields. While an option is invalid, all of T stays as it was and
// [Ledger.Status] is blocked, naming the option. So give options that do not depend on
// each other a struct each.
//
// With [Options.Peers], a new replica starts from its leader's last good options.
// They are kept in unit state and the peer bag, under the name of T, so take a
// password in a field of type [Secret].
func Config[T any](l *Ledger) (*T, error) {
	t := reflect.TypeFor[T]()
	c, err := newCodec[T](l, nil)
	if err != nil {
		return nil, fmt.Errorf("cannot read the options: %w", err)
	}
	memo := "config " + t.Name()
	if t.Name() == "" {
		memo += digest.Of(t.String())
	}
	var held heldConfig
	// While an option is at fault, a hook that mends it must not be missed.
	if !l.Recall(memo, &held) || l.Thorough() || held.Fault != nil {
		text, err := judgeConfig(c)
		var invalid bool
		held.Fault, invalid = errors.AsType[*state.Fault](err)
		if err != nil && !invalid {
			return nil, err
		}
		held.Good = cmp.Or(text, held.Good)
	}
	leaders := new(json.RawMessage)
	if held.Fault != nil && l.Shared(memo, leaders) {
		held.Good = leaders
	}
	value, fault := c.open(held.Good)
	held.Fault = cmp.Or(held.Fault, fault)
	if held.Fault != nil {
		l.alarms = append(l.alarms, cmp.Or(when(held.Fault.Field == "", "options: "), "option ")+held.Fault.Error())
	}
	err = cmp.Or(l.hook.Err(), l.Remember(memo, held))
	if held.Good != nil && err == nil {
		err = l.Share(memo, held.Good)
	}
	return value, err
}

// judgeConfig returns the present options as the table has them, or their fault.
func judgeConfig[T any](c *codec[T]) (*json.RawMessage, error) {
	var options map[string]json.RawMessage
	if err := cmp.Or(c.ledger.checkOptions(fields.Keys(reflect.TypeFor[T]())), c.ledger.hook.Config(&options)); err != nil {
		return nil, err
	}
	bag, value := hooks.Bag{}, new(T)
	for name, option := range options {
		bag[name] = string(option)
	}
	if _, err := fields.Fill(value, bag); err != nil {
		return nil, wire.Fault(err)
	}
	return c.accept(value)
}
