package simulation

import (
	"slices"

	"github.com/holdfast-ingress/holdfast/harness"
)

// This file has the only four cases in which the model asks less of the charm. Each is a
// line under "Exceptions" in docs/guarantees.md.

// excusedByRefusal: while Juju refuses a relation, no URL there can be taken back. Its claims
// go to whoever asks for them, and to the charm a suspended relation is a broken one.
func (s *simulation) excusedByRefusal(sender *simSender) bool {
	if sender.rel.wasSuspended || sender.rel.refused && (sender.withdrew || sender.dispossessed) {
		return true
	}
	if !sender.rel.refused {
		return false
	}
	for rival := range s.senders() {
		if rival != sender && s.mayWantPlaceOf(rival, sender) {
			return true
		}
	}
	return false
}

// anyRefused reports whether Juju refuses a relation that still exists.
func (s *simulation) anyRefused() bool {
	return slices.ContainsFunc(s.relations, func(rel *simRelation) bool { return rel.unreadable && rel.live() })
}

// excusedBySwap: routes that take each other's addresses cannot both be served on both,
// so they change in one revision, which each replica loads in its own time.
func (s *simulation) excusedBySwap(sender *simSender) bool {
	reached, next := map[*simSender]bool{}, []*simSender{sender}
	for ; len(next) > 0; next = next[1:] {
		for other := range s.senders() {
			if other != next[0] && !reached[other] && s.mayWantPlaceOf(next[0], other) && s.mayMove(other) {
				reached[other], next = true, append(next, other)
			}
		}
	}
	return reached[sender]
}

// excusedByOwner is part of that one. A name that another model's application has given itself
// passes to its owner in one revision too, since the owner's requests must never go there.
func (s *simulation) excusedByOwner(sender *simSender) bool {
	return sender.isImpostor() && s.mayBeShops()
}

func (s *simulation) mayMove(sender *simSender) bool {
	return len(sender.possible) > 1 || len(s.routes.good) > 1 || sender.rel.refused
}

// mayWantPlaceOf reports whether one sender may ask for, or be given, an address of another's.
func (s *simulation) mayWantPlaceOf(taker, other *simSender) bool {
	return slices.ContainsFunc(taker.possible, func(theirs *simRequest) bool {
		return s.names(s.url(other), theirs) ||
			slices.ContainsFunc(other.possible, func(ours *simRequest) bool { return theirs.mayClash(ours) || s.takesSite(theirs, ours) })
	})
}

// excusedByService: once the Service is deleted, edited or given another address from
// outside, or is turned off or on, URLs are dead until the charm has been able to mend that.
func (s *simulation) excusedByService() bool { return s.tampered }

// excusedByRemoval is part of that one. Only the charm's own Service can keep traffic from the
// pod of a unit that is being removed, in the moments before the pod is deleted.
func (s *simulation) excusedByRemoval(r *simReplica) bool {
	return r.Unit.Life() != harness.Alive && (!s.proxy.Service.Exists || !s.proxy.Service.Spec.ServingOnly)
}

// excusedByLostKey: once the secret with a private key is removed, a replica that has no
// copy cannot serve that certificate until the authority has issued another. None is asked
// for where the URLs are leaving the name, so that one lasts for as long as their move.
func (s *simulation) excusedByLostKey() bool { return s.keyLost || len(s.stranded) > 0 }
