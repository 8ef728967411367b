package plan

import (
	"iter"
	"slices"

	"github.com/holdfast-ingress/holdfast/relation/state"
)

// Accepted is the table as plain values: every request that is to be served, the charm's
// own addresses, and the state of every relation.
type Accepted struct {
	Routes  []state.Route
	Tenants []state.Tenant
	// Own has the addresses that no relation asks for, by the names in address.go.
	Own     map[string]state.Binding
	Reports []state.Report
}

// Related reports whether an endpoint has a relation.
func (a *Accepted) Related(endpoint string) bool {
	return slices.ContainsFunc(a.Reports, func(r state.Report) bool { return r.Relation.Endpoint == endpoint })
}

// asksForRoutes reports whether the relations of an endpoint are requirers of ours.
func asksForRoutes(endpoint string) bool {
	return endpoint == IngressEndpoint || endpoint == PerUnitEndpoint || endpoint == NginxEndpoint || endpoint == RouteEndpoint
}

// A Policy is the charm's say in what the table accepts. The policies of the packages
// relation and relation/route document the methods that are named alike.
type Policy interface {
	// Reserved returns the claims that no relation may have.
	Reserved() []state.Claim
	// Own returns where the charm wants each of its own addresses.
	Own() map[string]state.Address

	CheckRoute(state.Route) error
	Places(state.Route) iter.Seq[state.Address]
	Resolve(state.Route) state.Address
	RouteClaims(state.Route) []state.Claim

	CheckTenant(state.TenantConfig) error
	TenantClaims(state.Tenant) []state.Claim
	Concede(tenant state.Tenant, served *state.Tenant, contested func(state.Claim) bool) string
	Yields(state.Tenant) bool
}
