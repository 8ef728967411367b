package safeyaml_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"github.com/holdfast-ingress/holdfast/internal/safeyaml"
)

func keys(n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, "k%d: %d\n", i, i)
	}
	return text.String()
}

func TestValuesAreTheLibrarys(t *testing.T) {
	for _, text := range []string{
		"", "# nothing", "a: [1, true, ~, x]", "a: 1\n---\nb: 2",
		"a: &x {b: 1}\nc: *x\nd: {<<: *x, e: 2}",
		keys(500) + "none:\nnested: {a: {b: 1}}",
		"base: &x {k7: merged, extra: 1}\n<<: *x\n" + keys(500),
		"<<: [{k7: merged, extra: 1}, {extra: 2, more: 3}]\n" + keys(500),
	} {
		var want, got any
		require.NoError(t, yaml.Unmarshal([]byte(text), &want))
		require.NoError(t, safeyaml.Unmarshal(text, &got))
		assert.Equal(t, want, got)
	}
}

func TestRefusals(t *testing.T) {
	for want, text := range map[string]string{
		`line 3: "a" is given twice`:                          "a: 1\nb: 2\n'a': 3",
		`line 3: "b" is given twice`:                          "a: 1\n---\nx: [{b: 1, b: 2}]",
		`line 2: "c" is given twice`:                          "&k c: 1\n*k : 2",
		"line 1: a key cannot be a map or a list":             "[a]: 1",
		"line 1: nested more deeply than the limit of 100":    "a: &x [*x]",
		"line 2: aliases repeat more than the limit of 4 MiB": "a: &x " + strings.Repeat("y", 100_000) + "\nb: [" + strings.Repeat("*x,", 50) + "]",
		"line 1: did not find expected node content":          "a: [",
		"line 1: cannot unmarshal !!seq into string":          "a: []\nb: []",
	} {
		var into map[string]string
		assert.EqualError(t, safeyaml.Unmarshal(text, &into), want)
	}
}

func TestRepeatedKeysCostNoMoreThanTheirText(t *testing.T) {
	text := strings.Repeat("a: b\n", 8000)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	require.Error(t, safeyaml.Unmarshal(text, new(any)))
	runtime.ReadMemStats(&after)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(500*len(text)))
}

func BenchmarkDistinctKeys(b *testing.B) {
	text := keys(80_000)
	for b.Loop() {
		require.NoError(b, safeyaml.Unmarshal(text, new(any)))
	}
}
