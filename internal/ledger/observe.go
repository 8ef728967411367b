package ledger

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/holdfast-ingress/holdfast/hooks"
)

// DefaultMaxBag is the most bytes in a remote bag, unless its Spec says more.
const DefaultMaxBag = 64 << 10

// follow applies a relation event of this endpoint.
func (t *Table[R]) follow(event hooks.Event) {
	if !event.Kind.IsRelation() || event.Relation.Endpoint != t.spec.Endpoint {
		return
	}
	id := event.Relation.ID
	if event.Kind == hooks.RelationBroken {
		*t.records.record(id, Gone) = Record[R]{ID: id, Reading: Gone}
		return
	}
	rec := t.records.record(id, Gone)
	missedCreated := rec.Reading == Gone && event.Kind == hooks.RelationChanged
	rec.Reading, rec.App = Valid, cmp.Or(event.RemoteApp, rec.App)
	switch {
	case missedCreated:
		t.surveyRelation(rec)
	case event.Kind == hooks.RelationChanged:
		t.read(rec, event.RemoteUnit)
	case event.Kind == hooks.RelationDeparted && t.spec.Unit != nil && event.RemoteUnit != "":
		rec.sender(event.RemoteUnit, Gone).depart()
	}
}

func (s *Sender[R]) depart() { *s = s.next(observation[R]{reading: Gone}, false) }

// listing is an endpoint's relations and their units as Juju lists them. The
// units of a relation are nil where they could not be listed, or need not be.
type listing map[int][]hooks.Unit

// survey lists the endpoint's relations, and stands in for each
// relation-changed that Juju will never send.
func (t *Table[R]) survey() (listing, error) {
	relations, err := t.ledger.hook.Relations(t.spec.Endpoint)
	if err != nil {
		if _, refused := errors.AsType[*hooks.ToolError](err); refused {
			return nil, nil // a failed listing shows nothing, so it drops nothing
		}
		return nil, err
	}
	listed := listing{}
	for _, rel := range relations {
		rec := t.records.record(rel.ID, Valid)
		rec.Reading = Valid
		listed[rel.ID] = t.surveyRelation(rec)
	}
	return listed, nil
}

func (t *Table[R]) surveyRelation(rec *Record[R]) (units []hooks.Unit) {
	h, rel := t.ledger.hook, t.Relation(rec)
	if t.spec.Unit != nil {
		if found, err := h.RemoteUnits(rel); err == nil {
			units = append([]hooks.Unit{}, found...)
			slices.Sort(units)
		}
	}
	if rec.App == "" && len(units) > 0 {
		rec.App = units[0].App()
	}
	if rec.App == "" {
		rec.App, _ = h.RemoteApp(rel) // on failure, so does the read of its bag
	}
	for _, unit := range append([]hooks.Unit{""}, units...) {
		if s := rec.Sender(unit); s == nil || t.ledger.depth == resync || s.Reading.owesRead() {
			t.read(rec, unit)
		}
	}
	return units
}

// owesRead reports whether a listed sender's bag has yet to be judged.
func (r Reading) owesRead() bool { return r != Valid && r != Empty && r != Invalid }

// read judges one bag. No other code path decodes remote data.
func (t *Table[R]) read(rec *Record[R], unit hooks.Unit) {
	decode := t.spec.Unit
	if unit == "" {
		decode = t.spec.App
	}
	if decode == nil {
		return
	}
	bag, err := t.bag(rec, unit)
	seen := judge(bag, err, decode, cmp.Or(t.spec.MaxBag, DefaultMaxBag))

	s := rec.sender(unit, Empty)
	next := s.next(seen, t.spec.Sticky)
	growth := encodedSize(next.Pending) + encodedSize(next.Salvage) - encodedSize(s.Pending) - encodedSize(s.Salvage)
	if next.Pending != nil && t.ledger.size+growth > RequestQuota && encodedSize(next.Pending) > encodedSize(s.Accepted)+slack {
		fault := Faultf("", "does not fit: Juju's unit state is full (requests may fill %d KiB)", RequestQuota>>10)
		next, growth = s.next(observation[R]{reading: Unfit, fault: fault}, t.spec.Sticky), 0
	}
	if s.Accepted == nil && s.Pending == nil && next.Pending != nil {
		growth += perSender
	}
	*s = next
	t.ledger.size += growth
}

const (
	// slack is how much a served request may still grow when state is full, so
	// that a backend can always move.
	slack = 24
	// perSender is about what a served sender takes besides its request.
	perSender = 160
)

func encodedSize[R any](request *R) int {
	if request == nil {
		return 0
	}
	text, _ := json.Marshal(request) // a request that cannot be encoded fails Commit
	return len(text)
}

func (t *Table[R]) bag(rec *Record[R], unit hooks.Unit) (hooks.Bag, error) {
	switch {
	case unit != "":
		return t.ledger.hook.UnitBag(t.Relation(rec), unit)
	case rec.App == "":
		return nil, hooks.ErrRelationGone
	}
	return t.ledger.hook.AppBag(t.Relation(rec), rec.App)
}

// judge turns the outcome of a read into an observation.
func judge[R any](bag hooks.Bag, err error, decode func(hooks.Bag) (*R, error), maxBag int) observation[R] {
	switch {
	case errors.Is(err, hooks.ErrRelationGone):
		return observation[R]{reading: Unreachable}
	case err != nil:
		return observation[R]{reading: Unread}
	}
	for _, key := range [...]string{"ingress-address", "egress-subnets", "private-address"} {
		delete(bag, key) // Juju writes these, so they are no word from the sender
	}
	if len(bag) == 0 {
		return observation[R]{reading: Empty}
	}
	if size := sizeOf(bag); size > maxBag {
		largest := slices.MaxFunc(slices.Sorted(maps.Keys(bag)), func(a, b string) int {
			return cmp.Compare(len(a)+len(bag[a]), len(b)+len(bag[b]))
		})
		fault := Faultf(largest, "too large: the bag holds %d bytes, and the limit is %d KiB", size, maxBag>>10)
		return observation[R]{reading: Invalid, fault: fault}
	}
	request, err := decode(bag)
	switch fault, invalid := errors.AsType[*Fault](err); {
	case invalid && fault.Passing:
		return observation[R]{reading: Unfit, fault: fault}
	case invalid:
		return observation[R]{reading: Invalid, fault: fault, request: request}
	case err != nil:
		return observation[R]{reading: Unread}
	case request == nil:
		return observation[R]{reading: Empty}
	}
	return observation[R]{request: request}
}

// dropUnlisted marks as gone whatever the listing does not show.
func (rs records[R]) dropUnlisted(listed listing, inheritedToo bool) {
	for _, rec := range rs {
		units, ok := listed[rec.ID]
		if !ok && (inheritedToo || rec.Reading != Inherited) {
			*rec = Record[R]{ID: rec.ID, Reading: Gone}
		}
		if units == nil {
			continue
		}
		for _, s := range rec.Senders {
			_, ok := slices.BinarySearch(units, s.Unit)
			if !ok && s.Unit != "" && (inheritedToo || s.Reading != Inherited) {
				s.depart()
			}
		}
	}
}
