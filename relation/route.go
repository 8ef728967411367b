package relation

import (
	"cmp"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation/internal/ingress"
	"github.com/holdfast-ingress/holdfast/relation/internal/nginxroute"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

type (
	request = ingress.Request
	record  = state.Record[request]
	sender  = state.Sender[request]
)

// endpoint is one of a provider's endpoints.
type endpoint struct {
	name    string
	perUnit bool
	nginx   bool // Its interface is nginx-route, on which nothing is answered.
	policy  Policy
	tracker *Tracker[request]

	repeats map[string][]*record // the relations of each application that has several
	checked verdicts
	found   map[int]string // our answer on each relation where it was read, and is not the table's
}

// routed reports whether a sender's request is a route, and not just a backend.
func (e *endpoint) routed(s *sender) bool { return e.perUnit || s.Unit == "" }

// route describes a request, without its addresses or hosts.
func (e *endpoint) route(rec *record, s *sender, r *request) Route {
	return Route{
		Relation: hooks.Relation{Endpoint: e.name, ID: rec.ID}, App: rec.App, Unit: s.Unit, Foreign: rec.Foreign(),
		Model: r.Model, Name: r.Name, Prefix: r.Prefix(),
		Port: r.Port, Scheme: cmp.Or(r.Scheme, HTTP), TCP: r.TCP,
		StripPrefix: r.Strip, RedirectHTTPS: r.Redirect, HealthCheck: plain(r.Health), Site: r.Site,
	}
}

// escapes are the characters that a URL allows and a proxy's configuration gives a meaning.
var escapes = strings.NewReplacer("$", "%24", "'", "%27", ";", "%3B")

// plain returns a copy of a health check that is safe to write into a configuration.
func plain(h *HealthCheck) *HealthCheck {
	if h == nil {
		return nil
	}
	check := *h
	check.Path = escapes.Replace(check.Path)
	return &check
}

// appendRoutes adds the routes of one relation, but for those that an earlier one has.
func (e *endpoint) appendRoutes(routes []Route, rec *record) []Route {
	for _, s := range rec.Senders {
		r := s.Served()
		if r == nil || !e.routed(s) || rec.Ended && s.Target() == nil {
			continue
		}
		twins := e.twins(rec, s)
		if twins[0] != rec {
			continue
		}
		route := e.route(rec, s, r)
		if r.Site != nil && s.Salvage != nil {
			route.Site = nginxroute.Guarded(r.Site, s.Salvage.Site)
		}
		route.Place, route.Former = *cmp.Or(s.Target(), &Place{}), s.Former()
		if s.Published != nil && !s.Ceded {
			route.URL = s.Published.URL
		}
		for _, twin := range twins[1:] {
			theirs := twin.Sender(s.Unit)
			route.Also, route.Former = append(route.Also, e.tracker.Relation(twin)), append(route.Former, theirs.Former()...)
			if theirs.Target() != nil && *theirs.Target() != route.Place {
				route.Former = append(route.Former, *theirs.Target())
			}
		}
		switch {
		case r.Host == "":
			setBackends(&route, backendsOf(twins))
		case e.perUnit || slices.ContainsFunc(twins, hasUnits): // Version 1 names one of its units in the application's bag.
			route.Hosts = []string{r.Host}
		}
		routes = append(routes, route)
	}
	return routes
}

// setBackends gives a route the hosts of its units' requests, which it reorders.
func setBackends(r *Route, units []*request) {
	slices.SortStableFunc(units, func(a, b *request) int { return cmp.Compare(a.Host, b.Host) })
	units = slices.CompactFunc(units, func(a, b *request) bool { return a.Host == b.Host })
	for i, unit := range units {
		r.Hosts = append(r.Hosts, unit.Host)
		if r.Site != nil {
			r.Hosts[i] = nginxroute.PodName(r, unit.Host)
		}
		if unit.IP == "" {
			continue
		}
		if r.IPs == nil {
			r.IPs = make([]string, len(units))
		}
		r.IPs[i] = unit.IP
	}
}

func hasUnits(rec *record) bool {
	return slices.ContainsFunc(rec.Senders, func(s *sender) bool { return s.Unit != "" && s.Reading != state.Gone })
}

// complete reports whether an application's request has a backend to start
// with. Once accepted, a route of the same version stays without one.
func complete(rec *record, app *sender, r *request) bool {
	switch {
	case app.Accepted != nil && (app.Accepted.Host == "") == (r.Host == ""):
		return true
	case r.Host != "":
		return hasUnits(rec)
	}
	return anyRequest(rec)
}

// anyRequest reports whether any unit has a backend, wanted or held.
func anyRequest(rec *record) bool {
	return slices.ContainsFunc(rec.Senders, func(s *sender) bool {
		return s.Unit != "" && (s.Served() != nil || s.Pending != nil && !s.Refused())
	})
}
