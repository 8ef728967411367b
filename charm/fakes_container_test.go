package charm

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

	"github.com/holdfast-ingress/holdfast/charm/internal/pod"
	"github.com/holdfast-ingress/holdfast/charm/internal/workload"
	"github.com/holdfast-ingress/holdfast/harness"
)

// poison marks a dynamic configuration that the fake Traefik refuses whole, as
// the real one does for one field that it does not know.
const (
	poison        = "poison"
	poisonRefusal = "field not found, node: " + poison
)

var (
	dynamicFile = pod.Pod{}.DynamicFile()
	staticFile  = pod.Pod{}.StaticFile()

	errPebbleDied = errors.New("cannot communicate with server: connection refused")
)

// fakeContainer is a unit's workload container, with its Pebble and its Traefik.
type fakeContainer struct {
	unit    *harness.Unit
	version string

	files   map[string][]byte
	plan    workload.Plan
	running map[string]workload.Service // each as it was started

	// What Traefik has loaded, which is nothing while it is down.
	static, loaded []byte
	// rawData is the API's account of that. Unset, it shows nothing.
	rawData string

	writes   int // changes to files and to the plan, a trial's included
	restarts int // starts of Traefik, the first included
	trials   int
	blanks   int // times that the charm has emptied or removed the dynamic file

	absent    bool // Pebble does not answer; what it started runs on
	deaf      bool // Traefik misses changes to its file until it restarts
	slow      bool // its API shows nothing the next time that it is asked
	callsLeft int  // if positive, the call that brings it to zero finds Pebble absent
}

func newContainer(u *harness.Unit) *fakeContainer {
	return &fakeContainer{unit: u, version: "3.7.1", files: map[string][]byte{}, running: map[string]workload.Service{}}
}

// replace is a new container on the same storage.
func (c *fakeContainer) replace() {
	maps.DeleteFunc(c.files, func(name string, _ []byte) bool { return !strings.HasPrefix(name, "/opt/traefik/") })
	c.crash()
	c.revive()
	c.plan, c.running = workload.Plan{}, map[string]workload.Service{}
}

// dieAfter lets Pebble answer that many more calls.
func (c *fakeContainer) dieAfter(calls int) { c.callsLeft = calls + 1 }

// revive has Pebble answer again. No hook tells the charm.
func (c *fakeContainer) revive() { c.absent, c.callsLeft = false, 0 }

// crash stops Traefik until something starts it.
func (c *fakeContainer) crash() {
	delete(c.running, workload.TraefikService)
	c.static, c.loaded, c.deaf = nil, nil, false
}

// tamper changes a file behind the charm's back. Nil loses the file.
func (c *fakeContainer) tamper(name string, content []byte) {
	if c.files[name] = content; content == nil {
		delete(c.files, name)
	}
	if name == dynamicFile && c.serving() && !c.deaf {
		c.load()
	}
}

// serving reports whether Traefik is up.
func (c *fakeContainer) serving() bool {
	_, up := c.running[workload.TraefikService]
	return up
}

func (c *fakeContainer) load() {
	if file := c.files[dynamicFile]; refusalOf(file) == "" {
		c.loaded = file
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
	case bytes.Contains(body, []byte(poison)):
		return poisonRefusal
	case len(body) > 0 && !json.Valid(body):
		return "yaml: did not find expected node content"
	}
	return ""
}

func (c *fakeContainer) answer() error {
	if c.callsLeft > 0 {
		c.callsLeft--
		c.absent = c.absent || c.callsLeft == 0
	}
	if c.absent {
		return errPebbleDied
	}
	return nil
}

// do makes a call that returns nothing.
func (c *fakeContainer) do(call func()) error {
	err := c.answer()
	if err == nil {
		call()
	}
	return err
}

func (c *fakeContainer) Read(name string) ([]byte, error) {
	if err := c.answer(); err != nil {
		return nil, err
	}
	content, ok := c.files[name]
	if !ok {
		return nil, fs.ErrNotExist
	}
	return content, nil
}

func (c *fakeContainer) List(dir string) (names []string, _ error) {
	if err := c.answer(); err != nil {
		return nil, err
	}
	for name := range c.files {
		if path.Dir(name) == dir {
			names = append(names, path.Base(name))
		}
	}
	if slices.Sort(names); names == nil {
		return nil, fs.ErrNotExist
	}
	return names, nil
}

func (c *fakeContainer) Write(name string, content []byte) error {
	return c.do(func() {
		c.writes++
		c.change(name, append([]byte{}, content...))
	})
}

func (c *fakeContainer) change(name string, content []byte) {
	if c.tamper(name, content); name == dynamicFile && len(withoutNotes(content)) == 0 {
		c.blanks++
	}
}

func (c *fakeContainer) Install(name string) error {
	return c.do(func() {
		if c.files[name] == nil {
			c.writes++
			c.files[name] = []byte("the charm's binary")
		}
	})
}

func (c *fakeContainer) Remove(root string) error {
	return c.do(func() {
		c.writes++
		for name := range c.files {
			if name == root || strings.HasPrefix(name, root+"/") {
				c.change(name, nil)
			}
		}
	})
}

func (c *fakeContainer) Plan() (workload.Plan, error) { return c.plan, c.answer() }

func (c *fakeContainer) AddLayer(layer workload.Plan) error {
	return c.do(func() {
		c.writes++
		c.plan = workload.Plan{
			Services:   overlaid(c.plan.Services, layer.Services),
			Checks:     overlaid(c.plan.Checks, layer.Checks),
			LogTargets: overlaid(c.plan.LogTargets, layer.LogTargets),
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

func (c *fakeContainer) Running() ([]string, error) {
	return slices.Sorted(maps.Keys(c.running)), c.answer()
}

func (c *fakeContainer) Replan() error {
	return c.do(func() {
		for name, planned := range c.plan.Services {
			if started, up := c.running[name]; up && !reflect.DeepEqual(started, planned) || !up && planned.Startup == "enabled" {
				c.start(name)
			}
		}
	})
}

func (c *fakeContainer) Restart(name string) error { return c.do(func() { c.start(name) }) }

func (c *fakeContainer) Start(name string) error {
	return c.do(func() {
		if _, up := c.running[name]; !up {
			c.start(name)
		}
	})
}

func (c *fakeContainer) start(name string) {
	if name == workload.TraefikService {
		c.crash()
		c.restarts++
		c.static = c.files[staticFile]
		c.load()
	}
	c.running[name] = c.plan.Services[name]
}

func (c *fakeContainer) Version() (string, error) { return c.version, c.answer() }

// API knows the raw data, and whether a middleware is loaded.
func (c *fakeContainer) API(apiPath string, _ time.Duration) ([]byte, error) {
	name := strings.TrimSuffix(path.Base(apiPath), "@file")
	switch {
	case !c.serving():
		return nil, errors.New("connection refused")
	case c.slow:
		c.slow = false
	case apiPath == workload.RawDataPath && c.rawData != "":
		return []byte(c.rawData), nil
	case apiPath == workload.RawDataPath, bytes.Contains(withoutNotes(c.loaded), []byte(`"`+name+`":`)):
		return []byte("{}"), nil
	}
	return nil, errors.New("its API answers 404 Not Found")
}

func (c *fakeContainer) Try(prepare func(apiAddress string) (workload.Trial, error)) (string, error) {
	trial, err := prepare("127.0.0.1:40000")
	if err == nil {
		err = c.answer()
	}
	if err != nil {
		return "", err
	}
	c.trials++
	return refusalOf(c.files[path.Dir(trial.StaticFile)+"/dynamic.yaml"]), nil
}
