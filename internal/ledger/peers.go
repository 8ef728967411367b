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

// meetPeers keeps the list of peers, and reads the mirror if it may hold
// another unit's ruling.
func (l *Ledger) meetPeers() (mirror hooks.Bag, read bool, err error) {
	if l.opts.Peers == "" {
		return nil, false, nil
	}
	l.followPeers()
	if p := l.head.Peers; p != nil && l.leader && p.Led && l.depth == quick {
		return nil, false, nil
	}
	mirror, err = l.readMirror()
	return mirror, l.head.Peers != nil, err
}

// noteMirror has a leader remember what the mirror holds.
func (l *Ledger) noteMirror(mirror hooks.Bag) {
	p := l.head.Peers
	// One that has lost its state, and has neither a mirror nor its backup to go
	// by, would tell a new replica that nothing is held.
	ignorant := l.head.Recovering && l.ruling == nil && !p.Led
	p.Led, p.Written = l.leader && l.newerMirror == 0 && !ignorant, nil
	if p.Led {
		p.Written = map[string]string{}
		for key, value := range mirror {
			if l.owns(key) {
				p.Written[key] = digest.Of(value)
			}
		}
	}
}

func (l *Ledger) readMirror() (hooks.Bag, error) {
	p := l.head.Peers
	if p == nil {
		return nil, nil
	}
	rel, _ := l.Peers()
	bag, err := l.hook.AppBag(rel, l.hook.Unit.App())
	if errors.Is(err, hooks.ErrRelationGone) {
		l.head.Peers = nil
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	switch r, format := l.parseRuling(bag); {
	case format > Format:
		l.newerMirror = format
	case r == nil:
	case r.Asking:
		l.asked = true
	case !l.leader || !p.Led || r.Author != l.hook.Unit:
		l.ruling = r
	}
	return bag, nil
}

// owns reports whether a key of a peer bag is the ledger's.
func (l *Ledger) owns(key string) bool {
	return key == l.opts.Key || strings.HasPrefix(key, l.tableKey(""))
}

func (l *Ledger) followPeers() {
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
		return
	}
	if listed, err := l.hook.Relations(l.opts.Peers); err == nil && len(listed) > 0 {
		p := meet(listed[0])
		if units, err := l.hook.RemoteUnits(listed[0]); err == nil {
			p.Units = slices.Sorted(slices.Values(units))
		}
	}
}

// writeMirror gives followers the leader's ruling. A leader with no followers
// clears it instead: each write costs it a hook, and a mirror that is not kept
// up would mislead the next replica.
func (l *Ledger) writeMirror() error {
	p := l.head.Peers
	if p == nil || !p.Led {
		return nil
	}
	var mirror map[string]string
	// Until its backup is read, a leader cannot say that a sender holds nothing, and
	// with no mirror to go on it has nothing that a new replica should start from.
	if p.any() && (!l.head.Recovering || len(p.Written) > 0) {
		var err error
		if mirror, err = l.snapshot(l.hook.Unit, !l.head.Recovering); err != nil {
			return err
		}
	}
	changes, written := hooks.Bag{}, map[string]string{}
	for key := range p.Written {
		if mirror[key] == "" {
			changes[key] = ""
		}
	}
	for key, value := range mirror {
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
