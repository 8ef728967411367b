// Package ledger is the state machine behind every relation interface.
//
// A [Ledger] is one unit's memory of its relations. For each sender on each
// relation it holds what the sender wants and what was last accepted, so that
// bad data has something to fall back on. A hook opens the ledger, tracks each
// endpoint, decides, and commits.
//
// The decisions are pure: a sender's transition (sender.go), a replica's role
// (role.go), the order of trust (trust.go), the merge of a ruling (ruling.go) and
// the allocation of claims (claims.go, trade.go). The rest reads and writes Juju.
// docs/states.md describes the two machines.
//
// relation.Ledger is defined as a Ledger, which is how the packages below relation
// get from the one to the other. A defined type inherits fields but no methods, so
// a Ledger may export methods and must export no field.
package ledger

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/holdfast-ingress/holdfast/hooks"
)

// ErrNewerFormat is stored state that a later version wrote.
var ErrNewerFormat = errors.New("state is in a newer format")

// Options says where a ledger is kept and how much to trust it.
type Options struct {
	Key    string // Key starts each of the ledger's keys, in unit state and in the peer bag.
	Peers  string // Peers is the peer endpoint, if replicas are to agree.
	Resync bool   // Resync has this hook read and judge every bag.
	Forget bool   // Forget treats the stored ledger as lost, because it is out of date.
	Now    time.Time
	// Backup returns the last [Ledger.Snapshot] that the caller kept, which may be
	// nil, or false if it cannot look yet. It is asked only after state is lost.
	Backup func() (map[string]string, bool)
	// Wary is for a charm that we did not write. The ledger then checks endpoint names,
	// notices hooks that it was left out of, and allows [Table.Reject].
	Wary bool
	// Sibling returns the Key of another ledger that may have tracked an endpoint until
	// now. Its records then move to this one.
	Sibling func(endpoint string) string
}

// Ledger is one unit's memory of its relations, for the length of one hook.
type Ledger struct {
	hook  *hooks.Hook
	opts  Options
	role  role
	depth depth

	stored map[string]string // This is unit state as the hook found it.
	size   int               // This is the size of unit state, with what this hook has added.
	head   head
	lost   bool // There was no stored ledger to trust.

	mirror mirror
	ruling *ruling                    // It overrules unit state in this hook, and may be nil.
	shared map[string]json.RawMessage // These memos go into the mirror and into snapshots.

	tables    []table
	undecided bool // A table with claims is tracked, and Decide has yet to run.
	writers   []func() error
	troubles  []error
	alarms    []string

	// Only a wary ledger uses the rest.
	metadata *metadata // It is nil until it is read.
	retired  []string  // These are the keys of a sibling's records, which Commit empties.
	undecide func()    // It puts every sender back as it was before Decide.
	reserved []Claim   // These are the claims that Decide was given.
}

// head is the stored part of a ledger that belongs to no endpoint.
type head struct {
	Format int `json:"format"`
	storedRole
	// Recovering lasts from the loss of state until the backup has been read.
	Recovering bool `json:"recovering,omitempty"`
	// Overflow says that the last hook's records were too large to store.
	Overflow bool `json:"overflow,omitempty"`
	// Audited says that this unit leads, and has read every bag of the application's
	// since it took the lead.
	Audited bool `json:"audited,omitempty"`
	// Turn is the relations that the next update-status checks, or nil for all.
	Turn  []int                      `json:"turn,omitempty"`
	Peers *peers                     `json:"peers,omitempty"`
	Memos map[string]json.RawMessage `json:"memos,omitempty"`
}

// Open reads the ledger for this hook, and finds out this replica's role.
func Open(h *hooks.Hook, opts Options) (*Ledger, error) {
	l := &Ledger{hook: h, opts: opts, shared: map[string]json.RawMessage{}}
	if err := l.load(); err != nil {
		return nil, err
	}
	if opts.Peers != "" && l.head.Peers == nil {
		if err := l.checkName(opts.Peers, true); err != nil {
			return nil, err
		}
	}
	if l.depth = depthOf(h.Event.Kind); l.lost || l.head.Overflow || opts.Resync {
		l.depth = resync
	}
	if l.dying() {
		l.learn(removed)
		return l, nil
	}
	l.learn(staying)
	// A unit that cannot learn whether it leads can still do a follower's work,
	// but the URLs that it owes as leader would go unpublished without a word.
	switch leads, err := h.IsLeader(); {
	case err != nil:
		return nil, err
	case leads:
		l.learn(elected)
	}
	if err := l.meetPeers(); err != nil {
		return nil, err
	}
	l.consult(l.mirror.ruling)
	l.brief()
	l.noteMirror()
	if l.depth == round && l.Leader() && !l.head.Audited {
		l.depth = audit // The unit has missed leader-elected.
	}
	return l, nil
}

// Hook returns the hook that opened l.
func (l *Ledger) Hook() *hooks.Hook { return l.hook }

// Now returns the time at which the ledger was opened.
func (l *Ledger) Now() time.Time { return l.opts.Now }

// Leader reports whether this unit leads, is staying, and knows what is held.
func (l *Ledger) Leader() bool { return l.role == leader }

// Leaving reports whether this unit is being removed. The ledger is then frozen.
func (l *Ledger) Leaving() bool { return l.role.leaving() }

// Thorough reports whether this hook looks beyond the bag that changed.
func (l *Ledger) Thorough() bool { return l.depth > quick }

// Recovering reports whether state was lost and the backup is still unread.
func (l *Ledger) Recovering() bool { return l.head.Recovering }

// Informed is false on a new replica until it has its leader's routes.
func (l *Ledger) Informed() bool { return l.role.informed() }

// Recall decodes the memo of that name, and reports whether there is one. A memo is
// any value of the caller's that is to outlast the hook.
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
