package ledger

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// describe writes a sender as its reading and whichever requests it has.
func describe(s Sender[string]) string {
	words := []string{string(s.Reading)}
	if s.Reading == Valid {
		words[0] = "valid"
	}
	for i, request := range []*string{s.Accepted, s.Pending, s.Salvage} {
		if request != nil {
			words = append(words, []string{"accepted=", "pending=", "salvage="}[i]+*request)
		}
	}
	if s.Fault != nil {
		words = append(words, "fault")
	}
	if s.ruled {
		words = append(words, "ruled")
	}
	return strings.Join(words, " ")
}

func TestSenderTransitions(t *testing.T) {
	type sender = Sender[string]
	type in = input[string]
	a, b, c, fault := new("a"), new("b"), new("c"), &Fault{Cause: "bad"}
	serving, moving := sender{Accepted: a}, sender{Accepted: a, Pending: b}
	invalid := sender{Reading: Invalid, Accepted: a, Salvage: b, Fault: fault}
	for _, step := range []struct {
		from         sender
		in           in
		want, sticky string // sticky is given where it differs
	}{
		{sender{Reading: Inherited}, in{kind: sawRequest, request: a}, "valid pending=a", ""},
		{serving, in{kind: sawRequest, request: new("a")}, "valid accepted=a", ""},
		{moving, in{kind: sawRequest, request: c}, "valid accepted=a pending=c", ""},
		{invalid, in{kind: sawRequest, request: c}, "valid accepted=a pending=c", ""},
		{sender{Reading: Gone}, in{kind: sawRequest, request: a}, "valid pending=a", ""},

		{moving, in{kind: sawNothing}, "empty", "empty accepted=a"},
		{invalid, in{kind: sawNothing}, "empty", "empty accepted=a salvage=b"},
		{moving, in{kind: sawFault, fault: fault}, "invalid accepted=a fault", ""},
		{invalid, in{kind: sawFault, fault: fault, salvage: c}, "invalid accepted=a salvage=c fault", ""},
		{moving, in{kind: sawPassing, fault: fault}, "unfit accepted=a fault", ""},
		{invalid, in{kind: readFailed}, "unread accepted=a salvage=b", ""},
		{moving, in{kind: readRefused}, "unreachable accepted=a", ""},
		{invalid, in{kind: departed}, "gone", ""},

		{moving, in{kind: granted, request: b}, "valid accepted=b", ""},
		{moving, in{kind: granted, request: c}, "valid accepted=c pending=b", ""},
		{serving, in{kind: granted}, "valid pending=a", ""},
		{invalid, in{kind: granted}, "invalid salvage=b fault", ""},

		{sender{Reading: Invalid}, in{kind: adopted, request: c}, "invalid accepted=c", ""},
		{sender{Pending: a}, in{kind: adopted, request: c}, "valid accepted=c pending=a", ""},
		{serving, in{kind: adopted, request: c}, "valid accepted=a", ""},
		{sender{Reading: Empty}, in{kind: adopted, request: c}, "empty", ""},
		{sender{Reading: Gone}, in{kind: adopted, request: c}, "gone", ""},

		{sender{Reading: Inherited}, in{kind: overruled, request: c, salvage: b}, "inherited accepted=c salvage=b ruled", ""},
		{serving, in{kind: overruled, request: c, salvage: b}, "valid accepted=c pending=a ruled", ""},
		{invalid, in{kind: overruled, request: c, salvage: c}, "invalid accepted=c salvage=b fault ruled", ""},
		{serving, in{kind: overruled}, "valid pending=a ruled", "valid accepted=a"},
		{sender{Reading: Empty}, in{kind: overruled, request: c}, "empty", "empty accepted=c ruled"},
		{sender{Reading: Gone}, in{kind: overruled, request: c}, "gone", ""},
	} {
		name := describe(step.from) + ", on " + string(step.in.kind)
		if step.sticky == "" {
			step.sticky = step.want
		}
		step.from.Unit = "shop/0"
		next := step.from.next(step.in, false)
		assert.Equal(t, step.want, describe(next), name)
		assert.Equal(t, step.from.Unit, next.Unit, name)
		assert.Equal(t, step.sticky, describe(step.from.next(step.in, true)), "sticky: "+name)
	}
}

func TestWhichReadingsOweARead(t *testing.T) {
	for reading, want := range map[Reading]bool{
		Valid: false, Empty: false, Invalid: false, Unfit: true, Unread: true, Unreachable: true, Inherited: true, Gone: true,
	} {
		assert.Equal(t, want, reading.owesRead(), reading)
	}
}
