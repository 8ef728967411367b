package workload

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"strings"
	"time"

	"github.com/canonical/pebble/client"
	"gopkg.in/yaml.v3"

	"github.com/holdfast-ingress/holdfast/charm/internal/pod"
)

const (
	// callTimeout is for a request that Pebble answers by itself.
	callTimeout = 5 * time.Second
	// changeTimeout also has room to stop a service, start it, and see it stay up.
	changeTimeout = 20 * time.Second
)

// Pebble is the workload's container, through its Pebble.
type Pebble struct {
	pod    pod.Pod
	client *client.Client
	lost   error // once a call has timed out, no other is made
}

// Dial connects to the pod's Pebble.
func Dial(p pod.Pod) (*Pebble, error) {
	// Pebble's client would try a dead socket for five seconds on each call.
	conn, err := net.DialTimeout("unix", p.PebbleSocket(), callTimeout)
	if err != nil {
		return nil, err
	}
	_ = conn.Close()
	c, err := client.New(&client.Config{Socket: p.PebbleSocket()})
	return &Pebble{pod: p, client: c}, err
}

// call gives a request the deadline that Pebble's client has no way to take.
func call[T any](p *Pebble, timeout time.Duration, request func() (T, error)) (none T, _ error) {
	if p.lost != nil {
		return none, p.lost
	}
	type answer struct {
		value T
		err   error
	}
	done := make(chan answer, 1)
	go func() {
		value, err := request()
		done <- answer{value, err}
	}()
	select {
	case a := <-done:
		if refusal, ok := errors.AsType[*client.Error](a.err); ok && refusal.Kind == client.ErrorKindNotFound {
			return none, fs.ErrNotExist
		}
		return a.value, a.err
	case <-time.After(timeout):
		p.lost = fmt.Errorf("no answer from Pebble in %v", timeout)
		return none, p.lost
	}
}

func (p *Pebble) do(timeout time.Duration, request func() error) error {
	_, err := call(p, timeout, func() (struct{}, error) { return struct{}{}, request() })
	return err
}

// Read implements [Container].
func (p *Pebble) Read(path string) ([]byte, error) {
	return call(p, callTimeout, func() ([]byte, error) {
		var content bytes.Buffer
		err := p.client.Pull(&client.PullOptions{Path: path, Target: &content})
		return content.Bytes(), err
	})
}

// List implements [Container].
func (p *Pebble) List(dir string) ([]string, error) {
	return call(p, callTimeout, func() (names []string, _ error) {
		files, err := p.client.ListFiles(&client.ListFilesOptions{Path: dir})
		for _, file := range files {
			names = append(names, file.Name())
		}
		return names, err
	})
}

// Write implements [Container].
func (p *Pebble) Write(path string, content []byte) error {
	return p.push(callTimeout, path, bytes.NewReader(content), 0o600)
}

func (p *Pebble) push(timeout time.Duration, path string, source io.Reader, mode fs.FileMode) error {
	return p.do(timeout, func() error {
		return p.client.Push(&client.PushOptions{Path: path, Source: source, MakeDirs: true, Permissions: mode})
	})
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
	there, _ := call(p, callTimeout, func() ([]*client.FileInfo, error) {
		return p.client.ListFiles(&client.ListFilesOptions{Path: path, Itself: true})
	})
	if len(there) == 1 && there[0].Size() == info.Size() {
		return nil
	}
	return p.push(changeTimeout, path, binary, 0o755)
}

// Remove implements [Container].
func (p *Pebble) Remove(path string) error {
	return p.do(callTimeout, func() error { return p.client.RemovePath(&client.RemovePathOptions{Path: path, Recursive: true}) })
}

// Plan implements [Container].
func (p *Pebble) Plan() (Plan, error) {
	return call(p, callTimeout, func() (planned Plan, _ error) {
		text, err := p.client.PlanBytes(&client.PlanOptions{})
		if err != nil {
			return planned, err
		}
		err = yaml.Unmarshal(text, &planned)
		return planned, err
	})
}

// AddLayer implements [Container].
func (p *Pebble) AddLayer(layer Plan) error {
	text, err := yaml.Marshal(layer)
	if err != nil {
		return err
	}
	return p.do(callTimeout, func() error {
		return p.client.AddLayer(&client.AddLayerOptions{Label: "holdfast", Combine: true, LayerData: text})
	})
}

// Running implements [Container].
func (p *Pebble) Running() ([]string, error) {
	return call(p, callTimeout, func() (names []string, _ error) {
		services, err := p.client.Services(&client.ServicesOptions{})
		for _, service := range services {
			if service.Current == client.StatusActive {
				names = append(names, service.Name)
			}
		}
		return names, err
	})
}

// Replan implements [Container].
func (p *Pebble) Replan() error { return p.change(p.client.Replan) }

// Restart implements [Container].
func (p *Pebble) Restart(service string) error { return p.change(p.client.Restart, service) }

// Start implements [Container].
func (p *Pebble) Start(service string) error {
	return p.do(callTimeout, func() error {
		_, err := p.client.Start(&client.ServiceOptions{Names: []string{service}})
		return err
	})
}

func (p *Pebble) change(begin func(*client.ServiceOptions) (string, error), services ...string) error {
	return p.do(changeTimeout, func() error {
		id, err := begin(&client.ServiceOptions{Names: services})
		if err != nil {
			return err
		}
		change, err := p.client.WaitChange(id, nil)
		if err != nil || change.Err == "" {
			return err
		}
		// A task's log ends with the service's own last words, which say why.
		for _, task := range change.Tasks {
			if _, words, found := strings.Cut(strings.Join(task.Log, "\n"), "Most recent service output:"); found {
				words, _, _ = strings.Cut(words, " ERROR ")
				lines := strings.Split(strings.TrimSpace(words), "\n")
				return errors.New(lines[max(0, len(lines)-2)])
			}
		}
		return errors.New(change.Err)
	})
}

// Version implements [Container].
func (p *Pebble) Version() (string, error) {
	return call(p, changeTimeout, func() (string, error) {
		var out bytes.Buffer
		process, err := p.client.Exec(&client.ExecOptions{Command: []string{"traefik", "version"}, Stdout: &out, Timeout: changeTimeout})
		if err == nil {
			err = process.Wait()
		}
		_, rest, _ := strings.Cut(out.String(), "Version:")
		words := strings.Fields(rest)
		if err != nil || len(words) == 0 {
			return "", errors.Join(err, errors.New(`"traefik version" gave no version`))
		}
		return strings.TrimPrefix(words[0], "v"), nil
	})
}
