package charm

import (
	"iter"

	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/internal/pki"
	"github.com/holdfast-ingress/holdfast/relation"
	"github.com/holdfast-ingress/holdfast/relation/certificates"
	"github.com/holdfast-ingress/holdfast/relation/forwardauth"
	"github.com/holdfast-ingress/holdfast/relation/route"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// This file passes the library's questions on to the plan, and its answers back.

func (r *relations) accepted() plan.Accepted {
	return plan.Accepted{Routes: r.ingress.Routes(), Tenants: r.route.Tenants(), Own: r.ledger.Bindings(), Reports: r.ledger.Reports()}
}

// authority returns nil unless one is related.
func (r *relations) authority(held *plan.Accepted) *plan.Authority {
	if !held.Related(plan.CertificatesEndpoint) {
		return nil
	}
	return &plan.Authority{Refusals: r.issuer.Refusals(), Expiry: r.issuer.Expiry(), Certificates: func(names ...string) []plan.Certificate {
		return planCertificates(r.issuer.Certificates(names...))
	}}
}

func planCertificates(issued []certificates.Issued) (certs []plan.Certificate) {
	for _, c := range issued {
		certs = append(certs, plan.Certificate{
			Chain: c.Chain, CA: c.CA, Names: c.Names, NotBefore: c.NotBefore, NotAfter: c.NotAfter, KeyID: c.KeyID, Withdrawn: c.Withdrawn,
		})
	}
	return certs
}

func libraryOrder(order *plan.CertificateOrder) certificates.Order {
	converted := certificates.Order{Retry: order.Retry, Rotate: order.Rotate, Serving: order.Serving}
	if order.RSA {
		converted.KeyType = certificates.RSA
	}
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
		Absence: string(r.Absence()), Awaited: r.Absence() == forwardauth.Silent,
		Verdict: func(named func(string) bool) (guarded, closed bool) {
			verdict := r.Verdict(named)
			return verdict == forwardauth.Guarded, verdict == forwardauth.Closed
		},
	}
}

// ingressPolicy asks whichever policy the latest plan has given.
func (r *relations) ingressPolicy() relation.Policy {
	return relation.Policy{
		IPs:     true,
		Check:   func(route relation.Route) error { return r.policy.CheckRoute(route) },
		Claims:  func(route relation.Route) []relation.Claim { return r.policy.RouteClaims(route) },
		Places:  func(route relation.Route) iter.Seq[relation.Place] { return r.policy.Places(route) },
		Resolve: func(route relation.Route) relation.Place { return r.policy.Resolve(route) },
	}
}

// tenantPolicy does the same for traefik-route.
func (r *relations) tenantPolicy() route.Policy {
	return route.Policy{
		Check:  func(config route.Config) error { return r.policy.CheckTenant(config) },
		Claims: func(t route.Tenant) []relation.Claim { return r.policy.TenantClaims(t) },
		Yields: func(t route.Tenant) bool { return r.policy.Yields(t) },
		Concede: func(t route.Tenant, served *route.Tenant, contested func(relation.Claim) bool) string {
			return r.policy.Concede(t, served, contested)
		},
	}
}
