package charm

import (
	"github.com/holdfast-ingress/holdfast/charm/internal/observe"
	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/charm/internal/pod"
	"github.com/holdfast-ingress/holdfast/relation"
	"github.com/holdfast-ingress/holdfast/relation/catransfer"
	"github.com/holdfast-ingress/holdfast/relation/certificates"
	"github.com/holdfast-ingress/holdfast/relation/dashboard"
	"github.com/holdfast-ingress/holdfast/relation/forwardauth"
	"github.com/holdfast-ingress/holdfast/relation/logging"
	"github.com/holdfast-ingress/holdfast/relation/metrics"
	"github.com/holdfast-ingress/holdfast/relation/route"
	"github.com/holdfast-ingress/holdfast/relation/tracing"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// relations is the ledger, and the library's handle on each endpoint.
type relations struct {
	ledger *relation.Ledger

	ingress     *relation.Provider
	route       *route.Provider
	issuer      *certificates.Set
	forwardAuth *forwardauth.Requirer

	policy plan.Policy // of the latest plan
}

func (r *relations) role() plan.Role {
	l := r.ledger
	_, peers := l.Peers()
	return plan.Role{Leader: l.Leader(), Decides: l.Decides(), Informed: l.Informed(), Thorough: l.Thorough(), Replicated: len(peers) > 0 || !l.Decides()}
}

// trackRequirers judges the relations that ask for routes.
func (r *relations) trackRequirers() (err error) {
	r.ingress, err = r.ledger.Provide(relation.Endpoints{PerApp: plan.IngressEndpoint, PerUnit: plan.PerUnitEndpoint, NginxRoute: plan.NginxEndpoint}, r.ingressPolicy())
	if err != nil {
		return err
	}
	r.route, err = route.Provide(r.ledger, plan.RouteEndpoint, r.tenantPolicy())
	return err
}

// trackProviders judges the other relations, and adds what they give to the facts.
func (r *relations) trackProviders(facts *plan.Facts, keys certificates.Keyring) (err error) {
	l, given := r.ledger, &facts.Providers
	if r.issuer, err = certificates.RequireSet(l, plan.CertificatesEndpoint, keys); err != nil {
		return err
	}
	given.Ended = planCertificates(r.issuer.Ended())
	if given.CAs, err = catransfer.Require(l, plan.CAEndpoint); err != nil {
		return err
	}
	if r.forwardAuth, err = forwardauth.Require(l, plan.ForwardAuthEndpoint); err != nil {
		return err
	}
	given.ForwardAuth = describeForwardAuth(r.forwardAuth)
	upstream, err := l.Ingress(plan.UpstreamEndpoint, facts.CheckUpstream)
	if err != nil {
		return err
	}
	given.Upstream = upstream.URL
	return r.trackObservers(facts)
}

// trackObservers keeps the four observability relations. Our side of them is the same
// in every hook.
func (r *relations) trackObservers(facts *plan.Facts) (err error) {
	l := r.ledger
	if err := metrics.Provide(l, plan.MetricsEndpoint, metrics.Config{
		Charm: plan.CharmName, AlertRules: observe.AlertRules,
		Jobs: []metrics.Job{{Name: "traefik", Port: traefikcfg.DiagnosticsPort}, {Name: "relations", Port: pod.MetricsPort}},
	}); err != nil {
		return err
	}
	if err := dashboard.Provide(l, plan.DashboardEndpoint, dashboard.Config{
		Charm: plan.CharmName, Dashboards: map[string][]byte{"traefik.json": observe.Dashboard},
	}); err != nil {
		return err
	}
	if facts.Providers.LokiURLs, err = logging.Require(l, plan.LoggingEndpoint); err != nil {
		return err
	}
	protocol := tracing.OTLPHTTP
	if facts.Major() < 3 {
		protocol = tracing.JaegerThriftHTTP
	}
	facts.Providers.TracingURL, err = tracing.Require(l, plan.TracingEndpoint, protocol)
	return err
}

// allocate implements [plan.Facts.Allocate].
func (r *relations) allocate(policy plan.Policy) plan.Accepted {
	r.policy = policy
	r.ledger.Aim(policy.Own())
	r.ledger.Decide(policy.Reserved()...)
	return r.accepted()
}
