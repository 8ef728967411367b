package state

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
)

func TestAFaultSaysWhatWasExpected(t *testing.T) {
	assert.EqualError(t, Expected("port", "a number", "banana"), `port: expected a number, got "banana"`)
	assert.EqualError(t, Expected("port", "a number", ""), "port: missing, expected a number")
	assert.EqualError(t, Faultf("", "%d too many", 2), "2 too many")
}

func TestAnyErrorMakesAFault(t *testing.T) {
	fault := Faultf("port", "bad")
	assert.Same(t, fault, AsFault(fmt.Errorf("wrapped: %w", fault)))
	assert.Equal(t, &Fault{Cause: "two lines"}, AsFault(errors.New("two\nlines")))
}

func FuzzFaultsAreShortPrintableLines(f *testing.F) {
	for _, seed := range []string{"", "eighty", `"80"`, "a\nb\x00\x1b[31m", "\xff\xfe", strings.Repeat("é", 5000)} {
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
