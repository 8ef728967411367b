// Package ledger is the state machine behind every relation interface.
//
// A [Ledger] is one unit's memory of its relations. For each sender on each
// relation it holds what the sender wants and what was last accepted, so that
// bad data has something to fall back on. A hook opens the ledger, tracks each
// endpoint, decides, and commits.
//
// The decisions are pure: one sender's transition (sender.go), the merge of a
// leader's ruling (ruling.go) and the allocation of claims (claims.go). The
// other files read and write Juju.
//
// relation.Ledger is the public name of a Ledger. A defined type inherits fields
// but no methods, so a Ledger may export methods and must export no field.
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

// Options says where a ledger is kept and how much to trust it.
type Options struct {
	Key    string // the prefix of the ledger's keys, in unit state and in the peer bag
	Peers  string // the peer endpoint, if replicas are to agree
	Resync bool   // read and judge every bag
	Forget bool   // the stored ledger is out of date: start as if it were lost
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

// Ledger is one unit's memory of its relations, for the length of one hook.
type Ledger struct {
	hook   *hooks.Hook
	opts   Options
	leader bool // and fit to rule, which a newcomer is not
	depth  depth

	stored map[string]string // unit state as the hook found it
	size   int               // of unit state, with what this hook has added
	head   head
	lost   bool // there was no stored ledger to trust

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

// head is the part of a ledger that belongs to no endpoint.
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

// Open reads the ledger for this hook.
func Open(h *hooks.Hook, opts Options) (*Ledger, error) {
	l := &Ledger{hook: h, opts: opts, shared: map[string]json.RawMessage{}}
	if err := l.load(); err != nil {
		return nil, err
	}
	switch kind := h.Event.Kind; {
	case l.lost || l.head.Overflow || opts.Resync || kind == hooks.UpgradeCharm:
		l.depth = resync
	case !kind.IsRelation() && kind != hooks.Action && kind != hooks.SecretRemove: // that one only follows our own write
		l.depth = repair
	}
	if l.head.Leaving = l.leaving(); l.head.Leaving {
		return l, nil
	}
	// A unit that cannot learn whether it leads can still do a follower's work,
	// but the URLs that it owes as leader would go unpublished without a word.
	var err error
	if l.leader, err = h.IsLeader(); err != nil {
		return nil, err
	}
	mirror, read, err := l.meetPeers()
	if err != nil {
		return nil, err
	}
	if l.head.Recovering {
		l.recover()
	}
	if l.welcome(); read {
		l.noteMirror(mirror)
	}
	return l, nil
}

// leaving reports whether our own unit is being removed. Juju then sends it
// departed and broken for relations that live on for its siblings.
func (l *Ledger) leaving() bool {
	event := l.hook.Event
	marked := event.Kind == hooks.RelationDeparted && event.DepartingUnit == l.hook.Unit
	// These have no marker, and the second is the first hook of a dying unit with storage.
	suspect := event.Kind == hooks.RelationBroken || event.Kind == hooks.StorageDetaching
	if !marked && !suspect && !l.head.Leaving {
		return event.Kind == hooks.Remove
	}
	planned, err := l.hook.PlannedUnits()
	if err == nil {
		return !slices.Contains(planned, l.hook.Unit) || event.Kind == hooks.Remove
	}
	// goal-state fails outright once another model's application is gone. Only
	// the marker is left then, and a unit that gets update-status is staying.
	return marked || l.head.Leaving && event.Kind != hooks.UpdateStatus
}

// recover takes the caller's backup as the ruling, where no leader gave one.
func (l *Ledger) recover() {
	if l.opts.Backup == nil {
		l.head.Recovering = false
		return
	}
	backup, looked := l.opts.Backup()
	if !looked {
		return
	}
	l.head.Recovering = false
	switch r, _ := l.parseRuling(backup); {
	case r == nil || l.ruling != nil:
	case r.Asking:
		l.head.Newcomer = true
	default:
		r.backup = true
		l.ruling = r
	}
}

// doubt treats a ledger of which a part is damaged as lost, but for the parts that
// can still be read.
func (l *Ledger) doubt() {
	if !l.head.Leaving {
		l.depth, l.head.Recovering = resync, true
		l.recover()
	}
}

// Hook returns the hook that opened l.
func (l *Ledger) Hook() *hooks.Hook { return l.hook }

// Now returns the time at which the ledger was opened.
func (l *Ledger) Now() time.Time { return l.opts.Now }

// Leader reports whether this unit leads, is staying, and knows what is held.
func (l *Ledger) Leader() bool { return l.leader }

// Leaving reports whether this unit is being removed. The ledger is then frozen.
func (l *Ledger) Leaving() bool { return l.head.Leaving }

// Thorough reports whether this hook looks beyond the bag that changed.
func (l *Ledger) Thorough() bool { return l.depth > quick }

// Recovering reports whether state was lost and the backup is still unread.
func (l *Ledger) Recovering() bool { return l.head.Recovering }

// Informed is false on a new replica until it has its leader's routes.
func (l *Ledger) Informed() bool { return !l.head.Newcomer }

// Recall decodes the memo of that name, and reports whether there is one.
func (l *Ledger) Recall(name string, into any) bool {
	memo, stored := l.head.Memos[name]
	if stored && json.Unmarshal(memo, into) != nil {
		l.doubt()
		return false
	}
	return stored
}

// Remember stores a memo with this unit's records.
func (l *Ledger) Remember(name string, memo any) (err error) {
	if l.head.Memos == nil {
		l.head.Memos = map[string]json.RawMessage{}
	}
	if l.head.Memos[name], err = json.Marshal(memo); err != nil {
		return fmt.Errorf("cannot store %s: %w", name, err)
	}
	return nil
}
