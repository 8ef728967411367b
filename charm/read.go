package charm

import (
	"errors"

	"github.com/holdfast-ingress/holdfast/charm/internal/keeper"
	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/charm/internal/upgrade"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/pki"
	"github.com/holdfast-ingress/holdfast/relation"
)

// charmName is the name of the charm's value in the table, and of its memory in unit state.
const charmName = "charm"

// errNoTable is for a new replica whose leader has yet to write the table.
var errNoTable = errors.New("there is no table")

// open reads the table and the unit's state. It returns the facts of the hook itself even if it fails.
func open(out *outside) (*relations, *plan.Facts, error) {
	h, event := out.hook, out.hook.Event
	var action string
	if event.Kind == hooks.Action {
		action = event.Name
	}
	facts := &plan.Facts{
		Unit: plan.Unit{Model: h.Model, ModelUUID: h.ModelUUID, Name: string(h.Unit), JujuVersion: h.JujuVersion},
		Event: plan.Event{
			Endpoint: event.Relation.Endpoint, Created: event.Kind == hooks.RelationCreated, Changed: event.Kind == hooks.RelationChanged,
			Resync: action == actionResync, Rotate: action == actionRotate,
			Insists: action == actionResync || action == actionRotate || event.Kind == hooks.UpdateStatus,
		},
		Now: out.world.Now, Pod: out.world.Pod,
	}
	state, err := h.State()
	if err != nil {
		return nil, facts, err
	}
	out.python.stateKeys = upgrade.StateKeys(state)
	fromPython := len(out.python.stateKeys) > 0
	l, err := relation.Open(h, relation.Options{
		Peers: plan.PeersEndpoint, Resync: facts.Event.Resync, Now: facts.Now, TakesOver: fromPython,
		Leftover: func() map[string]string {
			traefik, err := out.traefik()
			if err != nil {
				return nil
			}
			return traefik.Notes()
		},
	})
	if err != nil {
		return nil, facts, err
	}
	if !l.Recall(charmName, &facts.Memory) {
		facts.Memory = plan.Memory{}
	}
	if !l.Shared(charmName, &facts.Shared) {
		facts.Shared = plan.NewShared(fromPython)
		if !l.Decides() && !l.Leaving() {
			err = errNoTable
		}
	}
	if action == actionPreview {
		l.Rehearse()
	}
	facts.Rev, facts.Awaited = l.Revisions()
	facts.Behind, facts.Dropped = l.Behind(), l.Dropped()
	return &relations{ledger: l}, facts, err
}

// read adds the facts that every hook needs. It writes nothing.
func (out *outside) read(rels *relations, facts *plan.Facts) error {
	if err := rels.trackRequirers(); err != nil {
		return err
	}
	traefik, err := out.traefik()
	if err != nil {
		facts.Failures = append(facts.Failures, plan.Failure(err))
	} else {
		facts.Workload = describeWorkload(traefik, facts)
	}
	// The check of an upstream's URL goes by the options.
	facts.Role = rels.role()
	if facts.Role.Thorough && facts.Role.Decides {
		if err := out.gather(facts, plan.Needs{Options: true}); err != nil {
			return err
		}
	}
	if err := rels.trackProviders(facts, out.keyring); err != nil {
		return err
	}
	if traefik != nil && (facts.Role.Thorough || !facts.Workload.Untouched) {
		out.python.adopt(out.hook, traefik, out.world.Pod, rels)
	}
	facts.Held, facts.Candidates, facts.Allocate = rels.accepted(), rels.route.Candidates(), rels.allocate
	facts.Providers.Authority = rels.authority(&facts.Held)
	facts.Addresses = out.world.Addresses()
	if event := out.hook.Event; event.Kind == hooks.SecretRemove {
		// A secret that cannot be described keeps its revision, which costs only space.
		if info, err := out.hook.SecretInfo(event.SecretID); err == nil {
			facts.UnusedRevision = &plan.Revision{Number: event.SecretRevision, Latest: info.Revision}
		}
	}
	return nil
}

func describeWorkload(traefik *keeper.Traefik, facts *plan.Facts) *plan.Workload {
	found := &plan.Workload{Version: traefik.Release(), Untouched: traefik.Untouched(facts.Memory.Synced), Secrets: traefik.Secrets()}
	found.Supervision = traefik.Supervision()
	if placeholder := &found.Secrets.Placeholder; !found.Untouched {
		if _, err := pki.ParsePair(placeholder.Chain, placeholder.Key); err != nil {
			// Should this fail, Traefik makes its own, only more slowly.
			placeholder.Chain, placeholder.Key, _ = pki.SelfSigned("holdfast-placeholder", facts.Now)
		}
	}
	return found
}
