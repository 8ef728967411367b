package plan

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/holdfast-ingress/holdfast/internal/digest"
	"github.com/holdfast-ingress/holdfast/internal/quote"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// parsedTenant is a tenant's configuration as traefikcfg reads it.
type parsedTenant struct {
	tenant traefikcfg.Tenant
	claims []traefikcfg.Claim
	err    error
}

// parse reads a tenant's configuration, once in a hook.
func (f *Facts) parse(config TenantConfig) parsedTenant {
	parsed, done := f.memo.tenants[config]
	if done {
		return parsed
	}
	if parsed.tenant, parsed.err = traefikcfg.ParseTenant(config.Dynamic, config.Static, config.Raw); parsed.err == nil {
		parsed.claims = parsed.tenant.Claims()
	}
	if f.memo.tenants == nil {
		f.memo.tenants = map[TenantConfig]parsedTenant{}
	}
	f.memo.tenants[config] = parsed
	return parsed
}

// TenantClaims implements [Policy].
func (a *admission) TenantClaims(config TenantConfig) []traefikcfg.Claim {
	return a.q.parse(config).claims
}

// CheckTenant implements [Policy]. It refuses what is not a tenant's to ask, and then
// what Traefik will not load, since one bad field would have it refuse every route.
func (a *admission) CheckTenant(config TenantConfig) error {
	parsed := a.q.parse(config)
	if parsed.err != nil {
		return parsed.err
	}
	if err := a.terms.config.Admit(&parsed.tenant, a.terms.Settings.Good.Routing.StaticSections); err != nil {
		return err
	}
	key := a.trialKey(config)
	refusal, known := a.verdict(key)
	if !known {
		a.askForTrial(key, parsed.tenant)
		return ErrNotYet
	}
	if a.verdicts[key] = refusal; refusal != "" {
		return &traefikcfg.Refusal{Field: "config", Cause: fmt.Sprintf("Traefik %s refuses it: %s", a.terms.Version, refusal)}
	}
	return nil
}

func (a *admission) trialKey(config TenantConfig) string {
	return digest.Of(a.terms.Version + strconv.FormatBool(config.Raw) + config.Dynamic + config.Static)
}

// verdict returns why Traefik refuses a configuration, or "", if it has been tried.
// The resync action has a refused one tried again.
func (a *admission) verdict(key string) (refusal string, known bool) {
	if reply, tried := a.q.Trials[key]; tried {
		return quote.Line(reply.Value, 250), reply.Err == nil
	}
	refusal, known = a.q.Memory.Trials[key]
	return refusal, known && (refusal == "" || !a.q.Event.Resync)
}

// askForTrial has a tenant loaded alone, so that it cannot lean on another's services
// or middlewares.
func (a *admission) askForTrial(key string, tenant traefikcfg.Tenant) {
	q, config := a.q, &a.terms.config
	_, tried := q.Trials[key]
	if tried || q.Workload == nil || slices.ContainsFunc(q.needs.Trials, func(t Trial) bool { return t.Key == key }) {
		return
	}
	q.needs.Trials = append(q.needs.Trials, Trial{Key: key, Config: traefikcfg.Config{
		Major: config.Major, HTTPPort: config.HTTPPort, HTTPSPort: config.HTTPSPort,
		Tenants: []traefikcfg.Tenant{tenant},
		// With a certificate, the TLS twins of its routers are tried too.
		Certificates: []traefikcfg.Certificate{q.Workload.Secrets.Placeholder},
	}})
}

// keptVerdicts returns the verdicts that this hook used, less the approvals of the
// configurations that it has replaced.
func (a *admission) keptVerdicts(tenants []Tenant) map[string]string {
	for _, old := range a.q.Held.Tenants {
		if slices.ContainsFunc(tenants, func(t Tenant) bool { return t.Config == old.Config }) {
			continue
		}
		if key := a.trialKey(old.Config); a.verdicts[key] == "" {
			delete(a.verdicts, key)
		}
	}
	return a.verdicts
}
