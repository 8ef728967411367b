package options

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/validation"
)

func TestRepeatedAnnotationsCostLittle(t *testing.T) {
	const repeats = 8000
	var problem *Problem
	allocations := testing.AllocsPerRun(1, func() { _, problem = parseAnnotations(strings.Repeat("a: b\n", repeats)) })
	require.NotNil(t, problem)
	assert.Contains(t, problem.String(), `line 2: "a" is given twice`)
	assert.Less(t, allocations, 20.0*repeats)
}

// Kubernetes takes whatever is accepted, and it means the same when written out again.
func FuzzAnnotations(f *testing.F) {
	for _, seed := range []string{"a=b, example.com/c='d,e',\r\n", "a: b\nc: &x 'd'\ne: *x # f\n", `{"a": "1", <<: {b: c}}`, `a="b`, "a=\xf8"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		annotations, problem := parseAnnotations(text)
		if problem != nil {
			assert.Nil(t, annotations)
			assert.NotContains(t, problem.String(), "\n")
			return
		}
		require.Empty(t, validation.ValidateAnnotations(annotations, nil))
		stored, err := json.Marshal(annotations)
		require.NoError(t, err)
		var restored map[string]string
		require.NoError(t, json.Unmarshal(stored, &restored))
		assert.Equal(t, annotations, restored)
	})
}
