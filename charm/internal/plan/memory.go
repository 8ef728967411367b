package plan

import (
	"cmp"

	"github.com/holdfast-ingress/holdfast/charm/internal/options"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// Memory is what a unit keeps between hooks besides its relations' records. It is
// stored with the ledger, and has that format's version.
type Memory struct {
	Settings options.Settings `json:"settings"`
	Balancer BalancerMemory   `json:"balancer,omitzero"`
	Fleet    FleetMemory      `json:"fleet,omitzero"`

	// Version is that of Traefik.
	Version string `json:"version,omitempty"`
	// Synced is what the last hook left Traefik with. It is zero while Traefik may be behind.
	Synced Mark `json:"synced,omitzero"`
	// Trials is Traefik's verdict on each tenant's configuration: why it refused it,
	// or "". The key is a digest of the configuration and of Traefik's version.
	Trials map[string]string `json:"trials,omitempty"`
	// Stalls counts the trials that ran out of time, by the same key.
	Stalls map[string]int `json:"stalls,omitempty"`
	// Kept has the paths below others' that tenants had under an earlier charm, by the
	// ID of the relation. It is nil in what such a charm stored. KeptUnsure says that
	// its files have yet to be read.
	Kept       map[int][]string `json:"kept,omitzero"`
	KeptUnsure bool             `json:"kept-unsure,omitempty"`
	// Condemned has the path of each health check that no backend passes, by route.
	Condemned map[string]string `json:"condemned,omitempty"`

	// Base is the URL that the published ones are built on.
	Base string `json:"base,omitempty"`
	// Upstream says that Base is another proxy's.
	Upstream bool `json:"upstream,omitempty"`
	// Former has the web ports that URLs name, while they are not the options' own.
	Former *WebPorts `json:"former,omitempty"`
	// Staying is what waits for a certificate.
	Staying Staying `json:"staying,omitzero"`
	// Moves counts the times that this unit has asked for a hook to finish a move.
	Moves int `json:"moves,omitempty"`
	// LastMove is a digest of where the last of those moves led.
	LastMove string `json:"last-move,omitempty"`
	// Opened has the ports that this unit has opened in Juju, such as "80/tcp".
	Opened []string `json:"opened,omitempty"`

	// NoWildcard says that the certificate request is the Python charm's, which
	// leaves out subdomains, and that a refresh is no reason to replace it.
	NoWildcard bool `json:"no-wildcard,omitempty"`
}

// BalancerMemory is what was last learnt of the Service. Most hooks do not ask
// Kubernetes, so it stands until the next look.
type BalancerMemory struct {
	Endpoint
	// Assigned says that the Service had the address when it was last seen.
	Assigned bool `json:"assigned,omitempty"`
	// Existed says that it has been seen, so that a failure to delete it is trouble.
	Existed bool `json:"existed,omitempty"`
	// Spec is a digest of what it was last meant to be.
	Spec string `json:"spec,omitempty"`
	// Ports are those that it forwards. With the Service turned off they are those
	// that the leader's Traefik listens on.
	Ports []traefikcfg.Port `json:"ports,omitempty"`

	Trouble     string     `json:"trouble,omitempty"`
	TroubleKind StatusName `json:"trouble-kind,omitempty"`
}

// Endpoint is the last address that the Service had.
type Endpoint struct {
	Address string `json:"address,omitempty"`
	IP      string `json:"ip,omitempty"`
}

// Shared is what a leader tells its followers, and what a backup keeps. All its fields
// but the last are those of [Memory].
type Shared struct {
	Endpoint
	Good       options.Values    `json:"good"`
	Former     *WebPorts         `json:"former,omitempty"`
	Staying    Staying           `json:"staying,omitzero"`
	Ports      []traefikcfg.Port `json:"ports,omitempty"`
	NoWildcard bool              `json:"no-wildcard,omitempty"`
	Kept       map[int][]string  `json:"kept,omitzero"`
	// Named has the port in each TCP route's URL that is no longer the route's own, by
	// sender. Followers cannot read the URLs, and a unit that has lost its state reads them
	// only as it commits.
	Named map[string]int `json:"named,omitempty"`
}

// backup leaves out what Kubernetes knows, so that the dynamic file does not change with it.
func (m *Memory) backup() Shared {
	shared := Shared{Good: m.Settings.Good, Former: m.Former, Staying: m.Staying, NoWildcard: m.NoWildcard}
	if !m.KeptUnsure {
		shared.Kept = m.Kept
	}
	return shared
}

func (m *Memory) shared() Shared {
	shared := m.backup()
	shared.Endpoint, shared.Ports = m.Balancer.Endpoint, m.Balancer.Ports
	return shared
}

// host returns the proxy's own name or address, or "" if it has none yet.
func (m *Memory) host() string { return cmp.Or(m.naming().Hostname, m.Balancer.Address) }

func (m *Memory) serviceOff() bool {
	settings := m.Settings.Good.Balancer
	return settings != nil && settings.Off
}
