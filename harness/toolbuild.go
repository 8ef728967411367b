package harness

import (
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
)

//go:embed internal/hooktool/main.go
var toolSource []byte

// launcher is the name under which the hook tool program starts a dispatch.
const launcher = "hooktool"

// toolDir returns a directory that holds every hook tool, and builds it if the
// user's cache has none. Processes may race to do so: the first rename wins.
func toolDir() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		cache = filepath.Join(os.TempDir(), fmt.Sprint("cache-", os.Getuid()))
	}
	names := append(slices.Sorted(maps.Keys(tools)), unmodelled...)
	sum := sha256.Sum256(fmt.Append(slices.Clone(toolSource), names, runtime.GOOS, runtime.GOARCH))
	dir := filepath.Join(cache, "holdfast-harness", fmt.Sprintf("%x", sum[:8]))
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	if err := buildTools(dir, names); err != nil {
		return "", fmt.Errorf("cannot build the hook tools: %w", err)
	}
	return dir, nil
}

func buildTools(dir string, names []string) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return err
	}
	work, err := os.MkdirTemp(filepath.Dir(dir), "build-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	if err := os.WriteFile(filepath.Join(work, "main.go"), toolSource, 0o600); err != nil {
		return err
	}
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", launcher, "main.go")
	build.Dir = work
	build.Env = append(os.Environ(),
		"CGO_ENABLED=0", "GO111MODULE=off", "GOFLAGS=", "GOOS="+runtime.GOOS, "GOARCH="+runtime.GOARCH)
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	for _, name := range names {
		if err := os.Symlink(launcher, filepath.Join(work, name)); err != nil {
			return err
		}
	}
	if err := os.Rename(work, dir); err != nil && !errors.Is(err, os.ErrExist) {
		return err
	}
	return nil
}
