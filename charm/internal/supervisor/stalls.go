package supervisor

import "time"

// Traefik has one timeout for a request's headers and its body together, which would cut
// slow uploads and gRPC streams. With it off, a client that stalls is held for ever.
//
// The supervisor can tell a client that has sent nothing, and hangs up on it. It cannot tell
// one that has sent half its headers from one that waits for a slow backend, but Traefik
// can: when it is dismissed it closes the first and serves the second. So once many clients
// seem to have stalled, the supervisor renews Traefik: it hands over to another with the
// same configuration.

// shedStalled looks at the serving Traefik's clients, if that is due.
func (s *supervisor) shedStalled(now time.Time) {
	t := s.serving
	if now.Sub(t.counted) < s.stall/2 {
		return
	}
	t.counted = now
	connections, _ := t.connections() // Where the kernel will not say, none is known.
	if !anyWaited(connections, s.stall) {
		return // This spares most looks the reading of the routes.
	}
	all := takeCensus(connections, t.findDoors(readRoutes(t.routesFile())))
	mute := silentFor(s.stall, all.mute)
	if len(mute) > 0 && s.hangUp(t.process.Pid, mute) == nil {
		all.mute = nil
	}
	stalled := all.stalled(s.stall, s.keepAlive)
	if stalled >= s.mostStalled && s.mayRenew(stalled) && s.makeWay(t.static, now) {
		s.log.Printf("%v is renewed, to be rid of %d clients that have stalled", t, stalled)
		s.start(t.static, now)
		if s.loading != nil {
			s.loading.renews = true
		}
	}
}

// mayRenew reports whether a renewal would cost nobody a connection. It leaves half of the
// places for old Traefiks to the operator's changes.
func (s *supervisor) mayRenew(stalled int) bool {
	const perClient = 19_000 // bytes of Traefik's memory
	successor := max(s.serving.memory()-int64(stalled)*perClient, 0)
	return s.restarts == "" && s.stopping.IsZero() && len(s.draining) < s.mostOld/2 && s.fits(successor)
}
