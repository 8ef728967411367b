package charm

import (
	"github.com/holdfast-ingress/holdfast/charm/internal/observe"
	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/charm/internal/pod"
	"github.com/holdfast-ingress/holdfast/internal/ledger"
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
	ledger *ledger.Ledger

	ingress     *relation.Provider
	route       *route.Provider
	issuer      *certificates.Set
	forwardAuth *forwardauth.Requirer
	upstream    *relation.Upstream

	// policy is that of the latest allocation, and draft its outcome.
	policy plan.Policy
	draft  *ledger.Draft
}

// public returns the ledger as the library's packages take it.
func (r *relations) public() *relation.Ledger { return (*relation.Ledger)(r.ledger) }

func (r *relations) role() plan.Role {
	l := r.ledger
	_, replicated := l.Peers()
	return plan.Role{Leader: l.Leader(), Informed: l.Informed(), Recovering: l.Recovering(), Thorough: l.Thorough(), Replicated: replicated}
}

// trackRequirers judges the relations that ask for routes.
func (r *relations) trackRequirers(facts *plan.Facts) (err error) {
	r.ingress, err = r.public().Provide(relation.Endpoints{PerApp: plan.IngressEndpoint, PerUnit: plan.PerUnitEndpoint}, r.ingressPolicy())
	if err != nil {
		return err
	}
	r.route, err = route.Provide(r.public(), plan.RouteEndpoint, r.tenantPolicy(facts))
	return err
}

// trackProviders judges the other relations, and adds what they give to the facts.
func (r *relations) trackProviders(facts *plan.Facts, keys certificates.Keyring) (err error) {
	l, given := r.public(), &facts.Providers
	if r.issuer, err = certificates.RequireSet(l, plan.CertificatesEndpoint, keys); err != nil {
		return err
	}
	if given.CAs, err = catransfer.Require(l, plan.CAEndpoint); err != nil {
		return err
	}
	if r.forwardAuth, err = forwardauth.Require(l, plan.ForwardAuthEndpoint); err != nil {
		return err
	}
	given.ForwardAuth = describeForwardAuth(r.forwardAuth)
	if r.upstream, err = l.Upstream(plan.UpstreamEndpoint, facts.CheckUpstream); err != nil {
		return err
	}
	given.Upstream = r.upstream.URL
	return r.trackObservers(facts)
}

// trackObservers keeps the four observability relations. Our side of them is the same
// in every hook, and is written when the ledger commits.
func (r *relations) trackObservers(facts *plan.Facts) (err error) {
	l := r.public()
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
func (r *relations) allocate(policy plan.Policy) (accepted plan.Accepted) {
	r.policy = policy
	r.draft = r.ledger.Draft(ledger.Claims(claims(policy.Reserved())), func() { accepted = r.accepted() })
	return accepted
}

// snapshot returns the backup of what is accepted.
func (r *relations) snapshot(memo plan.Shared) (map[string]string, error) {
	if err := r.ledger.Share(memoName, memo); err != nil {
		return nil, err
	}
	return r.ledger.Snapshot()
}
