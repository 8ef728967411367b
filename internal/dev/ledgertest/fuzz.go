// Package ledgertest helps to test the decoders of databags.
package ledgertest

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// Unsafe matches what would need escaping in a URL, a proxy's rule or a template.
const Unsafe = "[^!-~]|[`{}\"\\\\]"

var badValues = []string{"", "null", "7", `"x"`, "[]", `[null]`, "{}", "`", "{{ . }}", "a\x00\x1b\n", "\xff", "&a [*a]"}

// Fuzz changes two keys of a valid bag at a time. Whatever they hold, decode
// must give either a fault that is fit for a status, or a request that passes
// check and comes back from unit state as it went in.
func Fuzz[R any](f *testing.F, decode func(hooks.Bag) (*R, error), check func(*testing.T, *R), valid ...hooks.Bag) {
	f.Helper()
	for i, bag := range valid {
		request, err := decode(bag)
		require.NoError(f, err)
		require.NotNil(f, request)
		for _, key := range slices.Sorted(maps.Keys(bag)) {
			for _, value := range append([]string{bag[key]}, badValues...) {
				f.Add(uint8(i), key, bag[key], key, value)
			}
		}
	}
	f.Fuzz(func(t *testing.T, base uint8, key1, value1, key2, value2 string) {
		bag := maps.Clone(valid[int(base)%len(valid)])
		bag[key1] = value1
		bag[key2] = value2
		maps.DeleteFunc(bag, func(_, value string) bool { return value == "" })

		request, err := decode(bag)
		if err != nil {
			checkFault(t, err)
		} else if request != nil {
			check(t, request)
			checkStorable(t, request)
		}
	})
}

func checkFault(t *testing.T, err error) {
	var fault *state.Fault
	require.ErrorAs(t, err, &fault)
	assert.NotEmpty(t, fault.Field)
	assert.Less(t, len(fault.Error()), 500)
	assert.False(t, strings.ContainsFunc(fault.Error(), unicode.IsControl), "%q", fault)
}

// checkStorable matters because a request that differs from its stored self
// would look like a change at every reading.
func checkStorable[R any](t *testing.T, request *R) {
	text, err := json.Marshal(request)
	require.NoError(t, err)
	stored := new(R)
	require.NoError(t, json.Unmarshal(text, stored))
	assert.Equal(t, request, stored)
}
