package plan

import (
	"github.com/holdfast-ingress/holdfast/charm/internal/explain"
	"github.com/holdfast-ingress/holdfast/charm/internal/site"
	"github.com/holdfast-ingress/holdfast/charm/internal/traefikapi"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// This file has what the routes option needs to know of the model. The settings
// themselves are in package site.

// senders returns everyone whom a key of the routes option may mean, served or not yet.
func (a *Accepted) senders(proxy Unit) (senders []site.Sender) {
	named := map[state.Relation]bool{}
	for i := range a.Routes {
		senders, named[a.Routes[i].Relation] = append(senders, senderOf(&a.Routes[i])), true
	}
	for _, r := range a.Reports {
		if asksForRoutes(r.Relation.Endpoint) && !named[r.Relation] && r.App != "" {
			senders = append(senders, site.Sender{Key: site.Key(proxy.Model + "-" + r.App)})
		}
	}
	return senders
}

// siteURL returns where a site that no charm runs is to be reached.
func (p *Plan) siteURL(key string) string {
	return p.terms.whereaboutsOfOwn(key, p.accepted.Own[siteName(key)]).target.URL
}

// explainSites describes the routes that the option makes with no relation behind them.
func (s *Settlement) explainSites(runtime traefikapi.Runtime) (routes []explain.Route) {
	for _, own := range s.plan.served.applied.Sites() {
		route := explain.Route{Name: own.Key, Sender: "option routes", Settings: own.Settings, Backends: []explain.Backend{}}
		n := notes(own.NotInEffect)
		if r := own.Route; r != nil {
			route.URL, route.Backends = s.plan.siteURL(own.Key), explain.Backends(runtime, r.Service(), r.Servers())
			s.plan.guardNotes(&n, r.Guard)
			backendNotes(&n, &s.plan.served.config, r, runtime)
		}
		route.NotInEffect = n
		routes = append(routes, route)
	}
	return routes
}
