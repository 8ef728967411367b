// Package world names all that a hook touches besides Juju, so that tests can run the
// whole charm among fakes.
package world

import (
	"context"
	"crypto"
	"time"

	"github.com/holdfast-ingress/holdfast/charm/internal/explain"
	"github.com/holdfast-ingress/holdfast/charm/internal/keeper"
	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/charm/internal/pod"
	"github.com/holdfast-ingress/holdfast/charm/internal/traefikapi"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation/certificates"
)

// World is the outside of one hook.
type World struct {
	Pod pod.Pod
	Now time.Time
	// Addresses returns the pod's own.
	Addresses func() []string
	Container func() (keeper.Container, error)
	Service   func() (Service, error)
	Fleet     func() (Fleet, error)
	// Probe tries backends, trusting these authorities, and fills in the results.
	Probe func(ctx context.Context, probes []explain.Probe, cas []string)
	// Traffic returns what Traefik has served in the last few minutes.
	Traffic func() (traefikapi.Traffic, error)
	NewKey  func(certificates.KeyType) (crypto.Signer, error)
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

// Fleet is the application's own pods. Package fleet has the real one.
type Fleet interface {
	Look(budget bool) plan.Fleet
	// Apply is about what Look found.
	Apply(plan.FleetOrder) plan.FleetOutcome
	// TakeTurn waits for other replicas to finish restarting.
	TakeTurn() (done func())
}

// Run is the charm's pass through one hook. Package charm sets it, and so lends it to
// the tests of the packages below it without exporting it.
var Run func(World, *hooks.Hook) error
