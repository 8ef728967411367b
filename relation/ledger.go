package relation

import (
	"time"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/ledger"
)

// ErrNewerState means that a later version of this package wrote the unit's
// state. The state is left untouched.
var ErrNewerState = ledger.ErrNewerFormat

// ErrNotYet is for a check to return when it cannot be made now. A new request
// then waits for a later hook, and an accepted one is still served.
var ErrNotYet = ledger.ErrNotYet

// stateKey is the start of every key that this package keeps in unit state and
// in the peer bag.
const stateKey = "holdfast"

// A Ledger is one unit's memory of its relations: what each sender wants, and
// what was last accepted from it.
//
// A charm with one ingress endpoint needs none of its own; see [ProvideIngress]
// and [RequireIngress]. Any other opens one in every hook, passes it to the
// function for each endpoint, calls [Ledger.Decide] if it provides routes, and
// ends with [Ledger.Commit].
type Ledger ledger.Ledger

// Options adjusts a [Ledger].
type Options struct {
	// Peers names a peer endpoint. The leader mirrors what it has accepted
	// there, so that every replica holds the same routes.
	Peers string
	// Resync reads and judges every bag, as upgrade-charm does.
	Resync bool
	// Backup names a file on the unit's storage, as the charm's own container sees it.
	// What is accepted is copied there, so that a unit whose state is lost still holds
	// it. Until the file's folder exists, the storage counts as not yet attached.
	Backup string
}

// Open reads the unit's ledger. A charm opens it once in a hook.
func Open(h *hooks.Hook, opts Options) (*Ledger, error) { return open(h, stateKey, ownKey, opts) }

// openOwn opens a ledger that one endpoint has to itself.
func openOwn(h *hooks.Hook, endpoint string) (*Ledger, error) {
	return open(h, ownKey(endpoint), func(string) string { return stateKey }, Options{})
}

func ownKey(endpoint string) string { return stateKey + ":" + endpoint }

// open takes a sibling, because a charm may change between the two kinds of ledger.
func open(h *hooks.Hook, key string, sibling func(endpoint string) string, opts Options) (*Ledger, error) {
	backup := backupFile(opts.Backup)
	l, err := ledger.Open(h, ledger.Options{
		Key: key, Sibling: sibling, Wary: true, Peers: opts.Peers, Resync: opts.Resync, Now: time.Now(), Backup: backup.load,
	})
	if err == nil {
		l.OnCommit(func() error { return backup.save(l) })
	}
	return (*Ledger)(l), err
}

// Leader reports whether this unit may write for the application: it leads, and
// is both informed and staying.
func (l *Ledger) Leader() bool { return l.inner().Leader() }

// Informed is false on a new replica until it has learnt what its peers hold. A
// proxy should keep traffic from it until then.
func (l *Ledger) Informed() bool { return l.inner().Informed() }

// Leaving reports whether this unit is being removed. Its routes then stay as they
// are, though Juju tells it that its relations are over.
func (l *Ledger) Leaving() bool { return l.inner().Leaving() }

func (l *Ledger) inner() *ledger.Ledger { return (*ledger.Ledger)(l) }

// A Claim is something that only one sender can have, such as a port. It stays
// with its holder: a newcomer is blocked, and served once the holder lets go.
type Claim struct {
	Kind string // such as "TCP port"; it is shown to operators
	// Name is such as "5432". Its case is ignored if Kind has the word "host" in it.
	Name string
	// Share, unless empty, lets all who give the same value hold it together.
	Share string
}

// Decide allocates claims across all endpoints, and so settles which requests
// are accepted. The reserved claims are the charm's own.
func (l *Ledger) Decide(reserved ...Claim) { l.inner().Decide(ledger.Claims(reserved)) }

// Report notes a failure of the charm's own, such as a proxy that did not take
// its configuration. [Ledger.Status] shows it.
func (l *Ledger) Report(err error) { l.inner().Trouble(err) }

// Commit stores what changed, and logs each relation whose state did.
func (l *Ledger) Commit() error { return l.inner().Commit() }
