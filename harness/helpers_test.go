package harness_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
)

func idle(*hooks.Hook) error { return nil }

// on returns a charm that acts on one kind of event.
func on(kind hooks.Kind, act func(*hooks.Hook) error) func(*hooks.Hook) error {
	return func(h *hooks.Hook) error {
		if h.Event.Kind != kind {
			return nil
		}
		return act(h)
	}
}

// puppet is a charm whose actions run whatever the test likes.
type puppet struct{ act func(*hooks.Hook) error }

func (p *puppet) charm(h *hooks.Hook) error { return on(hooks.Action, p.act)(h) }

func (p *puppet) do(u *harness.Unit, act func(*hooks.Hook) error) harness.Run {
	p.act = act
	return u.RunAction("act", nil)
}

// settle settles the model, and returns the hooks that one unit ran meanwhile.
func settle(m *harness.Model, u *harness.Unit) []string {
	before := len(m.Runs())
	m.Settle()
	var names []string
	for _, run := range m.Runs()[before:] {
		if run.Unit == u.Name() {
			names = append(names, strings.TrimSpace(run.Event.Name+" "+string(run.Event.RemoteUnit)))
		}
	}
	return names
}

func lastRun(m *harness.Model) harness.Run { return m.Runs()[len(m.Runs())-1] }

func except(names []string, name string) []string {
	return slices.DeleteFunc(names, func(n string) bool { return n == name })
}

// spy is a harness.T that keeps what it is told.
type spy struct {
	fatal    string
	logs     string
	cleanups []func()
}

func (s *spy) Helper()                         {}
func (s *spy) Failed() bool                    { return s.fatal != "" }
func (s *spy) Cleanup(f func())                { s.cleanups = append(s.cleanups, f) }
func (s *spy) Logf(format string, args ...any) { s.logs += fmt.Sprintf(format, args...) }

func (s *spy) Fatalf(format string, args ...any) {
	s.fatal = fmt.Sprintf(format, args...)
	panic(s)
}

// watch runs a story as a test of its own.
func watch(story func(*harness.Model)) (s *spy) {
	s = &spy{}
	defer func() {
		if r := recover(); r != nil && r != s {
			panic(r)
		}
		for _, cleanup := range s.cleanups {
			cleanup()
		}
	}()
	story(harness.NewModel(s, "lab", harness.Seed(7)))
	return s
}

// writeCharm returns a charm's directory, whose dispatch is a shell script.
func writeCharm(t testing.TB, script string) string {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/web")))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "dispatch"), []byte("#!/bin/sh\n"+script), 0o700))
	return dir
}

func web() harness.Option { return harness.CharmDir("testdata/web") }
