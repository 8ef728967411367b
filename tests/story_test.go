package tests_test

import (
	"fmt"
	"testing"
	"time"
)

// patience bounds a wait for something that is bound to happen. It is long
// because it matters only when a test is about to fail.
const patience = 90 * time.Second

// story is a test whose steps share their servers. A failure is the running
// step's, while whatever a step starts lives until the story ends.
type story struct {
	*testing.T
	whole *testing.T
}

// newStory runs beside the other stories.
func newStory(t *testing.T) *story {
	t.Parallel()
	return &story{T: t, whole: t}
}

// onBothTraefiks tells a story once for each major version.
func onBothTraefiks(t *testing.T, tell func(st *story, traefik int)) {
	t.Parallel()
	for _, major := range []int{3, 2} {
		t.Run(fmt.Sprint("traefik", major), func(t *testing.T) { tell(newStory(t), major) })
	}
}

func (s *story) Cleanup(f func()) { s.whole.Cleanup(f) }

func (s *story) step(name string, f func()) {
	outer := s.T
	defer func() { s.T = outer }()
	outer.Run(name, func(t *testing.T) {
		s.T = t
		f()
	})
}

// eventually polls until check passes, and fails with its last complaint.
func (s *story) eventually(check func() error) {
	s.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(25 * time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			s.Fatalf("after %v: %v", patience, err)
		}
	}
}

// unless returns a complaint for eventually if a condition is false.
func unless(condition bool, format string, args ...any) error {
	if condition {
		return nil
	}
	return fmt.Errorf(format, args...)
}
