package supervisor

import (
	"cmp"
	"slices"
	"syscall"
	"time"
)

// retire has the serving Traefik drain. From here on it keeps the routes that it has.
func (s *supervisor) retire(now time.Time) {
	if t := s.serving; t != nil {
		t.freezeRoutes()
		t.retired, t.inUse = now, now
		s.serving, s.draining = nil, append(s.draining, t)
	}
}

// turnAway steers a Traefik's new TCP clients to sockets that are shut, for when no
// Traefik follows it. Those clients are refused once the ports are closed.
func (t *traefik) turnAway() {
	for _, socket := range t.sockets {
		if socket.udp {
			continue
		}
		spare, err := socket.group.take()
		if err == nil {
			_ = spare.attract(nil) // If this fails, clients come until the Traefik is dismissed.
		}
	}
}

// dismiss tells a Traefik to close its idle connections, and to exit after the others.
func (t *traefik) dismiss(now time.Time) {
	if t.signalled.IsZero() {
		t.signalled = now
		for _, socket := range t.sockets {
			if !socket.udp {
				_ = setShut(socket.fd, false, true) // A client that it accepted from now on would get no answer.
			}
		}
		t.signal(syscall.SIGTERM)
	}
}

// living returns the draining Traefiks that have not been killed, the oldest first.
func (s *supervisor) living() []*traefik {
	return slices.DeleteFunc(slices.Clone(s.draining), func(t *traefik) bool { return t.killed })
}

// tend moves each draining Traefik along, and keeps their number in bounds.
func (s *supervisor) tend(now time.Time) {
	for _, t := range s.living() {
		age := now.Sub(t.retired)
		switch {
		case t.signalled.IsZero():
			// Once it is told to finish, Traefik drops a connection whose first
			// request it has yet to read.
			if age >= s.linger && (age >= s.settle || !slices.ContainsFunc(t.sockets, (*socket).queued)) {
				t.dismiss(now)
			}
		case age >= s.drain:
			s.log.Printf("%v has drained for %v, so its %d connections are cut", t, s.drain, t.connections())
			t.kill()
		case now.Sub(t.counted) >= s.idle/3:
			if t.counted = now; t.connections() > 0 {
				t.inUse = now
			} else if now.Sub(t.inUse) >= s.idle {
				s.log.Printf("%v has drained", t)
				t.kill()
			}
		}
	}
	if living := s.living(); len(living) > s.memory.maxDraining() {
		counts := map[*traefik]int{}
		older := living[:len(living)-1] // The newest has requests in flight.
		for _, t := range older {
			counts[t] = t.connections()
		}
		t := slices.MinFunc(older, func(a, b *traefik) int { return cmp.Compare(counts[a], counts[b]) })
		s.log.Printf("only %d old Traefiks may drain at once, so the %d connections of %v are cut", len(older), counts[t], t)
		t.kill()
	}
}
