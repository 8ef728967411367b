package plan

import (
	"slices"

	"github.com/holdfast-ingress/holdfast/charm/internal/site"
	"github.com/holdfast-ingress/holdfast/relation/state"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// This file says who answers an ACME authority's challenges: the route that the operator has
// given their path, or else the application that is our authority.

// authorityApp returns the application on the certificates relation, or "".
func (a *Accepted) authorityApp() string {
	if i := slices.IndexFunc(a.Reports, func(r state.Report) bool { return r.Relation.Endpoint == CertificatesEndpoint }); i >= 0 {
		return a.Reports[i].App
	}
	return ""
}

func (a *Accepted) authorityHasIngress() bool {
	app := a.authorityApp()
	return slices.ContainsFunc(a.Reports, func(r state.Report) bool { return r.App == app && r.Relation.Endpoint == IngressEndpoint })
}

// solvesByOption reports whether the operator has given a key the path of challenges on every host.
func (t *terms) solvesByOption(label string) bool {
	host, path := t.Settings.Sites().Place(site.Key(label))
	return host == "" && path == traefikcfg.ChallengePath
}

func isAuthoritys(r *state.Route, app string) bool {
	return r.App == app && r.Relation.Endpoint == IngressEndpoint && !r.TCP
}

// markSolver marks the route that solves, among those of relations and the sites that no charm runs.
func (t *terms) markSolver(accepted *Accepted, routes, sites []traefikcfg.Route) {
	for _, list := range [][]traefikcfg.Route{routes, sites} {
		for i := range list {
			if r := &list[i]; r.Path == traefikcfg.ChallengePath && t.solvesByOption(r.Name) {
				r.Solves = traefikcfg.SolvesAll
				return
			}
		}
	}
	app := accepted.authorityApp()
	for i := range accepted.Routes {
		if app != "" && isAuthoritys(&accepted.Routes[i], app) {
			routes[i].Solves = traefikcfg.SolvesOurs
			return
		}
	}
}

// awaitedSolver returns the authority if the first request is to wait for its route. A failed
// challenge counts against a public authority's limits. The wait ends at update-status, since the
// route may be for something else and never come.
func (t *terms) awaitedSolver(f *Facts, accepted *Accepted) string {
	app := accepted.authorityApp()
	if !accepted.authorityHasIngress() || len(t.tls.issuer.Expiry)+len(t.tls.issuer.Refusals) > 0 || f.Event.Insists || f.foresight {
		return ""
	}
	for i := range accepted.Routes {
		// A published URL shows that every replica serves the route. One may wait for a certificate itself.
		if r := &accepted.Routes[i]; isAuthoritys(r, app) && (r.URL != "" || r.Place.URL == "") {
			return ""
		}
	}
	return app
}
