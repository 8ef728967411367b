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
		*t.records.record(id, Broken) = Record[R]{ID: id, Presence: Broken}
		return
	}
	rec := t.records.record(id, Broken)
	missedCreated := rec.Presence == Broken && event.Kind == hooks.RelationChanged
	rec.Presence, rec.App = Present, cmp.Or(event.RemoteApp, rec.App)
	if rec.mends(event.RemoteUnit) {
		rec.pardon()
	}
	switch {
	case missedCreated:
		t.surveyRelation(rec)
	case event.Kind == hooks.RelationChanged:
		t.read(rec, event.RemoteUnit)
	case event.Kind == hooks.RelationDeparted && t.spec.Unit != nil && event.RemoteUnit != "":
		rec.sender(event.RemoteUnit).depart()
	}
}

// listing is an endpoint's relations and their units as Juju lists them. The
// units of a relation are nil where they could not be listed, or need not be.
type listing map[int][]hooks.Unit

// survey lists the endpoint's relations, and stands in for each
// relation-changed that Juju will never send.
func (t *Table[R]) survey() (listing, error) {
	relations, err := t.ledger.hook.Relations(t.spec.Endpoint)
	if err != nil {
		if _, refused := errors.AsType[*hooks.ToolError](err); refused {
			return nil, nil // A failed listing shows nothing, so it drops nothing.
		}
		return nil, err
	}
	listed := listing{}
	for _, rel := range relations {
		rec := t.records.record(rel.ID, Rumoured)
		rec.due = t.inRound(rec)
		rec.Presence = Present
		rec.pardon()
		if listed[rel.ID] = nil; t.Due(rec) {
			listed[rel.ID] = t.surveyRelation(rec)
		}
	}
	return listed, nil
}

// surveyRelation judges those of a relation's bags that this hook owes a read, and
// returns its units if it listed them.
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
		rec.App, _ = h.RemoteApp(rel) // If this fails, the read of its bag fails too.
	}
	for _, unit := range append([]hooks.Unit{""}, units...) {
		if s := rec.Sender(unit); s == nil || t.ledger.depth == resync || s.Reading.owesRead() {
			t.read(rec, unit)
		}
	}
	return units
}

// read judges one bag. No other code path decodes remote data. A request that would
// take unit state past [RequestQuota] is refused until there is room.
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

	s := rec.sender(unit)
	next := s.next(seen, t.spec.Sticky)
	growth := encodedSize(next.Pending) + encodedSize(next.Salvage) - encodedSize(s.Pending) - encodedSize(s.Salvage)
	if next.Pending != nil && t.ledger.size+growth > RequestQuota && encodedSize(next.Pending) > encodedSize(s.Accepted)+slack {
		fault := Faultf("", "does not fit: Juju's unit state is full (requests may fill %d KiB)", RequestQuota>>10)
		next, growth = s.next(input[R]{kind: sawPassing, fault: fault}, t.spec.Sticky), 0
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
	text, _ := json.Marshal(request) // A request that cannot be encoded fails Commit.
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

// judge turns the outcome of a read into an input of the sender's transition.
func judge[R any](bag hooks.Bag, err error, decode func(hooks.Bag) (*R, error), maxBag int) input[R] {
	switch {
	case errors.Is(err, hooks.ErrRelationGone):
		return input[R]{kind: readRefused}
	case err != nil:
		return input[R]{kind: readFailed}
	}
	for _, key := range [...]string{"ingress-address", "egress-subnets", "private-address"} {
		delete(bag, key) // Juju writes these, so they are no word from the sender.
	}
	if len(bag) == 0 {
		return input[R]{kind: sawNothing}
	}
	if size := sizeOf(bag); size > maxBag {
		largest := slices.MaxFunc(slices.Sorted(maps.Keys(bag)), func(a, b string) int {
			return cmp.Compare(len(a)+len(bag[a]), len(b)+len(bag[b]))
		})
		fault := Faultf(largest, "too large: the bag holds %d bytes, and the limit is %d KiB", size, maxBag>>10)
		return input[R]{kind: sawFault, fault: fault}
	}
	request, err := decode(bag)
	switch fault, invalid := errors.AsType[*Fault](err); {
	case invalid && fault.Passing:
		return input[R]{kind: sawPassing, fault: fault}
	case invalid:
		return input[R]{kind: sawFault, fault: fault, salvage: request}
	case err != nil:
		return input[R]{kind: readFailed}
	case request == nil:
		return input[R]{kind: sawNothing}
	}
	return input[R]{kind: sawRequest, request: request}
}

// dropUnlisted marks as gone whatever the listing does not show. What is known
// only from a ruling is spared, unless inheritedToo.
func (rs records[R]) dropUnlisted(listed listing, inheritedToo bool) {
	for _, rec := range rs {
		units, ok := listed[rec.ID]
		if !ok && (inheritedToo || rec.Presence != Rumoured) {
			*rec = Record[R]{ID: rec.ID, Presence: Broken}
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
