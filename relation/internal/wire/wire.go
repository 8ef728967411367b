// Package wire has what the packages of each interface share for reading bags and
// for refusing their callers.
package wire

import (
	"encoding/json"
	"errors"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/fields"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// Field decodes one key of a bag whose values are JSON. An absent key leaves
// into as it was. want describes a valid value, for the fault.
func Field(bag hooks.Bag, key string, into any, want string) error {
	text := bag[key]
	if text != "" && json.Unmarshal([]byte(text), into) != nil {
		return state.Expected(key, want, text)
	}
	return nil
}

// ErrInvalidRequest is relation.ErrInvalidRequest.
var ErrInvalidRequest = errors.New("invalid request")

// InvalidRequest returns err, with the same text, as an [ErrInvalidRequest].
func InvalidRequest(err error) error { return invalidRequest{err} }

type invalidRequest struct{ error }

func (e invalidRequest) Unwrap() error        { return e.error }
func (e invalidRequest) Is(target error) bool { return target == ErrInvalidRequest }

// Fault returns an error, unless it is nil, as a [*state.Fault].
func Fault(err error) error {
	bad, ofField := errors.AsType[*fields.Error](err)
	switch {
	case ofField:
		return state.Faultf(bad.Field, "%s", bad.Cause)
	case err != nil:
		return state.AsFault(err)
	}
	return nil
}

// JSON encodes a value of a type that cannot fail.
func JSON(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}
