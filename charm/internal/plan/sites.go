package plan

import (
	"net/url"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/charm/internal/explain"
	"github.com/holdfast-ingress/holdfast/charm/internal/options"
	"github.com/holdfast-ingress/holdfast/charm/internal/site"
	"github.com/holdfast-ingress/holdfast/charm/internal/traefikapi"
)

// This file has what the routes option needs to know of the model. The settings
// themselves are in package site.

// senders returns everyone whom a key of the routes option may mean, served or not yet.
func (a *Accepted) senders(proxy Unit) (senders []site.Sender) {
	named := map[Relation]bool{}
	for i := range a.Routes {
		senders, named[a.Routes[i].Relation] = append(senders, a.Routes[i].sender()), true
	}
	for _, r := range a.Reports {
		if asksForRoutes(r.Relation.Endpoint) && !named[r.Relation] && r.App != "" {
			senders = append(senders, site.Sender{Key: site.Key(proxy.Model + "-" + r.App)})
		}
	}
	return senders
}

// guardsAgreed returns the routes option that a new value may not lift guards from by
// a mistyped key. It is the leader's where that is known, since a new replica has had
// no earlier value, and would take the mistyped one.
func (f *Facts) guardsAgreed() site.Option {
	agreed := f.Memory.Settings.Sites()
	if f.Leaders != nil {
		agreed.Routes = f.Leaders.Good.Routes
	}
	return agreed
}

// mistyped returns the check of a new routes option against those who are related.
func (f *Facts) mistyped(related *Accepted) func(site.Routes) error {
	return func(next site.Routes) error { return f.guardsAgreed().Mistyped(next, related.senders(f.Unit)) }
}

// misjudgedKeys reports whether what is now known of the relations and of the leader
// may change the verdict on a key that matched no application.
func (t *terms) misjudgedKeys(f *Facts, accepted *Accepted) bool {
	if !t.Settings.Invalid(options.GroupRoutes) {
		return f.Leaders != nil && f.mistyped(accepted)(t.Settings.Good.Routes) != nil
	}
	return slices.ContainsFunc(t.Settings.Problems, func(p options.Problem) bool { return p.Mistyped })
}

// upstreamPrefix returns the path that the proxy in front takes off our requests.
func upstreamPrefix(upstream string) string {
	u, err := url.Parse(upstream)
	if err != nil {
		return ""
	}
	return strings.TrimRight(u.EscapedPath(), "/")
}

// explainSites describes the routes that the option makes with no relation behind them.
func (s *Settlement) explainSites(runtime traefikapi.Runtime) (routes []explain.Route) {
	for _, own := range s.plan.served.applied.Sites() {
		route := explain.Route{Name: own.Key, Sender: "option routes", Settings: own.Settings, Backends: []explain.Backend{}}
		n := notes(own.NotInEffect)
		if r := own.Route; r != nil {
			route.URL, route.Backends = s.config.URL(r, s.plan.base(&s.config)), explain.Backends(runtime, r.Service(), r.Servers())
			s.plan.guardNotes(&n, r.Guard)
			backendNotes(&n, &s.config, r, runtime)
		}
		route.NotInEffect = n
		routes = append(routes, route)
	}
	return routes
}
