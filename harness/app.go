package harness

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/holdfast-ingress/holdfast/hooks"
)

// App is a deployed application.
type App struct {
	m         *Model
	name      string
	model     string
	modelUUID string
	address   string // of Juju's Service for it
	charm     *charm
	pods      []func(*Unit) func()
	resources map[string][]byte
	fakeTools map[string]func(Call) (string, error)

	life    Life
	paused  bool
	scale   int
	units   []*Unit // those not dead, by number
	leader  *Unit
	secrets []*Secret // that it or its units own
	ends    []*end    // of its relations that are not dead

	settings Config // what the operator set
	config   Config // the same over the defaults
	// configJSON is config as config-get prints it, and is what tells a unit
	// that config-changed is due.
	configJSON []byte
	trusted    bool

	status  hooks.Status
	version string
}

const statusUnknown hooks.StatusName = "unknown"

var appName = regexp.MustCompile(`^[a-z][a-z0-9]*(-[a-z0-9]*[a-z][a-z0-9]*)*$`)

// Deploy adds an application whose charm runs in this process. Unit 0 leads.
// With a nil charm no hook runs, and the test writes the databags.
func (m *Model) Deploy(name string, charm func(*hooks.Hook) error, options ...Option) *App {
	m.t.Helper()
	return m.deploy(name, function(charm), gather(options))
}

func function(fn func(*hooks.Hook) error) *charm { return &charm{fn: fn} }

// DeployPacked adds an application from a .charm file or an unpacked charm's
// directory. Its dispatch runs as a process, with the hook tools on its PATH.
// The first use on a machine builds those with the go command.
func (m *Model) DeployPacked(name, path string, options ...Option) *App {
	m.t.Helper()
	c, err := m.unpack(path)
	if err != nil {
		m.t.Fatalf("cannot deploy %s: %v", name, err)
	}
	return m.deploy(name, c, gather(options))
}

func (m *Model) deploy(name string, c *charm, d deployment) *App {
	m.t.Helper()
	if !appName.MatchString(name) {
		m.t.Fatalf("cannot deploy %q: invalid application name", name)
	}
	if m.app(name) != nil {
		m.t.Fatalf("cannot deploy %s: application already exists", name)
	}
	if err := d.describe(c); err != nil {
		m.t.Fatalf("cannot deploy %s: %v", name, err)
	}
	a := &App{
		m: m, name: name, model: cmp.Or(d.model, m.name), address: m.newAddress(),
		charm: c, pods: d.pods, life: Alive, status: hooks.Status{Name: statusUnknown},
	}
	a.modelUUID = modelUUID(a.model)
	m.apps = append(m.apps, a)
	a.applySettings(Config{})
	a.matchPeers()
	if d.units == nil {
		a.Scale(1)
	} else {
		a.Scale(*d.units)
	}
	return a
}

func (m *Model) app(name string) *App {
	for _, a := range m.apps {
		if a.name == name {
			return a
		}
	}
	return nil
}

// Name returns the application's name.
func (a *App) Name() string { return a.name }

// Life says whether the application is being removed, or has been.
func (a *App) Life() Life { return a.life }

// Status returns what the leader last set for the application. Until then its
// name is "unknown".
func (a *App) Status() hooks.Status { return a.status }

// WorkloadVersion returns what a unit last set as the workload's version.
func (a *App) WorkloadVersion() string { return a.version }

// Units returns the application's units by number, dying ones included.
func (a *App) Units() []*Unit { return slices.Clone(a.units) }

// Unit returns the unit with this number.
func (a *App) Unit(number int) *Unit {
	u := a.unit(number)
	if u == nil {
		a.m.t.Helper()
		a.m.t.Fatalf("cannot find unit %s/%d", a.name, number)
	}
	return u
}

func (a *App) unit(number int) *Unit {
	for _, u := range a.units {
		if u.number == number {
			return u
		}
	}
	return nil
}

// Leader returns the unit that leads, or nil if there are no units.
func (a *App) Leader() *Unit { return a.leader }

// Elect makes the unit with this number the leader. No hook tells the old one.
func (a *App) Elect(number int) {
	a.m.t.Helper()
	u := a.Unit(number)
	if u.life != Alive {
		a.m.t.Fatalf("cannot elect %s: unit is %s", u.name, u.life)
	}
	a.lead(u)
}

func (a *App) lead(u *Unit) {
	if u != a.leader {
		a.leader, u.toldLeader = u, false
		a.m.changed()
	}
}

// Scale sets the number of units. As on Kubernetes, the highest numbers go
// first and are used again: a new unit waits for a dying one of its name to
// finish. A dying leader leads until its last hook has run.
func (a *App) Scale(n int) {
	a.m.t.Helper()
	a.mustBeAlive("scale")
	if n < 0 {
		a.m.t.Fatalf("cannot scale %s: %d is not a number of units", a.name, n)
	}
	a.scale = n
	a.matchScale()
}

func (a *App) matchScale() {
	alive, number := 0, 0
	for _, u := range a.units {
		switch {
		case u.life != Alive:
		case alive == a.scale:
			u.life = Dying
		default:
			alive, number = alive+1, u.number+1
		}
	}
	for ; alive < a.scale && a.unit(number) == nil; alive, number = alive+1, number+1 {
		a.addUnit(number)
	}
	if a.life == Dying && len(a.units) == 0 {
		a.life = Dead
		a.m.apps = without(a.m.apps, a)
	}
	a.m.changed()
}

// Remove removes the application with its units and relations.
func (a *App) Remove() {
	a.m.t.Helper()
	a.mustBeAlive("remove")
	a.life, a.scale = Dying, 0
	for _, e := range slices.Clone(a.ends) {
		e.rel.destroy()
	}
	a.matchScale()
}

// Pause holds back the application's hooks, as if its agents were slow.
func (a *App) Pause() { a.paused = true }

// Resume undoes [App.Pause]. What happened meanwhile coalesces.
func (a *App) Resume() { a.paused = false }

// Refresh replaces the charm, and with it every pod: the old charm gets stop,
// and the new one upgrade-charm, config-changed, start and pebble-ready. The
// application keeps its metadata unless an option gives other.
//
// To test what a charm inherits, deploy with no charm, write what its
// predecessor would have left, settle, and refresh.
func (a *App) Refresh(charm func(*hooks.Hook) error, options ...Option) {
	a.m.t.Helper()
	c, d := function(charm), gather(options)
	if d.metadata == nil {
		c.meta, c.peers = a.charm.meta, a.charm.peers
	}
	a.refresh(c, d)
}

// RefreshPacked is [App.Refresh] to a packed charm.
func (a *App) RefreshPacked(path string) {
	a.m.t.Helper()
	c, err := a.m.unpack(path)
	if err != nil {
		a.m.t.Fatalf("cannot refresh %s: %v", a.name, err)
	}
	a.refresh(c, deployment{})
}

func (a *App) refresh(c *charm, d deployment) {
	a.m.t.Helper()
	a.mustBeAlive("refresh")
	if err := a.checkRefresh(c, d); err != nil {
		a.m.t.Fatalf("cannot refresh %s: %v", a.name, err)
	}
	a.charm = c
	if c.meta != nil {
		a.settings = Config(c.meta.config.FilterSettings(map[string]any(a.settings)))
	}
	a.applySettings(a.settings)
	a.matchPeers()
	for _, u := range a.units {
		u.Churn()
	}
}

func (a *App) checkRefresh(c *charm, d deployment) error {
	if d.units != nil || d.model != "" || d.pods != nil {
		return errors.New("only the options CharmDir and Peer apply")
	}
	if err := d.describe(c); err != nil || c.meta == nil {
		return err
	}
	old := a.charm.meta
	if old != nil && !slices.Equal(old.storage, c.meta.storage) {
		return errors.New("storage cannot change on Kubernetes")
	}
	for _, e := range a.ends {
		if e.isPeer() {
			continue
		}
		now, ok := c.meta.endpoints[e.endpoint]
		if ok && old != nil {
			was := old.endpoints[e.endpoint]
			ok = was.Role == now.Role && was.Interface == now.Interface
		}
		if !ok {
			return fmt.Errorf("would break relation %q", e.rel)
		}
	}
	return nil
}

func (a *App) mustBeAlive(verb string) {
	if a.life != Alive {
		a.m.t.Helper()
		a.m.t.Fatalf("cannot %s %s: application is %s", verb, a.name, a.life)
	}
}
