package charm

import (
	"github.com/holdfast-ingress/holdfast/charm/internal/keeper"
	"github.com/holdfast-ingress/holdfast/charm/internal/legacy"
	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/ledger"
	"github.com/holdfast-ingress/holdfast/internal/pki"
)

// The charm's memory is part of the ledger, and has its format version.
const (
	stateKey = "holdfast"
	memoName = "charm"
)

// open reads the unit's state. It returns the facts of the hook itself even if it fails.
func open(out *outside) (*relations, *plan.Facts, error) {
	h, event := out.hook, out.hook.Event
	facts := &plan.Facts{
		Unit: plan.Unit{Model: h.Model, ModelUUID: h.ModelUUID, Name: string(h.Unit), JujuVersion: h.JujuVersion},
		Event: plan.Event{
			Endpoint: event.Relation.Endpoint, Changed: event.Kind == hooks.RelationChanged,
			Resync: event.Kind == hooks.Action && event.Name == actionResync,
		},
		Now: out.world.Now, Pod: out.world.Pod,
	}
	state, err := h.State()
	if err != nil {
		return nil, facts, err
	}
	out.python.stateKeys = legacy.StateKeys(state)
	fromPython := len(out.python.stateKeys) > 0
	l, err := ledger.Open(h, ledger.Options{
		Key: stateKey, Peers: plan.PeersEndpoint, Resync: facts.Event.Resync, Now: facts.Now,
		// If the Python charm has run since we did, our records are of another time.
		Forget: fromPython,
		Backup: func() (map[string]string, bool) {
			traefik, err := out.traefik()
			if err != nil {
				return nil, false
			}
			return traefik.Accepted(), true
		},
	})
	if err != nil {
		return nil, facts, err
	}
	if !l.Recall(memoName, &facts.Memory) {
		facts.Memory = plan.NewMemory(fromPython)
	}
	if leaders := new(plan.Shared); l.Ruled(memoName, leaders) {
		facts.Leaders = leaders
	}
	return &relations{ledger: l}, facts, nil
}

// read adds the facts that every hook needs. It writes nothing.
func (out *outside) read(rels *relations, facts *plan.Facts) error {
	if err := rels.trackRequirers(facts); err != nil {
		return err
	}
	traefik, err := out.traefik()
	if err != nil {
		facts.Failures = append(facts.Failures, plan.Failure(err))
	} else {
		facts.Workload = describeWorkload(traefik, facts)
	}
	// The check of an upstream's URL goes by the options.
	if facts.Role = rels.role(); facts.Role.Thorough {
		if err := out.gather(facts, plan.Needs{Options: true}); err != nil {
			return err
		}
	}
	if err := rels.trackProviders(facts, out.keyring); err != nil {
		return err
	}
	// Damage to any table makes the hook thorough.
	if facts.Role = rels.role(); traefik != nil && (facts.Role.Thorough || !facts.Workload.Untouched) {
		out.python.adopt(out.hook, traefik, out.world.Pod, rels)
	}
	facts.Held, facts.Candidates, facts.Allocate = rels.accepted(), planTenants(rels.route.Candidates()), rels.allocate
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
