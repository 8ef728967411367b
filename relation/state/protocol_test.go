package state_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// These tests visit every state that a small application can reach. They are in the external
// package, so they run after the fast ones.

// A scenario bounds the size of the model, and not its time. Requests change and faults
// happen in any order, and any number of times.
type scenario struct {
	routes, addresses, replicas int
	ownPort                     set // the addresses that need a port of their own in the Service
	secure                      set // the addresses that need a certificate
	scales                      bool
	shuts                       bool  // A refusal shuts the relation, as in [state.Record.Refuse].
	spared                      fault // the faults that are left out, to keep the states few
	without                     rule
}

const a, b, c set = 1, 2, 4

// maxStates stops a search before it fills the memory.
const maxStates = 500_000

func TestEveryURLIsServedAndEveryStateSettles(t *testing.T) {
	for _, test := range []struct {
		name string
		scenario
	}{
		{"one route moves", scenario{routes: 1, addresses: 3, replicas: 2, ownPort: b | c, secure: c}},
		{"two routes contest ports and a certificate", scenario{routes: 2, addresses: 2, replicas: 1, ownPort: a | b, secure: b}},
		{"two routes contest three addresses", scenario{routes: 2, addresses: 3, replicas: 1}},
		{"a contest with kills and elections", scenario{routes: 2, addresses: 2, replicas: 2, spared: newPods | outages | refusals}},
		{"a contest with new pods, outages and refusals", scenario{routes: 2, addresses: 2, replicas: 2, spared: kills | elections}},
		{"a contest with a slow follower", scenario{routes: 2, addresses: 3, replicas: 2, spared: everyFault}},
		{"a contest while a replica joins and leaves", scenario{routes: 2, addresses: 2, replicas: 2, scales: true, spared: everyFault}},
		{"a contest on relations that Juju shuts", scenario{routes: 2, addresses: 2, replicas: 1, ownPort: b, shuts: true}},
		{"shut relations and a slow follower", scenario{routes: 2, addresses: 2, replicas: 2, shuts: true, spared: everyFault &^ refusals}},
		{"three routes go round", scenario{routes: 3, addresses: 3, replicas: 1, spared: everyFault}},
		{"a replica joins and leaves", scenario{routes: 1, addresses: 2, replicas: 2, ownPort: b, secure: b, scales: true}},
		{"two replicas join and leave", scenario{routes: 1, addresses: 2, replicas: 3, scales: true, spared: everyFault}},
	} {
		t.Run(test.name, func(t *testing.T) {
			m := newMachine(t, test.scenario)
			states, violation := m.search()
			require.Empty(t, violation)
			t.Logf("holds in all %d states, with %d tables", states, len(m.tables))
		})
	}
}

// A rule is a part of the protocol that the model can go without.
type rule int

const (
	awaitingReplicas rule = iota + 1
	awaitingIdle
	awaitingService
	awaitingCertificates
	servingPublished
	servingCancelled
	claimingPublished
	lingering
	admission
	oneDecider
	recordingOnlyWrites
	acknowledging
	droppingDeparted
)

func TestTheSearchFailsWithoutAnyOneRule(t *testing.T) {
	const unserved, stuck = "does not serve", "does not settle"
	for _, test := range []struct {
		name string
		scenario
		want string
	}{
		{"a move waits for no replica", scenario{without: awaitingReplicas}, unserved},
		{"a move skips a listed replica whose pod is starting", scenario{without: awaitingIdle}, unserved},
		{"a move does not wait for the Service", scenario{without: awaitingService, ownPort: b}, "lacks its port"},
		{"a move does not wait for a certificate", scenario{without: awaitingCertificates, secure: b}, "lacks its certificate"},
		{"the address that a route is leaving is not served", scenario{without: servingPublished}, unserved},
		{"a cancelled address is dropped before the commit", scenario{without: servingCancelled}, unserved},
		{"the address that a route is leaving is not claimed", scenario{without: claimingPublished, routes: 2}, "for another route"},
		{"an address does not linger", scenario{without: lingering}, unserved},
		{"a replica takes traffic before the table lists it", scenario{without: admission, scales: true}, unserved},
		{"followers serve what is asked for", scenario{without: oneDecider}, unserved},
		{"the table records a URL that Juju refused", scenario{without: recordingOnlyWrites}, unserved},
		{"followers acknowledge only once", scenario{without: acknowledging}, stuck},
		{"a replica that has left stays listed", scenario{without: droppingDeparted, scales: true}, stuck},
	} {
		t.Run(test.name, func(t *testing.T) {
			test.routes, test.addresses, test.replicas = max(test.routes, 1), 2, 2
			states, violation := newMachine(t, test.scenario).search()
			assert.Contains(t, violation, test.want)
			t.Logf("after %d states, %s", states, violation)
		})
	}
}

// broken checks the invariant: every published URL is served for its own route, and for no
// other, on every replica that takes traffic.
//
// The one exception is a swap, which no replica can serve both sides of. A route that swaps
// is excused on a replica until that replica loads the table again, and everywhere for as
// long as Juju refuses the route's new URL.
//
// In a scenario that shuts relations, a URL that is left in the bag of a requirer that has
// withdrawn is no longer a promise.
func (m *machine) broken(w *world) string {
	for route, url := range w.urls {
		switch {
		case url == 0 || w.torn.has(route) || w.abandoned.has(route):
			continue
		case url.in(m.ownPort &^ w.service):
			return fmt.Sprintf("the URL %c of app%d lacks its port", url, route)
		case url.in(m.secure &^ w.issued):
			return fmt.Sprintf("the URL %c of app%d lacks its certificate", url, route)
		}
		for i, r := range w.replicas {
			others := r.proxy
			others[route] = 0
			switch {
			case !r.traffic || r.swapping.has(route):
			case url.in(others.addresses()):
				return fmt.Sprintf("replica %d serves the URL %c of app%d for another route", i, url, route)
			case !url.in(r.proxy[route]):
				return fmt.Sprintf("replica %d does not serve the URL %c of app%d", i, url, route)
			}
		}
	}
	return ""
}

// settled reports whether each request that can be satisfied is published, every replica
// takes traffic, and nothing else is served.
func (m *machine) settled(w *world) bool {
	var published config
	wants := m.tables[w.table].wants
	for route, url := range w.urls {
		want := wants[route]
		if url != want && (want == 0 || !slices.Contains(w.urls[:], want)) {
			return false
		}
		published[route] = url.set()
	}
	for _, r := range w.replicas {
		if r.present && (!r.traffic || r.proxy != published || r.swapping != 0) {
			return false
		}
	}
	return rings(w.urls, wants) == 0 && w.torn == 0 && w.service == published.addresses()&m.ownPort
}

// search visits every reachable world, breadth first. It returns how many it came to, and the
// first violation, if any, with a shortest trace.
func (m *machine) search() (states int, violation string) {
	// At the start, app0 is served at a, app1 at b and so on.
	var start world
	var wants [maxRoutes]address
	for i := range m.routes {
		wants[i] = address('a' + i)
	}
	for i := range m.replicas {
		start.replicas[i].present = true
	}
	for range 30 {
		start = m.calm(start, wants)
	}

	g := &graph{machine: m, worlds: []world{start}, parents: []int32{0}, index: map[world]int32{start: 0}}
	for i := int32(0); int(i) < len(g.worlds); i++ {
		w := g.worlds[i]
		violation = m.broken(&w)
		if violation != "" {
			return len(g.worlds), violation + g.trace(i)
		}
		if len(g.worlds) > maxStates {
			return len(g.worlds), "there are too many states"
		}
		m.steps(w, func(next world, _ step) {
			if next != w {
				g.add(next, i)
			}
		})
	}
	return len(g.worlds), g.unsettled()
}

// A graph has the worlds that were reached, and where each was first reached from.
type graph struct {
	*machine
	worlds  []world
	parents []int32
	index   map[world]int32
}

func (g *graph) add(w world, parent int32) {
	_, known := g.index[w]
	if !known {
		g.index[w] = int32(len(g.worlds))
		g.worlds, g.parents = append(g.worlds, w), append(g.parents, parent)
	}
}

// unsettled looks for a world from which hooks with no faults go on for ever, or stop short.
func (g *graph) unsettled() string {
	settles := make([]bool, len(g.worlds))
	for first := range int32(len(g.worlds)) {
		var path []int32
		for i := first; !settles[i]; {
			w := g.worlds[i]
			next, known := g.index[g.calm(w, g.tables[w.table].wants)]
			if !known {
				return "a calm step leaves the states that were searched" + g.trace(i)
			}
			if slices.Contains(path, i) {
				return "the application does not settle" + g.trace(first)
			}
			settles[i] = next == i && g.settled(&w)
			path, i = append(path, i), next
		}
		for _, i := range path {
			settles[i] = true
		}
	}
	return ""
}

func (g *graph) trace(i int32) string {
	var lines []string
	for ; i > 0; i = g.parents[i] {
		var line string
		g.steps(g.worlds[g.parents[i]], func(next world, s step) {
			if next == g.worlds[i] && line == "" {
				line = "\n\t" + s.String()
			}
		})
		lines = append(lines, line)
	}
	slices.Reverse(lines)
	return ", by:" + strings.Join(lines, "")
}
