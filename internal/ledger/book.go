// Package ledger is the state machine behind every relation interface.
//
// A [Book] is one unit's memory of its relations. For each sender on each
// relation it holds what the sender wants and what was last accepted, so that
// bad data has something to fall back on. A hook opens the book, tracks each
// endpoint, decides, and commits.
//
// The decisions are pure: one sender's transition (sender.go), the merge of a
// leader's ruling (ruling.go) and the allocation of claims (claims.go). The
// other files read and write Juju.
//
// A Book has no exported fields or methods because relation.Ledger is the same
// type under a public name.
package ledger

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/holdfast-ingress/holdfast/hooks"
)

// ErrNewerFormat is stored state that a later version wrote.
var ErrNewerFormat = errors.New("state is in a newer format")

// Options says where a book is kept and how much to trust it.
type Options struct {
	Key    string // the prefix of the book's keys, in unit state and in the peer bag
	Peers  string // the peer endpoint, if replicas are to agree
	Resync bool   // read and judge every bag
	Forget bool   // the stored book is out of date: start as if it were lost
	Now    time.Time
	// Backup returns the last [Snapshot] that the caller kept, which may be
	// nil, or false if it cannot look yet. It is asked only after state is lost.
	Backup func() (map[string]string, bool)
}

// depth is how much of Juju a hook reads.
type depth int

const (
	quick  depth = iota // only the bag that changed
	repair              // also the listings, new senders, and our own bags
	resync              // also every remote bag
)

// Book is one unit's memory of its relations, for the length of one hook.
type Book struct {
	hook   *hooks.Hook
	opts   Options
	leader bool // and fit to rule, which a newcomer is not
	depth  depth

	stored map[string]string // unit state as the hook found it
	size   int               // of unit state, with what this hook has added
	head   head
	lost   bool // there was no stored book to trust

	ruling      *ruling
	newerMirror int  // the format of a peer mirror that we cannot read
	asking      bool // we lead, and have yet to learn what our peers hold
	asked       bool // the mirror holds such a leader's question
	shared      map[string]json.RawMessage

	tables    []table
	undecided bool // a table with claims is tracked, and Decide has yet to run
	writers   []func() error
	troubles  []error
}

// head is the part of a book that belongs to no endpoint.
type head struct {
	Format  int  `json:"format"`
	Leaving bool `json:"leaving,omitempty"`
	// Recovering lasts from the loss of state until the backup has been read.
	Recovering bool `json:"recovering,omitempty"`
	// Newcomer is a new replica that has yet to learn what its peers hold.
	Newcomer bool `json:"newcomer,omitempty"`
	// Overflow says that the last hook's records were too large to store.
	Overflow bool                       `json:"overflow,omitempty"`
	Peers    *peers                     `json:"peers,omitempty"`
	Memos    map[string]json.RawMessage `json:"memos,omitempty"`
}

// Open reads the book for this hook.
func Open(h *hooks.Hook, opts Options) (*Book, error) {
	b := &Book{hook: h, opts: opts, shared: map[string]json.RawMessage{}}
	if err := b.load(); err != nil {
		return nil, err
	}
	switch kind := h.Event.Kind; {
	case b.lost || b.head.Overflow || opts.Resync || kind == hooks.UpgradeCharm:
		b.depth = resync
	case !kind.IsRelation() && kind != hooks.Action && kind != hooks.SecretRemove: // that one only follows our own write
		b.depth = repair
	}
	if b.head.Leaving = b.leaving(); b.head.Leaving {
		return b, nil
	}
	// A unit that cannot learn whether it leads can still do a follower's work,
	// but the URLs that it owes as leader would go unpublished without a word.
	var err error
	if b.leader, err = h.IsLeader(); err != nil {
		return nil, err
	}
	mirror, read, err := b.meetPeers()
	if err != nil {
		return nil, err
	}
	if b.head.Recovering {
		b.recover()
	}
	if b.welcome(); read {
		b.noteMirror(mirror)
	}
	return b, nil
}

// leaving reports whether our own unit is being removed. Juju then sends it
// departed and broken for relations that live on for its siblings.
func (b *Book) leaving() bool {
	event := b.hook.Event
	marked := event.Kind == hooks.RelationDeparted && event.DepartingUnit == b.hook.Unit
	// These have no marker, and the second is the first hook of a dying unit with storage.
	suspect := event.Kind == hooks.RelationBroken || event.Kind == hooks.StorageDetaching
	if !marked && !suspect && !b.head.Leaving {
		return event.Kind == hooks.Remove
	}
	planned, err := b.hook.PlannedUnits()
	if err == nil {
		return !slices.Contains(planned, b.hook.Unit) || event.Kind == hooks.Remove
	}
	// goal-state fails outright once another model's application is gone. Only
	// the marker is left then, and a unit that gets update-status is staying.
	return marked || b.head.Leaving && event.Kind != hooks.UpdateStatus
}

// recover takes the caller's backup as the ruling, where no leader gave one.
func (b *Book) recover() {
	if b.opts.Backup == nil {
		b.head.Recovering = false
		return
	}
	backup, looked := b.opts.Backup()
	if !looked {
		return
	}
	b.head.Recovering = false
	switch r, _ := b.parseRuling(backup); {
	case r == nil || b.ruling != nil:
	case r.Asking:
		b.head.Newcomer = true
	default:
		r.backup = true
		b.ruling = r
	}
}

// doubt treats a book of which a part is damaged as lost, but for the parts that
// can still be read.
func (b *Book) doubt() {
	if !b.head.Leaving {
		b.depth, b.head.Recovering = resync, true
		b.recover()
	}
}

// Hook returns the hook that opened b.
func Hook(b *Book) *hooks.Hook { return b.hook }

// Now returns the time at which b was opened.
func Now(b *Book) time.Time { return b.opts.Now }

// Leader reports whether this unit leads, is staying, and knows what is held.
func Leader(b *Book) bool { return b.leader }

// Leaving reports whether this unit is being removed. The book is then frozen.
func Leaving(b *Book) bool { return b.head.Leaving }

// Thorough reports whether this hook looks beyond the bag that changed.
func Thorough(b *Book) bool { return b.depth > quick }

// Recovering reports whether state was lost and the backup is still unread.
func Recovering(b *Book) bool { return b.head.Recovering }

// Informed is false on a new replica until it has its leader's routes.
func Informed(b *Book) bool { return !b.head.Newcomer }

// Recall decodes the memo of that name, and reports whether there is one.
func Recall(b *Book, name string, into any) bool {
	memo, stored := b.head.Memos[name]
	if stored && json.Unmarshal(memo, into) != nil {
		b.doubt()
		return false
	}
	return stored
}

// Remember stores a memo with this unit's records.
func Remember(b *Book, name string, memo any) (err error) {
	if b.head.Memos == nil {
		b.head.Memos = map[string]json.RawMessage{}
	}
	if b.head.Memos[name], err = json.Marshal(memo); err != nil {
		return fmt.Errorf("cannot store %s: %w", name, err)
	}
	return nil
}
