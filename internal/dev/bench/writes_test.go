package bench

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryReplacementOfAFileIsCounted(t *testing.T) {
	root := t.TempDir()
	dir := filepath.Join(root, "juju")
	require.NoError(t, os.Mkdir(dir, 0o700))
	w, err := watchWrites(root)
	require.NoError(t, err)
	defer w.close()

	want := []string{"routes.yaml", "routes.yaml", "metrics"}
	for _, name := range want {
		temporary := filepath.Join(dir, "temporary")
		require.NoError(t, os.WriteFile(temporary, nil, 0o600))
		require.NoError(t, os.Rename(temporary, filepath.Join(dir, name)))
	}
	names, err := w.names()
	require.NoError(t, err)
	assert.Equal(t, want, names)
}
