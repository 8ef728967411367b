package charm

import (
	"errors"

	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/charm/internal/world"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation"
)

// run is the whole pass.
func run(w world.World, h *hooks.Hook) error {
	if h.Event.Kind == hooks.Stop {
		return nil // The pod is going, and Juju sets the status itself.
	}
	out := reach(w, h)
	defer out.close()
	rels, facts, err := open(out)
	switch {
	case errors.Is(err, relation.ErrNewerState):
		return out.standBy(facts, err)
	case errors.Is(err, errNoTable):
		return out.awaitTable(rels)
	case err != nil:
		return err
	case rels.ledger.Leaving():
		return out.leave(rels, facts)
	}

	if err := out.read(rels, facts); err != nil {
		return err
	}
	if h.Event.Kind == hooks.Action && h.Event.Name == actionPreview {
		return out.preview(facts)
	}
	next, err := out.plan(facts)
	if err != nil {
		return err
	}
	unstored := out.holdSecrets(next.Hold)
	if unstored != nil && next.Hold.Was.Err == nil { // The table must not name what the secret lacks.
		facts.HeldSecrets.Err = unstored
		if next, err = out.plan(facts); err != nil {
			return err
		}
	}
	outcome := out.apply(rels, next)
	if unstored != nil {
		outcome.Failures = append([]error{unstored}, outcome.Failures...)
	}
	settlement := next.Conclude(outcome)
	status, err := out.commit(rels, settlement)
	if err != nil || h.Event.Kind != hooks.Action {
		return err
	}
	return out.act(rels, settlement, status)
}

// plan plans, and plans again for as long as a plan asks for facts.
func (out *outside) plan(facts *plan.Facts) (*plan.Plan, error) {
	for {
		next := plan.Make(facts)
		if !next.Needs.Any() {
			return next, nil
		}
		if err := out.gather(facts, next.Needs); err != nil {
			return nil, err
		}
	}
}

// apply changes the world, Traefik first, then the pods, and then the Service.
func (out *outside) apply(rels *relations, next *plan.Plan) (outcome plan.Outcome) {
	if next.InUse != nil {
		rels.issuer.Keep(next.InUse...)
	}
	if traefik, err := out.traefik(); err == nil {
		if next.Traefik.InTurn {
			traefik.TakeTurn = out.takeTurn
		}
		outcome.Traefik = traefik.Apply(next.Traefik)
		traefik.LogCuts(func(line string) error { return out.hook.Log(hooks.LevelWarning, line) })
		if outcome.Traefik.Loaded {
			outcome.Failures = append(outcome.Failures, out.python.removeFiles(traefik)...)
		}
	}
	outcome.Fleet = out.changeFleet(next.Fleet(outcome.Traefik))
	outcome.Service = out.changeService(next.Service(outcome))
	return outcome
}
