package plan

import (
	"github.com/holdfast-ingress/holdfast/charm/internal/explain"
	"github.com/holdfast-ingress/holdfast/charm/internal/traefikapi"
)

// This file describes the sites that no charm runs. Their settings are in package site.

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
			route.Services = []string{r.Service()}
			s.plan.guardNotes(&n, r.Guards()...)
			backendNotes(&n, &s.plan.served.config, r, runtime)
		}
		route.NotInEffect = n
		routes = append(routes, route)
	}
	return routes
}
