package supervisor

import (
	"fmt"
	"slices"
	"time"
)

// This file keeps the old Traefiks within their number, and all Traefiks within the
// container's memory.

// A shortage is why an old Traefik has to go.
type shortage struct {
	why string
	// patience is how long after its retirement a Traefik may take to finish its requests.
	patience time.Duration
}

// shortage returns nil while there is room for all.
func (s *supervisor) shortage() *shortage {
	switch old := len(s.living()); {
	case old > 0 && !s.fits(0):
		return &shortage{why: fmt.Sprintf("the container's memory limit of %d MiB was nearly reached", s.memory/mebibyte)}
	case old > s.mostOld:
		return &shortage{why: fmt.Sprintf("only %d old Traefiks may stay at once", s.mostOld), patience: s.settle}
	}
	return nil
}

// fits reports whether the container has memory for its Traefiks and for this many bytes more.
func (s *supervisor) fits(more int64) bool {
	if s.memory == 0 {
		return true
	}
	for _, t := range s.all() {
		if !t.killed {
			more += t.memory()
		}
	}
	return more <= s.memory.forTraefiks()
}

// awaitsRoom reports whether a new Traefik had better wait for old ones to exit by themselves.
func (s *supervisor) awaitsRoom(now time.Time) bool {
	old := s.living()
	young := slices.ContainsFunc(old, func(t *traefik) bool { return now.Sub(t.retired) < s.settle })
	return s.serving != nil && (len(old) > s.mostOld || young && !s.fits(s.serving.memory()))
}

// makeRoom drops the old Traefik with the fewest streams, and the oldest among equals.
// Until a Traefik has closed its idle connections they look like streams, so it waits for that.
func (s *supervisor) makeRoom(lack *shortage, now time.Time) {
	old := s.living()
	finishing := slices.ContainsFunc(old, func(t *traefik) bool {
		return !t.dismissed() || now.Sub(t.signalled) < 2*s.grace || now.Sub(t.retired) < lack.patience
	})
	if finishing || len(old) < len(s.draining) { // One that has been killed is about to make room.
		return
	}
	streams := make([]int, len(old))
	for i, t := range old {
		streams[i] = t.streams()
	}
	fewest := slices.Min(streams)
	s.drop(old[slices.Index(streams, fewest)], fewest, lack.why, now)
}

// The supervisor remembers this many cuts, for this long.
const (
	cutsKept   = 8
	cutsMemory = 7 * 24 * time.Hour
)

// drop kills an old Traefik. If that cuts streams, it brings a hook that will say so.
func (s *supervisor) drop(t *traefik, streams int, why string, now time.Time) {
	t.kill()
	s.log.Printf("%v is dropped with %d connections, because %s", t, streams, why)
	if streams > 0 {
		s.cuts = append(s.cuts[max(len(s.cuts)-cutsKept+1, 0):], Cut{At: now, Streams: streams, Why: why})
		go s.notify()
	}
}

// recentCuts returns a copy of the cuts that are still worth showing.
func (s *supervisor) recentCuts(now time.Time) []Cut {
	return slices.DeleteFunc(slices.Clone(s.cuts), func(c Cut) bool { return now.Sub(c.At) > cutsMemory })
}
