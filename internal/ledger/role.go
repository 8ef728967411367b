package ledger

import (
	"cmp"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/hooks"
)

// role is the part that a replica plays among its peers. It says whether the
// replica may write for the application, and whether it knows what is held.
// docs/states.md draws the machine.
type role string

const (
	// A follower knows what is held, and another unit leads.
	follower role = "follower"
	// A leader knows what is held, and writes the application's bags and the mirror.
	leader role = "leader"
	// A newcomer is a new replica that has yet to learn what its peers hold.
	newcomer role = "newcomer"
	// An asker is a newcomer that Juju has elected. Ruling now would take down
	// what its peers hold, so it asks them and meanwhile acts as a follower.
	asker role = "asker"
	// A leaver is being removed, and changes nothing.
	leaver role = "leaver"
	// An earlyLeaver is a leaver that was still a newcomer, and would be one again
	// if it turned out to be staying.
	earlyLeaver role = "early leaver"
)

// news is something that a replica learns about itself in a hook.
type news string

const (
	arrived news = "arrived" // It has no history, and may have elders that do.
	removed news = "removed" // Juju is removing it.
	staying news = "staying" // Juju is not removing it.
	elected news = "elected" // Juju says that it leads.
	briefed news = "briefed" // It has a ruling, or nobody is left to wait for.
)

// next is the one transition of a role. News that does not concern a role leaves
// it as it is. No news deposes a leader, because leadership is not stored: each
// hook starts without it, and asks Juju.
func (r role) next(n news) role {
	type step struct {
		role
		news
	}
	switch (step{r, n}) {
	case step{follower, arrived}, step{earlyLeaver, staying}:
		return newcomer
	case step{leader, arrived}, step{newcomer, elected}:
		return asker
	case step{follower, elected}, step{asker, briefed}:
		return leader
	case step{newcomer, briefed}, step{leaver, staying}:
		return follower
	case step{follower, removed}, step{leader, removed}:
		return leaver
	case step{newcomer, removed}, step{asker, removed}:
		return earlyLeaver
	}
	return r
}

func (r role) elected() bool  { return r == leader || r == asker }
func (r role) leaving() bool  { return r == leaver || r == earlyLeaver }
func (r role) informed() bool { return r == follower || r == leader || r == leaver }

// storedRole is what unit state keeps of a role, which is all but leadership.
type storedRole struct {
	Leaving  bool `json:"leaving,omitempty"`
	Newcomer bool `json:"newcomer,omitempty"`
}

func (r role) stored() storedRole { return storedRole{Leaving: r.leaving(), Newcomer: !r.informed()} }

func (s storedRole) role() role {
	r := follower
	if s.Newcomer {
		r = r.next(arrived)
	}
	if s.Leaving {
		r = r.next(removed)
	}
	return r
}

// The rest of this file finds out the news from Juju.

// learn moves this replica's role.
func (l *Ledger) learn(n news) { l.role = l.role.next(n) }

// arriving reports whether a unit with no stored ledger may have elders to learn
// from. One that is taking over from another charm has none.
func (l *Ledger) arriving() bool {
	refreshed := l.opts.Forget || l.hook.Event.Kind == hooks.UpgradeCharm
	return l.opts.Peers != "" && !refreshed && !strings.HasSuffix(string(l.hook.Unit), "/0")
}

// dying reports whether our own unit is being removed. Juju then sends it
// departed and broken for relations that live on for its siblings.
func (l *Ledger) dying() bool {
	event := l.hook.Event
	marked := event.Kind == hooks.RelationDeparted && event.DepartingUnit == l.hook.Unit
	// These have no marker, and the second is the first hook of a dying unit with storage.
	suspect := event.Kind == hooks.RelationBroken || event.Kind == hooks.StorageDetaching
	if !marked && !suspect && !l.Leaving() {
		return event.Kind == hooks.Remove
	}
	planned, err := l.hook.PlannedUnits()
	if err == nil {
		return !slices.Contains(planned, l.hook.Unit) || event.Kind == hooks.Remove
	}
	// goal-state fails outright once another model's application is gone. Only
	// the marker is left then, and a unit that gets update-status is staying.
	return marked || l.Leaving() && event.Kind != hooks.UpdateStatus
}

// brief ends a newcomer's wait once it has a ruling. It also ends it for an asker
// with no elder, and at update-status, so that peers who never speak do not keep
// a replica out for good.
func (l *Ledger) brief() {
	if l.Informed() {
		return
	}
	if l.ruling != nil || l.hook.Event.Kind == hooks.UpdateStatus || l.role == asker && l.eldest() {
		l.learn(briefed)
	}
	if l.Leader() {
		l.depth = max(l.depth, audit) // It now does the work that leader-elected left undone.
	}
}

// eldest reports whether no unit with a lower number is staying.
func (l *Ledger) eldest() bool {
	planned, err := l.hook.PlannedUnits()
	return err == nil && !slices.ContainsFunc(planned, func(unit hooks.Unit) bool {
		return cmp.Or(cmp.Compare(len(unit), len(l.hook.Unit)), cmp.Compare(unit, l.hook.Unit)) < 0
	})
}
