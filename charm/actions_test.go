package charm

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestALongResultComesInParts(t *testing.T) {
	text := strings.Repeat("é line\n", 40_000)
	parts := inParts(map[string]string{"report": text})
	assert.Equal(t, text, parts["report"]+parts["report-2"]+parts["report-3"])
	assert.True(t, strings.HasSuffix(parts["report"], "\n"))
}
