package fake

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/holdfast-ingress/holdfast/charm/internal/keeper"
	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/charm/internal/pod"
	"github.com/holdfast-ingress/holdfast/charm/internal/supervisor"
	"github.com/holdfast-ingress/holdfast/charm/internal/traefikapi"
	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/workload"
)

// poison marks a dynamic configuration that the fake Traefik refuses whole, as
// the real one does for one field that it does not know.
const (
	Poison        = "poison"
	PoisonRefusal = "field not found, node: " + Poison
)

// These are the paths of Traefik's two files.
var (
	DynamicFile = pod.Pod{}.DynamicFile()
	StaticFile  = pod.Pod{}.StaticFile()
)

var errPebbleDied = errors.New("cannot communicate with server: connection refused")

// Container is a unit's workload container, with its Pebble and its Traefik.
type Container struct {
	Unit    *harness.Unit
	Release string

	Files   map[string][]byte
	Planned workload.Layer
	Started map[string]workload.Service // each as it was started

	// What Traefik has loaded, which is nothing while it is down.
	Static, Loaded []byte
	// RawData is the API's account of that. Unset, it shows nothing.
	RawData string
	view    *Served

	// Failing, if set, is why no new Traefik comes up. Taken are ports that others have.
	Failing string
	Taken   []supervisor.Port
	// The supervisor's own.
	held    bool
	failure string
	ports   []supervisor.Port
	cpu     time.Duration

	Writes   int // changes to files and to the plan, a trial's included
	Restarts int // starts of Traefik, the first included
	Orders   int // for a static configuration
	Trials   int
	Asks     int // requests of its API
	Blanks   int // times that the charm has emptied or removed the dynamic file

	Absent    bool // Pebble does not answer; what it started runs on
	Deaf      bool // Traefik misses changes to its file until it restarts
	Slow      bool // its API shows nothing the next time that it is asked
	Working   bool // it uses the processor
	callsLeft int  // if positive, the call that brings it to zero finds Pebble absent
}

func newContainer(u *harness.Unit) *Container {
	return &Container{Unit: u, Release: "3.7.1", Files: map[string][]byte{}, Started: map[string]workload.Service{}}
}

// Replace is a new container on the same storage.
func (c *Container) Replace() {
	maps.DeleteFunc(c.Files, func(name string, _ []byte) bool { return !strings.HasPrefix(name, "/opt/traefik/") })
	c.Crash()
	c.Revive()
	c.Planned, c.Started = workload.Layer{}, map[string]workload.Service{}
}

// DieAfter lets Pebble answer that many more calls.
func (c *Container) DieAfter(calls int) { c.callsLeft = calls + 1 }

// Revive has Pebble answer again. No hook tells the charm.
func (c *Container) Revive() { c.Absent, c.callsLeft = false, 0 }

// Crash stops Traefik and its supervisor until something starts them.
func (c *Container) Crash() {
	delete(c.Started, keeper.TraefikService)
	c.Static, c.Loaded, c.Deaf = nil, nil, false
	c.held, c.failure, c.ports = false, "", nil
}

// Tamper changes a file behind the charm's back. Nil loses the file.
func (c *Container) Tamper(name string, content []byte) {
	if c.Files[name] = content; content == nil {
		delete(c.Files, name)
	}
	if name == DynamicFile {
		c.reload()
	}
}

// Serving reports whether Traefik is up.
func (c *Container) Serving() bool { return c.Static != nil }

func (c *Container) reload() {
	if file := c.Files[DynamicFile]; c.Serving() && !c.Deaf && !c.held && refusalOf(file) == "" {
		c.Loaded = file
	}
}

// withoutNotes returns what Traefik sees of a dynamic file.
func withoutNotes(file []byte) []byte {
	for bytes.HasPrefix(file, []byte("#")) {
		_, file, _ = bytes.Cut(file, []byte("\n"))
	}
	return file
}

func refusalOf(file []byte) string {
	switch body := withoutNotes(file); {
	case bytes.Contains(body, []byte(Poison)):
		return PoisonRefusal
	case len(body) > 0 && !json.Valid(body):
		return "yaml: did not find expected node content"
	}
	return ""
}

func (c *Container) answer() error {
	if c.callsLeft > 0 {
		c.callsLeft--
		c.Absent = c.Absent || c.callsLeft == 0
	}
	if c.Absent {
		return errPebbleDied
	}
	return nil
}

// do makes a call that returns nothing.
func (c *Container) do(call func()) error {
	err := c.answer()
	if err == nil {
		call()
	}
	return err
}

// Read implements [keeper.Container].
func (c *Container) Read(name string) ([]byte, error) {
	if err := c.answer(); err != nil {
		return nil, err
	}
	content, ok := c.Files[name]
	if !ok {
		return nil, fs.ErrNotExist
	}
	return content, nil
}

// List implements [keeper.Container].
func (c *Container) List(dir string) (names []string, _ error) {
	if err := c.answer(); err != nil {
		return nil, err
	}
	for name := range c.Files {
		if path.Dir(name) == dir {
			names = append(names, path.Base(name))
		}
	}
	if slices.Sort(names); names == nil {
		return nil, fs.ErrNotExist
	}
	return names, nil
}

// Write implements [keeper.Container].
func (c *Container) Write(name string, content []byte) error {
	return c.do(func() {
		c.Writes++
		c.change(name, append([]byte{}, content...))
	})
}

func (c *Container) change(name string, content []byte) {
	if c.Tamper(name, content); name == DynamicFile && len(withoutNotes(content)) == 0 {
		c.Blanks++
	}
}

// Install implements [keeper.Container].
func (c *Container) Install(name string) error {
	return c.do(func() {
		if c.Files[name] == nil {
			c.Writes++
			c.Files[name] = []byte("the charm's binary")
		}
	})
}

// Remove implements [keeper.Container].
func (c *Container) Remove(root string) error {
	return c.do(func() {
		c.Writes++
		for name := range c.Files {
			if name == root || strings.HasPrefix(name, root+"/") {
				c.change(name, nil)
			}
		}
	})
}

// Plan implements [keeper.Container].
func (c *Container) Plan() (workload.Layer, error) { return c.Planned, c.answer() }

// AddLayer implements [keeper.Container].
func (c *Container) AddLayer(layer workload.Layer) error {
	return c.do(func() {
		c.Writes++
		c.Planned = workload.Layer{
			Services:   overlaid(c.Planned.Services, layer.Services),
			Checks:     overlaid(c.Planned.Checks, layer.Checks),
			LogTargets: overlaid(c.Planned.LogTargets, layer.LogTargets),
		}
	})
}

// overlaid returns a new map, which leaves a plan that was handed out as it was.
func overlaid[M ~map[string]V, V any](under, over M) M {
	both := M{}
	maps.Copy(both, under)
	maps.Copy(both, over)
	return both
}

// Running implements [keeper.Container].
func (c *Container) Running() ([]string, error) {
	return slices.Sorted(maps.Keys(c.Started)), c.answer()
}

// Replan implements [keeper.Container].
func (c *Container) Replan() error {
	return c.do(func() {
		for name, planned := range c.Planned.Services {
			if started, up := c.Started[name]; up && !reflect.DeepEqual(started, planned) || !up && planned.Startup == "enabled" {
				c.start(name)
			}
		}
	})
}

// Restart implements [keeper.Container].
func (c *Container) Restart(name string) error { return c.do(func() { c.start(name) }) }

// Start implements [keeper.Container].
func (c *Container) Start(name string) error {
	return c.do(func() {
		if _, up := c.Started[name]; !up {
			c.start(name)
		}
	})
}

func (c *Container) start(name string) {
	if name == keeper.TraefikService {
		if c.Crash(); c.Files[lastGoodFile] != nil {
			c.handOver(c.Files[lastGoodFile], false)
		}
	}
	c.Started[name] = c.Planned.Services[name]
}

// Version implements [keeper.Container].
func (c *Container) Version() (string, error) { return c.Release, c.answer() }

// API knows the raw data, and whether a middleware is loaded.
func (c *Container) API(apiPath string, _ time.Duration) ([]byte, error) {
	c.Asks++
	name := strings.TrimSuffix(path.Base(apiPath), "@file")
	switch {
	case !c.Serving():
		return nil, errors.New("connection refused")
	case c.Slow:
		c.Slow = false
	case apiPath == traefikapi.RawDataPath && c.RawData != "":
		return []byte(c.RawData), nil
	case apiPath == traefikapi.RawDataPath, bytes.Contains(withoutNotes(c.Loaded), []byte(`"`+name+`":`)):
		return []byte("{}"), nil
	}
	return nil, errors.New("its API answers 404 Not Found")
}

// Try implements [keeper.Container].
func (c *Container) Try(prepare func(apiAddress string) (keeper.Trial, error)) (string, error) {
	trial, err := prepare("127.0.0.1:40000")
	if err == nil {
		err = c.answer()
	}
	if err != nil {
		return "", err
	}
	c.Trials++
	file := c.Files[path.Dir(trial.StaticFile)+"/dynamic.yaml"]
	if bytes.Contains(file, []byte(Stalls)) {
		return "", plan.ErrStalled
	}
	return refusalOf(file), nil
}

// Stalls is a word that makes the trial of a configuration run out of time.
const Stalls = "molasses"
