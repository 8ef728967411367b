package workload

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/holdfast-ingress/holdfast/charm/internal/pod"
	"github.com/holdfast-ingress/holdfast/internal/digest"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// Traefik is the workload, for the length of one hook.
type Traefik struct {
	Container
	pod pod.Pod

	// What the hook found.
	plan    Plan
	running []string
	files   map[string][]byte // those that every hook looks at, by path
	digest  string            // of the dynamic file
	version string

	// What it has applied.
	config  *traefikcfg.Config
	receipt string
}

// Open looks at the container.
func Open(c Container, p pod.Pod) (_ *Traefik, err error) {
	t := &Traefik{Container: c, pod: p, files: map[string][]byte{}}
	if t.plan, err = c.Plan(); err != nil {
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
	t.digest = digest.Of(t.files[p.DynamicFile()])
	if t.version = t.plan.Services[TraefikService].Environment[versionVar]; t.version == "" {
		if t.version, err = c.Version(); err != nil {
			return nil, fmt.Errorf("cannot run traefik in the workload's image: %w", err)
		}
	}
	return t, nil
}

// Release returns Traefik's version.
func (t *Traefik) Release() string { return t.version }

// Major returns the major part of a version. One that is no number, as a build
// from source has, is taken for the present one.
func Major(version string) int {
	first, _, _ := strings.Cut(version, ".")
	if major, err := strconv.Atoi(first); err == nil {
		return major
	}
	return 3
}

// Mark stands for what a sync left behind.
type Mark struct {
	Static  string `json:"static,omitempty"`  // Traefik was running with this
	Dynamic string `json:"dynamic,omitempty"` // and the dynamic file was this
}

// Untouched reports whether the dynamic file is as a sync left it.
func (t *Traefik) Untouched(last Mark) bool { return last.Dynamic == t.digest }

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

// Sync has Traefik running with a configuration. Only a change of static
// configuration restarts it. It reports as unsure a Traefik that it started, or
// that may have started itself on a damaged file.
func (t *Traefik) Sync(config *traefikcfg.Config, notes Notes, around Surroundings, last Mark) (_ Mark, unsure bool, _ error) {
	static, err := config.Static()
	if err != nil {
		return Mark{}, false, err
	}
	unsure = !bytes.Equal(static, t.files[t.pod.StaticFile()])
	deaf := t.deaf()
	dynamic, receipt, err := config.Dynamic()
	if err == nil {
		dynamic, err = annotate(notes, dynamic)
	}
	if err == nil && config.UsersFile != "" {
		err = t.Ensure(config.UsersFile, []byte(strings.Join(config.Users, "\n")))
	}
	// The routes come first, so that Traefik never starts without them.
	if err == nil {
		err = t.Ensure(t.pod.DynamicFile(), dynamic)
	}
	if err == nil {
		err = t.Ensure(t.pod.StaticFile(), static)
	}
	if err != nil {
		return Mark{}, false, err
	}
	t.config, t.receipt = config, receipt
	mark := Mark{Static: digest.Of(static), Dynamic: digest.Of(dynamic)}
	started, err := t.run(static, around, mark.Static != last.Static)
	if deaf && err == nil {
		if err = t.Restart(TraefikService); err != nil {
			err = fmt.Errorf("cannot start Traefik: %w", err)
		}
	}
	return mark, unsure || started, err
}

// deaf reports whether Traefik has lost the directory that it watches. It goes on
// serving what it had, and hears of no change until it restarts.
func (t *Traefik) deaf() bool {
	if len(t.files[t.pod.DynamicFile()]) > 0 || !slices.Contains(t.running, TraefikService) {
		return false
	}
	_, err := t.List(t.pod.DynamicDir())
	return errors.Is(err, fs.ErrNotExist)
}

// Resume starts Traefik with whatever files it has, if it has any and is down.
func (t *Traefik) Resume(around Surroundings) error {
	static := t.files[t.pod.StaticFile()]
	if len(static) == 0 || t.plan.Services[TraefikService].Command != "" {
		return nil
	}
	_, err := t.run(static, around, true)
	return err
}

// run brings the plan into effect. The plan can be right while Traefik still
// runs with the last one, if a hook died in between; replan covers that.
func (t *Traefik) run(static []byte, around Surroundings, replan bool) (started bool, _ error) {
	layer, changed := t.layer(static, around)
	if changed {
		if err := t.AddLayer(layer); err != nil {
			return false, fmt.Errorf("cannot update Pebble's plan: %w", err)
		}
	}
	if started = replan || len(layer.Services) > 0 || !slices.Contains(t.running, TraefikService); started {
		if err := t.Replan(); err != nil {
			return false, fmt.Errorf("cannot start Traefik: %w", err)
		}
	}
	if !slices.Contains(t.running, WatcherService) && t.Install(t.pod.WatcherFile()) == nil {
		_ = t.Start(WatcherService) // the charm is right without it, and explain says that it is down
	}
	return started, nil
}

// Confirm waits until Traefik's API shows what Sync wrote.
func (t *Traefik) Confirm() error {
	patience := 4*time.Second + time.Duration(len(t.config.Routes))*4*time.Millisecond
	_, err := t.API(t.receipt, patience)
	if err == nil {
		return nil
	}
	// A restart mends a Traefik that hangs or has gone deaf. But if it is the file
	// that it refuses, a restart would lose every route.
	refusal, trialErr := t.Try(*t.config)
	if refusal != "" {
		return fmt.Errorf("cannot load the new routes, so the old ones stay: %s", refusal)
	}
	// One that was only slow has had the length of the trial to finish.
	if _, err = t.API(t.receipt, time.Second); err != nil && trialErr == nil && t.Restart(TraefikService) == nil {
		_, err = t.API(t.receipt, patience)
	}
	if err != nil {
		return fmt.Errorf("cannot see the routes in Traefik: %w", err)
	}
	return nil
}

// Try has a scratch Traefik load a configuration. It returns why Traefik refuses
// it, or "", or an error if there is no telling.
func (t *Traefik) Try(config traefikcfg.Config) (refusal string, _ error) {
	dir := t.pod.TrialDir()
	defer t.Remove(dir) //nolint:errcheck // the next trial writes over it
	refusal, err := t.Container.Try(func(apiAddress string) (Trial, error) {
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
	})
	return strings.ReplaceAll(refusal, dir+"/dynamic.yaml: ", ""), err
}

// Runtime returns Traefik's account of what it has loaded.
func (t *Traefik) Runtime() (Runtime, error) {
	body, err := t.API(RawDataPath, 2*time.Second)
	if err != nil {
		return nil, fmt.Errorf("cannot ask Traefik's API: %w", err)
	}
	return parseRuntime(body)
}
