package state

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWhatABindingHasServed(t *testing.T) {
	a, b := at("a"), at("b")
	for name, c := range map[string]struct {
		binding Binding
		target  *Address
		former  []Address
		awaited uint64
	}{
		"no address":         {Binding{}, nil, nil, 0},
		"a first address":    {Binding{Next: a, Since: 3}, a, nil, 3},
		"at rest":            {Binding{Published: a}, a, nil, 0},
		"moving":             {Binding{Published: a, Next: b, Since: 3}, b, []Address{*a}, 3},
		"moving with no URL": {Binding{Published: a, Next: &Address{Port: 1}, Since: 3}, &Address{Port: 1}, []Address{*a}, 0},
		"ceded":              {Binding{Published: a, Ceded: true}, nil, nil, 0},
		"ceded and moving":   {Binding{Published: a, Next: b, Since: 3, Ceded: true}, b, nil, 3},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, c.target, c.binding.Target())
			assert.Equal(t, c.former, c.binding.Former())
			assert.Equal(t, c.awaited, c.binding.Awaited())
		})
	}
}

func TestAim(t *testing.T) {
	const rev = 5
	a, b, c := at("a"), at("b"), at("c")
	renamed := &Address{Path: "a", Name: "other", URL: a.URL}
	resting, moving := Binding{Published: a}, Binding{Published: a, Next: b, Since: rev - 1}
	for name, step := range map[string]struct {
		from Binding
		aim  *Address
		want Binding
	}{
		"a first address is prepared":         {Binding{}, a, Binding{Next: a, Since: rev}},
		"so is another":                       {resting, b, Binding{Published: a, Next: b, Since: rev}},
		"the published one needs nothing":     {resting, at("a"), resting},
		"a move keeps its revision":           {moving, at("b"), moving},
		"the same URL changes in place":       {resting, renamed, Binding{Published: renamed}},
		"the target less its URL is the same": {moving, &Address{Path: "b"}, moving},
		"another place with no URL is a move": {resting, &Address{Path: "b"}, Binding{Published: a, Next: &Address{Path: "b"}, Since: rev}},
		"a URL restarts the wait":             {Binding{Next: &Address{Path: "b"}, Since: rev}, b, Binding{Next: b, Since: rev}},
		"a ceded address is prepared anew":    {Binding{Published: a, Ceded: true}, a, Binding{Published: a, Next: a, Since: rev, Ceded: true}},
		"going back cancels the move":         {moving, a, Binding{Published: a, cancelled: b}},
		"so does going elsewhere":             {moving, c, Binding{Published: a, Next: c, Since: rev, cancelled: b}},
		"an uncommitted move leaves no trace": {Binding{Published: a, Next: b, Since: rev}, a, resting},
	} {
		t.Run(name, func(t *testing.T) {
			step.from.Aim(*step.aim, rev)
			assert.Equal(t, step.want, step.from)
		})
	}
}

func TestACancelledAddressIsServedForTheRestOfTheHook(t *testing.T) {
	b := Binding{Published: at("a"), Next: at("b"), Since: 1}
	b.Aim(*at("c"), 2)
	b.Aim(*at("d"), 2)
	assert.Equal(t, at("d"), b.Target())
	assert.Equal(t, []Address{*at("a"), *at("b")}, b.Former())
}

func TestFoundCorrectsTheURLAndKeepsTheTarget(t *testing.T) {
	const rev = 5
	a, b, other := at("a"), at("b"), &Address{URL: "http://other"}
	for name, step := range map[string]struct {
		from Binding
		url  string
		want Binding
	}{
		"no URL, as expected":    {Binding{Next: a, Since: 2}, "", Binding{Next: a, Since: 2}},
		"the URL, as expected":   {Binding{Published: a}, a.URL, Binding{Published: a}},
		"a URL with no route":    {Binding{}, other.URL, Binding{Published: other}},
		"a lost URL":             {Binding{Published: a}, "", Binding{Next: a, Since: rev}},
		"another URL":            {Binding{Published: a}, other.URL, Binding{Published: other, Next: a, Since: rev}},
		"another URL in a move":  {Binding{Published: a, Next: b, Since: 2}, other.URL, Binding{Published: other, Next: b, Since: 2}},
		"a ceded URL has gone":   {Binding{Published: a, Ceded: true}, "", Binding{}},
		"a ceded URL is unmoved": {Binding{Published: a, Ceded: true}, a.URL, Binding{Published: a, Ceded: true}},
	} {
		t.Run(name, func(t *testing.T) {
			step.from.Found(step.url, rev)
			assert.Equal(t, step.want, step.from)
		})
	}
}
