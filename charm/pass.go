package charm

import (
	"errors"
	"sync"

	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/charm/internal/world"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/ledger"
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
	case errors.Is(err, ledger.ErrNewerFormat):
		return out.standBy(facts, err)
	case err != nil:
		return err
	case rels.ledger.Leaving():
		return out.leave(rels)
	}

	if err := out.read(rels, facts); err != nil {
		return err
	}
	if h.Event.Kind == hooks.Action && h.Event.Name == actionPreview {
		return out.preview(facts)
	}
	next, err := out.decide(rels, facts)
	if err != nil {
		return err
	}
	settlement := next.Conclude(out.apply(rels, next))
	status, err := out.commit(rels, settlement)
	if err != nil || h.Event.Kind != hooks.Action {
		return err
	}
	return out.act(rels, settlement, status)
}

// decide makes the hook's plan, and has the ledger accept what that did.
func (out *outside) decide(rels *relations, facts *plan.Facts) (*plan.Plan, error) {
	next, err := out.plan(facts)
	if err == nil && rels.ledger.Probe(rels.draft) { // One who blocked another turns out to be gone.
		next, err = out.plan(facts)
	}
	if err == nil {
		rels.ledger.Enact(rels.draft)
	}
	return next, err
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
	if err := out.holdSecrets(next.Hold); err != nil {
		outcome.Failures = append(outcome.Failures, err)
	}
	if next.InUse != nil {
		rels.issuer.Keep(next.InUse...) // It comes before the backup, which has the certificates.
	}
	if traefik, err := out.traefik(); err == nil {
		// The backup is encoded while the routes are rendered, which takes about as long.
		backup := sync.OnceValues(func() (map[string]string, error) { return rels.snapshot(next.Backup) })
		go backup() //nolint:errcheck // Apply waits for its result.
		if next.Traefik.InTurn {
			traefik.TakeTurn = out.takeTurn
		}
		if outcome.Traefik = traefik.Apply(next.Traefik, backup); outcome.Traefik.Serving {
			outcome.Failures = append(outcome.Failures, out.python.removeFiles(traefik)...)
		}
	}
	outcome.Fleet = out.changeFleet(next.Fleet(outcome.Traefik))
	outcome.Service = out.changeService(next.Service(outcome))
	return outcome
}
