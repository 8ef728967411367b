// Package examples_test uses the examples as an author would, from a module of their own.
package examples_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation/ingresstest"
	"github.com/holdfast-ingress/holdfast/workload/workloadtest"
)

const module = "github.com/holdfast-ingress/holdfast"

func goIn(t *testing.T, dir string, args ...string) string {
	t.Helper()
	var complaint strings.Builder
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Dir, cmd.Stderr = dir, &complaint
	out, err := cmd.Output()
	require.NoError(t, err, "%s%s", out, &complaint)
	return strings.TrimSpace(string(out))
}

// copyOut makes a module of a folder, and names it after the folder.
func copyOut(t *testing.T, folder string) string {
	dir := newModule(t, filepath.Base(folder))
	require.NoError(t, os.CopyFS(dir, os.DirFS(folder)))
	return dir
}

// newModule starts from our requirements, where an author would run "go mod tidy", so
// that the test downloads nothing.
func newModule(t *testing.T, name string) string {
	dir := t.TempDir()
	for _, file := range []string{"go.mod", "go.sum"} {
		content, err := os.ReadFile(filepath.Join("..", file))
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(dir, file), content, 0o600))
	}
	checkout, err := filepath.Abs("..")
	require.NoError(t, err)
	goIn(t, dir, "mod", "edit", "-module=example.test/"+name, "-require="+module+"@v0.0.0", "-replace="+module+"="+checkout)
	return dir
}

func TestAnAuthorPacksACharmThatRuns(t *testing.T) {
	dir := copyOut(t, "shop")
	packed := filepath.Join(dir, goIn(t, dir, "run", module+"/cmd/charmpack"))

	m, container := harness.NewModel(t, "lab"), workloadtest.New(t, "shop")
	ingresstest.DeployProxy(m, "edge")
	unit := m.DeployPacked("shop", packed, container.Pods()).Unit(0)
	m.Relate("edge:ingress", "shop:ingress")
	m.Settle()
	assert.Equal(t, hooks.Active("serving at https://edge.test/lab-shop"), unit.Status())
	assert.Equal(t, []string{"shop"}, container.In(unit).Running())
}
