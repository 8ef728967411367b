package plan

import (
	"strings"
	"time"

	"github.com/holdfast-ingress/holdfast/charm/internal/options"
	"github.com/holdfast-ingress/holdfast/charm/internal/pod"
	"github.com/holdfast-ingress/holdfast/relation/state"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// The endpoints of metadata.yaml.
const (
	PeersEndpoint        = "peers"
	IngressEndpoint      = "ingress"
	PerUnitEndpoint      = "ingress-per-unit"
	NginxEndpoint        = "nginx-route"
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

	// Shared is the charm's value in the committed table, and Memory what this unit's last hook left.
	Shared Shared
	Memory Memory
	// Rev is the committed table's revision, and Awaited the one that its latest move waits for, or 0.
	Rev, Awaited uint64
	// Behind has, on the leader, the followers that a move waits for. Dropped has those that
	// this hook takes off the table, because Juju is removing them.
	Behind, Dropped []state.Unit
	// Workload is nil while Pebble is away.
	Workload *Workload
	// Providers is what is accepted on the relations that ask for no routes.
	Providers Providers

	// Held is what was accepted, and where it was served, before this hook.
	Held Accepted
	// Candidates are all the configurations that tenants have or ask for.
	Candidates []state.Tenant
	// Allocate returns what is accepted under a policy. Each call replaces the one before.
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
	tenants      map[state.TenantConfig]parsedTenant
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
	// Created and Changed say that the hook is a relation-created, or a relation-changed.
	Created, Changed bool
	// Resync says that the operator has asked for everything to be judged afresh.
	Resync bool
	// Rotate says that the operator has asked for a new key.
	Rotate bool
	// Insists says that the hook is update-status or one of those two, which put nothing off.
	Insists bool
}

// Role is a unit's standing among its peers, and how much it knows.
type Role struct {
	Leader bool
	// Decides says that the unit changes the table. The leader does, and so does a unit
	// whose leader runs an earlier charm.
	Decides bool
	// Informed is false on a new replica until the table lets it take traffic.
	Informed bool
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
	// Ended has the certificates of an authority whose relation ends in this hook.
	Ended []Certificate
	CAs   []string // in PEM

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
	// Absence completes "the provider", if it cannot judge. Awaited says that it has only yet to speak.
	Absence string
	Awaited bool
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

// NewShared returns the value of a table that has none. A charm that takes over from
// traefik-k8s keeps that charm's certificate request.
func NewShared(fromPython bool) Shared {
	return Shared{Settings: options.Defaults(), NoWildcard: fromPython}
}
