package plan

import (
	"strings"
	"time"

	"github.com/holdfast-ingress/holdfast/charm/internal/options"
	"github.com/holdfast-ingress/holdfast/charm/internal/pod"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// The endpoints of metadata.yaml.
const (
	PeersEndpoint        = "peers"
	IngressEndpoint      = "ingress"
	PerUnitEndpoint      = "ingress-per-unit"
	RouteEndpoint        = "traefik-route"
	CertificatesEndpoint = "certificates"
	CAEndpoint           = "receive-ca-cert"
	ForwardAuthEndpoint  = "experimental-forward-auth"
	UpstreamEndpoint     = "upstream-ingress"
	MetricsEndpoint      = "metrics-endpoint"
	DashboardEndpoint    = "grafana-dashboard"
	LoggingEndpoint      = "logging"
	TracingEndpoint      = "workload-tracing"
)

// CharmName labels the charm's telemetry, whatever name it was packed under.
const CharmName = "holdfast"

// Facts is all that a hook has read.
type Facts struct {
	Unit  Unit
	Event Event
	Now   time.Time
	Pod   pod.Pod
	// Addresses are the pod's own.
	Addresses []string
	Role      Role

	// Memory is what this unit's last hook left.
	Memory Memory
	// Leaders is what the leader shares or a backup holds, if this hook has either.
	Leaders *Shared
	// Workload is nil while Pebble is away.
	Workload *Workload
	// Providers is what is accepted on the relations that ask for no routes.
	Providers Providers

	// Held is what was accepted before this hook.
	Held Accepted
	// Candidates are all the configurations that tenants have or ask for.
	Candidates []Tenant
	// Allocate returns what a policy would have accepted. It has no effect.
	Allocate func(Policy) Accepted

	// UnusedRevision is the subject of a secret-remove hook.
	UnusedRevision *Revision
	// Failures are the reads that did not succeed, in words for the status.
	Failures []string

	Gathered

	// foresight has a plan show where things end up: as if every certificate had been
	// issued, and every port had moved.
	foresight bool
	memo      memo
}

// memo spares the plans of one hook from repeating slow, pure work.
type memo struct {
	judgement    *judgement
	certificates map[*options.TLS][]Certificate
	tenants      map[TenantConfig]parsedTenant
}

// Unit says which unit a hook runs on.
type Unit struct {
	Model, ModelUUID string
	Name             string // such as "edge/0"
	JujuVersion      string
}

// App returns the name of the unit's application.
func (u Unit) App() string { return appOf(u.Name) }

// appOf returns the application's part of a unit's name.
func appOf(unit string) string {
	app, _, _ := strings.Cut(unit, "/")
	return app
}

// Event is as much of a hook's cause as any decision depends on.
type Event struct {
	// Endpoint is that of a relation hook.
	Endpoint string
	// Changed says that the hook is a relation-changed.
	Changed bool
	// Resync says that the operator has asked for everything to be judged afresh.
	Resync bool
}

// Role is a unit's standing among its peers, and how much it knows.
type Role struct {
	Leader bool
	// Informed is false on a new replica until it has its leader's routes.
	Informed bool
	// Recovering lasts from the loss of unit state until the backup is read.
	Recovering bool
	// Thorough says that the hook looks beyond the bag that changed.
	Thorough bool
	// Replicated says that the application has other units.
	Replicated bool
}

// Workload is what a hook found in Traefik's container.
type Workload struct {
	Version string
	Supervision
	// Untouched says that the dynamic file is as this unit's last hook left it.
	Untouched bool
	// Secrets are those of the dynamic file. If it had no usable placeholder, they
	// have a new one.
	Secrets Secrets
}

// Providers is what the relations that ask for no routes have given.
type Providers struct {
	// Authority is nil unless one is related.
	Authority *Authority
	CAs       []string // in PEM

	ForwardAuth ForwardAuth
	// Upstream is the URL that a proxy in front has given this one.
	Upstream   string
	LokiURLs   []string
	TracingURL string
}

// ForwardAuth is the service that judges requests, and whose requests it judges.
type ForwardAuth struct {
	traefikcfg.ForwardAuth
	Apps []string
	// Verdict says what becomes of the requests of the application that named
	// reports true for: the service judges them, or nobody can and none may pass.
	Verdict func(named func(app string) bool) (guarded, closed bool)
}

// Major returns the major version of Traefik, as last seen if Pebble is away.
func (f *Facts) Major() int { return traefikNumber(f.version()).Major }

func (f *Facts) version() string {
	if f.Workload != nil {
		return f.Workload.Version
	}
	return f.Memory.Version
}

func (f *Facts) untouched() bool { return f.Workload != nil && f.Workload.Untouched }

// NewMemory returns the memory of a unit that has none stored. A unit that takes
// over from traefik-k8s keeps that charm's certificate request.
func NewMemory(fromPython bool) Memory {
	return Memory{Settings: options.Defaults(), NoWildcard: fromPython}
}
