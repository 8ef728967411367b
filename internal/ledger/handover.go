package ledger

import (
	"encoding/json"
	"errors"
	"maps"

	"github.com/holdfast-ingress/holdfast/hooks"
)

// A unit on its own keeps no mirror. If a new replica is elected before that unit
// has written one, the leader knows nothing of what is held, and ruling would take
// it down. So it asks, in the mirror's place; each peer that knows answers with a
// snapshot in its own bag; and until one has, the leader acts as a follower.

// readHandover returns the first answer that a peer has given, or nil.
func (l *Ledger) readHandover() *ruling {
	rel, others := l.Peers()
	if !others {
		return nil
	}
	for _, unit := range l.head.Peers.Units {
		bag, _ := l.hook.UnitBag(rel, unit) // A bag that cannot be read holds no answer.
		if r, _ := l.parseRuling(bag, fromHandover); r != nil {
			return r
		}
	}
	return nil
}

// ask puts an asker's question in the mirror's place, unless it is there already.
func (l *Ledger) ask() error {
	if l.role != asker || l.mirror.question || l.head.Peers == nil || l.mirror.newer > 0 {
		return nil
	}
	question, err := json.Marshal(rulingHead{Format: Format, Model: l.hook.ModelUUID, Asking: true})
	if err != nil {
		return err
	}
	return l.tellPeers(AppBag, hooks.Bag{l.opts.Key: string(question)})
}

// handOver keeps a snapshot in our own bag for as long as the question stands.
func (l *Ledger) handOver() (err error) {
	p, due := l.head.Peers, l.mirror.question && l.role == follower && !l.head.Recovering
	if p == nil || !due && !p.Answered {
		return nil
	}
	var snapshot hooks.Bag
	if p.Answered = due; due {
		if snapshot, err = l.snapshot(l.hook.Unit, true); err != nil {
			return err
		}
	}
	return l.tellPeers(UnitBag, snapshot)
}

// tellPeers makes content all that the ledger has in one of the peer bags.
func (l *Ledger) tellPeers(scope Scope, content hooks.Bag) error {
	rel, _ := l.Peers()
	err := l.Update(rel, scope, func(current hooks.Bag) (hooks.Bag, error) {
		wanted := hooks.Bag{}
		for key := range current {
			if l.owns(key) {
				wanted[key] = ""
			}
		}
		maps.Copy(wanted, content)
		return wanted, nil
	})
	if errors.Is(err, hooks.ErrNotLeader) || errors.Is(err, hooks.ErrRelationGone) {
		return nil
	}
	return err
}
