package ledger

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/quote"
)

// Fault is what is wrong with one sender's data.
type Fault struct {
	Field string `json:"field,omitempty"`
	Cause string `json:"cause"`
	// Passing marks a fault that may go with time, while the bag stays the same.
	Passing bool `json:"-"`
}

func (f *Fault) Error() string {
	if f.Field == "" {
		return f.Cause
	}
	return f.Field + ": " + f.Cause
}

// Faultf returns a fault whose text is safe to show and small enough to store,
// whatever remote text went into it.
func Faultf(field, format string, args ...any) *Fault {
	return &Fault{Field: quote.Line(field, 120), Cause: quote.Line(fmt.Sprintf(format, args...), 300)}
}

// Expected returns the fault of a field whose value is not what want describes.
func Expected(field, want, got string) *Fault {
	if got == "" {
		return Faultf(field, "missing, expected %s", want)
	}
	return Faultf(field, "expected %s, got %s", want, quote.Value(got))
}

// Field decodes one key of a bag whose values are JSON. An absent key leaves
// into as it was. want describes a valid value, for the fault.
func Field(bag hooks.Bag, key string, into any, want string) error {
	if text := bag[key]; text != "" && json.Unmarshal([]byte(text), into) != nil {
		return Expected(key, want, text)
	}
	return nil
}

// ErrInvalidRequest is an invalid request of the caller's own.
var ErrInvalidRequest = errors.New("invalid request")

// InvalidRequest returns err, with the same text, as an [ErrInvalidRequest].
func InvalidRequest(err error) error { return invalidRequest{err} }

type invalidRequest struct{ error }

func (e invalidRequest) Unwrap() []error { return []error{ErrInvalidRequest, e.error} }

// AsFault returns the fault in err, or makes one of its text.
func AsFault(err error) *Fault {
	if fault, ok := errors.AsType[*Fault](err); ok {
		return fault
	}
	return Faultf("", "%v", err)
}
