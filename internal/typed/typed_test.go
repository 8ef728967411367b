package typed

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestDistance(t *testing.T) {
	for pair, want := range map[[2]string]int{{"host", "host"}: 0, {"hots", "host"}: 1, {"hots", "hsts"}: 1, {"", "path"}: 4, {"sitting", "kitten"}: 3} {
		assert.Equal(t, want, Distance(pair[0], pair[1]), pair)
	}
	assert.Equal(t, "host", Nearest("hots", []string{"path", "host", "hsts"}))
}
