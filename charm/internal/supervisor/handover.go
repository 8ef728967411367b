package supervisor

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// makeWay reports whether a Traefik with this configuration can start now, and
// otherwise works towards that.
func (s *supervisor) makeWay(next *static, now time.Time) bool {
	// One that was killed has its ports, and answers on them, until it has exited.
	if len(s.living()) < len(s.draining) {
		return false
	}
	// The supervisor can reach the API of only one Traefik besides the one that serves.
	if slices.ContainsFunc(s.draining, func(t *traefik) bool { return t.parting }) || s.awaitsRoom(now) {
		return false
	}
	if s.restarts == "" {
		return true
	}
	// Told to finish, Traefik gives up its TCP ports at once, and keeps its streams.
	s.retire(now)
	for _, t := range s.draining {
		s.dismiss(t, now)
		for _, in := range next.inlets {
			if slices.Contains(t.ports, in.Port) && now.Sub(t.signalled) < s.settle && Probe(in.ip, in.Port) != nil {
				if now.Sub(t.signalled) > s.linger {
					t.kill()
				}
				return false
			}
		}
	}
	return true
}

// start has a new Traefik load a configuration. No client reaches it before [supervisor.turn].
func (s *supervisor) start(config *static, now time.Time) {
	s.started++
	t := &traefik{number: s.started, static: config, dir: filepath.Join(s.traefiksDir(), strconv.Itoa(s.started))}
	cmd, err := s.equip(t)
	if err == nil {
		err = t.launch(cmd, s.output, func(n news) { s.news <- n })
	}
	if err != nil {
		s.reclaim(t)
		s.fail(err, now)
		return
	}
	s.log.Printf("starting %v", t)
	s.loading = t
}

// equip gives a Traefik its ports and its files, and returns its command.
func (s *supervisor) equip(t *traefik) (*exec.Cmd, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self, Command, activateArg)
	var names []string
	var unbound []inlet
	for _, in := range t.static.inlets {
		socket, err := s.claim(in.endpoint)
		switch {
		case err != nil && in.name == apiEntryPoint:
			return nil, fmt.Errorf("cannot listen on port %v: %w", in.Port, err)
		case err != nil:
			unbound, t.unbound = append(unbound, in), append(t.unbound, Unbound{in.Port, err.Error()})
			continue
		}
		if t.ports = append(t.ports, in.Port); socket == nil {
			continue
		}
		t.sockets, names, cmd.ExtraFiles = append(t.sockets, socket), append(names, in.name), append(cmd.ExtraFiles, socket.file)
		if in.name == apiEntryPoint {
			t.api = socket
		}
	}
	// Of two values of a variable the later counts, so the image's own settings win.
	cmd.Env = append(s.memory.environment(), os.Environ()...)
	if t.api != nil {
		cmd.Env = append(cmd.Env, "LISTEN_FDS="+strconv.Itoa(len(names)), "LISTEN_FDNAMES="+strings.Join(names, ":"))
		// Everyone else goes on seeing the API of the Traefik that serves.
		shown := t.api
		if s.serving != nil && s.serving.api.group == t.api.group {
			shown = s.serving.api
		}
		if err := errors.Join(t.api.admit(), shown.attract(t.api)); err != nil {
			return nil, fmt.Errorf("cannot steer the API's connections: %w", err)
		}
	}
	file, err := t.prepare(unbound)
	cmd.Args = append(cmd.Args, "--configFile="+file)
	return cmd, err
}

// claim returns a socket on a port. Where Traefik is to bind the port by itself,
// it returns only whether that would work.
func (s *supervisor) claim(e endpoint) (*socket, error) {
	if s.restarts != "" {
		return nil, Probe(e.ip, e.Port)
	}
	g := s.groups[e]
	if g == nil {
		g = &group{endpoint: e}
	}
	socket, err := g.take()
	if err == nil {
		s.groups[e] = g
	}
	return socket, err
}

// couldBindMore reports whether a port that a Traefik goes without is free by now.
func (t *traefik) couldBindMore() bool {
	return slices.ContainsFunc(t.static.inlets, func(in inlet) bool {
		return !slices.Contains(t.ports, in.Port) && Probe(in.ip, in.Port) == nil
	})
}

// turn sends new connections to the Traefik that has loaded its routes.
func (s *supervisor) turn(now time.Time) {
	t := s.loading
	for _, socket := range t.sockets {
		var err error
		if socket != t.api {
			err = socket.admit()
		}
		if err = errors.Join(err, socket.attract(s.serving.scoutedOn(socket.group))); err != nil {
			s.turnBack()
			s.fail(fmt.Errorf("cannot steer the connections of port %v: %w", socket.group.Port, err), now)
			return
		}
	}
	s.log.Printf("%v serves", t)
	t.loaded.Store(true)
	s.retire(now)
	for _, old := range s.draining {
		if old.expires.IsZero() && !t.renews {
			old.expires = now.Add(s.drain)
		}
	}
	// If an order failed, its cause is still the news when the old configuration is back.
	if s.good == nil || s.good != t.static {
		s.failure = nil
	}
	s.loading, s.serving, s.good = nil, t, t.static
	s.store(s.goodFile(), s.good)
	s.store(s.orderedFile(), nil)
}

func (s *supervisor) turnBack() {
	if s.serving == nil {
		return
	}
	for _, socket := range s.serving.sockets {
		_ = socket.attract(nil) // A port that would not turn has not turned.
	}
}

// reclaim takes back all that a Traefik had, once it has no process.
func (s *supervisor) reclaim(t *traefik) {
	for _, socket := range t.sockets {
		socket.release()
	}
	os.RemoveAll(t.dir)
}

// closeUnusedPorts keeps only the ports that a Traefik may still take anything
// from. Between a crash and the next start it keeps them all, so that clients wait.
func (s *supervisor) closeUnusedPorts() {
	if s.serving == nil && s.good != nil && s.stopping.IsZero() {
		return
	}
	used := map[*group]bool{}
	for _, t := range s.all() {
		for _, socket := range t.sockets {
			// Told to finish, Traefik closes a TCP socket, but keeps a UDP one for its replies.
			used[socket.group] = used[socket.group] || !t.dismissed() || socket.udp
		}
	}
	for e, g := range s.groups {
		if !used[g] {
			g.close()
			delete(s.groups, e)
		}
	}
}
