// Package standalone runs code that is written for the harness and the testbed
// outside "go test".
package standalone

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"

	"github.com/holdfast-ingress/holdfast/harness"
)

// T is a [harness.T] whose failure is an error.
type T struct {
	ctx      context.Context
	failure  error
	log      []string
	cleanups []func()
}

// Run calls body and then its cleanups, the last first. It returns the first
// failure, followed by what was logged.
func Run(ctx context.Context, body func(*T)) error {
	t := &T{ctx: ctx}
	isolate(func() { body(t) })
	for len(t.cleanups) > 0 {
		last := len(t.cleanups) - 1
		cleanup := t.cleanups[last]
		t.cleanups = t.cleanups[:last]
		isolate(cleanup)
	}
	switch {
	case t.failure == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx) // Ctrl-C also reaches hooks, whose failures are then noise
	case len(t.log) == 0:
		return t.failure
	}
	return fmt.Errorf("%w\n\n%s", t.failure, strings.Join(t.log, "\n"))
}

// isolate gives f a goroutine that [T.Fatalf] can end.
func isolate(f func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		f()
	}()
	<-done
}

// NewModel returns a model that stops after any hook once the context is done.
func (t *T) NewModel(name string) *harness.Model {
	m := harness.NewModel(t, name)
	m.Observe(func(harness.Run) { t.Must("go on", t.ctx.Err()) })
	return m
}

// Context returns the context that was given to [Run].
func (t *T) Context() context.Context { return t.ctx }

// Must fails with "cannot <what>: <err>" unless err is nil.
func (t *T) Must(what string, err error) {
	if err != nil {
		t.Fatalf("cannot %s: %v", what, err)
	}
}

// Fatalf ends the body or the cleanup that calls it.
func (t *T) Fatalf(format string, args ...any) {
	if t.failure == nil {
		t.failure = errors.New(strings.TrimSpace(fmt.Sprintf(format, args...)))
	}
	runtime.Goexit()
}

// Logf keeps a line to show after a failure.
func (t *T) Logf(format string, args ...any) { t.log = append(t.log, fmt.Sprintf(format, args...)) }

// Failed reports whether Fatalf has been called.
func (t *T) Failed() bool { return t.failure != nil }

// Cleanup has f called when the body ends.
func (t *T) Cleanup(f func()) { t.cleanups = append(t.cleanups, f) }

// Helper does nothing, since failures carry no line numbers.
func (t *T) Helper() {}
