package ledger

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/hooks"
)

// A unit on its own keeps no mirror. If a new replica is elected before that unit
// has written one, the leader knows nothing of what is held, and ruling would take
// it down. So it asks, in the mirror's place; each peer that knows answers with a
// snapshot in its own bag; and until one has, the leader acts as a follower.

// arriving reports whether a unit with no stored book may have elders to learn
// from. One that is taking over from another charm has none.
func (b *Book) arriving() bool {
	refreshed := b.opts.Forget || b.hook.Event.Kind == hooks.UpgradeCharm
	return b.opts.Peers != "" && !refreshed && !strings.HasSuffix(string(b.hook.Unit), "/0")
}

// eldest reports whether no unit with a lower number is staying.
func (b *Book) eldest() bool {
	planned, err := b.hook.PlannedUnits()
	return err == nil && !slices.ContainsFunc(planned, func(unit hooks.Unit) bool {
		return cmp.Or(cmp.Compare(len(unit), len(b.hook.Unit)), cmp.Compare(unit, b.hook.Unit)) < 0
	})
}

// welcome ends a newcomer's wait once it has a ruling, or at update-status, so that
// peers who never speak do not keep it out for good.
func (b *Book) welcome() {
	if !b.head.Newcomer {
		return
	}
	if b.leader && b.ruling == nil {
		b.ruling = b.readAnswer()
	}
	b.head.Newcomer = b.ruling == nil && b.hook.Event.Kind != hooks.UpdateStatus && (!b.leader || !b.eldest())
	switch {
	case !b.leader:
	case b.head.Newcomer:
		b.leader, b.asking = false, true
	default: // the work that leader-elected left undone
		b.depth = max(b.depth, repair)
	}
}

func (b *Book) readAnswer() *ruling {
	rel, others := Peers(b)
	if !others {
		return nil
	}
	for _, unit := range b.head.Peers.Units {
		bag, _ := b.hook.UnitBag(rel, unit) // unreadable, it holds no answer
		if r, _ := b.parseRuling(bag); r != nil {
			return r
		}
	}
	return nil
}

func (b *Book) ask() error {
	if !b.asking || b.asked || b.head.Peers == nil || b.newerMirror > 0 {
		return nil
	}
	question, err := json.Marshal(rulingHead{Format: Format, Model: b.hook.ModelUUID, Asking: true})
	if err != nil {
		return err
	}
	return b.tellPeers(AppBag, hooks.Bag{b.opts.Key: string(question)})
}

// answer keeps a snapshot in our own bag for as long as the question stands.
func (b *Book) answer() (err error) {
	p, due := b.head.Peers, b.asked && !b.leader && !b.head.Newcomer && !b.head.Recovering
	if p == nil || !due && !p.Answered {
		return nil
	}
	var snapshot hooks.Bag
	if p.Answered = due; due {
		if snapshot, err = b.snapshot(b.hook.Unit, true); err != nil {
			return err
		}
	}
	return b.tellPeers(UnitBag, snapshot)
}

// tellPeers makes content all that the book has in one of the peer bags.
func (b *Book) tellPeers(scope Scope, content hooks.Bag) error {
	rel, _ := Peers(b)
	err := Update(b, rel, scope, func(current hooks.Bag) (hooks.Bag, error) {
		wanted := hooks.Bag{}
		for key := range current {
			if b.owns(key) {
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
