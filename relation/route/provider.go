package route

import (
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/ledger"
	"github.com/holdfast-ingress/holdfast/relation"
)

// A Policy is a provider's say in what is accepted. Each function is optional,
// and is called from [relation.Ledger.Decide].
type Policy struct {
	// Check refuses a configuration. Its error blocks the relation, unless it is
	// [relation.ErrNotYet]. It is asked about the accepted configuration too, in
	// every hook, and one that it has come to refuse is not served.
	Check func(Config) error
	// Claims lists what a configuration needs for itself.
	Claims func(Config) []relation.Claim
}

// A Tenant is a relation with an accepted configuration.
type Tenant struct {
	Relation hooks.Relation
	App      string
	Config   Config
}

// A Provider is a proxy's side of the interface.
type Provider struct {
	table *ledger.Table[Config]
}

// Provide judges the endpoint's relations. New configurations are accepted by
// [relation.Ledger.Decide].
func Provide(l *relation.Ledger, endpoint string, policy Policy) (*Provider, error) {
	type (
		record = ledger.Record[Config]
		sender = ledger.Sender[Config]
	)
	spec := ledger.Spec[Config]{Endpoint: endpoint, App: decodeConfig, MaxBag: maxSize}
	spec.Claims = func(_ *record, _ *sender, c *Config) []ledger.Claim {
		if policy.Claims == nil {
			return nil
		}
		return ledger.Claims(policy.Claims(*c))
	}
	if policy.Check != nil {
		spec.Check = func(_ *record, _ *sender, c *Config) error { return policy.Check(*c) }
	}
	table, err := ledger.Track((*ledger.Ledger)(l), spec)
	if err != nil {
		return nil, err
	}
	return &Provider{table}, nil
}

// Tenants returns every configuration to serve, the held ones included.
func (p *Provider) Tenants() []Tenant {
	var tenants []Tenant
	for rec := range p.table.Records() {
		if config := rec.Sender("").Served(); config != nil {
			tenants = append(tenants, Tenant{Relation: p.table.Relation(rec), App: rec.App, Config: *config})
		}
	}
	return tenants
}

// Adopt holds a configuration that an earlier charm was serving, as
// [relation.Provider.Adopt] does a route.
func (p *Provider) Adopt(rel hooks.Relation, config Config) {
	adopted, err := decodeConfig(encodeConfig(config))
	for rec := range p.table.Records() {
		if err == nil && p.table.Relation(rec) == rel {
			rec.Sender("").Adopt(adopted)
		}
	}
}

// Publish tells every requirer where the proxy is, without waiting for its
// configuration: some cannot write one until they know.
func (p *Provider) Publish(g Gateway) error {
	return p.table.Set(hooks.Bag{"external_host": g.Host, "scheme": g.Scheme})
}
