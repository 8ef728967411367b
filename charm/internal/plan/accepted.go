package plan

import (
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/holdfast-ingress/holdfast/relation/state"
)

// This file has the ledger's account of the relations, as plain values. Package
// relation documents the fields that are named alike there.

// Accepted is every request that is to be served, and the state of every relation.
type Accepted struct {
	Routes  []Route
	Tenants []Tenant
	Reports []Report
}

// Related reports whether an endpoint has a relation.
func (a *Accepted) Related(endpoint string) bool {
	return slices.ContainsFunc(a.Reports, func(r Report) bool { return r.Relation.Endpoint == endpoint })
}

// Relation names one relation.
type Relation struct {
	Endpoint string
	ID       int
}

func (r Relation) String() string { return r.Endpoint + ":" + strconv.Itoa(r.ID) }

// asksForRoutes reports whether the relations of an endpoint are requirers of ours.
func asksForRoutes(endpoint string) bool {
	return endpoint == IngressEndpoint || endpoint == PerUnitEndpoint || endpoint == RouteEndpoint
}

// A Route is an application's request on ingress, or a unit's on ingress-per-unit.
type Route struct {
	Relation  Relation
	App, Unit string // as Juju names them; an application's route has no unit

	Model, Name, Prefix string // as the requirer names itself

	Hosts  []string
	IPs    []string // of the hosts, as far as they were sent
	Port   int
	Scheme string
	TCP    bool

	StripPrefix, RedirectHTTPS bool
	HealthCheck                *state.HealthCheck

	Place Place
	URL   string // as last published
}

// A Place is where a route is served, if not where its request implies.
type Place struct {
	Host string
	Path string
	Port int
	Name string
}

// A Tenant is a traefik-route requirer with an accepted configuration.
type Tenant struct {
	Relation Relation
	App      string
	Config   TenantConfig
	// Without names the parts of Config that are not served, because others hold them.
	Without string
}

// TenantConfig is what a tenant sends, as JSON.
type TenantConfig struct {
	Dynamic string
	Static  string
	Raw     bool
}

// State is a relation's place in the state machine.
type State string

// The states of a relation.
const (
	RelationWaiting State = "waiting"
	RelationReady   State = "ready"
	RelationBlocked State = "blocked"
)

// A Report is the state of one relation.
type Report struct {
	Relation   Relation
	App        string
	State      State
	Since      time.Time
	Problems   []Problem
	Unreadable bool
}

// A Problem is why one sender's data is not accepted.
type Problem struct {
	Sender, Field, Cause, Holder string
	Held                         bool
}

// ErrNotYet is a policy's answer while it lacks a fact. A new request then waits,
// and an accepted one is still served.
var ErrNotYet = errors.New("cannot check yet")

// A Policy is the charm's say in what the ledger accepts. A check that fails with a
// [*state.Fault] names the field at fault.
type Policy interface {
	// Reserved returns the claims that no relation may have.
	Reserved() []state.Claim

	CheckRoute(Route) error
	// Places yields where a route may be served, best first.
	Places(r Route, yield func(Place) bool)
	RouteClaims(Route) []state.Claim

	CheckTenant(TenantConfig) error
	TenantClaims(*Tenant) []state.Claim
	// Concede returns what a tenant must go without to need no contested claim, or "".
	// held is what it has now, and may be nil.
	Concede(tenant, held *Tenant, contested func(state.Claim) bool) string
	// Yields reports whether a tenant gives way when accepted claims come to clash.
	Yields(*Tenant) bool
}
