package state

import (
	"maps"
	"slices"
	"strings"
)

// Progress is what one replica has loaded.
type Progress struct {
	// Rev is the revision of the table.
	Rev uint64 `json:"rev"`
	// Unbound has the ports of that revision on which the replica could not listen.
	Unbound []int `json:"unbound,omitempty"`
}

// Evidence is what the leader knows of the way from a client to the replicas.
type Evidence struct {
	// Replicas has each replica that takes traffic.
	Replicas map[Unit]Progress
	// Obstacle returns what else an address waits for, such as "the Service to forward
	// port 8000", or "". It may be nil.
	Obstacle func(Address) string
}

// A Wait is a next address that cannot be published yet.
type Wait struct {
	URL string
	// For completes "waits for", as in "edge/1 to serve it".
	For string
}

// awaited returns what keeps a binding's Next address from being published, or "".
// This is the one gate.
func (e *Evidence) awaited(b *Binding) string {
	var behind []string
	for _, unit := range slices.Sorted(maps.Keys(e.Replicas)) {
		progress := e.Replicas[unit]
		if progress.Rev < b.Since || slices.Contains(progress.Unbound, b.Next.Port) {
			behind = append(behind, string(unit))
		}
	}
	switch {
	case len(e.Replicas) == 0:
		return "a replica to take traffic"
	case len(behind) > 0:
		return strings.Join(behind, " and ") + " to serve it"
	case e.Obstacle != nil:
		return e.Obstacle(*b.Next)
	}
	return ""
}

// Advance returns the binding as it is to be, given the evidence, and what it waits for.
//
// Routes that swap addresses cannot both be served on both, so they do not wait. Any other
// URL that has gone to another route is taken back until its own route is ready.
func (b Binding) Advance(e *Evidence) (Binding, []Wait) {
	var waits []Wait
	if b.Next != nil && b.Next.URL != "" {
		awaited := e.awaited(&b)
		if awaited == "" || b.Ceded && b.traded {
			return Binding{Published: b.Next}, nil
		}
		waits = []Wait{{b.Next.URL, awaited}}
	}
	return b.stay(), waits
}

// stay returns the binding with no move made, less a URL that has gone to another route.
func (b Binding) stay() Binding {
	if b.Ceded {
		b.Published, b.Ceded = nil, false
	}
	return b
}

// Advance returns a relation's record as it is to be once our bag there has been written,
// and the moves that wait. It returns rec itself if no URL is to change. Otherwise the
// caller writes the bag, and keeps the new record only if Juju takes the write.
func Advance[R any](rec *Record[R], e *Evidence) (next *Record[R], waits []Wait) {
	next = rec
	for i, s := range rec.Senders {
		if s.Published == nil && s.Next == nil {
			continue
		}
		binding, accepted := Binding{}, s.Accepted
		switch {
		case s.Withdrawn():
			accepted = nil
		case s.unserved:
			// The proxy has come to refuse the route, so its URL leads nowhere.
		case s.Reading == Unreachable:
			// Nobody has asked where it is wanted since Juju refused it, so Next may be out of date.
			binding = s.stay()
		default:
			var own []Wait
			binding, own = s.Advance(e)
			waits = append(waits, own...)
		}
		if binding == s.Binding {
			continue
		}
		if next == rec {
			next = new(*rec)
			next.Senders = slices.Clone(rec.Senders)
		}
		moved := new(*s)
		moved.Binding, moved.Accepted, next.Senders[i] = binding, accepted, moved
	}
	return next, waits
}
