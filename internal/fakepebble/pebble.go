// Package fakepebble is the one fake of Pebble, in memory. Package workloadtest serves it
// over a socket, and the charm's own tests call it directly.
package fakepebble

import (
	"errors"
	"maps"

	"github.com/canonical/pebble/internals/plan"

	"github.com/holdfast-ingress/holdfast/workload"
)

// A Pebble is a plan, the services that run from it, and files. It is not safe for concurrent use.
type Pebble struct {
	// Files has each file's content by its path. A workloadtest.Container leaves it empty, and keeps
	// its files in a folder where real programs can read them.
	Files map[string][]byte
	// Planned is all the layers as one. A test may assign to it, to start from what
	// another charm has left. That replaces the layers.
	Planned workload.Layer

	Writes int  // counts the calls that change files or the plan
	Absent bool // Pebble does not answer, and the services that it started run on

	// OnStart and OnChange, if set, let a test play the workload. They are called when a
	// service starts, and when a call has written or removed a file.
	OnStart  func(service string)
	OnChange func(path string)

	// Launch, if set, returns the real program that it has started for a service, or nil.
	Launch func(*plan.Service) (*Program, error)
	Events []string // what has been done to services, such as "start shop"

	plan      *stack
	services  map[string]*service
	callsLeft int // if positive, the call that brings it to zero finds Pebble absent
}

// New returns a Pebble with no files and an empty plan.
func New() *Pebble {
	return &Pebble{Files: map[string][]byte{}, plan: noLayers, services: map[string]*service{}}
}

// Reset makes it the Pebble of a new container, which has only the files below the
// folder where storage is mounted.
func (p *Pebble) Reset(storage string) {
	maps.DeleteFunc(p.Files, func(name string, _ []byte) bool { return !within(name, storage) })
	p.StopAll()
	p.Planned, p.plan, p.Events = workload.Layer{}, noLayers, nil
	p.Revive()
}

// DieAfter lets Pebble answer that many more calls.
func (p *Pebble) DieAfter(calls int) { p.callsLeft = calls + 1 }

// Revive has Pebble answer again. No hook tells the charm.
func (p *Pebble) Revive() { p.Absent, p.callsLeft = false, 0 }

var errAbsent = errors.New("cannot communicate with server: connection refused")

// Answer counts one call, and fails if Pebble is absent. Each method that stands for a
// call starts with it, and so should a test's own, such as one that stands for a command.
func (p *Pebble) Answer() error {
	if p.callsLeft > 0 {
		p.callsLeft--
		p.Absent = p.Absent || p.callsLeft == 0
	}
	if p.Absent {
		return errAbsent
	}
	return nil
}
