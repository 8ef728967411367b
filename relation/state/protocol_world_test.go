package state_test

import (
	"fmt"
	"strings"
)

// This file is the protocol's model of Juju, Kubernetes and the proxies.
//
// A hook reads the committed table, reconfigures its proxy, and commits. The leader's hook
// also updates the Service. Juju commits the table and the URLs in one transaction, and
// keeps the lease for the length of a leader's hook.
//
// Followers see nothing of a leader's hook before its commit, so the model takes that hook
// in one step. Each point within it is a state too, as the end of a hook that is killed
// there. A follower's hook takes two steps, since the table may change after it was read.

const maxRoutes, maxReplicas = 3, 3

// Replicas are all alike, so the one that leads always has this number.
const leader = 0

// A fault is a kind of mishap. A follower's proxy may always be away, and Kubernetes may
// always fail to update the Service.
type fault uint8

const (
	kills fault = 1 << iota
	newPods
	elections
	outages // of the leader's proxy
	refusals

	everyFault = kills | newPods | elections | outages | refusals
)

func (s scenario) allows(f fault) bool { return s.spared&f == 0 }

// A world is one state of the model.
type world struct {
	table   uint16             // the committed one
	urls    [maxRoutes]address // what the requirers have been told
	service set                // the addresses whose ports the Service forwards
	issued  set                // the addresses that have certificates
	listed  set                // the table's replicas
	// torn has the routes that have swapped addresses, and whose new URL Juju has refused.
	torn set
	// abandoned has the routes that have ended while their URL could not be taken back.
	abandoned set
	replicas  [maxReplicas]replica
}

type replica struct {
	present bool
	proxy   config
	traffic bool
	asked   bool  // Its unit bag has a revision.
	ack     uint8 // That revision.
	// swapping has the routes that the proxy and the table have on opposite sides of a swap.
	swapping set
	hook     hook
}

// A hook has what a follower has read, and has yet to load.
type hook struct {
	running  bool
	rev      uint8
	config   config
	listed   bool
	swapping set
}

// A step is one line of a trace.
type step struct {
	format string
	number int
	// The rest describes a leader's hook.
	wants           [maxRoutes]address
	loads, forwards bool
	commits         bool
	refused         set
}

func (s step) String() string {
	if s.format != "" {
		return fmt.Sprintf(s.format, s.number)
	}
	text := "the leader decides on"
	for route, want := range s.wants {
		if want != 0 {
			text += fmt.Sprintf(" app%d=%c", route, want)
		}
	}
	text = strings.Replace(text+",", "on,", "on no requests,", 1)
	text += map[bool]string{true: " loads,", false: " finds its proxy away,"}[s.loads]
	text += map[bool]string{true: " updates the Service,"}[s.forwards]
	text += map[bool]string{true: " and commits", false: " and is killed"}[s.commits]
	for route := range s.wants {
		if s.refused.has(route) {
			text += fmt.Sprintf("; Juju refuses the URL of app%d", route)
		}
	}
	return text
}

// steps calls emit with each world that can follow w.
func (m *machine) steps(w world, emit func(world, step)) {
	if !w.replicas[leader].hook.running { // It may have been elected during a follower's hook.
		m.request(w, step{}, 0, emit)
	}
	m.operate(w, emit)
	for i := range m.addresses {
		if m.uncertified(&w).has(i) {
			next := w
			next.issued |= only(i)
			emit(next, step{format: "%c gets its certificate", number: 'a' + i})
		}
	}
	for i, r := range w.replicas {
		next := w
		switch {
		case !r.present:
			continue
		case r.hook.running:
			next.replicas[i].hook = hook{}
			emit(next, step{format: "replica %d finds its proxy away, or is killed before it loads", number: i})
			if m.allows(kills) {
				emit(m.load(w, i, false), step{format: "replica %d loads, and is killed", number: i})
			}
			emit(m.load(w, i, true), step{format: "replica %d loads, and acknowledges", number: i})
		case i != leader:
			emit(m.read(w, i), step{format: "replica %d reads the table", number: i})
		}
		if m.allows(newPods) {
			next.replicas[i] = replica{present: true, asked: r.asked, ack: r.ack}
			emit(next, step{format: "replica %d gets a new pod", number: i})
		}
	}
}

// request emits every course of a leader's hook, with each choice of requests for the routes
// from first on. Only that hook reads the requests, so they need not change at any other time.
func (m *machine) request(w world, s step, first int, emit func(world, step)) {
	if first < m.routes {
		for _, want := range []address{0, 'a', 'b', 'c'}[:m.addresses+1] {
			s.wants[first] = want
			m.request(w, s, first+1, emit)
		}
		return
	}
	d := m.decide(question{w.table, s.wants})
	for _, s.loads = range []bool{true, false} {
		for _, s.forwards = range []bool{false, true} {
			if !s.loads && !m.allows(outages) || s.forwards && d.config.addresses()&m.ownPort == w.service {
				continue
			}
			applied := m.apply(w, d, s)
			s.commits, s.refused = false, 0
			if m.allows(kills) {
				emit(applied, s)
			}
			s.commits = true
			next, due := m.commit(applied, d, s)
			emit(next, s)
			for s.refused = due; s.refused > 0 && m.allows(refusals); s.refused = (s.refused - 1) & due {
				next, _ = m.commit(applied, d, s)
				emit(next, s)
			}
		}
	}
}

// operate emits elections and changes of scale.
func (m *machine) operate(w world, emit func(world, step)) {
	for i := 1; i < m.replicas; i++ {
		r := w.replicas[i]
		if r.present && m.allows(elections) {
			next := w
			next.replicas[leader], next.replicas[i] = r, w.replicas[leader]
			if w.listed.has(leader) != w.listed.has(i) {
				next.listed ^= only(leader) | only(i)
			}
			emit(next, step{format: "replica %d is elected, and swaps numbers with replica 0", number: i})
		}
		if m.scales {
			next := w
			next.replicas[i] = replica{present: !r.present}
			emit(next, step{format: "replica %d joins or leaves", number: i})
		}
	}
}

// uncertified returns the table's addresses that wait for a certificate.
func (m *machine) uncertified(w *world) set {
	return m.secure & m.tables[w.table].config.addresses() &^ w.issued
}

func (m *machine) read(w world, i int) world {
	t := &m.tables[w.table]
	h := hook{running: true, rev: t.rev, config: t.config, listed: w.listed.has(i)}
	if m.without == oneDecider {
		for route, want := range t.wants {
			h.config[route] = want.set()
		}
	}
	w.replicas[i].hook = h
	return w
}

// load ends a follower's hook.
func (m *machine) load(w world, i int, commits bool) world {
	r := &w.replicas[i]
	m.serve(r, r.hook.config, r.hook.swapping, r.hook.listed)
	if commits && (!r.asked || m.without != acknowledging) {
		r.asked, r.ack = true, r.hook.rev
	}
	r.hook = hook{}
	return w
}

// serve reconfigures a proxy. A replica takes traffic once it has loaded a table that lists
// it. No client sees what it had loaded before that, so the model does not keep it.
func (m *machine) serve(r *replica, c config, swapping set, listed bool) {
	if r.traffic || listed || m.without == admission {
		r.traffic, r.proxy, r.swapping = true, c, swapping
	}
}

// apply is what a leader's hook does before its commit.
func (m *machine) apply(w world, d *decision, s step) world {
	if s.loads {
		m.serve(&w.replicas[leader], d.config, d.swapped, w.listed.has(leader))
	}
	if s.forwards {
		w.service = d.config.addresses() & m.ownPort
	}
	return w
}

// commit ends a leader's hook. It also returns the routes whose URL the hook tries to write.
func (m *machine) commit(w world, d *decision, s step) (world, set) {
	latest := m.tables[w.table].rev + 1
	h := hearing{usable: m.usable(&w), refused: s.refused}
	for i, r := range w.replicas {
		leads := i == leader
		if !r.present && m.without != droppingDeparted {
			w.listed &^= only(i)
		}
		if w.listed.has(i) && (r.traffic || m.without != awaitingIdle) {
			h.awaited |= only(i)
			switch {
			case leads && s.loads, m.without == awaitingReplicas:
				h.revs[i] = latest
			case !leads:
				h.revs[i] = r.ack
			}
		}
		if leads && s.loads || !leads && r.asked {
			w.listed |= only(i)
		}
	}

	o, swapped := m.advance(d, h), d.swapped
	written := o.due &^ s.refused
	for i := range w.urls {
		if written.has(i) {
			w.urls[i] = o.urls[i]
		}
	}
	w.table, w.torn = o.table, (w.torn|swapped)&o.due&s.refused
	w.abandoned &= s.refused
	for route, want := range s.wants {
		if m.shuts && want == 0 && s.refused.has(route) {
			w.abandoned |= only(route)
		}
	}
	w.issued &= m.tables[w.table].config.addresses()
	for i := range w.replicas {
		r := &w.replicas[i]
		r.ack, r.hook.rev = o.revised[r.ack], o.revised[r.hook.rev]
		if r.traffic {
			r.swapping |= swapped
		}
		if r.hook.running {
			r.hook.swapping |= swapped
		}
	}
	if s.loads {
		w.replicas[leader].swapping = 0
	}
	return w, o.due
}

// usable returns the addresses that have the port and the certificate that they need.
func (m *machine) usable(w *world) set {
	usable := ^set(0)
	if m.without != awaitingService {
		usable &= w.service | ^m.ownPort
	}
	if m.without != awaitingCertificates {
		usable &= w.issued | ^m.secure
	}
	return usable
}

// calm returns the next world once faults and changes have stopped, or w if no hook changes anything.
func (m *machine) calm(w world, wants [maxRoutes]address) world {
	for i, r := range w.replicas {
		if r.hook.running {
			return m.load(w, i, true)
		}
	}
	next := w
	next.issued |= m.uncertified(&w)
	if next == w {
		d, s := m.decide(question{w.table, wants}), step{loads: true, forwards: true}
		next, _ = m.commit(m.apply(w, d, s), d, s)
	}
	for i, r := range w.replicas {
		if next == w && r.present && i != leader {
			next = m.load(m.read(w, i), i, true)
		}
	}
	return next
}
