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

// copyOut makes a module of an example. It starts from our requirements, where an
// author would run "go mod tidy", so that the test downloads nothing.
func copyOut(t *testing.T, example string) string {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(example)))
	for _, name := range []string{"go.mod", "go.sum"} {
		content, err := os.ReadFile(filepath.Join("..", name))
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	checkout, err := filepath.Abs("..")
	require.NoError(t, err)
	goIn(t, dir, "mod", "edit", "-module=example.test/"+example, "-require="+module+"@v0.0.0", "-replace="+module+"="+checkout)
	return dir
}

func TestEachExamplePassesOutsideTheCheckout(t *testing.T) {
	for _, example := range []string{"shop", "nginx"} {
		assert.Regexp(t, `^ok\s+example.test/`+example, goIn(t, copyOut(t, example), "test", "-count=1", "."))
	}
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
