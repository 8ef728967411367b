package state

import (
	"cmp"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyASendersOwnWordEndsWhatWasAccepted(t *testing.T) {
	type seen = Seen[string]
	a, b, c, fault := new("a"), new("b"), new("c"), &Fault{Cause: "bad"}
	serving, changing := sender{Accepted: a}, sender{Accepted: a, Pending: b}
	invalid := sender{Reading: Invalid, Accepted: a, Salvage: b, Fault: fault}
	routed := sender{Accepted: a, Binding: Binding{Published: at("a")}}
	for name, step := range map[string]struct {
		from         sender
		seen         seen
		want, sticky string // sticky is given where it differs
	}{
		"a first request is pending":       {sender{Reading: Unheard}, seen{Request: a}, "pending=a", ""},
		"an equal request changes nothing": {serving, seen{Request: new("a")}, "accepted=a", ""},
		"the latest request is the wanted": {changing, seen{Request: c}, "accepted=a pending=c", ""},
		"a change may be taken back":       {changing, seen{Request: a}, "accepted=a", ""},
		"a good request ends a fault":      {invalid, seen{Request: c}, "accepted=a pending=c", ""},
		"news ends a rejection":            {sender{Rejected: fault}, seen{Request: c}, "pending=c", ""},
		"a unit may come back":             {sender{Reading: Gone}, seen{Request: a}, "pending=a", ""},
		"bad data keeps the accepted":      {changing, seen{Reading: Invalid, Fault: fault}, "invalid accepted=a fault", ""},
		"the latest salvage is kept":       {invalid, seen{Invalid, c, fault}, "invalid accepted=a salvage=c fault", ""},
		"a passing fault keeps it":         {changing, seen{Reading: Unfit, Fault: fault}, "unfit accepted=a fault", ""},
		"a failed read keeps it":           {invalid, seen{Reading: Unread}, "unread accepted=a salvage=b", ""},
		"a refused read keeps it":          {changing, seen{Reading: Unreachable}, "unreachable accepted=a", ""},
		"a cleared bag withdraws":          {invalid, seen{Reading: Empty}, "empty", "empty accepted=a salvage=b"},
		"a departure withdraws":            {invalid, seen{Reading: Gone}, "gone", ""},
		"a route outlasts its departure":   {routed, seen{Reading: Gone}, "gone accepted=a published=a", ""},
	} {
		t.Run(name, func(t *testing.T) {
			plain, sticky := step.from, step.from
			plain.Hear(step.seen, false)
			sticky.Hear(step.seen, true)
			assert.Equal(t, step.want, describe(&plain))
			assert.Equal(t, cmp.Or(step.sticky, step.want), describe(&sticky), "sticky")
		})
	}
}

func TestAWithdrawalLeavesNothingToFallBackOn(t *testing.T) {
	s := sender{Accepted: new("b"), Fallback: &Fallback[string]{new("a")}}
	s.Hear(Seen[string]{Reading: Unread}, false)
	assert.NotNil(t, s.Fallback)
	s.Hear(Seen[string]{Reading: Empty}, false)
	assert.Nil(t, s.Fallback)
}

func TestWhatEachReadingMeans(t *testing.T) {
	type meaning struct{ judged, wants, withdrawn bool }
	for reading, want := range map[Reading]meaning{
		Valid: {judged: true, wants: true}, Empty: {judged: true, withdrawn: true}, Invalid: {judged: true},
		Unfit: {}, Unread: {}, Unreachable: {}, Unheard: {}, Gone: {withdrawn: true},
	} {
		s := sender{Reading: reading, Accepted: new("a")}
		assert.Equal(t, want, meaning{reading.Judged(), s.Wants() != nil, s.Withdrawn()}, "%q", reading)
	}
}

func TestASenderWantsThePendingRequestAndIsServedTheAccepted(t *testing.T) {
	s := &sender{Accepted: new("a"), Pending: new("b")}
	assert.Same(t, s.Pending, s.Wants())
	assert.Same(t, s.Accepted, s.Served())
	assert.Nil(t, (*sender)(nil).Served())
}

func TestAdoptFillsOnlyAnEmptyPlace(t *testing.T) {
	for want, s := range map[string]*sender{
		"invalid accepted=old":   {Reading: Invalid},
		"accepted=old pending=a": {Pending: new("a")},
		"accepted=old":           {Pending: new("old")},
		"accepted=a":             {Accepted: new("a")},
		"empty":                  {Reading: Empty},
		"gone":                   {Reading: Gone},
	} {
		s.Adopt(new("old"))
		assert.Equal(t, want, describe(s))
	}
	assert.NotPanics(t, func() { (*sender)(nil).Adopt(new("old")) })
}
