package simulation

import (
	"net/url"
	"slices"

	"github.com/holdfast-ingress/holdfast/charm/internal/fake"
	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
)

// This file makes each kind of move while something stands in its way.

var (
	simMoveKinds  = []string{"scheme", "host", "web port", "TCP port", "path"}
	simMoveFaults = []string{"a silent leader", "a silent follower", "a leader with no Pebble", "a refused bag"}
)

func simSawMove(kind, fault string) simSight {
	return simSight("a move of a " + kind + " past " + fault)
}

// moveKind returns the first part in which two URLs differ.
func moveKind(was, is *url.URL) string {
	switch {
	case was.Scheme != is.Scheme:
		return "scheme"
	case was.Hostname() != is.Hostname():
		return "host"
	case was.Port() != is.Port() && is.Scheme == "tcp":
		return "TCP port"
	case was.Port() != is.Port():
		return "web port"
	}
	return "path"
}

// silence holds back a replica's hooks until the model settles, or lets them run again.
func (s *simulation) silence(d *simDice) { s.setSilent(s.anyReplica(d), d.roll(4) > 0) }

func (s *simulation) setSilent(r *simReplica, silent bool) {
	s.tell("silence %s: %t", r.Unit.Name(), silent)
	if silent {
		r.Unit.Pause()
	} else {
		r.Unit.Resume()
	}
}

func (s *simulation) wakeAll() {
	for _, u := range s.proxy.Units() {
		u.Resume()
	}
}

// obstructMove starts a move, puts a fault in its way after a few hooks, and lets all other
// hooks run. The fault then ends, unless it is left for later steps to meet.
func (s *simulation) obstructMove(d *simDice) {
	published := slices.DeleteFunc(slices.Collect(s.senders()), func(sender *simSender) bool { return s.url(sender) == "" || !sender.canWrite() })
	if len(published) == 0 {
		return
	}
	sender, fault := simPick(d, published...), simPick(d, simMoveFaults...)
	s.startMove(sender, d)
	before := s.url(sender)
	for range simPick(d, 0, 0, 1, 2, 4) {
		s.model.Step()
	}
	if s.url(sender) != before || s.proxy.Leader() == nil {
		return
	}
	leader := s.replica(s.proxy.Leader())
	followers := slices.DeleteFunc(s.staying(), func(r *simReplica) bool { return r == leader })
	if fault == "a silent follower" && len(followers) == 0 {
		fault = "a silent leader"
	}
	var end func()
	switch fault {
	case "a silent leader":
		s.setSilent(leader, true)
		end = s.wakeAll
	case "a silent follower":
		s.setSilent(simPick(d, followers...), true)
		end = s.wakeAll
	case "a leader with no Pebble":
		s.tell("take away the Pebble of %s", leader.Unit.Name())
		leader.Absent = true
		end = func() { s.revive(leader) }
	default:
		s.setUnreadable(sender.rel, true)
		end = func() { s.setUnreadable(sender.rel, false) }
	}
	s.obstructed[sender] = fault
	s.model.Settle()
	if d.roll(2) == 0 {
		end()
	}
}

// startMove asks for a move of some kind. For a port it first brings the route to where it can start.
func (s *simulation) startMove(sender *simSender, d *simDice) {
	switch kind := simPick(d, append(simMoveKinds, "path", "web port")...); {
	case sender.rel.endpoint == plan.PerUnitEndpoint && (kind == "TCP port" || d.roll(4) == 0):
		for _, port := range simPick(d, []int{5432, 5433}, []int{5433, 5434}) {
			s.model.Settle()
			r := s.newRequest(sender, d)
			r.kind, r.port = simUnitTCP, port
			s.send(sender, r)
		}
	case kind == "web port" || kind == "TCP port":
		s.trySetOptions(s.routing, s.routing.values[3])
		s.model.Settle()
		s.trySetOptions(s.routing, s.routing.values[4])
	case kind == "scheme" && d.roll(6) == 0:
		s.setOptions(s.mode, s.mode.values[map[bool]int{false: 1}[s.mode.now().off]])
	case kind == "scheme" && d.roll(3) > 0:
		s.setOptions(s.tls, s.tls.values[map[bool]int{false: 1}[s.tls.now().tls]])
	case kind == "scheme":
		s.provideCertificate(d)
	case kind == "host" && d.roll(2) == 0:
		s.trySetOptions(s.routing, simPick(d, s.routing.values[1:4]...))
	case kind == "host":
		s.trySetOptions(s.routes, simPick(d, s.routes.values[3:5]...))
	default:
		s.trySetOptions(s.routes, s.routes.values[map[bool]int{false: 2, true: 5}[sender.rel.app.Name() != "blog"]])
	}
}

// noteMoves checks each URL that a hook has changed, and counts the kinds of move.
func (s *simulation) noteMoves(hook string) {
	for sender := range s.senders() {
		was, is := s.published[sender], s.url(sender)
		s.published[sender] = is
		if was == "" || is == "" || was == is {
			continue
		}
		s.checkNewHost(hook, sender, was, is)
		if fault := s.obstructed[sender]; fault != "" {
			s.saw(simSawMove(moveKind(fake.ParseURL(was), fake.ParseURL(is)), fault), true)
		}
	}
}
