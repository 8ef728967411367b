package supervisor

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// This file lets a supervisor that Pebble has restarted go on without a hook.

// goodFile has the static configuration that last served.
func (s *supervisor) goodFile() string { return filepath.Join(s.dir, "static.yaml") }

// orderedFile has the one that a hook has ordered, until it has served or failed.
func (s *supervisor) orderedFile() string { return filepath.Join(s.dir, "ordered.yaml") }

// store keeps a configuration in a file. Nil removes the file.
func (s *supervisor) store(file string, config *static) {
	if config == nil {
		os.Remove(file)
		return
	}
	err := os.WriteFile(file+".part", []byte(config.text), 0o600)
	if err == nil {
		err = os.Rename(file+".part", file)
	}
	if err != nil {
		s.log.Printf("cannot keep the static configuration, so a restart of this service will wait for a hook: %v", err)
	}
}

// resume takes up what an earlier supervisor left, and reports whether it left anything.
func (s *supervisor) resume() bool {
	var goodErr, orderedErr error
	s.good, goodErr = loadStatic(s.goodFile())
	s.wanted, orderedErr = loadStatic(s.orderedFile())
	s.failure = errors.Join(goodErr, orderedErr)
	return s.good != nil || s.wanted != nil
}

// loadStatic returns nil for a file that is not there.
func loadStatic(file string) (*static, error) {
	text, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return parseStatic(string(text))
}
