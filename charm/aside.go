package charm

import (
	"errors"
	"fmt"
	"slices"

	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/charm/internal/world"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation"
)

// This file has the kinds of hook that make no plan.

// awaitTable is all that a new replica does until its leader has written the table.
func (out *outside) awaitTable(rels *relations) error {
	if err := errors.Join(rels.ledger.Advance(relation.Outcome{}), rels.ledger.Commit()); err != nil {
		return err
	}
	return out.refuse(plan.NewcomerStatus(), false)
}

// leave is all that a dying unit does. It still serves, and may still lead.
func (out *outside) leave(rels *relations, facts *plan.Facts) error {
	event := out.hook.Event
	if event.Kind == hooks.StorageDetaching || event.Relation.Endpoint == plan.PeersEndpoint {
		// If Juju or Kubernetes fails, the pod takes traffic until it is deleted, moments later.
		out.changeFleet(new(out.lookAtFleet(false)).Withdraw(facts.Unit))
	}
	if out.hook.Event.Kind == hooks.Remove {
		if err := out.removeOrphanedService(rels); err != nil {
			// No later hook can finish this, so the log is the only place to say it.
			message := fmt.Sprintf("cannot see to Service %s; if it outlives the application, delete it by hand: %v", plan.ServiceName(out.hook.Unit.App()), err)
			if err := out.hook.Log(hooks.LevelWarning, message); err != nil {
				return err
			}
		}
	}
	if err := rels.ledger.Commit(); err != nil {
		return err
	}
	return out.refuse(plan.LeavingStatus(), false)
}

// removeOrphanedService deletes our Service if its owner, the application's
// StatefulSet, has gone already. Otherwise Kubernetes does so when that goes. The last
// unit cannot tell the removal of its application from scaling to zero in any other way.
func (out *outside) removeOrphanedService(rels *relations) error {
	planned, err := out.hook.PlannedUnits()
	_, peers := rels.ledger.Peers()
	others := len(peers) > 0
	if err == nil {
		others = slices.ContainsFunc(planned, func(unit hooks.Unit) bool { return unit != out.hook.Unit })
	}
	if others {
		return nil
	}
	return out.askService(func(service world.Service) (none plan.ServiceState, _ error) {
		state, err := service.Look()
		if err != nil || !state.Exists || state.Foreign {
			return none, err
		}
		if orphaned, err := service.Orphaned(); err != nil || !orphaned {
			return none, err
		}
		return none, service.Delete()
	}).Err
}

// standBy keeps Traefik serving what a later version of the charm left it.
func (out *outside) standBy(facts *plan.Facts, cause error) error {
	traefik, err := out.traefik()
	if err == nil {
		err = traefik.Resume(facts.Surroundings())
	}
	if err == nil && traefik.Ready() {
		fleet := out.lookAtFleet(false)
		err = out.changeFleet(fleet.StandBy(facts.Unit)).Label
	}
	return out.refuse(plan.StandbyStatus(cause, err), true)
}

// refuse ends a hook that has done none of its work.
func (out *outside) refuse(status plan.Status, appToo bool) error {
	if out.hook.Event.Kind == hooks.Action {
		return out.hook.FailAction(status.Message)
	}
	return out.setStatus(status, appToo)
}
