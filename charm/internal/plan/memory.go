package plan

import (
	"github.com/holdfast-ingress/holdfast/charm/internal/options"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// Shared is the charm's value in the table. Only the leader changes it, and every replica
// serves by it.
type Shared struct {
	Settings options.Settings `json:"settings"`
	// Secrets is the serial number of the secret that has the options' hashes and keys.
	Secrets  int            `json:"secrets,omitempty"`
	Balancer BalancerMemory `json:"balancer,omitzero"`
	Wiring   Wiring         `json:"wiring,omitzero"`
	// Guests are the applications of other models, by Juju's names for them. One is remembered
	// while it is related, or the routes option or forward auth names it.
	Guests map[string]Guest `json:"guests,omitempty"`
	// Matched has, sorted, the keys of the routes option that have ever meant an application.
	Matched []string `json:"matched,omitempty"`
	// Kept are the certificates of an authority that has gone. They are served until others replace them.
	Kept []Certificate `json:"kept,omitempty"`
	// Retired are certificates that are no longer given, and that HTTPS URLs need until they have moved.
	Retired []Certificate `json:"retired,omitempty"`
	// External says that TLS ends in front of the proxy, or did and an HTTPS URL still depends on that.
	External bool `json:"external,omitempty"`
	// Bars counts the times that the leader has barred a pod. When it changes, each unit looks at its own.
	Bars int `json:"bars,omitempty"`
	// NoWildcard says that the certificate request is the Python charm's, which
	// leaves out subdomains, and that a refresh is no reason to replace it.
	NoWildcard bool `json:"no-wildcard,omitempty"`
}

// Memory is what a unit keeps for itself between hooks. All of it can be found out again.
type Memory struct {
	Fleet FleetMemory `json:"fleet,omitzero"`
	// Version is that of Traefik.
	Version string `json:"version,omitempty"`
	// Synced is what the last hook left Traefik with. It is zero while Traefik may be behind.
	Synced Mark `json:"synced,omitzero"`
	// Trials is Traefik's verdict on each tenant's configuration: why it refused it,
	// or "". The key is a digest of the configuration and of Traefik's version.
	Trials map[string]string `json:"trials,omitempty"`
	// Stalls counts the trials that ran out of time, by the same key.
	Stalls map[string]int `json:"stalls,omitempty"`
	// Condemned has the path of each health check that no backend passes, by route.
	Condemned map[string]string `json:"condemned,omitempty"`
	// Opened has the ports that this unit has opened in Juju, such as "80/tcp".
	Opened []string `json:"opened,omitempty"`
}

// BalancerMemory is what was last learnt of the Service. Most hooks do not ask
// Kubernetes, so it stands until the next look.
type BalancerMemory struct {
	Endpoint
	// Existed says that the Service has been seen, so that a failure to delete it is trouble.
	// Missing says that it was not there at the last look.
	Existed bool `json:"existed,omitempty"`
	Missing bool `json:"missing,omitempty"`
	// Spec is a digest of what it was last meant to be.
	Spec string `json:"spec,omitempty"`
	// Ports are those that it forwarded when it was last there.
	Ports []traefikcfg.Port `json:"ports,omitempty"`

	Trouble     string     `json:"trouble,omitempty"`
	TroubleKind StatusName `json:"trouble-kind,omitempty"`
}

// Endpoint is the last address that the Service had.
type Endpoint struct {
	Address string `json:"address,omitempty"`
	IP      string `json:"ip,omitempty"`
}

func (s *Shared) serviceOff() bool {
	settings := s.Settings.Good.Balancer
	return settings != nil && settings.Off
}
