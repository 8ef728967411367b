package harness

import (
	"slices"

	"github.com/holdfast-ingress/holdfast/hooks"
)

// Churn has the unit's pod replaced. The charm gets stop in the old pod, and
// upgrade-charm, config-changed, start and pebble-ready in the new. Skip stop
// with [Unit.SkipHook] for a pod that dies without warning.
//
// A hook that is waiting to be retried runs in the new pod instead of stop,
// upgrade-charm and config-changed.
func (u *Unit) Churn() {
	if u.life == Dead {
		u.app.m.t.Helper()
		u.app.m.t.Fatalf("cannot churn %s: unit is dead", u.name)
	}
	if u.installed && u.retry == nil {
		u.evicted = true
	} else {
		u.replacePod()
	}
	u.app.m.changed()
}

func (u *Unit) replacePod() {
	u.deletePod()
	u.evicted, u.started, u.pebble = false, false, nil
	for _, mem := range u.members {
		mem.cache = nil
		mem.forgotApp = mem.end.rel.life != Alive
	}
	u.startPod()
}

func (u *Unit) startPod() {
	u.charm = u.app.charm
	u.unready = slices.Clone(u.charm.containers())
	if !u.ownsAddr {
		u.address = u.app.m.newAddress()
	}
	for _, start := range u.app.pods {
		if stop := start(u); stop != nil {
			u.stopPod = append(u.stopPod, stop)
		}
	}
}

func (u *Unit) deletePod() {
	stops := u.stopPod
	u.stopPod = nil
	for _, stop := range slices.Backward(stops) {
		stop()
	}
	u.charmDir = ""
}

// PebbleReady makes pebble-ready due, as when a workload container restarts.
// A new pod gets it unasked for each container in the charm's metadata.
func (u *Unit) PebbleReady(container string) {
	u.app.m.t.Helper()
	u.mustHaveContainer(container)
	if !slices.Contains(u.unready, container) {
		u.unready = append(u.unready, container)
	}
	u.app.m.changed()
}

// PebbleNotice makes pebble-custom-notice due. Repeats of a key coalesce.
func (u *Unit) PebbleNotice(container, key string) {
	u.app.m.t.Helper()
	u.raise(hook{kind: hooks.PebbleCustomNotice, subject: container, detail: key})
}

// PebbleCheckFailed makes pebble-check-failed due.
func (u *Unit) PebbleCheckFailed(container, check string) {
	u.app.m.t.Helper()
	u.raise(hook{kind: hooks.PebbleCheckFailed, subject: container, detail: check})
}

// PebbleCheckRecovered makes pebble-check-recovered due.
func (u *Unit) PebbleCheckRecovered(container, check string) {
	u.app.m.t.Helper()
	u.raise(hook{kind: hooks.PebbleCheckRecovered, subject: container, detail: check})
}

func (u *Unit) raise(h hook) {
	u.app.m.t.Helper()
	u.mustHaveContainer(h.subject)
	if h.kind != hooks.PebbleCustomNotice || !slices.Contains(u.pebble, h) {
		u.pebble = append(u.pebble, h)
	}
	u.app.m.changed()
}

func (u *Unit) mustHaveContainer(container string) {
	if u.life == Dead || u.charm.meta != nil && !slices.Contains(u.charm.containers(), container) {
		u.app.m.t.Helper()
		u.app.m.t.Fatalf("cannot raise a Pebble event on %s: it has no container %q", u.name, container)
	}
}
