package relation

import "github.com/holdfast-ingress/holdfast/relation/state"

// These are the plain values of package state, which documents them.
type (
	// A Route is an accepted request for ingress.
	Route = state.Route
	// A Place is an address at which a provider serves a route.
	Place = state.Address
	// A Claim is something that only one sender can have, such as a port.
	Claim = state.Claim
	// A Report is the state of one relation.
	Report = state.Report
	// A Problem is why one sender's data is not accepted.
	Problem = state.Problem
	// A HealthCheck asks the proxy to probe each backend.
	HealthCheck = state.HealthCheck
)

// The schemes in which a proxy may speak to a backend.
const (
	HTTP  = state.HTTP
	HTTPS = state.HTTPS
	H2C   = state.H2C
)

// The states of a relation.
const (
	Waiting = state.Waiting
	Ready   = state.Ready
	Blocked = state.Blocked
)

// ErrNotYet is for a check to return when it cannot be made now. A new request
// then waits for a later hook, and an accepted one is still served.
var ErrNotYet = state.ErrNotYet
