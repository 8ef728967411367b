package relation

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/digest"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// heldConfig is what a ledger remembers of one struct of options.
type heldConfig struct {
	Good  *json.RawMessage `json:"good,omitempty"`
	Fault *state.Fault     `json:"fault,omitempty"`
}

// Config returns the charm's last good options, or nil if they have never been
// valid. T is a struct with the tags that [Interface] describes. While an option is
// invalid, all of T stays as it was and [Ledger.Status] is blocked, naming the option.
// So give options that do not depend on each other a struct each.
//
// With [Options.Peers], a new replica starts from its leader's last good options.
// They are kept in unit state and the peer bag, under the name of T, so give a
// password as a secret.
func Config[T any](l *Ledger) (*T, error) {
	t := reflect.TypeFor[T]()
	if t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("cannot read the options: %v is not a struct", t)
	}
	memo := "config " + t.Name()
	if t.Name() == "" {
		memo += digest.Of(t.String())
	}
	var held heldConfig
	// While an option is at fault, a hook that mends it must not be missed.
	if !l.Recall(memo, &held) || l.Thorough() || held.Fault != nil {
		text, err := judgeConfig[T](l.hook)
		var invalid bool
		if held.Fault, invalid = errors.AsType[*state.Fault](err); err != nil && !invalid {
			return nil, err
		} else if !invalid {
			held.Good = &text
		}
	}
	if held.Fault != nil {
		leaders := new(json.RawMessage)
		if l.Shared(memo, leaders) {
			held.Good = leaders
		}
		l.alarms = append(l.alarms, cmp.Or(when(held.Fault.Field == "", "options: "), "option ")+held.Fault.Error())
	}
	err := l.Remember(memo, held)
	if held.Good != nil && err == nil {
		err = l.Share(memo, held.Good)
	}
	return stored[T](held.Good), err
}

// judgeConfig returns the present options as a T in JSON, or their fault.
func judgeConfig[T any](h *hooks.Hook) (json.RawMessage, error) {
	var options map[string]json.RawMessage
	if err := h.Config(&options); err != nil {
		return nil, err
	}
	bag := hooks.Bag{}
	for name, option := range options {
		bag[name] = string(option)
	}
	value, _, err := fill[T](bag)
	if err != nil {
		return nil, err
	}
	if err := judgeStruct(value); err != nil {
		return nil, err
	}
	return json.Marshal(value)
}
