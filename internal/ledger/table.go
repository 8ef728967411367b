package ledger

import (
	"encoding/json"
	"errors"
	"iter"
	"slices"

	"github.com/holdfast-ingress/holdfast/hooks"
)

// ErrNotYet is a check that cannot be made now. A new request then waits, and
// an accepted one is still served.
var ErrNotYet = errors.New("cannot check yet")

// Spec describes one endpoint, whose senders make requests of type R. R is
// stored as JSON, and must come back equal: use nil for an empty slice or map.
type Spec[R any] struct {
	Endpoint string
	// App and Unit decode those bags. A kind of bag with no decoder is not read.
	// A decoder gets a bag that has content, less Juju's own keys. It returns a
	// request; or nothing, if the bag holds none; or a [*Fault]. Any other error
	// counts as a failed read.
	App, Unit func(hooks.Bag) (*R, error)
	// MaxBag is the most bytes that a bag may hold. Zero means 64 KiB.
	MaxBag int
	// Sticky keeps what was accepted when the sender clears its bag.
	Sticky bool
	// EveryRound has each thorough hook check these relations, and not in turn.
	EveryRound bool
	// WriteAtCommit holds back what [Table.Publish] and [Table.Set] write until
	// [Ledger.Commit]. Each bag may then be published only once in a hook.
	WriteAtCommit bool
	// Ready tells Ready from Waiting. Nil means that any sender is served.
	Ready func(*Record[R]) bool

	// Merge, for a table without Claims, returns what to accept of a new request, given
	// the accepted one. It is optional.
	Merge func(accepted, fresh *R) *R

	// Claims lists what a request needs for itself. With it, requests are
	// accepted by [Ledger.Decide]; without, as soon as they are valid.
	Claims func(*Record[R], *Sender[R], *R) []Claim
	// Check is the caller's own verdict on a request. It is optional.
	Check func(*Record[R], *Sender[R], *R) error
	// Offers lists what could be accepted for a sender, best first, given its
	// valid and checked request, which may be nil. Nil offers just that request.
	Offers func(rec *Record[R], s *Sender[R], wants *R) iter.Seq[Offer[R]]
	// Concede returns an offered request less the parts that need a contested claim,
	// or nil. What is left may be accepted, and the sender stays blocked. held is the
	// request that the sender has meanwhile, if any. It is optional.
	Concede func(rec *Record[R], offered, held *R, contested func(Claim) bool) *R
	// Rank says who gives way when accepted requests come to clash with no change of
	// their own: the higher, and of equals the newer relation. Nil means zero.
	Rank func(*Record[R], *R) int
}

// Offer is a request in a form that could be accepted.
type Offer[R any] struct {
	Request *R
	// Stopgap leaves the sender blocked by the clash that ruled out the first offer.
	Stopgap bool
}

// Table is one endpoint's records.
type Table[R any] struct {
	ledger  *Ledger
	spec    Spec[R]
	records records[R]
}

// table is what the ledger needs of a Table, whatever its requests are.
type table interface {
	endpoint() string
	RecordCount() int
	appendIDs([]int) []int
	encode() (string, error)
	snapshot(everySender bool) (string, error)
	claimants() []*claimant
	checkpoint() (restore func())
	reports(each func(Report, *State, *int64))
}

// Track brings an endpoint's records up to date with the hook's event.
func Track[R any](l *Ledger, spec Spec[R]) (*Table[R], error) {
	text, err := l.storedRecords(spec.Endpoint)
	if err == nil && text == "" { // An endpoint that has had a relation exists.
		err = l.checkName(spec.Endpoint, false)
	}
	if err != nil {
		return nil, err
	}
	stored, intact := decodeRecords[R](text)
	t := &Table[R]{ledger: l, spec: spec, records: stored}
	l.tables = append(l.tables, t)
	l.undecided = l.undecided || spec.Claims != nil
	if l.Leaving() {
		return t, nil
	}
	if !intact {
		l.doubt()
	}
	t.follow(l.hook.Event)
	var listed listing
	if l.depth > quick {
		if listed, err = t.survey(); err != nil {
			return nil, err
		}
	}
	var ruled records[R]
	if l.ruling != nil {
		if ruled, intact = decodeRecords[R](l.ruling.sections[l.tableKey(spec.Endpoint)]); intact {
			t.records.merge(ruled, spec.Sticky, !l.Leader() && l.ruling.source != fromBackup)
		}
	}
	t.prune(listed, ruled)
	if spec.Claims == nil {
		for _, s := range t.senders() {
			if s.Pending != nil && s.Accepted != nil && spec.Merge != nil {
				s.Pending = spec.Merge(s.Accepted, s.Pending)
			}
			if s.Pending != nil {
				s.accept(s.Pending)
			}
		}
	}
	return t, nil
}

func decodeRecords[R any](text string) (rs records[R], intact bool) {
	if text != "" && (json.Unmarshal([]byte(text), &rs) != nil || !rs.sound()) {
		return nil, false
	}
	return rs, true
}

// Records returns the live relations, in the order of their IDs.
func (t *Table[R]) Records() iter.Seq[*Record[R]] {
	return func(yield func(*Record[R]) bool) {
		for _, rec := range t.records {
			if rec.Presence != Broken && !yield(rec) {
				return
			}
		}
	}
}

// Empty reports whether the endpoint has no records at all.
func (t *Table[R]) Empty() bool { return len(t.records) == 0 }

// RecordCount returns the number of the endpoint's records.
func (t *Table[R]) RecordCount() int { return len(t.records) }

// Served returns every request to act on, by relation and then by sender.
func (t *Table[R]) Served() []R {
	var requests []R
	for _, s := range t.senders() {
		if request := s.Served(); request != nil {
			requests = append(requests, *request)
		}
	}
	return requests
}

// Relation returns Juju's handle for a record.
func (t *Table[R]) Relation(rec *Record[R]) hooks.Relation {
	return hooks.Relation{Endpoint: t.spec.Endpoint, ID: rec.ID}
}

func (t *Table[R]) senders() iter.Seq2[*Record[R], *Sender[R]] {
	return func(yield func(*Record[R], *Sender[R]) bool) {
		for _, rec := range t.records {
			for _, s := range rec.Senders {
				if !yield(rec, s) {
					return
				}
			}
		}
	}
}

func (t *Table[R]) endpoint() string { return t.spec.Endpoint }

func (t *Table[R]) encode() (string, error) { return encodeRecords(t.records) }

func encodeRecords[R any](rs records[R]) (string, error) {
	if len(rs) == 0 {
		return "", nil
	}
	text, err := json.Marshal(rs)
	return string(text), err
}

// prune drops what a listing no longer shows, and the marks of departures that
// no ruling can undo any more.
func (t *Table[R]) prune(listed listing, ruled records[R]) {
	l := t.ledger
	routine := l.hook.Event.Kind == hooks.UpdateStatus
	if listed != nil && (routine || l.depth == resync) {
		// A unit may inherit a sender before Juju has told it of one. Only by
		// update-status is Juju sure to have caught up, and a follower never
		// overrules its leader.
		t.records.dropUnlisted(listed, routine && (l.Leader() || l.ruling == nil))
	}
	alone := l.ruling == nil && !l.head.Recovering && !l.head.Peers.any()
	if !alone && (!routine || l.head.Recovering) {
		return
	}
	t.records = slices.DeleteFunc(t.records, func(rec *Record[R]) bool {
		theirs := ruled.find(rec.ID)
		rec.Senders = slices.DeleteFunc(rec.Senders, func(s *Sender[R]) bool {
			return s.Reading == Gone && (theirs == nil || theirs.Sender(s.Unit) == nil)
		})
		return rec.Presence == Broken && theirs == nil
	})
}
