package supervisor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"
)

// StopLimit is when, after SIGTERM, the supervisor is gone whatever is in flight.
// Kubernetes kills a pod of Juju's after 30 s.
const StopLimit = 28 * time.Second

// options says where a supervisor runs.
type options struct {
	socket    string // the Unix socket for orders
	dir       string // for its own files, which need not outlive the container
	cgroupDir string
	loopback  string
	// restarts, if set, is why the container's Traefik cannot be handed sockets.
	restarts string
	// output takes the supervisor's lines and Traefik's, from several goroutines.
	output io.Writer
	// notify brings a hook. It may block.
	notify func()
	hangUp func(pid int, connections []connection) error
	pace
}

// pace has the supervisor's waits and bounds, which tests lower.
type pace struct {
	load   time.Duration // for a new Traefik to load its routes
	hold   time.Duration // for an order to follow a hold
	part   time.Duration // for an old Traefik to load its parting routes
	grace  time.Duration // for its busy clients to leave, and for those that it has just accepted to speak
	linger time.Duration // for its slower clients to do so, while its routes are the present ones
	settle time.Duration // for it to finish requests, when its place is needed
	idle   time.Duration // before an old Traefik without streams is killed
	drain  time.Duration // for an old Traefik's streams to end

	stall     time.Duration // for a client to send a request's headers
	keepAlive time.Duration // after which Traefik has closed an idle connection

	// After SIGTERM a pod goes on accepting for lameDuck, while load balancers let go of it.
	lameDuck, stop time.Duration

	mostOld     int // Traefiks that drain
	mostStalled int // clients, before Traefik is renewed
}

var usualPace = pace{
	load: 2 * time.Minute, hold: 30 * time.Second, part: 5 * time.Second, grace: 500 * time.Millisecond, linger: 3 * time.Second,
	settle: 10 * time.Second, idle: 12 * time.Second, drain: 24 * time.Hour, stall: time.Minute, keepAlive: 200 * time.Second,
	lameDuck: 10 * time.Second, stop: StopLimit, mostOld: 8, mostStalled: 500,
}

// supervisor is used by one goroutine, which all news and orders go to.
type supervisor struct {
	options
	log    *log.Logger
	memory memoryLimit
	news   chan news
	groups map[endpoint]*group

	// A Traefik goes from loading to serving to draining. One that is killed on
	// the way is among the draining until it has exited.
	loading, serving *traefik
	draining         []*traefik
	started          int

	wanted  *static // has been ordered, and is not loading yet
	good    *static // has served, and is what a crash comes back with
	failure error
	cuts    []Cut

	heldUntil time.Time
	retryAt   time.Time     // of the good configuration, while nothing serves
	backoff   time.Duration // until the next retry, should this one fail
	stopping  time.Time     // when SIGTERM came
}

// run keeps a Traefik serving until the context ends, and then drains it.
func run(ctx context.Context, o options) error {
	runtime.LockOSThread() // A Traefik dies with the thread that started it.
	defer runtime.UnlockOSThread()
	s := &supervisor{
		options: o, log: log.New(o.output, "supervisor: ", 0),
		memory: readMemoryLimit(o.cgroupDir), news: make(chan news, 64), groups: map[endpoint]*group{},
	}
	if err := errors.Join(os.RemoveAll(s.traefiksDir()), os.MkdirAll(s.traefiksDir(), 0o700)); err != nil {
		return fmt.Errorf("cannot make the supervisor's directory: %w", err)
	}
	resumed := s.resume()
	if s.restarts == "" {
		if err := checkSteering(s.loopback, (*socket).attract); err != nil {
			s.restarts = err.Error()
		}
	}
	calls := make(chan call)
	server, err := listen(s.socket, calls)
	if err != nil {
		return fmt.Errorf("cannot listen for orders: %w", err)
	}
	defer server.Close()
	if resumed {
		go s.notify() // A hook may have found no supervisor, and given up on a change.
	}

	for term := ctx.Done(); ; {
		if s.advance(time.Now()); !s.stopping.IsZero() && len(s.all()) == 0 {
			return nil
		}
		select {
		case <-term:
			term, s.stopping = nil, time.Now()
			s.log.Printf("stopping: connections are accepted for another %v", s.lameDuck)
		case n := <-s.news:
			s.hear(n, time.Now())
		case c := <-calls:
			s.obey(c.order, time.Now())
			c.answer <- s.status()
		case <-s.nextLook():
		}
	}
}

func (s *supervisor) traefiksDir() string { return filepath.Join(s.dir, "traefik") }

func (s *supervisor) all() []*traefik {
	return slices.DeleteFunc(append([]*traefik{s.loading, s.serving}, s.draining...), func(t *traefik) bool { return t == nil })
}

// nextLook wakes the supervisor while anything waits for time to pass.
func (s *supervisor) nextLook() <-chan time.Time {
	switch {
	case s.wanted != nil, slices.ContainsFunc(s.draining, func(t *traefik) bool { return !t.dismissed() }):
		return time.After(10 * time.Millisecond)
	case s.loading != nil, len(s.draining) > 0, !s.heldUntil.IsZero(), !s.stopping.IsZero(), s.serving == nil && s.good != nil:
		return time.After(100 * time.Millisecond)
	case s.serving != nil:
		return time.After(time.Until(s.serving.counted.Add(s.stall / 2)))
	}
	return nil
}

func (s *supervisor) obey(order Order, now time.Time) {
	for i := range s.cuts {
		s.cuts[i].Logged = s.cuts[i].Logged || !s.cuts[i].At.After(order.Logged)
	}
	if order.Hold && s.serving != nil {
		if s.loading != nil && s.loading.renews { // It would load routes that may not suit it.
			s.abandonLoading(now)
		}
		s.serving.freezeRoutes()
		s.heldUntil = now.Add(s.hold)
	}
	if order.Static == "" {
		return
	}
	s.heldUntil = time.Time{}
	next, err := parseStatic(order.Static)
	if s.wanted, s.failure = next, nil; err != nil {
		s.failure = fmt.Errorf("cannot read the static configuration: %w", err)
	}
	has := func(t *traefik) bool {
		return t != nil && next != nil && t.static.digest == next.digest && !order.Afresh
	}
	if !has(s.loading) {
		s.abandonLoading(now)
	}
	if has(s.loading) || has(s.serving) && !s.serving.couldBindMore() {
		s.wanted = nil
	}
	s.store(s.orderedFile(), next)
}

func (s *supervisor) hear(n news, now time.Time) {
	t := n.from
	switch {
	case n.parted:
		t.parting = false
		if n.failure != nil && t.life.Err() == nil {
			s.log.Printf("%v will close its keep-alive connections while they are idle: %v", t, n.failure)
		}
	case t == s.loading && n.failure == nil:
		s.turn(now)
	case t == s.loading:
		s.fail(n.failure, now)
	case t == s.serving && n.exited:
		s.log.Printf("%v has crashed: %v", t, n.failure)
		if s.serving = nil; now.Sub(t.started) > 10*time.Second {
			s.backoff = 0
		}
		s.putOffRetry(now)
	case n.exited && !t.killed:
		s.log.Printf("%v has drained", t)
	}
	if n.exited {
		s.draining = slices.DeleteFunc(s.draining, func(d *traefik) bool { return d == t })
		s.reclaim(t)
	}
}

// fail gives up on the Traefik that was to serve next.
func (s *supervisor) fail(cause error, now time.Time) {
	s.log.Printf("cannot start Traefik: %v", cause)
	s.failure = cause
	s.store(s.orderedFile(), nil)
	if s.abandonLoading(now); s.serving == nil {
		s.putOffRetry(now)
	}
}

func (s *supervisor) putOffRetry(now time.Time) {
	s.retryAt, s.backoff = now.Add(s.backoff), min(max(2*s.backoff, 250*time.Millisecond), 5*time.Second)
}

func (s *supervisor) abandonLoading(now time.Time) {
	if t := s.loading; t != nil {
		t.kill()
		t.retired, t.signalled = now, now
		s.loading, s.draining = nil, append(s.draining, t)
	}
}

// advance does all that is due.
func (s *supervisor) advance(now time.Time) {
	if s.loading != nil && now.Sub(s.loading.started) > s.load {
		s.fail(fmt.Errorf("it did not load its routes in %v", s.load), now)
	}
	switch {
	case !s.stopping.IsZero() && now.Sub(s.stopping) >= s.lameDuck:
		s.stopAccepting(now)
	case s.loading != nil:
	case s.wanted != nil:
		if s.makeWay(s.wanted, now) {
			next := s.wanted
			s.wanted = nil
			s.start(next, now)
		}
	case s.serving == nil && s.good != nil && !now.Before(s.retryAt):
		if s.makeWay(s.good, now) {
			s.start(s.good, now)
		}
	}
	if s.serving != nil && s.loading == nil && s.wanted == nil && now.After(s.heldUntil) {
		s.heldUntil = time.Time{}
		s.serving.thawRoutes()
		s.shedStalled(now)
	}
	s.tend(now)
	s.closeUnusedPorts()
}

// stopAccepting has the serving Traefik drain as it would after a handover, and kills
// every Traefik once time is up.
func (s *supervisor) stopAccepting(now time.Time) {
	s.wanted = nil
	s.abandonLoading(now)
	if s.serving != nil {
		s.serving.turnAway()
	}
	s.retire(now)
	for _, t := range s.draining {
		if t.sockets == nil { // It binds its own ports, so only this stops it accepting.
			s.dismiss(t, now)
		}
		if now.Sub(s.stopping) >= s.stop {
			t.kill()
		}
	}
}

func (s *supervisor) status() Status {
	parting := slices.ContainsFunc(s.draining, func(t *traefik) bool { return t.parting })
	status := Status{
		Busy: s.loading != nil || s.wanted != nil || parting, Held: !s.heldUntil.IsZero(), Restarts: s.restarts, Cuts: s.recentCuts(time.Now()),
	}
	if s.failure != nil {
		status.Failure = s.failure.Error()
	}
	if t := s.serving; t != nil {
		status.Serving, status.Unbound, status.CPU = t.static.digest, t.unbound, t.cpuTime()
	}
	for _, t := range s.all() {
		if t.sockets == nil && !t.dismissed() {
			status.Ports = append(status.Ports, t.ports...)
		}
	}
	for _, g := range s.groups {
		status.Ports = append(status.Ports, g.Port)
	}
	status.Draining = len(s.living())
	return status
}
