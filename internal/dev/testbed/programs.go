package testbed

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
)

// find returns the absolute path of a file that a make target produces.
func find(path, target string) (string, error) {
	if os.Getenv("HOLDFAST_NO_TOOLS") != "" {
		return "", fmt.Errorf(`"make quick" runs no test that needs %s: add this test's file to SLOW_FILES in the Makefile`, path)
	}
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
		if dir == filepath.Dir(dir) {
			return "", errors.New("the working directory is not in a checkout")
		}
		dir = filepath.Dir(dir)
	}
	if _, err := os.Stat(filepath.Join(dir, path)); err != nil {
		return "", fmt.Errorf(`%s is missing: run "make %s"`, path, target)
	}
	return filepath.Join(dir, path), nil
}

// Program returns the path of an installed tool, such as "prometheus/bin/promtool".
func Program(t T, name string) string {
	t.Helper()
	path, err := find(filepath.Join(".tools", name), "tools")
	must(t, "find a program", err)
	return path
}

// Charm returns the path of the packed charm for this machine.
func Charm(t T) string {
	t.Helper()
	path, err := find("dist/holdfast_"+runtime.GOARCH+".charm", "charm")
	must(t, "find the charm", err)
	return path
}
