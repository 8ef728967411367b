package relation

import (
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/netname"
)

// Adopt holds a route that an earlier charm was serving, as if it had been
// accepted here, so that it outlives a refresh even if its bag is invalid or
// unreadable by then. Call it before [Ledger.Decide].
//
// It reads the route's Relation, Prefix, Hosts, Port, Scheme, TCP, StripPrefix
// and HealthCheck. It does nothing if those are invalid, or if the requirer has
// gone, has withdrawn, or already has an accepted request.
func (p *Provider) Adopt(route Route) {
	for _, e := range p.endpoints {
		for rec := range e.tracker.Live() {
			if e.tracker.Relation(rec) == route.Relation {
				e.adopt(rec, route)
			}
		}
	}
}

func (e *endpoint) adopt(rec *record, route Route) {
	r := &request{
		Model: "m", Name: route.Prefix, Port: route.Port, Scheme: route.Scheme,
		TCP: route.TCP, Strip: route.StripPrefix, Health: route.HealthCheck,
	}
	if _, err := r.Tidy(); err != nil || slices.ContainsFunc(route.Hosts, func(host string) bool { return !netname.IsHost(host) }) {
		return
	}
	unit, name := hooks.Unit(""), rec.App
	if e.perUnit {
		if unit = unitNumbered(rec, route.Prefix, "-"); rec.Sender(unit) == nil || len(route.Hosts) != 1 {
			return
		}
		name, r.Host = string(unit), route.Hosts[0]
	} else if spare := adoptHosts(rec, route.Hosts); len(spare) == 1 && len(route.Hosts) == 1 && !anyRequest(rec) {
		r.Host = spare[0] // version 1, whose units say nothing
	}
	// The prefix shows the model and the name only if Juju's name is the real one.
	r.Model = ""
	if model, ok := strings.CutSuffix(route.Prefix, "-"+strings.ReplaceAll(name, "/", "-")); ok {
		r.Model, r.Name = model, name
	}
	rec.Sender(unit).Adopt(r)
}

// adoptHosts gives the backends that no unit names now to the units whose bags
// cannot be used, and returns those left over. A pod's host name starts with
// its unit's name, so those match first.
func adoptHosts(rec *record, hosts []string) []string {
	hosts = slices.DeleteFunc(slices.Clone(hosts), func(host string) bool {
		return slices.ContainsFunc(rec.Senders, func(s *sender) bool { return s.Unit != "" && s.Wants() != nil && s.Wants().Host == host })
	})
	for _, byName := range []bool{true, false} {
		for _, s := range rec.Senders {
			if s.Unit == "" || s.Wants() != nil || s.Accepted != nil || s.Withdrawn() {
				continue
			}
			pod := strings.ReplaceAll(string(s.Unit), "/", "-") + "."
			if i := slices.IndexFunc(hosts, func(host string) bool { return !byName || strings.HasPrefix(host, pod) }); i >= 0 {
				s.Adopt(&request{Host: hosts[i]})
				hosts = slices.Delete(hosts, i, i+1)
			}
		}
	}
	return hosts
}
