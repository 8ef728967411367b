package relation

import (
	"cmp"
	"slices"
)

// A policy checks whole routes, but an application's route has many senders: the
// application, and a unit for each host. This file finds out whose fault a refusal is.

// verdicts is what the policy refuses on the relation that it was last asked about.
type verdicts struct {
	rec     *record
	refused map[*request]error // A unit's request is judged with the application's accepted one.
	// hopeful says that all that is wanted passes together. A unit is then granted its
	// host, and is served there only if the application is granted its request too.
	hopeful bool
}

// check returns the policy's verdict on one request of a sender. The ledger asks
// about a relation's application before its units.
func (e *endpoint) check(rec *record, s *sender, r *request) error {
	if e.perUnit {
		return e.ask(rec, s, r, nil)
	}
	if s.Unit == "" || e.checked.rec != rec {
		e.checked = e.blame(rec)
	}
	if e.checked.hopeful && r == s.Pending {
		return nil
	}
	return e.checked.refused[r]
}

// ask puts a route to the policy. Units are its backends, unless it names its own.
func (e *endpoint) ask(rec *record, s *sender, r *request, units []*request) error {
	route := e.route(rec, s, r)
	route.Place = *cmp.Or(s.Target(), &Place{})
	if r.Host != "" {
		units = []*request{r}
	}
	setBackends(&route, slices.DeleteFunc(slices.Clone(units), func(unit *request) bool { return unit == nil }))
	return e.policy.Check(route)
}

// blame returns why each request on a relation is refused, if it is.
func (e *endpoint) blame(rec *record) verdicts {
	app := rec.Sender("")
	if app == nil || app.Accepted == nil && app.Pending == nil {
		return verdicts{rec: rec}
	}
	units := rec.Senders[1:]
	wanted := make([]*request, len(units))
	for i, unit := range units {
		wanted[i] = cmp.Or(unit.Pending, unit.Accepted)
	}
	allWanted := e.ask(rec, app, cmp.Or(app.Pending, app.Accepted), wanted)
	if allWanted == nil && (app.Pending == nil || app.Accepted == nil) {
		return verdicts{rec: rec}
	}

	// The units are added one by one to the route as it stands, so the newcomer is to blame.
	refused, standing := map[*request]error{}, cmp.Or(app.Accepted, app.Pending)
	kept := make([]*request, len(units))
	verdict := e.ask(rec, app, standing, nil)
	try := func(i int, r *request) {
		if r == nil {
			return
		}
		before := kept[i]
		kept[i] = r
		switch err := e.ask(rec, app, standing, kept); {
		case err == nil:
			verdict = nil
		case verdict == nil || err.Error() != verdict.Error(): // Otherwise it fails without this host too.
			kept[i], refused[r] = before, err
		}
	}
	for i, unit := range units {
		try(i, unit.Accepted)
	}
	for i, unit := range units {
		try(i, unit.Pending)
	}
	refused[standing] = verdict

	if allWanted != nil && app.Accepted != nil && app.Pending != nil {
		refused[app.Pending] = e.ask(rec, app, app.Pending, kept)
	}
	return verdicts{rec, refused, allWanted == nil}
}
