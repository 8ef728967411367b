package relation

import (
	"maps"
	"slices"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// An Outcome is what came of a hook's attempt to serve the table.
type Outcome struct {
	// Loaded says that this unit's proxy has every route that the hook gave it, on every
	// port but those in Unbound.
	Loaded  bool
	Unbound []int
	// Idle has the replicas that take no traffic, and can get none before they have loaded the
	// awaited revision of [Ledger.Revisions]. No move that is committed waits for them.
	Idle []hooks.Unit
	// Obstacle is [state.Evidence.Obstacle].
	Obstacle func(Place) string
}

// Advance publishes each address that every replica serves. It is for a proxy whose
// [Policy] gives addresses their URLs, and takes the place of [Provider.Publish]. Call it
// in every hook, after [Ledger.Decide] and the attempt to serve.
func (l *Ledger) Advance(outcome Outcome) error {
	l.outcome = &outcome
	return l.advance()
}

func (l *Ledger) advance() error {
	if l.advanced || !l.Decides() {
		return nil
	}
	l.advanced = true
	evidence := l.evidence()
	for _, t := range l.trackers {
		if l.progress().Rev > 0 {
			t.confirm()
		}
	}
	for _, move := range l.movers {
		if err := move(evidence); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(l.own.bindings)) {
		binding, waits := l.own.bindings[name].Advance(evidence)
		l.own.bindings[name] = binding
		// Nobody is kept waiting by a first address, and a route that waits for the same says enough.
		if binding.Published != nil && len(waits) > 0 && !slices.ContainsFunc(l.waits, func(w state.Wait) bool { return w.For == waits[0].For }) {
			l.waits = append(l.waits, waits...)
		}
	}
	return nil
}

// ownName is the value of the table that has the charm's own bindings.
const ownName = "own-addresses"

// ownRoutes are the charm's addresses that no relation asks for, by name.
type ownRoutes struct {
	committed, bindings map[string]state.Binding
}

// Aim gives the charm's own addresses, such as the proxy's base URL, the moves that routes
// have. It takes where each is wanted, by any name, and drops those that are left out. It may
// be called again, and the last call counts. On a follower it changes nothing.
func (l *Ledger) Aim(wanted map[string]Place) {
	if !l.Decides() {
		return
	}
	l.own.bindings = make(map[string]state.Binding, len(wanted))
	for name, address := range wanted {
		binding := l.own.committed[name]
		binding.Aim(address, l.table.Rev+1)
		l.own.bindings[name] = binding
	}
}

// Bindings returns the charm's own addresses, as far as this hook has taken them. The caller
// must not change them.
func (l *Ledger) Bindings() map[string]state.Binding { return l.own.bindings }
