package charm

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/holdfast-ingress/holdfast/charm/internal/options"
	"github.com/holdfast-ingress/holdfast/internal/digest"
	"github.com/holdfast-ingress/holdfast/internal/ledger"
	"github.com/holdfast-ingress/holdfast/internal/quote"
	"github.com/holdfast-ingress/holdfast/relation"
	"github.com/holdfast-ingress/holdfast/relation/route"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

type parsedTenant struct {
	tenant traefikcfg.Tenant
	claims []relation.Claim
	err    error
}

// parse reads a traefik-route configuration, once in a hook.
func (p *pass) parse(config route.Config) parsedTenant {
	parsed, done := p.parsed[config]
	if done {
		return parsed
	}
	if parsed.tenant, parsed.err = traefikcfg.ParseTenant(config.Dynamic, config.Static, config.Raw); parsed.err == nil {
		parsed.claims = claims(parsed.tenant.Claims())
	}
	if p.parsed == nil {
		p.parsed = map[route.Config]parsedTenant{}
	}
	p.parsed[config] = parsed
	return parsed
}

func (p *pass) tenantClaims(config route.Config) []relation.Claim { return p.parse(config).claims }

// tenantKey returns a tenant's key in the routes option. Its bag has no names.
func (p *pass) tenantKey(tenant route.Tenant) string {
	return options.RouteKey(p.hook.Model + "-" + tenant.App)
}

func (p *pass) traefikTenant(tenant route.Tenant) traefikcfg.Tenant {
	t := p.parse(tenant.Config).tenant
	t.Name = tenant.Relation.String()
	t.Guard = p.guard(func(app string) bool { return app == tenant.App })
	return t
}

// checkTenant refuses what is not a tenant's to ask, and then what Traefik will
// not load: one bad field would have it refuse every route.
func (p *pass) checkTenant(config route.Config) error {
	parsed := p.parse(config)
	err := parsed.err
	if err == nil {
		err = p.config.Admit(&parsed.tenant, p.memory.Settings.Good.Routing.StaticSections)
	}
	if err != nil {
		return asFault(err)
	}
	key := p.trialKey(config)
	refusal, tried := p.trials[key]
	if !tried {
		if refusal, tried = p.memory.Trials[key]; !tried || refusal != "" && p.resyncing() {
			if refusal, tried = p.try(parsed.tenant); !tried {
				return relation.ErrNotYet
			}
		}
	}
	if p.trials == nil {
		p.trials = map[string]string{}
	}
	if p.trials[key] = refusal; refusal != "" {
		return ledger.Faultf("config", "Traefik %s refuses it: %s", p.memory.Version, refusal)
	}
	return nil
}

func (p *pass) trialKey(config route.Config) string {
	return digest.Of(p.memory.Version + strconv.FormatBool(config.Raw) + config.Dynamic + config.Static)
}

// keepTrials remembers the verdicts that this hook used, less those on the
// configurations that it has replaced.
func (p *pass) keepTrials(before []route.Tenant) {
	for _, old := range before {
		if slices.ContainsFunc(p.tenants, func(t route.Tenant) bool { return t.Config == old.Config }) {
			continue
		}
		if key := p.trialKey(old.Config); p.trials[key] == "" {
			delete(p.trials, key)
		}
	}
	p.memory.Trials = p.trials
}

// try loads a tenant alone, so it cannot lean on another's services or middlewares.
func (p *pass) try(tenant traefikcfg.Tenant) (refusal string, tried bool) {
	if p.traefik == nil || p.untried {
		return "", false
	}
	refusal, err := p.traefik.Try(traefikcfg.Config{
		Major: p.config.Major, HTTPPort: p.config.HTTPPort, HTTPSPort: p.config.HTTPSPort,
		Tenants:      []traefikcfg.Tenant{tenant},
		Certificates: []traefikcfg.Certificate{p.secrets.Placeholder}, // so that its twins are tried too
	})
	if p.untried = err != nil; p.untried {
		p.wait(fmt.Errorf("cannot try a traefik-route configuration: %w", err))
	}
	return quote.Line(refusal, 250), !p.untried
}
