package harness

import (
	"maps"
	"slices"
	"strconv"

	"github.com/holdfast-ingress/holdfast/hooks"
)

// Unit is a unit of an application, with its agent and its pod.
type Unit struct {
	app    *App
	name   hooks.Unit
	number int
	life   Life
	paused bool

	charm     *charm // lags behind the application's until the pod is replaced
	charmDir  string // of a packed charm, made for the pod's first hook
	stopPod   []func()
	address   string
	ownsAddr  bool // the test chose the address, so a new pod keeps it
	env       map[string]string
	members   []*member
	consuming []*consumer

	state     map[string]string
	stateJSON []byte // state as state-get prints it; nil until asked for
	ports     []string
	status    hooks.Status
	logs      []LogEntry

	agent
	faults []fault
}

// LogEntry is a line of a unit's log.
type LogEntry struct {
	Level   hooks.Level
	Message string
}

// Pause is [App.Pause] for one unit, which goes on leading if it does.
func (u *Unit) Pause() { u.paused = true }

// Resume undoes [Unit.Pause].
func (u *Unit) Resume() { u.paused = false }

func (a *App) addUnit(number int) {
	u := &Unit{
		app: a, name: hooks.Unit(a.name + "/" + strconv.Itoa(number)), number: number,
		life: Alive, status: hooks.Status{Name: statusUnknown},
	}
	a.units = append(a.units, u)
	slices.SortFunc(a.units, func(x, y *Unit) int { return x.number - y.number })
	if a.leader == nil {
		a.lead(u)
	}
	for _, e := range a.ends {
		e.add(u)
	}
	u.startPod()
}

// Name returns the unit's name, such as "shop/0".
func (u *Unit) Name() hooks.Unit { return u.name }

// Life says whether the unit is being removed, or has been.
func (u *Unit) Life() Life { return u.life }

// Status returns the unit's workload status. Until one is set its name is
// "unknown".
func (u *Unit) Status() hooks.Status { return u.status }

// Logs returns what the unit has logged. A packed charm's standard output is
// there at DEBUG, and its standard error at WARNING.
func (u *Unit) Logs() []LogEntry { return slices.Clone(u.logs) }

// Ports returns the ports that the unit has opened, such as "80/tcp".
func (u *Unit) Ports() []string { return slices.Clone(u.ports) }

// State returns a copy of the unit's state.
func (u *Unit) State() map[string]string { return clone(u.state) }

// ReplaceState makes state the whole of the unit's state, and tells no one.
// Nil loses it all.
func (u *Unit) ReplaceState(state map[string]string) {
	if err := checkState(state); err != nil {
		u.app.m.t.Helper()
		u.app.m.t.Fatalf("cannot replace the state of %s: %v", u.name, err)
	}
	u.state, u.stateJSON = maps.Clone(state), nil
}

// Address returns the address of the unit's pod. Each new pod gets another,
// unless [Unit.SetAddress] has chosen one.
func (u *Unit) Address() string { return u.address }

// SetAddress sets the address of the unit's pod, and makes config-changed due
// if that differs.
func (u *Unit) SetAddress(address string) {
	u.reconfigure = u.reconfigure || address != u.address
	u.address, u.ownsAddr = address, true
	u.app.m.changed()
}

// SetEnv adds a variable to the environment of the unit's hooks. A charm in the
// test's process sees it through [hooks.Hook.Getenv].
func (u *Unit) SetEnv(name, value string) {
	if u.env == nil {
		u.env = map[string]string{}
	}
	u.env[name] = value
}

// UpdateStatus makes update-status due on this unit alone.
func (u *Unit) UpdateStatus() {
	u.statusDue = true
	u.app.m.changed()
}

// Remove removes this unit, and lowers the application's scale by one. Of a
// charm with containers, only the last unit can be removed.
func (u *Unit) Remove() {
	t := u.app.m.t
	t.Helper()
	if u.life != Alive {
		t.Fatalf("cannot remove %s: unit is %s", u.name, u.life)
	}
	if len(u.app.charm.containers()) > 0 && u.number != u.app.scale-1 {
		t.Fatalf("cannot remove %s: Kubernetes removes the unit with the highest number", u.name)
	}
	u.life = Dying
	u.app.Scale(u.app.scale - 1)
}

// bury takes the unit out of the model once it has no hook left to run.
func (u *Unit) bury() {
	a := u.app
	u.life = Dead
	u.deletePod()
	a.units = without(a.units, u)
	for _, mem := range slices.Clone(u.members) {
		mem.leave()
		mem.end.members = without(mem.end.members, mem)
	}
	if a.leader == u {
		a.leader = nil
		heirs := slices.DeleteFunc(a.Units(), func(u *Unit) bool { return u.life != Alive })
		if len(heirs) == 0 {
			heirs = a.units
		}
		if len(heirs) > 0 {
			a.lead(heirs[a.m.rand.IntN(len(heirs))])
		}
	}
	a.matchScale()
}

func (u *Unit) leads() bool { return u.app.leader == u }

// clone never returns nil, so that the copy can be written to.
func clone[M ~map[string]string](m M) M {
	if m == nil {
		return M{}
	}
	return maps.Clone(m)
}
