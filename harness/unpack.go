package harness

import (
	"archive/zip"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// tempDir makes a directory that goes when the test ends.
func (m *Model) tempDir(pattern string) (string, error) {
	if m.dir == "" {
		dir, err := os.MkdirTemp("", "harness-")
		if err != nil {
			return "", err
		}
		m.dir = dir
	}
	return os.MkdirTemp(m.dir, pattern)
}

// unpack copies a charm's files, from an archive or a directory, into the model.
func (m *Model) unpack(path string) (*charm, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	files := os.DirFS(path)
	if !info.IsDir() {
		archive, err := zip.OpenReader(path)
		if err != nil {
			return nil, fmt.Errorf("cannot open %s: %w", path, err)
		}
		defer archive.Close()
		files = archive
	}
	if info, err := fs.Stat(files, "dispatch"); err != nil || info.Mode()&0o100 == 0 {
		return nil, errors.New("the charm has no executable dispatch file")
	}
	dir, err := m.tempDir("charm-")
	if err != nil {
		return nil, err
	}
	if err := os.CopyFS(dir, files); err != nil {
		return nil, fmt.Errorf("cannot unpack %s: %w", path, err)
	}
	meta, err := readMetadata(dir)
	return &charm{files: dir, meta: meta}, err
}

// install gives a pod its own copy of the charm. Programs are large and nobody
// edits them, so they are linked instead.
func (m *Model) install(c *charm) (string, error) {
	dir, err := m.tempDir("unit-")
	if err != nil {
		return "", err
	}
	return dir, fs.WalkDir(os.DirFS(c.files), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		from, to := filepath.Join(c.files, name), filepath.Join(dir, name)
		info, err := entry.Info()
		switch {
		case err != nil:
			return err
		case info.IsDir():
			return os.MkdirAll(to, 0o700)
		case info.Mode()&0o100 != 0:
			return os.Link(from, to)
		}
		data, err := os.ReadFile(from)
		if err != nil {
			return err
		}
		return os.WriteFile(to, data, 0o600)
	})
}
