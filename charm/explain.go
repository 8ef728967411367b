package charm

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/charm/internal/balancer"
	"github.com/holdfast-ingress/holdfast/charm/internal/explain"
	"github.com/holdfast-ingress/holdfast/charm/internal/workload"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/pki"
	"github.com/holdfast-ingress/holdfast/relation"
)

// explain gathers what the pass knows, and what Traefik and Kubernetes say now.
func (p *pass) explain(status hooks.Status) (string, error) {
	var query explain.Query
	if err := p.hook.ActionParams(&query); err != nil {
		return "", err
	}
	report := explain.Report{
		Unit: string(p.hook.Unit), Leader: p.leader(), Status: string(status.Name), Message: status.Message,
		Traefik: p.memory.Version, NotInEffect: p.proxyNotes(),
		Balancer: p.explainService(),
	}
	runtime, more := p.askWorkload()
	report.NotInEffect = append(report.NotInEffect, more...)
	report.Relations = p.explainRelations(runtime)
	for _, cert := range p.served {
		report.Certificates = append(report.Certificates, explain.Certificate{
			Source: cert.source, Names: pki.Names(cert.leaf), Issuer: cmp.Or(cert.leaf.Issuer.CommonName, cert.leaf.Issuer.String()), Expires: cert.leaf.NotAfter,
		})
	}
	return report.Answer(query, &p.config, p.base())
}

// askWorkload returns what Traefik has loaded, and what of ours is not running.
func (p *pass) askWorkload() (runtime workload.Runtime, n notes) {
	if p.traefik == nil {
		return nil, notes{"everything: " + strings.Join(p.waiting, "; ")}
	}
	runtime, err := p.traefik.Runtime()
	n.when(err != nil, "backend health: %v", err)
	n = append(n, runtime.Disabled()...)
	running, err := p.traefik.Running()
	n.when(err == nil && !slices.Contains(running, workload.WatcherService),
		"the watcher: it is not running, so a change to the Service waits for update-status, and relation metrics are missing")
	return runtime, n
}

func (p *pass) explainRelations(runtime workload.Runtime) []explain.Relation {
	routes := map[hooks.Relation][]explain.Route{}
	for i, r := range p.ingress.Routes() { // now with the URLs of this hook
		served := &p.config.Routes[i]
		routes[r.Relation] = append(routes[r.Relation], explain.Route{
			Name: served.Name, Sender: cmp.Or(string(r.Unit), r.App), App: hooks.Unit(r.Name).App(), URL: r.URL,
			Backends: explain.Backends(runtime, served.Service(), served.Servers()), NotInEffect: append(p.applied.Route(i).NotInEffect, p.routeNotes(&r, served)...),
		})
	}
	for i, tenant := range p.tenants {
		t := &p.config.Tenants[i]
		route := explain.Route{Name: t.Name, Sender: tenant.App, App: tenant.App, Rules: t.Rules(), NotInEffect: append(p.applied.Tenant(i).NotInEffect, p.tenantNotes(t)...)}
		for _, service := range t.Services() {
			route.Backends = append(route.Backends, explain.Backends(runtime, service, nil)...)
		}
		routes[tenant.Relation] = []explain.Route{route}
	}
	relations := make([]explain.Relation, len(p.reports))
	for i, r := range p.reports {
		relations[i] = explain.Relation{
			ID: r.Relation.String(), App: r.App, State: string(r.State), Since: r.Since.UTC(), Why: why(r), Routes: routes[r.Relation],
		}
		for _, problem := range r.Problems {
			relations[i].Problems = append(relations[i].Problems, explain.Problem{
				Sender: problem.Sender, Field: problem.Field, Cause: problem.Cause, Holder: problem.Holder,
				Held: problem.Held, Remedy: remedy(problem),
			})
		}
	}
	return relations
}

func why(r relation.Report) string {
	switch {
	case r.Unreadable:
		return "Juju lists it but will not show its data, as when it is suspended; what was accepted stays"
	case r.State != relation.Waiting:
		return ""
	case r.Relation.Endpoint == ingressEndpoint:
		return "it needs a request from the application and a host from one of its units"
	}
	return r.App + " has yet to send anything that can be used"
}

func remedy(p relation.Problem) string {
	switch {
	case p.Holder != "" && strings.HasPrefix(p.Cause, "TCP port") && p.Relation.Endpoint == perUnitEndpoint:
		return "set or widen tcp_port_range, or have " + p.Sender + " use another port"
	case p.Holder != "":
		return fmt.Sprintf("remove %s, or have one of them ask for something else; it is served once the holder lets go", p.Holder)
	case p.Field == "":
		return "have " + p.Sender + " ask for something else, or remove the relation"
	}
	return fmt.Sprintf("have %s send a valid %s, by mending its configuration or its charm, or remove the relation", p.Sender, p.Field)
}

func (p *pass) explainService() explain.Balancer {
	b := explain.Balancer{Name: balancer.Name(p.hook.Unit.App()), Address: p.memory.Balancer.Address}
	if p.serviceOff() {
		b.Trouble = "turned off by loadbalancer_enabled"
		return b
	}
	svc, err := p.service()
	var state balancer.State
	if err == nil {
		state, err = svc.Look()
	}
	if err == nil {
		b.Address, b.Ports, b.TrafficPolicy = state.Address, state.Ports, state.TrafficPolicy
		b.Warnings, err = svc.Warnings()
	}
	switch {
	case err != nil:
		b.Trouble, _ = p.remedy(err)
	case !state.Exists:
		b.Trouble = "it does not exist"
	case state.Address == "":
		b.Trouble = "it has no address yet"
	}
	return b
}
