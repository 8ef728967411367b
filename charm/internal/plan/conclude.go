package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/sets"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// An Outcome is what applying a plan achieved. A failure of the world is part of it.
type Outcome struct {
	Traefik TraefikOutcome
	Fleet   FleetOutcome
	// Service is its state after a [ServiceOrder], and nil if there was none.
	Service *Reply[ServiceState]
	// Failures are those of anything else that was applied.
	Failures []error
}

// A Settlement is what a hook publishes, remembers and shows.
type Settlement struct {
	Memory Memory
	Shared Shared
	// Evidence is what the table publishes addresses by.
	Evidence Evidence

	// Order is written to the certificates relation unless nil.
	Order *CertificateOrder
	// Announce says that forward-auth is to be told the applications in Guardable.
	Announce  bool
	Guardable []string
	// Base is the URL that tenants build theirs on, or "". Upstream, unless nil, is what to ask
	// of the proxy in front. [Settlement.Advanced] sets both.
	Base     string
	Upstream *UpstreamRequest

	// Version is Traefik's, if Juju has yet to be told it.
	Version string
	// Open and Close are ports of Juju's own Service, such as "80/tcp".
	Open, Close []string
	// RemoveRevision says that the unused revision of a secret is to go.
	RemoveRevision bool

	plan     *Plan
	reasons  reasons
	restarts string
}

// Conclude decides what may be promised, now that it is known what is served.
func (p *Plan) Conclude(o Outcome) *Settlement {
	f := p.facts
	s := &Settlement{plan: p, Memory: p.terms.Memory, Shared: p.terms.Shared, Order: p.order, restarts: o.Traefik.Restarts}
	s.reasons.add(Waiting, f.Failures...)
	s.reasons = append(s.reasons, p.credentials.reasons...)
	s.reasons.fail(slices.Concat(o.Failures, o.Traefik.Failures)...)

	s.Shared.Balancer = p.concludeService(o)
	if len(p.Fleet(o.Traefik).Bar) > 0 && o.Fleet.Label == nil {
		s.Shared.Bars++
	}
	s.Evidence = p.evidence(o, &s.Shared.Balancer)
	s.Memory.Synced, s.Memory.Fleet, s.Memory.Condemned = o.Traefik.Mark, p.concludeFleet(o), p.condemned()
	if o.Traefik.Loaded {
		s.Memory.Opened = p.jujuPorts()
		s.Open, s.Close = sets.Without(s.Memory.Opened, f.Memory.Opened), sets.Without(f.Memory.Opened, s.Memory.Opened)
	}
	// The leader's write of the table brings a hook of its own, which has calls to spare.
	later := f.Event.Changed && asksForRoutes(f.Event.Endpoint) && !f.Role.Thorough
	s.Announce = p.related(ForwardAuthEndpoint) && !later
	if s.Announce {
		s.Guardable = p.guardable()
	}
	if s.Memory.Version != f.Memory.Version {
		s.Version = s.Memory.Version
	}
	s.RemoveRevision = f.UnusedRevision.removable(f.Unit.JujuVersion)
	return s
}

// Advanced completes the settlement with the charm's own addresses, once the table has
// published what it could.
func (s *Settlement) Advanced(own map[string]state.Binding) {
	t := &s.plan.terms
	gateway := t.whereaboutsOfOwn("", own[gatewayName]).published
	if own[string(state.HTTP)].Published != nil {
		s.Base = t.upstream
	}
	s.Base = cmp.Or(s.Base, strings.TrimSuffix(gateway.URL, "/"))
	if s.Related(UpstreamEndpoint) && !t.Settings.Good.Routing.Subdomains && gateway.URL != "" {
		s.Upstream = &UpstreamRequest{Host: hostIn(gateway), IP: t.Balancer.IP, Port: gateway.Port, Secure: gateway.Scheme == state.HTTPS && !t.tls.external}
	}
}

// Related reports whether an endpoint has a relation.
func (s *Settlement) Related(endpoint string) bool { return s.plan.related(endpoint) }
