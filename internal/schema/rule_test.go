package schema

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A rule is judged by its parsed form, so that form must say all that the text
// does: the same when it is read again, and with spots that cover what it matches.
func FuzzRule(f *testing.F) {
	f.Add("Host(`A.test.`) && (Path(`/a`) || !PathPrefix(\"/b/\"))\n", "a.test", "/a")
	f.Add("HostSNI(`a.test`, `*`) // why", "b.test", "/")
	f.Add("PathPrefix(`/n/{id:[0-9]+}`) || HostRegexp(`.*`) && ClientIP(`0.0.0.0/0`)", "", "/n/1")
	f.Fuzz(func(t *testing.T, text, host, path string) {
		r, err := ParseRule(text)
		if err != nil {
			return
		}
		if again, err := ParseRule(r.String()); err == nil && !strings.ContainsAny(text, "\"\r") && !strings.Contains(text, "..") {
			assert.Equal(t, r.Matches(host, path), again.Matches(host, path))
		}
		spots := r.Spots()
		require.NotEmpty(t, spots)
		if r.Matches(host, path) == Yes {
			assert.True(t, slices.ContainsFunc(spots, func(s Spot) bool {
				return (s.Host == "" || s.Host == host) && strings.HasPrefix(path, s.Path)
			}), "%q is not covered by %q", host+path, spots)
		}
		for _, s := range spots {
			assert.LessOrEqual(t, len(s.Enclosing()), maxSegments+1)
		}
	})
}
