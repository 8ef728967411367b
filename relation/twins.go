package relation

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/digest"
	"github.com/holdfast-ingress/holdfast/relation/internal/wire"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// An application may relate to one endpoint twice, as some do for an internal and a
// public URL. Two such relations that ask for the same are twins: they share their
// claims, and are one route.

// findRepeats notes the applications that have several relations.
func (e *endpoint) findRepeats() {
	first := map[string]*record{}
	e.repeats = map[string][]*record{}
	for _, rec := range e.tracker.Records {
		switch {
		case rec.App == "":
		case first[rec.App] == nil:
			first[rec.App] = rec
		case e.repeats[rec.App] == nil:
			e.repeats[rec.App] = []*record{first[rec.App], rec}
		default:
			e.repeats[rec.App] = append(e.repeats[rec.App], rec)
		}
	}
}

// shareWithTwins lets a request hold its claims together with the same request from
// the same sender on another relation.
func (e *endpoint) shareWithTwins(claims []Claim, rec *record, s *sender, r *request) {
	if e.repeats[rec.App] == nil {
		return
	}
	share := digest.Of(rec.App + " " + string(s.Unit) + " " + wire.JSON(r))
	for i := range claims {
		claims[i].Share = cmp.Or(claims[i].Share, share)
	}
}

// twins returns the relations on which a sender is served as it is on rec, oldest
// first and rec included.
func (e *endpoint) twins(rec *record, s *sender) []*record {
	if e.repeats[rec.App] == nil {
		return []*record{rec}
	}
	return slices.DeleteFunc(slices.Clone(e.repeats[rec.App]), func(other *record) bool {
		return !reflect.DeepEqual(other.Sender(s.Unit).Served(), s.Served())
	})
}

// backendsOf returns a request for each unit that any of twins serves. A unit that is
// on several counts as it is on the oldest where its bag is valid.
func backendsOf(twins []*record) (backends []*request) {
	for _, rec := range twins {
		for _, s := range rec.Senders {
			if s.Unit != "" && s.Served() != nil && spokesman(twins, s.Unit) == s {
				backends = append(backends, s.Served())
			}
		}
	}
	return backends
}

func spokesman(twins []*record, unit hooks.Unit) (held *sender) {
	for _, rec := range twins {
		switch s := rec.Sender(unit); {
		case s.Served() == nil:
		case s.Reading == state.Valid:
			return s
		default:
			held = cmp.Or(held, s)
		}
	}
	return held
}

// sendersOf returns, for each relation of a route that is served, the senders that
// make it up, with its owner first.
func (e *endpoint) sendersOf(route Route) (groups [][]*sender) {
	for rec := range e.tracker.Live() {
		s := rec.Sender(route.Unit)
		if e.tracker.Relation(rec) != route.Relation || s.Served() == nil {
			continue
		}
		for _, twin := range e.twins(rec, s) {
			if e.perUnit {
				groups = append(groups, []*sender{twin.Sender(route.Unit)})
			} else {
				groups = append(groups, twin.Senders)
			}
		}
	}
	return groups
}
