package relation

import (
	"cmp"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/ledger"
)

// A Route is an accepted request: an application's on ingress, or one unit's on
// ingress_per_unit.
//
// What the requirer gave is validated, and can be written into a proxy's
// configuration as one word. It never has a space, a quote, a backslash or any of
// "$;#{}`". Its names and hosts have only ASCII letters, digits and "-_.", besides the
// slash in Name and the colons of an IPv6 address. A health check's path is as it goes
// on the wire, so it may also have "/?%&=" and the like. Quote any of these before
// using it in a regular expression. Place and URL are the provider's own.
type Route struct {
	Relation hooks.Relation
	// Also lists the requirer's later relations that ask for the same. All get the
	// URL, and the route stays while any of them does.
	Also []hooks.Relation
	App  string     // Juju's name for the requirer, which is "remote-…" across models
	Unit hooks.Unit // Juju's name for the unit; empty for an application's route

	Model, Name string // as the requirer gave them
	Prefix      string // "<model>-<name>", with a unit's slash as a hyphen

	Hosts []string // the backends, sorted; none once the last unit has left
	// IPs has for each of Hosts the address that its unit gave beside it, or "". It is
	// nil if none did, or unless the [Policy] asks for them.
	IPs    []string
	Port   int
	Scheme Scheme
	TCP    bool // forward connections, not HTTP requests

	StripPrefix   bool
	RedirectHTTPS bool
	HealthCheck   *HealthCheck

	Place Place  // where the provider's [Policy] put it
	URL   string // what was last published for it, if anything
}

// Backends returns each host with the port, such as "10.1.0.7:80" or "[fd00::7]:80".
func (r Route) Backends() []string {
	backends := make([]string, len(r.Hosts))
	for i, host := range r.Hosts {
		backends[i] = net.JoinHostPort(host, strconv.Itoa(r.Port))
	}
	return backends
}

// ListenPort returns the proxy's port for a TCP route: that of its place, or else the
// one that it asks for. For any other route it is 0.
func (r Route) ListenPort() int {
	if !r.TCP {
		return 0
	}
	return cmp.Or(r.Place.Port, r.Port)
}

// A Place is where a provider serves a route, if not where its request implies.
// The library remembers it with the request, and gives no field but Port a meaning.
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

	repeats map[string][]*record // the relations of each application that has several
	checked verdicts
}

// routed reports whether a sender's request is a route, and not just a backend.
func (e *endpoint) routed(s *sender) bool { return e.perUnit || s.Unit == "" }

// route describes a request, without its URL or hosts.
func (e *endpoint) route(rec *record, s *sender, r *request) Route {
	return Route{
		Relation: hooks.Relation{Endpoint: e.name, ID: rec.ID}, App: rec.App, Unit: s.Unit,
		Model: r.Model, Name: r.Name, Prefix: r.prefix(),
		Port: r.Port, Scheme: cmp.Or(r.Scheme, HTTP), TCP: r.TCP,
		StripPrefix: r.Strip, RedirectHTTPS: r.Redirect, HealthCheck: r.Health.plain(),
		Place: r.Place,
	}
}

// escapes are the characters that a URL allows and a proxy's configuration gives a meaning.
var escapes = strings.NewReplacer("$", "%24", "'", "%27", ";", "%3B")

// plain returns a copy of a health check that is safe to write into a configuration.
func (h *HealthCheck) plain() *HealthCheck {
	if h == nil {
		return nil
	}
	check := *h
	check.Path = escapes.Replace(check.Path)
	return &check
}

// appendRoutes adds the routes of one relation, but for those that an earlier one has.
func (e *endpoint) appendRoutes(routes []Route, rec *record) []Route {
	var published map[hooks.Unit]ledger.Answer
	if e.perUnit {
		published = make(map[hooks.Unit]ledger.Answer, len(rec.Answers))
		for _, answer := range rec.Answers {
			published[answer.Unit] = answer
		}
	}
	for _, s := range rec.Senders {
		r := s.Served()
		if r == nil || !e.routed(s) {
			continue
		}
		twins := e.twins(rec, s)
		if twins[0] != rec {
			continue
		}
		route := e.route(rec, s, r)
		switch answer := published[s.Unit]; {
		case !e.perUnit && len(rec.Answers) > 0:
			route.URL = rec.Answers[0].URL
		case r.Model == "" || answer.Name == r.Name: // A unit looks for its URL under its present name.
			route.URL = answer.URL
		}
		for _, twin := range twins[1:] {
			route.Also = append(route.Also, e.table.Relation(twin))
			told := slices.ContainsFunc(twin.Answers, func(a ledger.Answer) bool { return a.Unit == s.Unit && a.URL == route.URL })
			if !told && twin.Presence == ledger.Present {
				route.URL = ""
			}
		}
		switch {
		case r.Host == "":
			route.setBackends(backendsOf(twins))
		case e.perUnit || slices.ContainsFunc(twins, hasUnits): // Version 1 names one of its units in the application's bag.
			route.Hosts = []string{r.Host}
		}
		routes = append(routes, route)
	}
	return routes
}

// setBackends gives a route the hosts of its units' requests, which it reorders.
func (r *Route) setBackends(units []*request) {
	slices.SortStableFunc(units, func(a, b *request) int { return cmp.Compare(a.Host, b.Host) })
	units = slices.CompactFunc(units, func(a, b *request) bool { return a.Host == b.Host })
	for i, unit := range units {
		r.Hosts = append(r.Hosts, unit.Host)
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
		return s.Unit != "" && (s.Served() != nil || s.Pending != nil && !s.Refused())
	})
}
