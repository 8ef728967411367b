package charm

import (
	"errors"
	"fmt"
	"sync"

	"github.com/holdfast-ingress/holdfast/charm/internal/keeper"
	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/charm/internal/vault"
	"github.com/holdfast-ingress/holdfast/charm/internal/world"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation/certificates"
)

var errNoPebble = errors.New("waiting for Pebble in the traefik container")

// outside is one hook's connections to Juju, Pebble and Kubernetes. It holds no decision.
type outside struct {
	world world.World
	hook  *hooks.Hook
	// traefik, service and fleet connect once. The first fails while Pebble is away.
	traefik func() (*keeper.Traefik, error)
	service func() (world.Service, error)
	fleet   func() (world.Fleet, error)
	keyring *certificates.SecretKeyring
	python  pythonRemains
}

// reach starts asking Pebble what it has, so that this overlaps with the hook tools.
func reach(w world.World, h *hooks.Hook) *outside {
	out := &outside{world: w, hook: h, service: sync.OnceValues(w.Service), keyring: vault.Keyring(h, w.NewKey)}
	out.fleet = sync.OnceValues(w.Fleet)
	out.traefik = sync.OnceValues(func() (*keeper.Traefik, error) {
		container, err := w.Container()
		if err != nil {
			return nil, errNoPebble
		}
		return keeper.Open(container, w.Pod)
	})
	go out.traefik() //nolint:errcheck // Its result is kept for the next caller.
	return out
}

// close waits for Pebble's answer, so that nothing outlives the hook.
func (out *outside) close() { _, _ = out.traefik() }

// lookAtService returns the state of the Service.
func (out *outside) lookAtService() plan.Reply[plan.ServiceState] {
	return out.askService(world.Service.Look)
}

// changeService carries out an order. It returns nil for one that asks for nothing.
func (out *outside) changeService(order plan.ServiceOrder) *plan.Reply[plan.ServiceState] {
	switch {
	case order.Delete:
		return new(out.askService(func(s world.Service) (plan.ServiceState, error) { return plan.ServiceState{}, s.Delete() }))
	case order.Apply != nil:
		return new(out.askService(func(s world.Service) (plan.ServiceState, error) { return s.Apply(*order.Apply) }))
	}
	return nil
}

// askService makes a request, and adds Kubernetes' warning to a state that needs one.
func (out *outside) askService(request func(world.Service) (plan.ServiceState, error)) (reply plan.Reply[plan.ServiceState]) {
	service, err := out.service()
	if reply.Err = err; err != nil {
		return reply
	}
	reply.Value, reply.Err = request(service)
	if state := &reply.Value; reply.Err == nil && state.Exists && (state.Address == "" || state.Deleting) {
		if warnings, _ := service.Warnings(); len(warnings) > 0 { // They only add to a message.
			state.Warning = warnings[0]
		}
	}
	return reply
}

// lookAtFleet returns the state of the pods, and for a leader that of their budget.
func (out *outside) lookAtFleet(leader bool) (found plan.Fleet) {
	fleet, err := out.fleet()
	if err != nil {
		found.Pods.Err, found.Set.Err, found.Budget.Err = err, err, err
		return found
	}
	return fleet.Look(leader)
}

// changeFleet carries out an order, which asks for nothing unless the pods were seen.
func (out *outside) changeFleet(order plan.FleetOrder) plan.FleetOutcome {
	if order.Empty() {
		return plan.FleetOutcome{}
	}
	fleet, _ := out.fleet() // It has connected.
	return fleet.Apply(order)
}

// takeTurn waits for other replicas' restarts, as far as Kubernetes can tell of them.
func (out *outside) takeTurn() (done func()) {
	fleet, err := out.fleet()
	if err != nil {
		return func() {}
	}
	return fleet.TakeTurn()
}

func (out *outside) holdSecrets(change *plan.HeldChange) error {
	if change == nil {
		return nil
	}
	err := change.Was.Err
	if err == nil {
		err = vault.Hold(out.hook, change.Was.Value, change.Next)
	}
	if err != nil && !errors.Is(err, hooks.ErrNotLeader) {
		return fmt.Errorf("cannot store the options' secrets: %w", err)
	}
	return nil
}
