package state

import (
	"errors"
	"fmt"

	"github.com/holdfast-ingress/holdfast/internal/quote"
)

// ErrNotYet is for a check to return when it cannot be made now. A new request
// then waits for a later hook, and an accepted one is still served.
var ErrNotYet = errors.New("cannot check yet")

// A Fault is why a sender's data is not accepted.
type Fault struct {
	Field string `json:"field,omitempty"` // the key at fault, if one is
	Cause string `json:"cause"`
	// Rule is the charm's own name for the rule that refuses the data, for code to go by. It may be empty.
	Rule string `json:"rule,omitempty"`
	// Contested is the kind of claim that the sender cannot have, and Holder is who has
	// it, such as "ingress:3 shop". A claim that the proxy has reserved has no holder.
	Contested string `json:"contested,omitempty"`
	Holder    string `json:"holder,omitempty"`
	// HolderEndpoint is the endpoint of the holder's relation.
	HolderEndpoint string `json:"holder-endpoint,omitempty"`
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
	return Faultf(field, "%s", quote.Expected(want, got))
}

// AsFault returns the fault in err, or makes one of its text.
func AsFault(err error) *Fault {
	fault, ok := errors.AsType[*Fault](err)
	if ok {
		return fault
	}
	return Faultf("", "%v", err)
}
