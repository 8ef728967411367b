package ledger

import (
	"errors"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/digest"
)

// peers is what a unit knows of its peer relation.
type peers struct {
	ID    int          `json:"id"`
	Units []hooks.Unit `json:"units,omitempty"`
	// Led says that this unit has led since it last read the mirror, so that
	// Written is a digest of each key there and a quick hook need not read them.
	Led     bool              `json:"led,omitempty"`
	Written map[string]string `json:"written,omitempty"`
	// Answered says that this unit's own bag holds a handover.
	Answered bool `json:"answered,omitempty"`
}

func (p *peers) any() bool { return p != nil && len(p.Units) > 0 }

// Peers returns the peer relation, and whether it has other units on it.
func (l *Ledger) Peers() (hooks.Relation, bool) {
	if l.head.Peers == nil {
		return hooks.Relation{}, false
	}
	return hooks.Relation{Endpoint: l.opts.Peers, ID: l.head.Peers.ID}, l.head.Peers.any()
}

// mirror is what a hook found in the peer application bag, where the leader keeps
// a copy of what it has accepted.
type mirror struct {
	read bool // A leader's quick hook does not read what it wrote itself.
	bag  hooks.Bag
	// At most one of the rest is set.
	ruling   *ruling // Another unit wrote it, or this one did before it last took the lead.
	question bool    // An asker wants to know what its peers hold.
	newer    int     // This is the mirror's format, if that is too new for us to read.
}

// meetPeers keeps the list of peers, and reads the mirror if it may hold
// another unit's ruling.
func (l *Ledger) meetPeers() error {
	if l.opts.Peers == "" {
		return nil
	}
	known := l.head.Peers != nil
	// A unit with no record of its peers cannot do without the listing: it would take
	// itself for alone, and serve without what they hold.
	if err := l.followPeers(); err != nil && !known && !errors.Is(err, hooks.ErrRelationGone) {
		return err
	}
	p := l.head.Peers
	if p == nil {
		return nil
	}
	stillLeading := l.role.elected() && p.Led
	if stillLeading && l.depth == quick {
		return nil
	}
	rel, _ := l.Peers()
	bag, err := l.hook.AppBag(rel, l.hook.Unit.App())
	if errors.Is(err, hooks.ErrRelationGone) {
		l.head.Peers = nil
		return nil
	}
	if err != nil {
		return err
	}
	l.mirror = mirror{read: true, bag: bag}
	switch r, format := l.parseRuling(bag, fromMirror); {
	case format > Format:
		l.mirror.newer = format
	case r == nil:
	case r.Asking:
		l.mirror.question = true
	case !stillLeading || r.Author != l.hook.Unit:
		l.mirror.ruling = r
	}
	return nil
}

// noteMirror settles whether this unit keeps the mirror, and if so has it remember
// what is there, so that it writes only what differs.
func (l *Ledger) noteMirror() {
	if !l.mirror.read {
		return
	}
	p := l.head.Peers
	// A leader that has lost its state, and has neither a mirror nor its backup to
	// go by, would tell a new replica that nothing is held.
	ignorant := l.head.Recovering && l.ruling == nil && !p.Led
	p.Led, p.Written = l.Leader() && l.mirror.newer == 0 && !ignorant, nil
	if p.Led {
		p.Written = map[string]string{}
		for key, value := range l.mirror.bag {
			if l.owns(key) {
				p.Written[key] = digest.Of(value)
			}
		}
	}
}

// owns reports whether a key of a peer bag is the ledger's.
func (l *Ledger) owns(key string) bool {
	return key == l.opts.Key || strings.HasPrefix(key, l.tableKey(""))
}

// followPeers brings the list of peers up to date: from the event, and in a
// thorough hook from Juju's listing.
func (l *Ledger) followPeers() error {
	meet := func(rel hooks.Relation) *peers {
		if l.head.Peers == nil || l.head.Peers.ID != rel.ID {
			l.head.Peers = &peers{ID: rel.ID}
		}
		return l.head.Peers
	}
	if event := l.hook.Event; event.Kind.IsRelation() && event.Relation.Endpoint == l.opts.Peers {
		p := meet(event.Relation)
		i, known := slices.BinarySearch(p.Units, event.RemoteUnit)
		switch departed := event.Kind == hooks.RelationDeparted; {
		case departed && known:
			p.Units = slices.Delete(p.Units, i, i+1)
		case !departed && !known && event.RemoteUnit != "":
			p.Units = slices.Insert(p.Units, i, event.RemoteUnit)
		}
	}
	if l.depth == quick {
		return nil
	}
	listed, err := l.hook.Relations(l.opts.Peers)
	if err != nil || len(listed) == 0 {
		return err
	}
	p := meet(listed[0])
	units, err := l.hook.RemoteUnits(listed[0])
	if err == nil {
		p.Units = slices.Sorted(slices.Values(units))
	}
	return err
}

// writeMirror gives followers the leader's ruling. A leader with no followers
// clears it instead: each write costs it a hook, and a mirror that is not kept
// up would mislead the next replica.
func (l *Ledger) writeMirror() error {
	p := l.head.Peers
	if p == nil || !p.Led {
		return nil
	}
	var wanted map[string]string
	// Until its backup is read, a leader cannot say that a sender holds nothing, and
	// with no mirror to go on it has nothing that a new replica should start from.
	if kept := len(p.Written) > 0; p.any() && (!l.head.Recovering || kept) || kept && l.awaitsPeers() {
		var err error
		if wanted, err = l.snapshot(l.hook.Unit, !l.head.Recovering); err != nil {
			return err
		}
	}
	changes, written := hooks.Bag{}, map[string]string{}
	for key := range p.Written {
		if wanted[key] == "" {
			changes[key] = ""
		}
	}
	for key, value := range wanted {
		if written[key] = digest.Of(value); written[key] != p.Written[key] {
			changes[key] = value
		}
	}
	if p.Written = written; len(changes) == 0 {
		return nil
	}
	rel, _ := l.Peers()
	err := l.hook.SetAppBag(rel, changes)
	if errors.Is(err, hooks.ErrNotLeader) || errors.Is(err, hooks.ErrRelationGone) {
		p.Led, p.Written = false, nil
		return nil
	}
	return err
}

// awaitsPeers reports whether the application may have units that Juju has yet to show
// this one, as it does not in a new replica's first hooks. By update-status it has.
func (l *Ledger) awaitsPeers() bool {
	if l.hook.Event.Kind == hooks.UpdateStatus {
		return false
	}
	planned, err := l.hook.PlannedUnits()
	return err != nil || len(planned) > 1
}
