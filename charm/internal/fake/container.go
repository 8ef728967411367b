package fake

import (
	"bytes"
	"encoding/json"
	"errors"
	"path"
	"strings"
	"time"

	"github.com/holdfast-ingress/holdfast/charm/internal/keeper"
	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/charm/internal/pod"
	"github.com/holdfast-ingress/holdfast/charm/internal/supervisor"
	"github.com/holdfast-ingress/holdfast/charm/internal/traefikapi"
	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/internal/fakepebble"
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

// Container is a unit's workload container: a Traefik and its supervisor, which live
// on the files and services of a fake Pebble.
type Container struct {
	*fakepebble.Pebble
	Unit    *harness.Unit
	Release string
	// Service is what requests come through.
	Service *Service

	// What Traefik has loaded, which is nothing while it is down.
	Static, Loaded []byte
	// RawData is the API's account of that. Unset, it shows nothing.
	RawData string
	// Metrics is what Traefik has counted, in Prometheus's text format.
	Metrics string
	view    *Served

	// Failing, if set, is why no new Traefik comes up. Taken are ports that others have.
	Failing string
	Taken   []supervisor.Port
	// Cuts are the times that the supervisor has had to cut streams.
	Cuts []supervisor.Cut
	// The supervisor's own.
	held    bool
	failure string
	ports   []supervisor.Port
	cpu     time.Duration

	Restarts int // starts of Traefik, the first included
	Orders   int // for a static configuration
	Trials   int
	Asks     int // requests of its API
	Blanks   int // times that the charm has emptied or removed the dynamic file

	Deaf    bool // Traefik misses changes to its file until it restarts
	Slow    bool // its API shows nothing the next time that it is asked
	Working bool // it uses the processor
}

func newContainer(u *harness.Unit, service *Service) *Container {
	c := &Container{Pebble: fakepebble.New(), Unit: u, Service: service, Release: "3.7.1"}
	c.OnStart, c.OnChange = c.started, c.changed
	return c
}

// started has a new supervisor go on with the last static configuration that worked.
func (c *Container) started(service string) {
	if service != keeper.TraefikService {
		return
	}
	c.forget()
	if c.Files[lastGoodFile] != nil {
		c.handOver(c.Files[lastGoodFile], false)
	}
}

// changed is told of each file that the charm writes or removes.
func (c *Container) changed(name string) {
	if name != DynamicFile {
		return
	}
	c.reload()
	if len(withoutNotes(c.Files[name])) == 0 {
		c.Blanks++
	}
}

// Replace is a new container on the same storage.
func (c *Container) Replace() {
	c.Reset("/opt/traefik")
	c.forget()
}

// Crash stops Traefik and its supervisor until something starts them.
func (c *Container) Crash() {
	c.End(keeper.TraefikService)
	c.forget()
}

// forget loses what Traefik and its supervisor had in memory.
func (c *Container) forget() {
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

// Install implements [keeper.Container].
func (c *Container) Install(name string) error {
	if c.Files[name] != nil {
		return c.Answer()
	}
	return c.Write(name, []byte("the charm's binary"))
}

// AddLayer implements [keeper.Container].
func (c *Container) AddLayer(layer workload.Layer) error { return c.Pebble.AddLayer("holdfast", layer) }

// Version implements [keeper.Container].
func (c *Container) Version() (string, error) { return c.Release, c.Answer() }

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
		err = c.Answer()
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
