package examples_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTodaysDocsAndExamplesPass(t *testing.T) { followDocs(t, "..") }

// A program that follows a release's docs must keep working. "make freeze" makes the copy.
func TestTheLastReleasesDocsAndExamplesPass(t *testing.T) { followDocs(t, "testdata/released") }

// followDocs tests the programs that the docs and the examples below root have an author
// write. Each is a module of its own, on the library in this checkout.
func followDocs(t *testing.T, root string) {
	dependOnLibrary(t)
	docs := filepath.Join(root, "docs")
	charms, _ := filepath.Glob(filepath.Join(root, "examples/*/metadata.yaml"))
	require.NotEmpty(t, charms)
	for _, metadata := range charms {
		example := filepath.Dir(metadata)
		t.Run(filepath.Base(example), func(t *testing.T) { passes(t, copyOut(t, example)) })
	}
	t.Run("tutorial", func(t *testing.T) {
		dir := newModule(t, "tutorial")
		for _, file := range namedBlock.FindAllStringSubmatch(read(t, docs, "library.md"), -1) {
			require.NoError(t, os.WriteFile(filepath.Join(dir, file[1]), []byte(file[2]), 0o600))
		}
		passes(t, dir)
	})
	t.Run("snippets and tables", func(t *testing.T) {
		dir := copyOut(t, filepath.Join(root, "examples/testdata/reader"))
		code := placeholder.ReplaceAllStringFunc(read(t, dir, "snippets_test.go"), func(comment string) string {
			named := placeholder.FindStringSubmatch(comment)
			return snippet(t, read(t, docs, named[1]), named[2])
		})
		require.NoError(t, os.WriteFile(filepath.Join(dir, "snippets_test.go"), []byte(code), 0o600))
		passes(t, dir)
	})
}

// dependOnLibrary lists the library's folders, so that "go test" does not give a cached
// result once a file in them has changed. It cannot see what another go command compiles.
func dependOnLibrary(t *testing.T) {
	for _, folder := range []string{"harness", "hooks", "internal", "relation", "traefikcfg", "workload"} {
		require.NoError(t, filepath.WalkDir(filepath.Join("..", folder), func(_ string, _ fs.DirEntry, err error) error { return err }))
	}
}

var (
	// namedBlock is a block of code that comes after the name of its file.
	namedBlock = regexp.MustCompile("(?s)\n`([a-z_.]+)`:\n\n```[a-z]+\n(.*?)```")
	// placeholder names the page and the heading of the snippet that is to take its place.
	placeholder = regexp.MustCompile(`// snippet: (\S+), (.+)`)
)

// snippet returns the first block of Go under a heading.
func snippet(t *testing.T, page, heading string) string {
	found := regexp.MustCompile("(?s)# " + regexp.QuoteMeta(heading) + "\n.*?```go\n(.*?)```").FindStringSubmatch(page)
	require.NotNil(t, found, "no Go under the heading %q", heading)
	return found[1]
}

func read(t *testing.T, dir, name string) string {
	content, err := os.ReadFile(filepath.Join(dir, name))
	require.NoError(t, err)
	return string(content)
}

// passes fails too if the module has no test.
func passes(t *testing.T, dir string) {
	assert.Regexp(t, `^ok\s+\S+\s+[\d.]+s$`, goIn(t, dir, "test", "-count=1", "."))
}
