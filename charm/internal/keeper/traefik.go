package keeper

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/charm/internal/pod"
	"github.com/holdfast-ingress/holdfast/charm/internal/supervisor"
	"github.com/holdfast-ingress/holdfast/charm/internal/traefikapi"
	"github.com/holdfast-ingress/holdfast/internal/digest"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
	"github.com/holdfast-ingress/holdfast/workload"
)

// Traefik is the workload, for the length of one hook.
type Traefik struct {
	Container
	// TakeTurn, if set, is called before a restart, and what it returns afterwards.
	TakeTurn func() (done func())

	pod pod.Pod

	// What the hook found.
	planned workload.Layer
	running []string
	files   map[string][]byte // those that every hook looks at, by path
	digest  string            // of the dynamic file
	version string
	status  *supervisor.Status // its last, or nil while it has not answered

	// What it has applied.
	config  *traefikcfg.Config
	receipt string
	size    int // of the routes, in bytes
}

// Open looks at the container.
func Open(c Container, p pod.Pod) (_ *Traefik, err error) {
	t := &Traefik{Container: c, pod: p, files: map[string][]byte{}}
	if t.planned, err = c.Plan(); err != nil {
		return nil, fmt.Errorf("cannot read Pebble's plan: %w", err)
	}
	if t.running, err = c.Running(); err != nil {
		return nil, fmt.Errorf("cannot list Pebble's services: %w", err)
	}
	for _, path := range []string{p.DynamicFile(), p.StaticFile(), p.MetricsFile()} {
		if t.files[path], err = t.read(path); err != nil {
			return nil, err
		}
	}
	if slices.Contains(t.running, TraefikService) {
		_ = t.ask(supervisor.Order{}, 0) // One that does not answer is seen to later.
	}
	t.digest = digest.Of(t.files[p.DynamicFile()])
	if t.version = t.planned.Services[TraefikService].Environment[versionVar]; t.version == "" {
		if t.version, err = c.Version(); err != nil {
			return nil, fmt.Errorf("cannot run traefik in the workload's image: %w", err)
		}
	}
	return t, nil
}

// Release returns Traefik's version.
func (t *Traefik) Release() string { return t.version }

// Untouched reports whether the dynamic file is as a sync left it.
func (t *Traefik) Untouched(last plan.Mark) bool { return last.Dynamic == t.digest }

// read returns nothing for a file that is not there.
func (t *Traefik) read(path string) ([]byte, error) {
	content, err := t.Read(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot read %s: %w", path, err)
	}
	return content, nil
}

// Ensure gives a file its content. No content means no file.
func (t *Traefik) Ensure(path string, content []byte) (err error) {
	found, known := t.files[path]
	if !known {
		if found, err = t.read(path); err != nil {
			return err
		}
	}
	delete(t.files, path)
	switch {
	case bytes.Equal(found, content):
	case len(content) == 0:
		err = t.Remove(path)
	default:
		err = t.Write(path, content)
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

// Try has a scratch Traefik load a configuration. It returns why Traefik refuses
// it, or "", or an error if there is no telling.
func (t *Traefik) Try(config traefikcfg.Config) (refusal string, err error) {
	dir := t.pod.TrialDir()
	defer t.Remove(dir) //nolint:errcheck // the next trial writes over it
	prepare := func(apiAddress string) (Trial, error) {
		config.Process = traefikcfg.Process{
			Scratch: true, DynamicFile: dir + "/dynamic.yaml", ListenIP: t.pod.Loopback(), APIAddress: apiAddress, LogLevel: "error",
		}
		static, staticErr := config.Static()
		dynamic, receipt, err := config.Dynamic()
		trial := Trial{StaticFile: dir + "/static.yaml", ReceiptPath: receipt}
		if err := errors.Join(staticErr, err); err != nil {
			return trial, err
		}
		return trial, errors.Join(t.Write(trial.StaticFile, static), t.Write(config.Process.DynamicFile, dynamic))
	}
	const attempts = 3
	for range attempts {
		if refusal, err = t.Container.Try(prepare); !errors.Is(err, errPortTaken) {
			break
		}
	}
	return strings.ReplaceAll(refusal, dir+"/dynamic.yaml: ", ""), err
}

// Runtime returns Traefik's account of what it has loaded.
func (t *Traefik) Runtime() (traefikapi.Runtime, error) {
	body, err := t.API(traefikapi.RawDataPath, 2*time.Second)
	if err != nil {
		return nil, fmt.Errorf("cannot ask Traefik's API: %w", err)
	}
	return traefikapi.ParseRuntime(body)
}
