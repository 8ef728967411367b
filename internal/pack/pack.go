// Package pack makes a .charm file from a Go main package, with nothing but Go.
//
// The same source and the same Go release give the same bytes, on any machine.
package pack

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// Spec says what to pack.
type Spec struct {
	Dir  string // holds metadata.yaml and, if the charm has them, config.yaml, actions.yaml and icon.svg
	Main string // the main package, relative to Dir, such as "./cmd/holdfast"
	Name string // if not empty, a name to replace the one in metadata.yaml
	Arch string // "amd64" or "arm64"
	// MaxBinary, if not zero, is a budget in bytes for the binary, which every hook has to load.
	MaxBinary int64
	// Tags are the build tags, with commas between them.
	Tags string
}

// Write packs a charm as <name>_<arch>.charm in dir, and returns its path.
// The file appears whole, and only once Juju's own parser has read it back.
func Write(ctx context.Context, spec Spec, dir string) (string, error) {
	if spec.Name == "" {
		meta, err := readMeta(spec.Dir)
		if err != nil {
			return "", fmt.Errorf("cannot pack %s: %w", spec.Dir, err)
		}
		spec.Name = meta.Name
	}
	data, err := build(ctx, spec)
	if err != nil {
		return "", fmt.Errorf("cannot pack %s for %s: %w", spec.Name, spec.Arch, err)
	}
	path := filepath.Join(dir, spec.Name+"_"+spec.Arch+".charm")
	if err := replaceFile(path, data); err != nil {
		return "", fmt.Errorf("cannot write %s: %w", path, err)
	}
	return path, nil
}

func build(ctx context.Context, spec Spec) ([]byte, error) {
	// First, so that a mistyped name does not wait for the compiler.
	members, err := describe(spec)
	if err != nil {
		return nil, err
	}
	binary, err := compile(ctx, spec)
	if err != nil {
		return nil, err
	}
	data, err := archive(append(members, member{dispatch, 0o755, binary}))
	if err != nil {
		return nil, err
	}
	return data, verify(data, spec)
}

func replaceFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".packing-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(data)
	if err := errors.Join(err, file.Chmod(0o644), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
