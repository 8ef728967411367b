package ledger

import (
	"errors"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/hooks"
)

func word(bag hooks.Bag) (*string, error) {
	switch text := bag["word"]; text {
	case "":
		return nil, Expected("word", "a word", text)
	case "later":
		return nil, errors.New("cannot tell")
	default:
		return &text, nil
	}
}

func TestOnlyTheSendersOwnWordTakesAwayWhatWasAccepted(t *testing.T) {
	refused := &hooks.ToolError{Tool: "relation-get", Message: "permission denied"}
	for name, c := range map[string]struct {
		bag     hooks.Bag
		err     error
		reading Reading
		kept    bool
	}{
		"another request":     {hooks.Bag{"word": "new"}, nil, Valid, true},
		"a missing key":       {hooks.Bag{"other": "x"}, nil, Invalid, true},
		"too much":            {hooks.Bag{"word": "new", "junk": strings.Repeat("x", 100)}, nil, Invalid, true},
		"a failed decoder":    {hooks.Bag{"word": "later"}, nil, Unread, true},
		"a failed read":       {nil, errors.New("agent is restarting"), Unread, true},
		"a refused read":      {nil, refused, Unreachable, true},
		"a cleared bag":       {nil, nil, Empty, false},
		"only Juju's own key": {hooks.Bag{"ingress-address": "192.0.2.1"}, nil, Empty, false},
	} {
		t.Run(name, func(t *testing.T) {
			before := Sender[string]{Accepted: new("old")}
			seen := judge(c.bag, c.err, word, 50)
			next := before.next(seen, false)
			assert.Equal(t, c.reading, next.Reading)
			assert.Equal(t, c.kept, next.Served() == before.Accepted)
			assert.Equal(t, c.reading == Valid, next.Wants() != nil)
			assert.Same(t, before.Accepted, before.next(seen, true).Accepted, "sticky keeps it whatever comes")
		})
	}
}

func TestAcceptingLeavesWhatIsWanted(t *testing.T) {
	s := Sender[string]{Accepted: new("ours")}
	s.accept(new("the leader's"))
	assert.Equal(t, "ours", *s.Wants())
	s.accept(new("ours"))
	assert.Nil(t, s.Pending)
}

func TestLongSectionsArePagedAtWholeCharacters(t *testing.T) {
	l := &Ledger{stored: map[string]string{}}
	for _, text := range []string{"x" + strings.Repeat("é", 100_000), "short", ""} {
		changes := map[string]string{}
		l.stage(changes, "key", text)
		for key, page := range changes {
			require.LessOrEqual(t, len(page), hooks.MaxStateValue)
			require.True(t, utf8.ValidString(page))
			l.stored[key] = page
		}
		assert.Equal(t, text, l.section("key"))
		clear(changes)
		l.stage(changes, "key", text)
		assert.Empty(t, changes, "the same text changes no page")
	}
}

func FuzzFaultsAreShortPrintableLines(f *testing.F) {
	for _, seed := range []string{"", "eighty", "\"80\"", "a\nb\x00\x1b[31m", "\xff\xfe", strings.Repeat("é", 5000)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, fault := range []*Fault{Expected(text, "a port", text), Faultf("port", "%s", text)} {
			message := fault.Error()
			assert.Less(t, len(message), 450)
			assert.True(t, utf8.ValidString(message))
			assert.False(t, strings.ContainsFunc(message, func(r rune) bool { return !unicode.IsPrint(r) }), "%q", message)
		}
	})
}

func FuzzStoredRecords(f *testing.F) {
	for _, seed := range []string{
		`[{"id":1,"app":"a","senders":[{"accepted":"x"},{"unit":"a/0","reading":"invalid"}]}]`,
		`[null]`, `[{"id":2},{"id":1}]`, `[{"id":1,"senders":[null]}]`, `{`, ``,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		ruled, intact := decodeRecords[string](text)
		if !intact {
			assert.Empty(t, ruled)
		}
		var ours records[string]
		ours.merge(ruled, false, true)
		assert.True(t, ours.sound())
		assert.Len(t, ours, len(ruled))
	})
}
