package keeper

import (
	"errors"
	"os"
	"strings"
	"time"

	"github.com/canonical/pebble/client"

	"github.com/holdfast-ingress/holdfast/charm/internal/pod"
	"github.com/holdfast-ingress/holdfast/workload"
)

// callTimeout is for a request that Pebble answers by itself.
const callTimeout = 5 * time.Second

// workingDir is where commands run. Pebble's default is the user's home directory,
// which an image may lack.
const workingDir = "/"

// Pebble is the real [Container]. Its other methods are those of the public package.
type Pebble struct {
	*workload.Container
	pod pod.Pod
}

// Dial connects to the pod's Pebble.
func Dial(p pod.Pod) (*Pebble, error) {
	c, err := workload.Dial(p.PebbleSocket())
	if err != nil {
		return nil, err
	}
	return &Pebble{Container: c, pod: p}, nil
}

// List implements [Container].
func (p *Pebble) List(dir string) (names []string, _ error) {
	files, err := p.Container.List(dir)
	for _, file := range files {
		names = append(names, file.Name())
	}
	return names, err
}

// Write implements [Container].
func (p *Pebble) Write(path string, content []byte) error {
	return p.Container.Write(path, content, 0o600)
}

// Install implements [Container].
func (p *Pebble) Install(path string) error {
	binary, err := os.Open("/proc/self/exe")
	if err != nil {
		return err
	}
	defer binary.Close()
	info, err := binary.Stat()
	if err != nil {
		return err
	}
	// A refresh replaces the container, so a whole copy is of this version.
	if there, _ := p.Container.List(path); len(there) == 1 && there[0].Size() == info.Size() {
		return nil
	}
	return p.Copy(path, binary, 0o755)
}

// AddLayer implements [Container].
func (p *Pebble) AddLayer(layer workload.Layer) error { return p.Container.AddLayer("holdfast", layer) }

// Restart implements [Container].
func (p *Pebble) Restart(service string) error { return p.Container.Restart(service) }

// Start implements [Container].
func (p *Pebble) Start(service string) error {
	_, err := workload.Call(p.Container, callTimeout, func(c *client.Client) (string, error) {
		return c.Start(&client.ServiceOptions{Names: []string{service}})
	})
	return err
}

// Version implements [Container].
func (p *Pebble) Version() (string, error) {
	out, err := p.Exec(workload.Command{Args: []string{"traefik", "version"}, WorkingDir: workingDir})
	_, rest, _ := strings.Cut(string(out), "Version:")
	words := strings.Fields(rest)
	if err != nil || len(words) == 0 {
		return "", errors.Join(err, errors.New(`"traefik version" gave no version`))
	}
	return strings.TrimPrefix(words[0], "v"), nil
}
