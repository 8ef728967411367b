package state_test

import (
	"cmp"
	"encoding/json"
	"iter"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/relation/state"
)

// This file is where the protocol's model calls the real state machine, in the order that
// package relation does. The machine is pure, so each call is made once and remembered.

type (
	// An address is 'a', 'b' or 'c', or 0 for none. A request is the address that it asks for.
	address byte
	record  = state.Record[address]
	sender  = state.Sender[address]
)

func (a address) place() *state.Address {
	return &state.Address{Path: string(a), URL: "http://gw/" + string(a)}
}

func addressOf(place *state.Address) address {
	if place == nil {
		return 0
	}
	return address(place.Path[0])
}

// A set has addresses, routes or replicas.
type set uint8

func only(i int) set         { return 1 << i }
func (s set) has(i int) bool { return s&only(i) != 0 }
func (a address) in(s set) bool {
	return s&a.set() != 0
}

func (a address) set() set {
	if a == 0 {
		return 0
	}
	return only(int(a - 'a'))
}

// A config has the addresses that a proxy serves for each route.
type config [maxRoutes]set

func (c config) addresses() (all set) {
	for _, addresses := range c {
		all |= addresses
	}
	return all
}

// A table is a committed one. It has a record for each route.
type table struct {
	rev     uint8
	records []*record
	config  config // what a follower makes of it
	wants   [maxRoutes]address
}

// A decision is the leader's table after Decide.
type decision struct {
	records  []*record
	config   config
	swapped  set
	outcomes map[hearing]outcome
}

// A question is all that a decision depends on.
type question struct {
	table uint16
	wants [maxRoutes]address
}

// A hearing is all that the end of a leader's hook depends on, besides its decision.
type hearing struct {
	awaited set // replicas
	revs    [maxReplicas]uint8
	usable  set // the addresses with no obstacle
	refused set // the routes whose URL Juju would not write
}

// An outcome is what a leader's hook commits.
type outcome struct {
	table   uint16
	due     set // the routes whose URL is to be written
	urls    [maxRoutes]address
	revised [maxRoutes + 1]uint8 // the new number of each earlier revision
}

// machine has the tables that the search has come to, by number.
type machine struct {
	scenario
	t         *testing.T
	tables    []table
	numbers   map[string]uint16
	decisions map[question]*decision
}

func newMachine(t *testing.T, s scenario) *machine {
	m := &machine{scenario: s, t: t, numbers: map[string]uint16{}, decisions: map[question]*decision{}}
	var records []*record
	for i := range s.routes {
		records = append(records, &record{App: "app" + strconv.Itoa(i), Senders: []*sender{{Reading: state.Empty}}})
	}
	m.store(records)
	return m
}

func (m *machine) claims(_ *record, s *sender, offer state.Offer[address]) []state.Claim {
	leaving := s.Next != nil && offer.Address == s.Published
	if offer.Address == nil || leaving && m.without == claimingPublished {
		return nil
	}
	return []state.Claim{{Kind: "path", Name: offer.Address.Path}}
}

// offers lists the wanted request, and then the accepted one as a stopgap.
func offers(_ *record, s *sender, wants *address) iter.Seq[state.Offer[address]] {
	var list []state.Offer[address]
	for i, request := range []*address{wants, s.Accepted} {
		if request != nil {
			list = append(list, state.Offer[address]{Request: request, Address: request.place(), Stopgap: i > 0})
		}
	}
	return slices.Values(list)
}

// clone copies records, each of which has one sender.
func clone(records []*record) (copies []*record) {
	for i, rec := range records {
		copies = append(copies, &record{ID: i, App: rec.App, Senders: []*sender{new(*rec.Senders[0])}})
	}
	return copies
}

// open returns a hook's own copy of a committed table.
func (m *machine) open(committed table) (*state.Table, *state.Endpoint[address]) {
	rules := state.Rules[address]{Claims: m.claims, Offers: offers}
	endpoint := &state.Endpoint[address]{Name: "ingress", Rules: rules, Records: clone(committed.records)}
	return &state.Table{Rev: uint64(committed.rev), Lingers: m.without != lingering, Parts: []state.Part{endpoint}}, endpoint
}

func (m *machine) render(records []*record) (c config) {
	for i, rec := range records {
		s := rec.Senders[0]
		if s.Served() == nil {
			continue
		}
		c[i] = addressOf(s.Target()).set()
		for _, former := range s.Former() {
			published := addressOf(&former) == addressOf(s.Published)
			if published && m.without != servingPublished || !published && m.without != servingCancelled {
				c[i] |= addressOf(&former).set()
			}
		}
	}
	return c
}

func (m *machine) decide(q question) *decision {
	d, known := m.decisions[q]
	if known {
		return d
	}
	t, endpoint := m.open(m.tables[q.table])
	for i, rec := range endpoint.Records {
		seen := state.Seen[address]{Reading: state.Empty}
		if q.wants[i] != 0 {
			seen = state.Seen[address]{Reading: state.Valid, Request: new(q.wants[i])}
		}
		rec.Senders[0].Hear(seen, false)
	}
	t.Decide(nil)
	endpoint.Confirm() // The model's proxy rejects nothing, so it needs no fallback.
	d = &decision{endpoint.Records, m.render(endpoint.Records), swapped(m.tables[q.table].records, endpoint.Records), map[hearing]outcome{}}
	m.decisions[q] = d
	return d
}

// swapped returns the routes that take each other's published addresses, in a ring. It goes
// by the addresses alone, so that the state machine cannot excuse itself.
func swapped(before, after []*record) set {
	var had, gets [maxRoutes]address
	for i := range before {
		gets[i] = addressOf(after[i].Senders[0].Target())
		if !before[i].Senders[0].Ceded {
			had[i] = addressOf(before[i].Senders[0].Published)
		}
	}
	return rings(had, gets)
}

// rings returns the routes that each want what the next has, all the way round.
func rings(has, wants [maxRoutes]address) (routes set) {
	for first := range has {
		i := first
		for range has {
			if wants[i] == 0 || wants[i] == has[i] {
				break
			}
			i = slices.Index(has[:], wants[i])
			if i == first {
				routes |= only(first)
			}
			if i < 0 {
				break
			}
		}
	}
	return routes
}

func (m *machine) advance(d *decision, h hearing) outcome {
	o, known := d.outcomes[h]
	if known {
		return o
	}
	evidence := &state.Evidence{Replicas: map[state.Unit]state.Progress{}, Obstacle: func(place state.Address) string {
		if addressOf(&place).in(h.usable) {
			return ""
		}
		return "the Service or a certificate"
	}}
	for i, rev := range h.revs {
		if h.awaited.has(i) {
			evidence.Replicas[state.Unit("edge/"+strconv.Itoa(i))] = state.Progress{Rev: uint64(rev)}
		}
	}
	records := clone(d.records)
	for i, rec := range records {
		next, _ := state.Advance(rec, evidence)
		o.urls[i] = addressOf(next.Senders[0].Published)
		if o.urls[i] != addressOf(rec.Senders[0].Published) {
			o.due |= only(i)
		}
		switch {
		case !h.refused.has(i) || m.without == recordingOnlyWrites:
			records[i] = next
		case m.shuts:
			rec.Refuse()
			rec.Shut = false // Juju may take the next write.
		}
	}
	o.table, o.revised = m.store(records)
	d.outcomes[h] = o
	return o
}

// store commits records as JSON, and returns the table's number.
//
// A revision is only ever compared with the Since of a move. So store numbers the moves from
// 1, and gives any other revision the number of the last move that it has. That leaves
// finitely many states, however often the requests change.
func (m *machine) store(records []*record) (number uint16, revised [maxRoutes + 1]uint8) {
	var moves []uint64
	for _, rec := range records {
		since := rec.Senders[0].Since
		if since > 0 && !slices.Contains(moves, since) {
			moves = append(moves, since)
		}
	}
	revise := func(rev uint64) (n uint8) {
		for _, since := range moves {
			if since <= rev {
				n++
			}
		}
		return n
	}
	for rev := range revised {
		revised[rev] = revise(uint64(rev))
	}
	for _, rec := range records {
		rec.Senders[0].Since = uint64(revise(rec.Senders[0].Since))
	}

	text, err := json.Marshal(records)
	require.NoError(m.t, err)
	number, known := m.numbers[string(text)]
	if known {
		return number, revised
	}
	stored := table{rev: uint8(len(moves))}
	require.NoError(m.t, json.Unmarshal(text, &stored.records))
	follower, endpoint := m.open(stored)
	follower.Follow()
	stored.config = m.render(endpoint.Records)
	for i, rec := range stored.records {
		stored.wants[i] = *cmp.Or(rec.Senders[0].Wants(), new(address))
	}

	require.Less(m.t, len(m.tables), 1<<16)
	number = uint16(len(m.tables))
	m.tables, m.numbers[string(text)] = append(m.tables, stored), number
	return number, revised
}
