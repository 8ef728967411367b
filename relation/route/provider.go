package route

import (
	"iter"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// A Policy is a provider's say in what is accepted. Each function is optional,
// and is called from [relation.Ledger.Decide].
type Policy struct {
	// Check refuses a configuration. Its error blocks the relation, unless it is
	// [relation.ErrNotYet]. It is asked about the accepted configuration too, in
	// every hook, and one that it has come to refuse is not served.
	Check func(Config) error
	// Claims lists what a tenant needs for itself.
	Claims func(Tenant) []relation.Claim
	// Concede names the parts that a tenant must go without to need no contested
	// claim, in any words of the provider's own, or returns "". The rest is then
	// served, and the relation stays blocked. held is what it has now, or nil.
	Concede func(t Tenant, held *Tenant, contested func(relation.Claim) bool) string
	// Yields reports whether a tenant is the one to give way, should its claims come
	// to clash with another's once both are accepted. Every tenant gives way to a route.
	Yields func(Tenant) bool
}

// A Tenant is a relation with an accepted configuration.
type Tenant = state.Tenant

// request is a configuration as it is stored.
type request struct {
	Config
	Without string `json:"without,omitempty"`
}

type (
	record = state.Record[request]
	sender = state.Sender[request]
)

// A Provider is a proxy's side of the interface.
type Provider struct {
	endpoint string
	policy   *Policy
	tracker  *relation.Tracker[request]
}

// Provide judges the endpoint's relations. New configurations are accepted by
// [relation.Ledger.Decide].
func Provide(l *relation.Ledger, endpoint string, policy Policy) (_ *Provider, err error) {
	p := &Provider{endpoint: endpoint, policy: &policy}
	spec := relation.Spec[request]{
		Interface: interfaceName, App: decodeRequest, MaxBag: maxSize, Located: true,
		Rules: state.Rules[request]{Claims: p.claims, Offers: offers, Rank: p.rank},
	}
	if policy.Check != nil {
		spec.Check = func(_ *record, _ *sender, r *request) error { return policy.Check(r.Config) }
	}
	if policy.Concede != nil {
		spec.Concede = p.concede
	}
	p.tracker, err = relation.TrackSpec(l, endpoint, spec)
	if err != nil {
		return nil, err
	}
	return p, nil
}

func decodeRequest(bag hooks.Bag) (*request, error) {
	config, err := decodeConfig(bag)
	if err != nil {
		return nil, err
	}
	return &request{Config: *config}, nil
}

func (p *Provider) tenant(rec *record, r *request) Tenant {
	return Tenant{Relation: hooks.Relation{Endpoint: p.endpoint, ID: rec.ID}, App: rec.App, Foreign: rec.Foreign(), Config: r.Config, Without: r.Without}
}

func (p *Provider) claims(rec *record, _ *sender, offer state.Offer[request]) []relation.Claim {
	if p.policy.Claims == nil {
		return nil
	}
	return p.policy.Claims(p.tenant(rec, offer.Request))
}

// offers lists the wanted configuration, and then the held one in full, which may
// have lost a part or be free to have one back.
func offers(_ *record, s *sender, wants *request) iter.Seq[state.Offer[request]] {
	return func(yield func(state.Offer[request]) bool) {
		if wants != nil && !yield(state.Offer[request]{Request: wants}) {
			return
		}
		if held := s.Accepted; held != nil && (wants == nil || wants.Config != held.Config) {
			yield(state.Offer[request]{Request: &request{Config: held.Config}, Stopgap: wants != nil})
		}
	}
}

func (p *Provider) concede(rec *record, offered, held *request, contested func(relation.Claim) bool) *request {
	var has *Tenant
	if held != nil {
		has = new(p.tenant(rec, held))
	}
	without := p.policy.Concede(p.tenant(rec, offered), has, contested)
	if without == "" {
		return nil
	}
	return &request{Config: offered.Config, Without: without}
}

func (p *Provider) rank(rec *record, r *request) int {
	if p.policy.Yields != nil && p.policy.Yields(p.tenant(rec, r)) {
		return 2
	}
	return 1
}

// Tenants returns every configuration to serve, the held ones included.
func (p *Provider) Tenants() []Tenant {
	var tenants []Tenant
	for rec := range p.tracker.Live() {
		if r := rec.Sender("").Served(); r != nil {
			tenants = append(tenants, p.tenant(rec, r))
		}
	}
	return tenants
}

// Candidates returns every configuration that [relation.Ledger.Decide] may leave
// accepted: for each relation the one that is, and then a valid one that differs.
func (p *Provider) Candidates() []Tenant {
	var tenants []Tenant
	for rec := range p.tracker.Live() {
		for _, s := range rec.Senders {
			if s.Accepted != nil {
				tenants = append(tenants, p.tenant(rec, &request{Config: s.Accepted.Config}))
			}
			if s.Pending != nil && (s.Accepted == nil || s.Pending.Config != s.Accepted.Config) {
				tenants = append(tenants, p.tenant(rec, s.Pending))
			}
		}
	}
	return tenants
}

// Adopt holds a configuration that an earlier charm was serving, as
// [relation.Provider.Adopt] does a route.
func (p *Provider) Adopt(rel hooks.Relation, config Config) {
	adopted, err := decodeConfig(encodeConfig(config))
	for rec := range p.tracker.Live() {
		if err == nil && p.tracker.Relation(rec) == rel {
			rec.Sender("").Adopt(&request{Config: *adopted})
		}
	}
}

// Publish tells every requirer where the proxy is, without waiting for its
// configuration: some cannot write one until they know.
func (p *Provider) Publish(g Gateway) error {
	return p.tracker.Set(hooks.Bag{"external_host": g.Host, "scheme": g.Scheme})
}
