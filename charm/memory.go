package charm

import (
	"github.com/holdfast-ingress/holdfast/charm/internal/options"
	"github.com/holdfast-ingress/holdfast/charm/internal/workload"
	"github.com/holdfast-ingress/holdfast/hooks"
)

// The charm's state is part of the ledger's, and has its format version.
const (
	stateKey = "holdfast"
	memoName = "charm"
)

// memory is what a unit keeps between hooks besides its relations' records.
type memory struct {
	Settings options.Settings `json:"settings"`
	Balancer balancerMemory   `json:"balancer,omitzero"`

	Version string        `json:"version,omitempty"` // of Traefik
	Synced  workload.Mark `json:"synced,omitzero"`   // zero while Traefik may be behind
	// Trials is Traefik's verdict on each route configuration in use: why it
	// refused it, or "". The key is a digest of it and of Traefik's version.
	Trials map[string]string `json:"trials,omitempty"`

	Base     string `json:"base,omitempty"`     // the URL that published ones are built on
	Upstream bool   `json:"upstream,omitempty"` // Base is another proxy's
	// NoWildcard says that the certificate request is the Python charm's, which
	// leaves out subdomains, and that a refresh is no reason to replace it.
	NoWildcard bool `json:"no-wildcard,omitempty"`
}

// balancerMemory is what was last learnt of the Service.
type balancerMemory struct {
	address
	Assigned bool   `json:"assigned,omitempty"` // it had the address when last seen
	Existed  bool   `json:"existed,omitempty"`  // so a failure to delete it is trouble
	Spec     string `json:"spec,omitempty"`     // a digest of what it was last meant to be
	// Trouble stands until the next look, since most hooks do not ask Kubernetes.
	Trouble     string           `json:"trouble,omitempty"`
	TroubleKind hooks.StatusName `json:"trouble-kind,omitempty"`
}

// address is the last one that the Service had.
type address struct {
	Address string `json:"address,omitempty"`
	IP      string `json:"ip,omitempty"`
}

// shared is what a leader tells its followers, and what a backup keeps.
type shared struct {
	address
	Good       options.Values `json:"good"`
	NoWildcard bool           `json:"no-wildcard,omitempty"`
}
