package relation_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Pebble's client is under the GPL, and Kubernetes' doubles a hook's start-up time.
func TestTheLibraryLinksNeitherKubernetesNorPebble(t *testing.T) {
	const heavy = `(?m)^.*(k8s\.io/|canonical/pebble).*$`
	assert.NotRegexp(t, heavy, linked(t, "./...", "../hooks", "../harness"))
	assert.NotRegexp(t, heavy, linked(t, "../charm/internal/plan"), "nor does the plan, even by way of another package")
	assert.Regexp(t, heavy, linked(t, "../cmd/holdfast"), "the charm links both, so the pattern must find them")
}

func linked(t *testing.T, packages ...string) string {
	t.Helper()
	var complaint strings.Builder
	list := exec.CommandContext(t.Context(), "go", append([]string{"list", "-deps"}, packages...)...)
	list.Stderr = &complaint
	out, err := list.Output()
	require.NoError(t, err, complaint.String())
	return string(out)
}
