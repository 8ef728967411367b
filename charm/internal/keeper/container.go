// Package keeper keeps Traefik running in its container with the files that
// it should have. It writes only what differs.
package keeper

import (
	"time"

	"github.com/holdfast-ingress/holdfast/charm/internal/supervisor"
	"github.com/holdfast-ingress/holdfast/workload"
)

// Container is what we need of the workload's container. [Pebble] is the real one.
type Container interface {
	// Read and List fail with [io/fs.ErrNotExist] for what is not there.
	Read(path string) ([]byte, error)
	List(dir string) ([]string, error)
	// Write replaces a file atomically.
	Write(path string, content []byte) error
	// Install puts the charm's own binary at path, if it is not there.
	Install(path string) error
	Remove(path string) error

	Plan() (workload.Layer, error)
	AddLayer(workload.Layer) error
	// Running returns the services that are up.
	Running() ([]string, error)
	// Replan starts what is down, restarts what has changed, and waits for both.
	Replan() error
	Restart(service string) error
	// Start does not wait.
	Start(service string) error

	// Supervise gives the supervisor an order. With any patience, it waits for the
	// supervisor to be there and to finish.
	Supervise(order supervisor.Order, patience time.Duration) (supervisor.Status, error)
	// Probe returns why a port cannot be bound now, or nil.
	Probe(port supervisor.Port) error

	// Version returns the version of the container's Traefik, such as "3.7.1".
	Version() (string, error)
	// API returns the body of a path of Traefik's API, once that answers 200.
	API(path string, patience time.Duration) ([]byte, error)
	// Try runs a scratch Traefik with the files that prepare writes for an API
	// at the given address. It returns why Traefik refuses them, or "".
	Try(prepare func(apiAddress string) (Trial, error)) (refusal string, err error)
}

// Trial is a scratch Traefik's configuration.
type Trial struct {
	StaticFile  string
	ReceiptPath string
}
