// Package exampletest stands in for a *testing.T in examples, which have none.
package exampletest

import (
	"log"
	"slices"
)

// T is a harness.T that panics where a test would fail.
type T struct{ cleanups []func() }

// New returns a T, whose End the example must call.
func New() *T { return &T{} }

// End runs the cleanups, as the end of a test does.
func (t *T) End() {
	for _, cleanup := range slices.Backward(t.cleanups) {
		cleanup()
	}
}

// Helper does nothing.
func (*T) Helper() {}

// Failed reports false, since a failure has panicked by then.
func (*T) Failed() bool { return false }

// Cleanup has End call cleanup.
func (t *T) Cleanup(cleanup func()) { t.cleanups = append(t.cleanups, cleanup) }

// Logf logs to standard error.
func (*T) Logf(format string, args ...any) { log.Printf(format, args...) }

// Fatalf panics.
func (*T) Fatalf(format string, args ...any) { log.Panicf(format, args...) }
