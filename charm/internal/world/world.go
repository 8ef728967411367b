// Package world names all that a hook touches besides Juju, so that tests can run the
// whole charm among fakes.
package world

import (
	"crypto"
	"time"

	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/charm/internal/pod"
	"github.com/holdfast-ingress/holdfast/charm/internal/workload"
	"github.com/holdfast-ingress/holdfast/hooks"
)

// World is the outside of one hook.
type World struct {
	Pod       pod.Pod
	Now       time.Time
	Container func() (workload.Container, error)
	Service   func() (Service, error)
	NewKey    func() (crypto.Signer, error)
}

// Service is the load balancer. Package balancer has the real one.
type Service interface {
	Look() (plan.ServiceState, error)
	// Apply and Warnings are about the Service that Look found.
	Apply(plan.ServiceSpec) (plan.ServiceState, error)
	Warnings() ([]string, error)
	Delete() error
	// Orphaned reports whether the application's StatefulSet is gone or going.
	Orphaned() (bool, error)
}

// Run is the charm's pass through one hook. Package charm sets it, and so lends it to
// the tests of the packages below it without exporting it.
var Run func(World, *hooks.Hook) error
