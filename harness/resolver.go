package harness

import (
	"bytes"
	"slices"

	"github.com/holdfast-ingress/holdfast/hooks"
)

const leaderSettingsChanged hooks.Kind = "leader-settings-changed"

// hook is a hook or an action that is due.
type hook struct {
	kind    hooks.Kind
	subject string // the endpoint, container, storage or action in its name
	detail  string // a notice's key, a check's name or a secret's label

	member  *member // ours, in a relation hook
	remote  *member // nil if it is about the application
	secret  *Secret
	version int // of the bag or secret that it announces
}

func (h hook) name() string {
	switch {
	case h.kind == hooks.Action:
		return h.subject
	case h.subject == "":
		return string(h.kind)
	}
	return h.subject + "-" + string(h.kind)
}

// agent is what a unit has handled. Juju keeps no queue of events: it compares
// this with the model, and picks one hook.
type agent struct {
	idleAt int   // the model's epoch when nothing was due
	retry  *hook // failed, and blocks all others

	installed, started, stopped bool
	evicted                     bool // the pod is about to be replaced
	upgrading                   bool
	attached                    int // how many of the charm's stores

	toldLeader, toldFollower bool

	configSeen  []byte
	trustSeen   bool
	reconfigure bool

	unready   []string // containers that are owed pebble-ready
	pebble    []hook
	statusDue bool
}

// next picks the unit's next hook, in the order of Juju's priorities.
func (u *Unit) next() (hook, bool) {
	if u.retry != nil && u.retry.kind == hooks.LeaderElected && !u.leads() {
		u.retry = nil
	}
	switch {
	case u.retry != nil:
		return *u.retry, true
	case !u.installed && u.life == Dying:
		u.bury()
		return hook{}, false
	case !u.installed:
		return hook{kind: hooks.Install}, true
	case u.stopped:
		return hook{kind: hooks.Remove}, true
	case u.evicted:
		return hook{kind: hooks.Stop}, true
	case u.life == Dying:
		return u.nextDying(), true
	}
	if h, ok := u.nextUrgent(); ok {
		return h, true
	}
	switch {
	case u.upgrading:
		return hook{kind: hooks.UpgradeCharm}, true
	case u.reconfigure || u.trustSeen != u.app.trusted || !bytes.Equal(u.configSeen, u.app.configJSON):
		return hook{kind: hooks.ConfigChanged}, true
	case !u.started:
		return hook{kind: hooks.Start}, true
	}
	if h, ok := u.nextRelation(); ok {
		return h, true
	}
	if len(u.unready) > 0 {
		return hook{kind: hooks.PebbleReady, subject: u.unready[0]}, true
	}
	return hook{kind: hooks.UpdateStatus}, u.statusDue
}

// nextUrgent picks among the hooks that outrank the charm's own life cycle.
func (u *Unit) nextUrgent() (hook, bool) {
	var created choice
	for _, mem := range u.members {
		if mem.end.rel.ending() {
			continue
		}
		if !mem.inScope {
			mem.enter()
		}
		if !mem.created {
			created.offer(u.app.m, mem.hook(hooks.RelationCreated, nil, 0))
		}
	}
	switch {
	case created.offers > 0:
		return created.hook, true
	case u.leads() && !u.toldLeader:
		return hook{kind: hooks.LeaderElected}, true
	case !u.leads() && !u.toldFollower:
		return hook{kind: leaderSettingsChanged}, true
	case len(u.unready) > 0 && !u.upgrading && u.app.m.rand.IntN(3) == 0:
		// The agent polls Pebble, so it may notice it before any hook or after all.
		return hook{kind: hooks.PebbleReady, subject: u.unready[0]}, true
	case len(u.pebble) > 0:
		return u.pebble[0], true
	}
	if h, ok := u.nextSecret(); ok {
		return h, true
	}
	if stores := u.charm.storage(); u.attached < len(stores) && !u.upgrading {
		return hook{kind: hooks.StorageAttached, subject: stores[u.attached]}, true
	}
	return hook{}, false
}

func (u *Unit) nextDying() hook {
	if stores := u.charm.storage(); min(u.attached, len(stores)) > 0 {
		return hook{kind: hooks.StorageDetaching, subject: stores[min(u.attached, len(stores))-1]}
	}
	if h, ok := u.nextRelation(); ok {
		return h
	}
	return hook{kind: hooks.Stop}
}

// nextRelation picks a relation at random, as Juju's map iteration does.
func (u *Unit) nextRelation() (hook, bool) {
	var pick choice
	for _, mem := range slices.Backward(u.members) { // leaving may take it out of the list
		if h, ok := mem.next(); ok {
			pick.offer(u.app.m, h)
		}
	}
	return pick.hook, pick.offers > 0
}

// skim has a unit with no charm complete, on all its relations, any hook that is due and is like
// one that it has completed. Nobody can tell their order, and to pick each would take a scan of all.
func (u *Unit) skim(like hook) {
	if like.member == nil || u.life != Alive {
		return
	}
	for _, mem := range u.members {
		switch {
		case !mem.inScope || mem.end.rel.ending():
		case !mem.created:
			u.complete(mem.hook(hooks.RelationCreated, nil, 0))
		case like.kind != hooks.RelationCreated:
			if h, due := mem.next(); due && (h.kind == hooks.RelationJoined || h.kind == hooks.RelationChanged) {
				u.complete(h)
			}
		}
	}
}

// choice keeps one of the hooks offered to it, each as likely as any other.
type choice struct {
	hook   hook
	offers int
}

func (c *choice) offer(m *Model, h hook) {
	if c.offers++; c.offers == 1 || m.rand.IntN(c.offers) == 0 {
		c.hook = h
	}
}

func (mem *member) hook(kind hooks.Kind, remote *member, version int) hook {
	return hook{kind: kind, subject: mem.end.endpoint, member: mem, remote: remote, version: version}
}

func (mem *member) next() (hook, bool) {
	if !mem.inScope {
		return hook{}, false
	}
	if mem.owed != nil {
		return mem.hook(hooks.RelationChanged, mem.owed, mem.owed.version), true
	}
	leaving := mem.end.rel.ending() || mem.unit.life != Alive
	var departed, joined, changed *member
	for remote := range mem.seen {
		if leaving || !remote.present() {
			departed = first(departed, remote)
		}
	}
	switch other := mem.end.other; {
	case departed != nil:
		return mem.hook(hooks.RelationDeparted, departed, 0), true
	case leaving && mem.end.isPeer():
		mem.leave() // a peer relation is never broken
		return hook{}, false
	case leaving:
		return mem.hook(hooks.RelationBroken, nil, 0), true
	case mem.appSeen != other.version:
		return mem.hook(hooks.RelationChanged, nil, other.version), true
	}
	for _, remote := range mem.end.other.members {
		switch version, seen := mem.seen[remote]; {
		case remote == mem || !remote.present():
		case !seen:
			joined = first(joined, remote)
		case version != remote.version:
			changed = first(changed, remote)
		}
	}
	switch {
	case joined != nil:
		return mem.hook(hooks.RelationJoined, joined, joined.version), true
	case changed != nil:
		return mem.hook(hooks.RelationChanged, changed, changed.version), true
	}
	return hook{}, false
}

// first returns the unit that sorts first as a string. The best so far may be nil.
func first(best, other *member) *member {
	if best == nil || other.alias < best.alias {
		return other
	}
	return best
}

// complete records a hook as handled.
func (u *Unit) complete(h hook) {
	u.retry = nil
	switch h.kind {
	case hooks.Install:
		u.installed = true
	case hooks.LeaderElected:
		u.toldLeader, u.toldFollower = true, true
	case leaderSettingsChanged:
		u.toldFollower = true
	case hooks.UpgradeCharm:
		u.upgrading, u.reconfigure = false, true
	case hooks.ConfigChanged:
		u.completeConfig()
	case hooks.Start:
		u.started = true
	case hooks.UpdateStatus:
		u.statusDue = false
	case hooks.StorageAttached:
		u.attached++
	case hooks.StorageDetaching:
		u.attached--
	case hooks.PebbleReady:
		u.unready = without(u.unready, h.subject)
	case hooks.PebbleCustomNotice, hooks.PebbleCheckFailed, hooks.PebbleCheckRecovered:
		if i := slices.Index(u.pebble, h); i >= 0 {
			u.pebble = slices.Delete(u.pebble, i, i+1)
		}
	case hooks.SecretChanged:
		u.consumerOf(h.secret).told = h.version
	case hooks.SecretRemove:
		h.secret.revisions[h.version-1].announced = true
	case hooks.Stop:
		u.completeStop()
	case hooks.Remove:
		u.bury()
	default:
		h.member.complete(h)
	}
}

func (u *Unit) completeConfig() {
	u.configSeen, u.trustSeen, u.reconfigure = u.app.configJSON, u.app.trusted, false
	keys := u.app.jujuKeys()
	for _, mem := range u.members {
		if mem.inScope && mem.store(merged(mem.bag, keys)) {
			u.app.m.changed()
		}
	}
}

func (u *Unit) completeStop() {
	u.status = hooks.Maintenance("")
	if u.evicted {
		u.replacePod()
	} else if u.life == Dying && !slices.ContainsFunc(u.members, func(mem *member) bool { return mem.inScope }) {
		u.stopped = true
		return
	}
	u.upgrading = true
}

func (mem *member) complete(h hook) {
	switch {
	case h.kind == hooks.RelationCreated:
		mem.created = true
	case h.kind == hooks.RelationBroken:
		mem.leave()
	case h.kind == hooks.RelationDeparted:
		delete(mem.seen, h.remote)
		delete(mem.cache, h.remote)
	case h.kind == hooks.RelationJoined:
		mem.seen[h.remote], mem.owed = h.version, h.remote
	case h.remote != nil:
		mem.seen[h.remote], mem.owed = h.version, nil
	default:
		mem.appSeen = h.version
	}
}

// fail records that a hook failed, so that it runs again.
func (u *Unit) fail(h hook) {
	switch h.kind {
	case hooks.PebbleReady: // raised afresh by the next poll
	case hooks.PebbleCustomNotice, hooks.PebbleCheckFailed, hooks.PebbleCheckRecovered:
		u.complete(h) // Juju drops these
	default:
		u.retry = &h
	}
}
