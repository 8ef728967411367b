package charm

import (
	"errors"
	"iter"

	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/internal/ledger"
	"github.com/holdfast-ingress/holdfast/internal/pki"
	"github.com/holdfast-ingress/holdfast/relation"
	"github.com/holdfast-ingress/holdfast/relation/certificates"
	"github.com/holdfast-ingress/holdfast/relation/forwardauth"
	"github.com/holdfast-ingress/holdfast/relation/route"
	"github.com/holdfast-ingress/holdfast/relation/state"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// This file translates between the library's values and the plan's, which are plain
// so that the plan need not import anything that can call Juju.

func (r *relations) accepted() (a plan.Accepted) {
	a.Routes, a.Tenants = r.routes(), planTenants(r.route.Tenants())
	reports := r.ledger.Reports()
	a.Reports = make([]plan.Report, len(reports))
	for i, report := range reports {
		a.Reports[i] = planReport(report)
	}
	return a
}

func (r *relations) routes() []plan.Route {
	routes := r.ingress.Routes()
	converted := make([]plan.Route, len(routes))
	for i := range routes {
		converted[i] = planRoute(&routes[i])
	}
	return converted
}

func planRoute(r *relation.Route) plan.Route {
	route := plan.Route{
		Relation: plan.Relation(r.Relation), App: r.App, Unit: string(r.Unit), Model: r.Model, Name: r.Name, Prefix: r.Prefix,
		Hosts: r.Hosts, IPs: r.IPs, Port: r.Port, Scheme: string(r.Scheme), TCP: r.TCP,
		StripPrefix: r.StripPrefix, RedirectHTTPS: r.RedirectHTTPS, Place: plan.Place(r.Place), URL: r.URL,
	}
	if check := r.HealthCheck; check != nil {
		route.HealthCheck = &state.HealthCheck{
			Path: check.Path, Scheme: state.Scheme(check.Scheme), Hostname: check.Hostname, Port: check.Port,
			Interval: check.Interval, Timeout: check.Timeout,
		}
	}
	return route
}

func planTenants(tenants []route.Tenant) (converted []plan.Tenant) {
	for i := range tenants {
		converted = append(converted, *planTenant(&tenants[i]))
	}
	return converted
}

func planTenant(t *route.Tenant) *plan.Tenant {
	if t == nil {
		return nil
	}
	return &plan.Tenant{Relation: plan.Relation(t.Relation), App: t.App, Config: plan.TenantConfig(t.Config), Without: t.Without}
}

func planReport(r ledger.Report) plan.Report {
	report := plan.Report{Relation: plan.Relation(r.Relation), App: r.App, State: plan.State(r.State), Since: r.Since, Unreadable: r.Unreadable}
	for _, p := range r.Problems {
		report.Problems = append(report.Problems, plan.Problem{Sender: p.Sender, Field: p.Field, Cause: p.Cause, Holder: p.Holder, Held: p.Held})
	}
	return report
}

// authority returns nil unless one is related.
func (r *relations) authority(held *plan.Accepted) *plan.Authority {
	if !held.Related(plan.CertificatesEndpoint) {
		return nil
	}
	return &plan.Authority{Refusals: r.issuer.Refusals(), Certificates: func(names ...string) (certs []plan.Certificate) {
		for _, c := range r.issuer.Certificates(names...) {
			certs = append(certs, plan.Certificate{
				Chain: c.Chain, CA: c.CA, Names: c.Names, NotBefore: c.NotBefore, NotAfter: c.NotAfter, KeyID: c.KeyID, Withdrawn: c.Withdrawn,
			})
		}
		return certs
	}}
}

func libraryOrder(order *plan.CertificateOrder) certificates.Order {
	converted := certificates.Order{Retry: order.Retry}
	converted.Subject, _ = pki.ParseSubject(order.Subject) // The option has been judged.
	for _, request := range order.Requests {
		converted.Requests = append(converted.Requests, certificates.Request(request))
	}
	return converted
}

func describeForwardAuth(r *forwardauth.Requirer) plan.ForwardAuth {
	service := r.Service()
	return plan.ForwardAuth{
		ForwardAuth: traefikcfg.ForwardAuth{Address: service.Address, Headers: service.Headers}, Apps: service.Apps,
		Verdict: func(named func(string) bool) (guarded, closed bool) {
			verdict := r.Verdict(named)
			return verdict == forwardauth.Guarded, verdict == forwardauth.Closed
		},
	}
}

// ingressPolicy passes the library's questions on to the plan's policy.
func (r *relations) ingressPolicy() relation.Policy {
	return relation.Policy{
		IPs:   true,
		Check: func(route relation.Route) error { return asFault(r.policy.CheckRoute(planRoute(&route))) },
		Claims: func(route relation.Route) []relation.Claim {
			return claims(r.policy.RouteClaims(planRoute(&route)))
		},
		Places: func(route relation.Route) iter.Seq[relation.Place] {
			return func(yield func(relation.Place) bool) {
				r.policy.Places(planRoute(&route), func(place plan.Place) bool { return yield(relation.Place(place)) })
			}
		},
	}
}

// tenantPolicy does the same for traefik-route.
func (r *relations) tenantPolicy(facts *plan.Facts) route.Policy {
	return route.Policy{
		Check:        func(config route.Config) error { return asFault(r.policy.CheckTenant(plan.TenantConfig(config))) },
		TenantClaims: func(t route.Tenant) []relation.Claim { return claims(r.policy.TenantClaims(planTenant(&t))) },
		Yields:       func(t route.Tenant) bool { return r.policy.Yields(planTenant(&t)) },
		Concede: func(t route.Tenant, held *route.Tenant, contested func(relation.Claim) bool) string {
			return r.policy.Concede(planTenant(&t), planTenant(held), func(c state.Claim) bool { return contested(claims([]state.Claim{c})[0]) })
		},
	}
}

// asFault words a policy's refusal for the ledger, with its field apart from its cause.
func asFault(err error) error {
	if errors.Is(err, plan.ErrNotYet) {
		return relation.ErrNotYet
	}
	if refusal, ok := errors.AsType[*state.Fault](err); ok {
		return ledger.Faultf(refusal.Field, "%s", refusal.Cause)
	}
	return err
}

func claims(traefiks []state.Claim) []relation.Claim {
	converted := make([]relation.Claim, len(traefiks))
	for i, claim := range traefiks {
		converted[i] = relation.Claim{Kind: claim.Kind, Name: claim.Name, Share: claim.Share}
	}
	return converted
}
