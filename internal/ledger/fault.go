package ledger

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/holdfast-ingress/holdfast/hooks"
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
	return &Fault{Field: Plain(field, 120), Cause: Plain(fmt.Sprintf(format, args...), 300)}
}

// Expected returns the fault of a field whose value is not what want describes.
func Expected(field, want, got string) *Fault {
	if got == "" {
		return Faultf(field, "missing, expected %s", want)
	}
	return Faultf(field, "expected %s, got %s", want, Quote(got))
}

// Field decodes one key of a bag whose values are JSON. An absent key leaves
// into as it was. want describes a valid value, for the fault.
func Field(bag hooks.Bag, key string, into any, want string) error {
	if text := bag[key]; text != "" && json.Unmarshal([]byte(text), into) != nil {
		return Expected(key, want, text)
	}
	return nil
}

// Quote shows the start of a remote value.
func Quote(text string) string {
	const most = 48
	if len(text) > most {
		return strconv.Quote(strings.ToValidUTF8(text[:most], "")) + "…"
	}
	if strings.Contains(text, `"`) && strconv.CanBackquote(text) {
		return "`" + text + "`"
	}
	return strconv.Quote(text)
}

// Plain makes text one printable line of about the given length at most.
func Plain(text string, most int) string {
	if len(text) > most {
		text = text[:most] + "…"
	}
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, ""), func(r rune) bool {
		return r == ' ' || !unicode.IsPrint(r)
	}), " ")
}

func asFault(err error) *Fault {
	if fault, ok := errors.AsType[*Fault](err); ok {
		return fault
	}
	return Faultf("", "%v", err)
}
