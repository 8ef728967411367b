package supervisor

import (
	"fmt"
	"slices"
	"syscall"
	"time"
)

// An old Traefik is retired when it stops getting connections, parts with its keep-alive
// clients, is dismissed, and exits after its last stream.

// retire has the serving Traefik drain. From here on it keeps the routes that it has.
func (s *supervisor) retire(now time.Time) {
	t := s.serving
	if t == nil {
		return
	}
	t.freezeRoutes()
	t.retired, t.inUse, t.doors = now, now, t.findDoors(t.frozen)
	s.serving, s.draining = nil, append(s.draining, t)
	s.startParting(t)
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
			_ = spare.attract(t.scoutedOn(socket.group)) // If this fails, clients come until the Traefik is dismissed.
		}
	}
}

// dismiss tells a Traefik to close its idle connections, and to exit after the others.
func (s *supervisor) dismiss(t *traefik, now time.Time) {
	if t.dismissed() {
		return
	}
	t.signalled, t.counted = now, time.Time{}
	for _, socket := range t.sockets {
		if !socket.udp {
			_ = setShut(socket.fd, false, true) // A client that it accepted from now on would get no answer.
		}
	}
	s.closeMute(t)
	t.signal(syscall.SIGTERM)
}

// closeMute hangs up on the clients that have yet to speak, and reports whether none is left.
// Once it is dismissed, Traefik neither answers such a client nor closes its connection.
// The same goes for a client that stopped halfway through a TLS hello, but that looks like
// a request to a slow backend, so it is given much longer.
func (s *supervisor) closeMute(t *traefik) bool {
	all, _ := t.census() // Where the kernel will not say, none is known.
	lost := slices.Concat(all.mute, silentFor(10*s.stall, all.waiting))
	return len(lost) == 0 || s.hangUp(t.process.Pid, lost) == nil
}

// living returns the draining Traefiks that have not been killed, the oldest first.
func (s *supervisor) living() []*traefik {
	return slices.DeleteFunc(slices.Clone(s.draining), func(t *traefik) bool { return t.killed })
}

// tend moves each draining Traefik along, and keeps them within their room.
func (s *supervisor) tend(now time.Time) {
	lack := s.shortage()
	for _, t := range s.living() {
		if !t.dismissed() {
			s.dismissWhenDue(t, lack != nil, now)
		}
		switch {
		case !t.expires.IsZero() && now.After(t.expires):
			s.drop(t, t.streams(), fmt.Sprintf("an old Traefik may stay for only %v", s.drain), now)
		case now.Sub(t.counted) >= s.idle/3:
			s.count(t, now)
		}
	}
	if lack != nil {
		s.makeRoom(lack, now)
	}
}

func (s *supervisor) dismissWhenDue(t *traefik, crowded bool, now time.Time) {
	// Nobody is to be served by routes that have been replaced.
	hurry := crowded || t.outdated()
	if !s.mayBeDismissed(t, hurry, now) {
		return
	}
	if hurry || now.Sub(t.retired) >= s.stall || !s.stopping.IsZero() {
		s.dismiss(t, now)
		return
	}
	// Where mute clients cannot be closed, Traefik goes on for a while so that it can answer them.
	if now.Before(t.putOffUntil) {
		return
	}
	if s.closeMute(t) {
		s.dismiss(t, now)
	} else {
		t.putOffUntil = now.Add(s.linger)
	}
}

// count kills a Traefik that has had no stream for a while. Traefik itself waits for ever
// for a client that was mute at its dismissal, even after that client has left.
func (s *supervisor) count(t *traefik, now time.Time) {
	t.counted = now
	if t.dismissed() {
		s.closeMute(t) // One that binds its own ports may have accepted more as it stopped.
	}
	if t.streams() > 0 {
		t.inUse = now
	} else if now.Sub(t.inUse) >= s.idle {
		s.log.Printf("%v has drained", t)
		t.kill()
	}
}
