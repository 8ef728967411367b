// Package workloadtest fakes a workload's container for package harness.
//
// Each pod gets a stand-in for Pebble that speaks Pebble's protocol, so it also
// serves a packed charm. Layers are checked and combined by Pebble's own code.
// Files are kept in a folder, and are lost with the pod unless the charm's
// metadata mounts storage there. Services only pretend to run, unless their
// program is in [Fake.Programs]. Checks pass until the test fails them.
//
// [Pebble] is the same fake with no protocol in front of it and its files in memory,
// for tests that run very many hooks.
package workloadtest

import (
	"errors"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/internal/fakepebble"
	"github.com/holdfast-ingress/holdfast/workload"
	"github.com/holdfast-ingress/holdfast/workload/internal/socket"
)

// A Fake is one of a charm's containers, in all the pods of an application.
type Fake struct {
	// Exec answers the commands whose program is not in Programs. For a command
	// that fails, it returns a [*workload.ExitError]. If it is nil, the image has
	// no such program.
	Exec func(workload.Command) (stdout []byte, err error)
	// Programs gives the path on this machine of each program, by its name in the
	// container, that commands and services are really to run. Each argument that
	// is an absolute path is moved to its [Container.Path].
	Programs map[string]string

	t          harness.T
	name       string
	containers map[*harness.Unit]*Container
}

// New returns a fake of the container that has this name in metadata.yaml.
func New(t harness.T, name string) *Fake {
	return &Fake{t: t, name: name, containers: map[*harness.Unit]*Container{}}
}

// Pods is the option of [harness.Model.Deploy] that puts the container in each pod.
func (f *Fake) Pods() harness.Option {
	return harness.Pods(func(u *harness.Unit) func() {
		c := &Container{fake: f, unit: u}
		f.containers[u] = c
		c.start()
		return c.Stop
	})
}

// In returns the container in a unit's present pod.
func (f *Fake) In(u *harness.Unit) *Container {
	f.t.Helper()
	if f.containers[u] == nil {
		f.t.Fatalf("cannot find container %s in %s: deploy it with Fake.Pods", f.name, u.Name())
	}
	return f.containers[u]
}

// A Container is the fake in one pod.
type Container struct {
	fake   *Fake
	unit   *harness.Unit
	dir    string // It holds the socket and the root, and is empty while the container is stopped.
	server *http.Server

	mu      sync.Mutex // It guards the rest against the server's goroutines.
	pebble  *fakepebble.Pebble
	failing map[string]bool
	changes []*change
}

func (c *Container) start() {
	c.pebble, c.failing, c.changes = fakepebble.New(), map[string]bool{}, nil
	c.pebble.Launch = c.launch
	var err error
	// A test's own folder has too long a name for a socket.
	c.dir, err = os.MkdirTemp("", "container-")
	c.must(err)
	c.must(os.MkdirAll(c.Path("/tmp"), 0o755))
	mounts := c.unit.Mounts(c.fake.name)
	for _, location := range slices.Sorted(maps.Keys(mounts)) {
		c.must(errors.Join(os.MkdirAll(filepath.Dir(c.Path(location)), 0o755), os.Symlink(mounts[location], c.Path(location))))
	}
	listener, err := net.Listen("unix", c.socket())
	c.must(err)
	// A charm in the test's process never exits, which is what would end its connections.
	c.server = &http.Server{Handler: c.api(), IdleTimeout: time.Minute}
	go c.server.Serve(listener) //nolint:errcheck // It returns when the container stops.
	c.unit.SetEnv(socket.Variable(c.fake.name), c.socket())
}

func (c *Container) socket() string { return filepath.Join(c.dir, "pebble") }

func (c *Container) must(err error) {
	if err != nil {
		c.fake.t.Helper()
		c.fake.t.Fatalf("cannot fake container %s in %s: %v", c.fake.name, c.unit.Name(), err)
	}
}

// Stop ends the container, so that Pebble does not answer until [Container.Restart].
func (c *Container) Stop() {
	if c.dir == "" {
		return
	}
	_ = c.server.Close()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pebble.StopAll()
	c.must(os.RemoveAll(c.dir))
	c.dir = ""
}

// Restart replaces the container within its pod, as after a crash. It keeps
// nothing but its storage, and pebble-ready is due.
func (c *Container) Restart() {
	c.Stop()
	c.start()
	c.unit.PebbleReady(c.fake.name)
}

// Path returns where a path of the container is on this machine.
func (c *Container) Path(path string) string {
	if c.dir == "" {
		c.must(errors.New("it is stopped"))
	}
	return filepath.Join(c.dir, "root", filepath.Clean("/"+path))
}

// File returns a file's content, or "" if there is none.
func (c *Container) File(path string) string {
	content, err := os.ReadFile(c.Path(path))
	if !errors.Is(err, os.ErrNotExist) {
		c.must(err)
	}
	return string(content)
}

// Plan returns all of the container's layers as one.
func (c *Container) Plan() workload.Layer {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.pebble.Planned
}

// Running lists the services that are up.
func (c *Container) Running() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.pebble.Active()
}

// Events lists what has been done to services since the container started, such
// as "start shop", "SIGHUP shop" and "stop shop".
func (c *Container) Events() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.pebble.Events)
}

// SetCheck takes one of the plan's checks down or brings it up. If that changes
// it, pebble-check-failed or pebble-check-recovered is due.
func (c *Container) SetCheck(name string, up bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.pebble.Parsed().Checks[name] == nil:
		c.must(errors.New("its plan has no check " + name + ", only [" + strings.Join(slices.Sorted(maps.Keys(c.pebble.Parsed().Checks)), " ") + "]"))
	case up && c.failing[name]:
		c.unit.PebbleCheckRecovered(c.fake.name, name)
	case !up && !c.failing[name]:
		c.unit.PebbleCheckFailed(c.fake.name, name)
	}
	c.failing[name] = !up
}
