package plan

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/holdfast-ingress/holdfast/charm/internal/explain"
	"github.com/holdfast-ingress/holdfast/charm/internal/traefikapi"
	"github.com/holdfast-ingress/holdfast/internal/pki"
	"github.com/holdfast-ingress/holdfast/relation/state"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// An Inspection is what the actions look at once the hook has done its work.
type Inspection struct {
	// Routes have the URLs that are published now.
	Routes []state.Route
	// Waits say what the moves that are under way wait for.
	Waits []string
	// Runtime is Traefik's account of what it has loaded.
	Runtime Reply[traefikapi.Runtime]
	// Traffic is what Traefik has served of late.
	Traffic Reply[traefikapi.Traffic]
	// WatcherDown says that Pebble is not running the watcher.
	WatcherDown bool
	Service     Reply[ServiceState]
	// Warnings are Kubernetes' for the Service, the latest first.
	Warnings []string
}

// Explain returns the unit's account of itself.
func (s *Settlement) Explain(status Status, seen Inspection) explain.Report {
	f := s.plan.facts
	report := explain.Report{
		Unit: f.Unit.Name, Leader: f.Role.Leader, Status: string(status.Name), Message: status.Message,
		Traefik: s.Memory.Version, NotInEffect: slices.Concat(s.proxyNotes(), seen.Waits, s.workloadNotes(seen)),
		Balancer: s.explainService(seen), Relations: s.plan.explainRelations(seen), Sites: s.explainSites(seen.Runtime.Value),
		Runtime: seen.Runtime.Value,
	}
	report.AddTraffic(seen.Traffic.Value)
	for _, cert := range s.plan.credentials.certificates {
		described := explain.Certificate{Source: cert.source(), Names: cert.Names, Expires: cert.NotAfter}
		if chain, err := pki.ParseCertificates(cert.Chain); err == nil {
			described.Issuer = cmp.Or(chain[0].Issuer.CommonName, chain[0].Issuer.String())
		}
		report.Certificates = append(report.Certificates, described)
	}
	return report
}

// Served returns Traefik's configuration as URLs see it, and the URL that they are built on.
func (s *Settlement) Served() (config *traefikcfg.Config, base string) {
	return &s.plan.served.config, s.plan.base()
}

// ServiceOff reports whether the operator has turned the Service off.
func (s *Settlement) ServiceOff() bool { return s.Shared.serviceOff() }

// workloadNotes say what of ours is not running.
func (s *Settlement) workloadNotes(seen Inspection) (n notes) {
	if f := s.plan.facts; f.Workload == nil {
		return notes{"everything: " + strings.Join(f.Failures, "; ")}
	}
	for _, cut := range s.plan.facts.Workload.Cuts {
		n.when(true, "handover: %s", cut)
	}
	n.when(seen.Runtime.Err != nil, "backend health: %v", seen.Runtime.Err)
	n.when(seen.Traffic.Err != nil && !seen.WatcherDown, "recent traffic: %v", seen.Traffic.Err)
	n = append(n, seen.Runtime.Value.Disabled()...)
	n.when(seen.WatcherDown,
		"the watcher: it is not running, so a change to the Service waits for update-status, and relation metrics and recent traffic are missing")
	n.when(seen.WatcherDown && len(s.plan.Traefik.Around.Relayed) > 0, "logging: the watcher is not running, and logs go to an HTTPS Loki through it")
	return n
}

func (p *Plan) explainRelations(seen Inspection) []explain.Relation {
	runtime, routes := seen.Runtime.Value, map[state.Relation][]explain.Route{}
	published := publishedURLs(seen.Routes)
	for i, r := range p.accepted.Routes {
		served, n := &p.served.config.Routes[i], p.routeNotes(i)
		backendNotes(&n, &p.served.config, served, runtime)
		routes[r.Relation] = append(routes[r.Relation], explain.Route{
			Name: served.Name, Sender: cmp.Or(string(r.Unit), r.App), App: appOf(r.Name), URL: published[senderID{r.Relation, r.Unit}],
			Backends: explain.Backends(runtime, served.Service(), served.Servers()), Settings: p.served.applied.Route(i).Settings, NotInEffect: n,
			Services: []string{served.Service()},
		})
	}
	for i, tenancy := range p.served.config.Tenancies() {
		tenant, t := p.accepted.Tenants[i], &p.served.config.Tenants[i]
		route := explain.Route{Name: t.Name, Sender: tenant.App, App: cmp.Or(p.terms.Guests[tenant.App].Name, tenant.App), Rules: t.Rules(), Services: tenancy.Services}
		route.Settings, route.NotInEffect = p.served.applied.Tenant(i).Settings, append(p.tenantNotes(i), tenancy.Notes...)
		for _, service := range tenancy.Services {
			route.Backends = append(route.Backends, explain.Backends(runtime, service, nil)...)
		}
		routes[tenant.Relation] = []explain.Route{route}
	}
	relations := make([]explain.Relation, len(p.accepted.Reports))
	for i, r := range p.accepted.Reports {
		relations[i] = explain.Relation{
			ID: r.Relation.String(), App: r.App, State: string(r.State), Since: r.Since.UTC(), Why: why(&r), Routes: routes[r.Relation],
		}
		if r.Foreign != "" && asksForRoutes(r.Relation.Endpoint) {
			guest := p.terms.Guests[r.App]
			relations[i].Name, relations[i].Key = guest.Name, cmp.Or(guest.Key, p.facts.Unit.keyOf(r.App))
		}
		for _, problem := range r.Problems {
			relations[i].Problems = append(relations[i].Problems, explain.Problem{
				Sender: problem.Sender, Field: problem.Field, Cause: problem.Cause, Holder: problem.Holder,
				Held: problem.Held, Remedy: remedy(&problem),
			})
		}
	}
	return relations
}

// senderID is the application or the unit that a route is for.
type senderID struct {
	relation state.Relation
	unit     state.Unit
}

func publishedURLs(routes []state.Route) map[senderID]string {
	urls := make(map[senderID]string, len(routes))
	for _, r := range routes {
		urls[senderID{r.Relation, r.Unit}] = r.URL
	}
	return urls
}

// why says why a relation is waiting or unreadable.
func why(r *state.Report) string {
	switch {
	case r.Unreadable:
		return "Juju lists it but will not show its data, as when it is suspended; what was accepted stays"
	case r.State != state.Waiting:
		return ""
	case r.Relation.Endpoint == IngressEndpoint:
		return "it needs a request from the application and a host from one of its units"
	}
	return r.App + " has yet to send anything that can be used"
}

func (s *Settlement) explainService(seen Inspection) explain.Balancer {
	app, state := s.plan.facts.Unit.App(), seen.Service.Value
	b := explain.Balancer{Name: ServiceName(app), Address: s.Shared.Balancer.Address, Warnings: seen.Warnings}
	if state.Exists && !state.Foreign {
		b.Address, b.TrafficPolicy = state.Address, state.TrafficPolicy
		for i, port := range state.Ports {
			text := strings.ToUpper(portText(port))
			if i < len(state.NodePorts) { // This is how kubectl shows it.
				text = strings.Replace(text, "/", ":"+strconv.Itoa(state.NodePorts[i])+"/", 1)
			}
			b.Ports = append(b.Ports, text)
		}
	}
	switch {
	case s.ServiceOff():
		b.Trouble = "turned off by loadbalancer_enabled"
	case seen.Service.Err != nil:
		b.Trouble, _ = remedyFor(app, seen.Service.Err)
	case state.Foreign:
		b.Trouble = foreignService(app)
	case !state.Exists:
		b.Address, b.Trouble = "", "it does not exist"
	case state.Address == "":
		b.Trouble = "it has no address yet"
	}
	return b
}

// Endpoints lists URLs as traefik-k8s does: ours under our name, an application's
// under Juju's name for it, and a unit's under the name that it gave. They are the
// published ones, or else those that lead straight to this proxy.
func (s *Settlement) Endpoints(routes []state.Route, published bool) map[string]string {
	config, urls := &s.plan.served.config, publishedURLs(routes)
	base := config.BaseURL()
	if published {
		base = s.Base
	}
	endpoints := map[string]string{}
	if base != "" {
		endpoints[s.plan.facts.Unit.App()] = base
	}
	for i, r := range s.plan.accepted.Routes {
		name, url := r.App, urls[senderID{r.Relation, r.Unit}]
		if r.Unit != "" {
			name = r.Name
		}
		if !published {
			url = config.URL(&config.Routes[i], base)
		}
		if url != "" {
			endpoints[name] = url
		}
	}
	return endpoints
}
