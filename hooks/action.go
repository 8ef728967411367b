package hooks

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/holdfast-ingress/holdfast/internal/fields"
)

// ActionParams decodes the running action's parameters into a struct with JSON tags. It
// fails, naming the parameter, if one breaks its field's validate tag.
func (h *Hook) ActionParams(into any) error {
	err := h.ask(into, "action-get")
	if err != nil || reflect.TypeOf(into).Elem().Kind() != reflect.Struct {
		return err
	}
	err = fields.CheckRules(reflect.TypeOf(into))
	if err == nil {
		err = fields.Judge(into)
	}
	if err != nil {
		return fmt.Errorf("cannot use the action's parameters: %w", err)
	}
	return nil
}

// SetActionResults adds to the running action's results. A key and its value
// hold at most 128 KiB together; more fails with [ErrQuota].
func (h *Hook) SetActionResults(results map[string]string) error {
	for _, key := range slices.Sorted(maps.Keys(results)) {
		// One call each, since all of a command's arguments share a limit too.
		pair := key + "=" + results[key]
		if len(pair) > maxArgument {
			return fmt.Errorf("cannot set result %q of %d bytes: %w", key, len(pair), ErrQuota)
		}
		if err := h.do("action-set", pair); err != nil {
			return err
		}
	}
	return nil
}

// FailAction marks the running action as failed. Its writes still commit.
func (h *Hook) FailAction(message string) error {
	return h.do("action-fail", "--", argument(message))
}

// LogAction shows a line of progress to the operator who ran the action.
func (h *Hook) LogAction(message string) error { return h.do("action-log", "--", argument(message)) }
