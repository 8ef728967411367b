package relation

import (
	"cmp"
	"slices"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/ledger"
)

// A Route is an accepted request: an application's on ingress, or one unit's on
// ingress_per_unit. Its names, hosts and paths are validated, and hold nothing
// that needs escaping in a URL or a proxy's rule.
type Route struct {
	Relation hooks.Relation
	App      string     // Juju's name for the requirer, which is "remote-…" across models
	Unit     hooks.Unit // Juju's name for the unit; empty for an application's route

	Model, Name string // as the requirer gave them
	Prefix      string // "<model>-<name>", with a unit's slash as a hyphen

	Hosts  []string // the backends, sorted; none once the last unit has left
	Port   int
	Scheme Scheme
	TCP    bool // forward connections, not HTTP requests

	StripPrefix   bool
	RedirectHTTPS bool
	HealthCheck   *HealthCheck

	Place Place  // where the provider's [Policy] put it
	URL   string // what was last published for it, if anything
}

// A Place is where a provider serves a route, if not where its request implies.
// The library gives its fields no meaning; it remembers them with the request.
type Place struct {
	Host string `json:"host,omitempty"`
	Path string `json:"path,omitempty"`
	Port int    `json:"port,omitempty"`
	Name string `json:"name,omitempty"`
}

type (
	record = ledger.Record[request]
	sender = ledger.Sender[request]
)

// endpoint is one of a provider's two endpoints.
type endpoint struct {
	name    string
	perUnit bool
	policy  Policy
	table   *ledger.Table[request]
}

// routed reports whether a sender's request is a route, and not just a backend.
func (e *endpoint) routed(s *sender) bool { return e.perUnit || s.Unit == "" }

// route describes a request, without its URL or the hosts of other senders.
func (e *endpoint) route(rec *record, s *sender, r *request) Route {
	return Route{
		Relation: hooks.Relation{Endpoint: e.name, ID: rec.ID}, App: rec.App, Unit: s.Unit,
		Model: r.Model, Name: r.Name, Prefix: r.prefix(),
		Port: r.Port, Scheme: cmp.Or(r.Scheme, HTTP), TCP: r.TCP,
		StripPrefix: r.Strip, RedirectHTTPS: r.Redirect, HealthCheck: r.Health,
		Place: r.Place,
	}
}

// appendRoutes adds the routes of one relation.
func (e *endpoint) appendRoutes(routes []Route, rec *record) []Route {
	answers := make(map[hooks.Unit]ledger.Answer, len(rec.Answers))
	for _, answer := range rec.Answers {
		answers[answer.Unit] = answer
	}
	for _, s := range rec.Senders {
		r := s.Served()
		if r == nil || !e.routed(s) {
			continue
		}
		route := e.route(rec, s, r)
		// A unit looks for its URL under its name, so one under an earlier name is none.
		if answer := answers[s.Unit]; !e.perUnit || r.Model == "" || answer.Name == r.Name {
			route.URL = answer.URL
		}
		switch {
		case r.Host == "":
			route.Hosts = unitHosts(rec)
		case e.perUnit || hasUnits(rec): // version 1 names one of its units in the application's bag
			route.Hosts = []string{r.Host}
		}
		routes = append(routes, route)
	}
	return routes
}

func unitHosts(rec *record) []string {
	var hosts []string
	for _, s := range rec.Senders {
		if s.Unit != "" && s.Served() != nil {
			hosts = append(hosts, s.Accepted.Host)
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

func hasUnits(rec *record) bool {
	return slices.ContainsFunc(rec.Senders, func(s *sender) bool { return s.Unit != "" && s.Reading != ledger.Gone })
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
		return s.Unit != "" && (s.Accepted != nil || s.Pending != nil && !s.Refused())
	})
}
