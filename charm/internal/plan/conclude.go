package plan

import (
	"slices"
	"strconv"

	"github.com/holdfast-ingress/holdfast/internal/sets"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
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

	// URLs has the URL of each route that may be given one. Any other keeps what it has.
	URLs map[Sender]string
	// Gateway, Upstream and Order are written to their relations unless nil.
	Gateway  *Gateway
	Upstream *UpstreamRequest
	Order    *CertificateOrder
	// Announce says that forward-auth is to be told the applications in Guardable.
	Announce  bool
	Guardable []string
	// PythonPeers says that a traefik-k8s replica is to be told of the issued certificate.
	PythonPeers bool

	// Version is Traefik's, if Juju has yet to be told it.
	Version string
	// Open and Close are ports of Juju's own Service, such as "80/tcp".
	Open, Close []string
	// RemoveRevision says that the unused revision of a secret is to go.
	RemoveRevision bool
	// Again, unless empty, asks for another hook soon, to finish a move, as by closing
	// the ports that URLs have left. It differs from one move to the next.
	Again string

	plan *Plan
	// config is the plan's, with the address and the web ports that URLs are built on.
	config   traefikcfg.Config
	reasons  reasons
	restarts string
}

// A Sender is the application or unit that a route is for.
type Sender struct {
	Relation int
	Unit     string // empty for an application
}

func (s Sender) String() string { return strconv.Itoa(s.Relation) + " " + s.Unit }

func (r *Route) senderID() Sender { return Sender{r.Relation.ID, r.Unit} }

// Conclude decides what may be promised, now that it is known what is served.
func (p *Plan) Conclude(o Outcome) *Settlement {
	f := p.facts
	s := &Settlement{plan: p, Memory: p.terms.Memory, config: p.served.config}
	s.reasons.add(Waiting, f.Failures...)
	s.reasons = append(s.reasons, p.credentials.reasons...)
	s.reasons.fail(slices.Concat(o.Failures, o.Traefik.Failures)...)

	s.Memory.Synced, s.Memory.Balancer = o.Traefik.Mark, p.concludeService(o)
	s.Memory.Fleet, s.restarts = p.concludeFleet(o), o.Traefik.Restarts
	s.Memory.Condemned = p.condemned()
	s.config.Host = s.Memory.host()
	if o.Traefik.Serving {
		s.Memory.Opened = p.jujuPorts()
		s.Open, s.Close = sets.Without(s.Memory.Opened, f.Memory.Opened), sets.Without(f.Memory.Opened, s.Memory.Opened)
		if !p.credentials.lacking {
			s.publish()
		}
	}
	s.orderCertificates()
	s.announce()
	s.PythonPeers = f.Role.Leader && (f.Role.Thorough || f.Event.Endpoint == CertificatesEndpoint)
	if s.Memory.Version != f.Memory.Version {
		s.Version = s.Memory.Version
	}
	s.RemoveRevision = f.UnusedRevision.removable(f.Unit.JujuVersion)
	s.Shared = s.Memory.shared()
	s.Shared.Named = p.served.namedPorts(s.leaves)
	return s
}

// Related reports whether an endpoint has a relation.
func (s *Settlement) Related(endpoint string) bool { return s.plan.related(endpoint) }

// announce tells forward-auth which applications it can cover.
func (s *Settlement) announce() {
	f := s.plan.facts
	// With peers, a hook for the mirror follows a change of routes, and has calls to spare.
	later := f.Role.Replicated && f.Event.Changed && asksForRoutes(f.Event.Endpoint) && !f.Role.Thorough
	if s.Announce = s.plan.related(ForwardAuthEndpoint) && !later; s.Announce {
		s.Guardable = s.plan.guardable()
	}
}

// guardable returns the applications that forward-auth can cover, under Juju's
// names and their own, or nil while it is off. It cannot cover TCP routes.
func (p *Plan) guardable() []string {
	if !p.terms.Settings.ForwardAuth() {
		return nil
	}
	apps, onlyTCP := []string{}, map[Relation]bool{}
	for _, r := range p.accepted.Routes {
		only, seen := onlyTCP[r.Relation]
		if onlyTCP[r.Relation] = r.TCP && (only || !seen); !r.TCP && r.Model != "" {
			apps = append(apps, appOf(r.Name))
		}
	}
	for _, r := range p.accepted.Reports {
		if asksForRoutes(r.Relation.Endpoint) && !onlyTCP[r.Relation] && r.App != "" {
			apps = append(apps, r.App)
		}
	}
	return apps
}
