// Package workload is a charm's side of its workload's container: its files,
// services, checks and commands, through the Pebble that Juju runs there.
//
// Every call has a deadline, so a stuck Pebble cannot hold up the unit's hooks.
// A container that restarts keeps nothing but its storage. So say in every hook
// what the container should have, and not what has changed.
//
// Package workloadtest has a fake for tests. Both link Pebble's client, which is
// under the GPL, version 3.
package workload

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"time"

	"github.com/canonical/pebble/client"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/workload/internal/socket"
)

const (
	// callTimeout is for a request that Pebble answers by itself.
	callTimeout = 5 * time.Second
	// changeTimeout also has room to stop a service, start it, and see it stay up.
	changeTimeout = 20 * time.Second
)

// ErrNotReady means that Pebble does not answer. That is normal while a pod
// starts, and the hook pebble-ready follows.
var ErrNotReady = errors.New("no answer from Pebble")

// A Container is a workload's container, for the length of one hook. It is not
// safe for concurrent use.
type Container struct {
	client *client.Client
	origin map[string]string // the labels that say whose logs it has
	lost   error             // Once a call has timed out, no other is made.
}

// Connect reaches the container that has this name in metadata.yaml, or fails
// with [ErrNotReady].
func Connect(h *hooks.Hook, name string) (*Container, error) {
	c, err := Dial(cmp.Or(h.Getenv(socket.Variable(name)), "/charm/containers/"+name+"/pebble.socket"))
	if errors.Is(err, ErrNotReady) {
		return nil, fmt.Errorf("cannot reach container %s: %w", name, err)
	}
	if err == nil {
		c.origin = map[string]string{
			"juju_model": h.Model, "juju_model_uuid": h.ModelUUID, "juju_application": h.Unit.App(), "juju_unit": string(h.Unit),
		}
	}
	return c, err
}

// Dial is [Connect] for the Pebble that listens on a Unix socket.
func Dial(path string) (*Container, error) {
	// Pebble's client would try a dead socket for five seconds on each call.
	conn, err := net.DialTimeout("unix", path, callTimeout)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNotReady, err)
	}
	_ = conn.Close()
	pebble, err := client.New(&client.Config{Socket: path})
	if err != nil {
		return nil, err
	}
	return &Container{client: pebble}, nil
}

// Call makes a request with Pebble's own client, for what this package does not
// wrap. After the timeout it fails with [ErrNotReady], as all later calls then do,
// and abandons the request. Pebble's "not found" matches [fs.ErrNotExist].
func Call[T any](c *Container, timeout time.Duration, request func(*client.Client) (T, error)) (none T, _ error) {
	if c.lost != nil {
		return none, c.lost
	}
	type answer struct {
		value T
		err   error
	}
	done := make(chan answer, 1)
	go func() {
		value, err := request(c.client)
		done <- answer{value, err}
	}()
	select {
	case a := <-done:
		if refusal, ok := errors.AsType[*client.Error](a.err); ok && refusal.Kind == client.ErrorKindNotFound {
			return none, notFound{refusal}
		}
		if errors.Is(a.err, fs.ErrNotExist) && errors.As(a.err, new(client.ConnectionError)) { // It is the socket that is missing.
			c.lost = fmt.Errorf("%w: %s", ErrNotReady, a.err.Error())
			return none, c.lost
		}
		return a.value, a.err
	case <-time.After(timeout):
		c.lost = fmt.Errorf("%w in %v", ErrNotReady, timeout)
		return none, c.lost
	}
}

// notFound keeps Pebble's message, which names the path.
type notFound struct{ error }

func (notFound) Is(target error) bool { return target == fs.ErrNotExist }

func (c *Container) do(timeout time.Duration, request func(*client.Client) error) error {
	_, err := Call(c, timeout, func(pebble *client.Client) (struct{}, error) { return struct{}{}, request(pebble) })
	return err
}
