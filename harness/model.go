package harness

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/holdfast-ingress/holdfast/hooks"
)

// T is the part of [testing.T] that a model needs. Fatalf must not return.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
	Logf(format string, args ...any)
	Failed() bool
	Cleanup(func())
}

// Life is how far an application, unit or relation is from being removed.
type Life string

// The stages of life.
const (
	Alive Life = "alive"
	Dying Life = "dying" // asked to go, with hooks still to run
	Dead  Life = "dead"  // removed from the model
)

// Model is a Juju model, and the agents of all its units.
type Model struct {
	t    T
	name string
	juju string // its version
	seed uint64
	rand *rand.Rand

	apps      []*App
	relations []*Relation // by id, dead ones included
	secrets   []*Secret
	addresses int // how many have been handed out

	runs      []Run
	observers []func(Run)
	running   bool

	// epoch counts the changes that may make a hook due, so that a unit found
	// idle is not asked again until there is one.
	epoch int
	awake []*Unit // Step's scratch space

	dir   string // for packed charms, storage and resources, made on first use
	tools string // where their hook tools are
}

// ModelOption is an option of [NewModel].
type ModelOption func(*Model)

// Seed sets the seed that picks among the orders in which Juju may run hooks.
// The default is the environment's HARNESS_SEED, or else 1.
func Seed(seed uint64) ModelOption { return func(m *Model) { m.seed = seed } }

// JujuVersion sets the version that charms are told, which is 3.6.9 by default.
// The model behaves as Juju 3.6 whatever it says.
func JujuVersion(version string) ModelOption { return func(m *Model) { m.juju = version } }

// NewModel returns an empty model. If the test fails, the model logs its seed
// and its last hooks.
func NewModel(t T, name string, options ...ModelOption) *Model {
	t.Helper()
	m := &Model{t: t, name: name, juju: "3.6.9", seed: 1, epoch: 1}
	if text := os.Getenv("HARNESS_SEED"); text != "" {
		var err error
		if m.seed, err = strconv.ParseUint(text, 10, 64); err != nil {
			t.Fatalf("cannot read HARNESS_SEED: %v", err)
		}
	}
	for _, option := range options {
		option(m)
	}
	m.rand = rand.New(rand.NewPCG(m.seed, 0))
	t.Cleanup(m.destroy)
	return m
}

func (m *Model) destroy() {
	if m.t.Failed() {
		m.t.Logf("model %s, seed %d, last hooks:%s", m.name, m.seed, m.lastRuns(20))
	}
	for _, app := range m.apps {
		for _, u := range app.units {
			u.deletePod()
		}
	}
	if m.dir != "" {
		if err := os.RemoveAll(m.dir); err != nil {
			m.t.Logf("cannot remove the files of model %s: %v", m.name, err)
		}
	}
}

// Name returns the model's name.
func (m *Model) Name() string { return m.name }

// UUID returns the model's UUID, which follows from its name.
func (m *Model) UUID() string { return modelUUID(m.name) }

func modelUUID(name string) string {
	sum := sha256.Sum256([]byte(name))
	sum[6], sum[8] = sum[6]&0x0f|0x40, sum[8]&0x3f|0x80 // version 4, as charm libraries insist
	return fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
}

// Settle runs hooks until none is due. It fails the test if they never stop,
// or if one fails other than by an injected fault.
func (m *Model) Settle() {
	m.t.Helper()
	// A model that loops runs some hook again and again on one unit, where a large one runs
	// many hooks a few times each.
	type sameHook struct {
		unit, remote hooks.Unit
		name         string
		relation     int
	}
	repeats := map[sameHook]int{}
	for m.Step() {
		run := &m.runs[len(m.runs)-1]
		key := sameHook{run.Unit, run.Event.RemoteUnit, run.Event.Name, run.Event.Relation.ID}
		repeats[key]++
		if n := repeats[key]; n%fewRepeats == 0 && n > m.mostRepeats() {
			m.t.Fatalf("cannot settle: hooks are still due after %s has run %d times (seed %d):%s", run, n, m.seed, m.lastRuns(8))
		}
	}
}

const fewRepeats = 100

// mostRepeats lets a hook answer many changes of each bag in the model.
func (m *Model) mostRepeats() int {
	bags := 0
	for _, app := range m.apps {
		bags += (1 + len(app.ends)) * (1 + len(app.units))
	}
	return 2*fewRepeats + 10*bags
}

// Step runs one hook that is due, and reports whether there was one.
func (m *Model) Step() bool {
	for {
		u, h := m.due()
		if u == nil {
			return false
		}
		if !u.charm.runs() {
			u.complete(h)
			u.skim(h)
			continue
		}
		logged := len(u.logs)
		if run, expected := u.runHook(h); run.Err != nil && !expected {
			m.t.Helper()
			m.t.Fatalf("cannot run %s (seed %d): %v%s", run, m.seed, run.Err, logText(u.logs[logged:]))
		}
		return true
	}
}

func logText(entries []LogEntry) string {
	var text strings.Builder
	for _, entry := range entries {
		fmt.Fprintf(&text, "\n\t%s %s", entry.Level, entry.Message)
	}
	return text.String()
}

// crowd is how many of one application's units take part in the draw for the next hook. If all
// did, each unit of a large application would hear of each write of a lone one, one by one.
const crowd = 8

// due picks a unit that has a hook to run.
func (m *Model) due() (*Unit, hook) {
	for {
		epoch := m.epoch
		awake := m.awake[:0]
		for _, app := range m.apps {
			awake = app.appendAwake(awake)
		}
		m.awake = awake
		drawn := len(awake)
		for len(awake) > 0 {
			i, last := m.rand.IntN(len(awake)), len(awake)-1
			u := awake[i]
			if h, ok := u.next(); ok {
				return u, h
			}
			u.idleAt = epoch
			awake[i] = awake[last]
			awake = awake[:last]
		}
		if m.epoch == epoch && drawn == 0 { // Looking may itself have changed something.
			return nil, hook{}
		}
	}
}

// appendAwake adds up to a crowd of the units that may have a hook due.
func (a *App) appendAwake(awake []*Unit) []*Unit {
	first, most := 0, len(awake)+crowd
	if len(a.units) > crowd {
		first = a.m.rand.IntN(len(a.units))
	}
	for i := 0; i < len(a.units) && len(awake) < most && !a.paused; i++ {
		if u := a.units[(first+i)%len(a.units)]; !u.paused && u.idleAt != a.m.epoch {
			awake = append(awake, u)
		}
	}
	return awake
}

func (m *Model) changed() { m.epoch++ }

// UpdateStatus makes update-status due on every unit, as if its timer ran out.
func (m *Model) UpdateStatus() {
	for _, app := range m.apps {
		for _, u := range app.units {
			u.UpdateStatus()
		}
	}
}

// Observe has f called after every hook and action, once its writes have been
// committed or discarded.
func (m *Model) Observe(f func(Run)) { m.observers = append(m.observers, f) }

// Runs returns every hook and action so far, oldest first.
func (m *Model) Runs() []Run { return slices.Clone(m.runs) }

func (m *Model) record(run Run) {
	m.runs = append(m.runs, run)
	for _, observe := range m.observers {
		observe(run)
	}
}

func (m *Model) lastRuns(n int) string {
	var text strings.Builder
	for _, run := range m.runs[max(0, len(m.runs)-n):] {
		fmt.Fprintf(&text, "\n\t%s", run)
		for _, write := range run.Writes {
			fmt.Fprintf(&text, "; wrote %s", write)
		}
		if run.Err != nil {
			fmt.Fprintf(&text, "; failed: %v", run.Err)
		}
	}
	return text.String()
}

// newAddress returns an address that is unique in the model. It is on loopback
// so that a charm which dials it reaches no other machine.
func (m *Model) newAddress() string {
	m.addresses++
	return fmt.Sprintf("127.1.%d.%d", m.addresses/250%256, m.addresses%250+1)
}

func without[E comparable](list []E, gone E) []E {
	return slices.DeleteFunc(list, func(e E) bool { return e == gone })
}
