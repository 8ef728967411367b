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

// arriving reports whether a unit with no stored ledger may have elders to learn
// from. One that is taking over from another charm has none.
func (l *Ledger) arriving() bool {
	refreshed := l.opts.Forget || l.hook.Event.Kind == hooks.UpgradeCharm
	return l.opts.Peers != "" && !refreshed && !strings.HasSuffix(string(l.hook.Unit), "/0")
}

// eldest reports whether no unit with a lower number is staying.
func (l *Ledger) eldest() bool {
	planned, err := l.hook.PlannedUnits()
	return err == nil && !slices.ContainsFunc(planned, func(unit hooks.Unit) bool {
		return cmp.Or(cmp.Compare(len(unit), len(l.hook.Unit)), cmp.Compare(unit, l.hook.Unit)) < 0
	})
}

// welcome ends a newcomer's wait once it has a ruling, or at update-status, so that
// peers who never speak do not keep it out for good.
func (l *Ledger) welcome() {
	if !l.head.Newcomer {
		return
	}
	if l.leader && l.ruling == nil {
		l.ruling = l.readAnswer()
	}
	l.head.Newcomer = l.ruling == nil && l.hook.Event.Kind != hooks.UpdateStatus && (!l.leader || !l.eldest())
	switch {
	case !l.leader:
	case l.head.Newcomer:
		l.leader, l.asking = false, true
	default: // the work that leader-elected left undone
		l.depth = max(l.depth, repair)
	}
}

func (l *Ledger) readAnswer() *ruling {
	rel, others := l.Peers()
	if !others {
		return nil
	}
	for _, unit := range l.head.Peers.Units {
		bag, _ := l.hook.UnitBag(rel, unit) // unreadable, it holds no answer
		if r, _ := l.parseRuling(bag); r != nil {
			return r
		}
	}
	return nil
}

func (l *Ledger) ask() error {
	if !l.asking || l.asked || l.head.Peers == nil || l.newerMirror > 0 {
		return nil
	}
	question, err := json.Marshal(rulingHead{Format: Format, Model: l.hook.ModelUUID, Asking: true})
	if err != nil {
		return err
	}
	return l.tellPeers(AppBag, hooks.Bag{l.opts.Key: string(question)})
}

// answer keeps a snapshot in our own bag for as long as the question stands.
func (l *Ledger) answer() (err error) {
	p, due := l.head.Peers, l.asked && !l.leader && !l.head.Newcomer && !l.head.Recovering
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
