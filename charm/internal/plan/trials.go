package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/holdfast-ingress/holdfast/internal/digest"
	"github.com/holdfast-ingress/holdfast/internal/quote"
	"github.com/holdfast-ingress/holdfast/relation/state"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// A trial that runs out of time is a stall. A configuration that has stalled goes
// behind the others, and is tried again only in a thorough hook, so that it costs
// no other tenant its turn.

// ErrStalled is a trial that ran out of time.
var ErrStalled = errors.New("a scratch Traefik gave no verdict in time")

const (
	// StallsPerHook is how many stalls a hook puts up with before it makes no more trials.
	StallsPerHook = 3
	// maxStalls is after how many a configuration is refused, unless it is being served.
	maxStalls = 3
)

// trials has Traefik's word on the configurations of one allocation.
type trials struct {
	q     *inquiry
	terms *terms
	// verdicts and stalls are those that the allocation came across.
	verdicts map[string]string
	stalls   map[string]int
}

func newTrials(q *inquiry, t *terms) *trials {
	return &trials{q: q, terms: t, verdicts: map[string]string{}, stalls: map[string]int{}}
}

func (t *terms) trialKey(config state.TenantConfig) string {
	return digest.Of(t.Version + strconv.FormatBool(config.Raw) + config.Dynamic + config.Static)
}

// check returns Traefik's refusal of a configuration, or [state.ErrNotYet] for want of a verdict.
func (ts *trials) check(config state.TenantConfig, tenant traefikcfg.Tenant) error {
	key := ts.terms.trialKey(config)
	refusal, known := ts.verdict(key)
	if !known {
		stalls := ts.q.Memory.Stalls[key]
		if ts.q.Event.Resync {
			stalls = 0
		}
		if errors.Is(ts.q.Trials[key].Err, ErrStalled) {
			stalls++
		}
		if stalls < maxStalls || slices.ContainsFunc(ts.q.Held.Tenants, func(t state.Tenant) bool { return t.Config == config }) {
			ts.await(key, min(stalls, maxStalls), tenant)
			return state.ErrNotYet
		}
		refusal = "it has been too slow to load " + strconv.Itoa(maxStalls) + " times; the resync action tries again"
	}
	if ts.verdicts[key] = refusal; refusal != "" {
		return state.Faultf("config", "Traefik %s refuses it: %s", ts.terms.Version, refusal)
	}
	return nil
}

// verdict returns why Traefik refuses a configuration, or "", if it has been tried.
// The resync action has a refused one tried again.
func (ts *trials) verdict(key string) (refusal string, known bool) {
	reply, tried := ts.q.Trials[key]
	if refusal, known = reply.Value, reply.Err == nil; !tried {
		refusal, known = ts.q.Memory.Trials[key]
		known = known && (refusal == "" || !ts.q.Event.Resync)
	}
	return quote.Line(traefikcfg.Redact(refusal), 250), known
}

// await has a tenant loaded alone, so that it cannot lean on another's services or
// middlewares, if this hook is one to try it in.
func (ts *trials) await(key string, stalls int, tenant traefikcfg.Tenant) {
	q, config := ts.q, &ts.terms.config
	if stalls > 0 {
		ts.stalls[key] = stalls
	}
	_, tried := q.Trials[key]
	if tried || q.Workload == nil || stalls > 0 && !q.Role.Thorough ||
		slices.ContainsFunc(q.needs.Trials, func(t Trial) bool { return t.Key == key }) {
		return
	}
	q.needs.Trials = append(q.needs.Trials, Trial{Key: key, Config: traefikcfg.Config{
		Major: config.Major, Minor: config.Minor, HTTPPort: config.HTTPPort, HTTPSPort: config.HTTPSPort,
		Tenants: []traefikcfg.Tenant{tenant},
		// With a certificate, the TLS twins of its routers are tried too.
		Certificates: []traefikcfg.Certificate{q.Workload.Secrets.Placeholder},
	}})
	slices.SortStableFunc(q.needs.Trials, func(x, y Trial) int { return cmp.Compare(ts.stalls[x.Key], ts.stalls[y.Key]) })
}

// remember keeps the stalls and the verdicts that this hook used, less the approvals
// of the configurations that it has replaced.
func (ts *trials) remember(accepted []state.Tenant) {
	for _, old := range ts.q.Held.Tenants {
		if slices.ContainsFunc(accepted, func(t state.Tenant) bool { return t.Config == old.Config }) {
			continue
		}
		key := ts.terms.trialKey(old.Config)
		if delete(ts.stalls, key); ts.verdicts[key] == "" {
			delete(ts.verdicts, key)
		}
	}
	ts.terms.Trials, ts.terms.Stalls = ts.verdicts, ts.stalls
}

// stalledTenants says whose configuration waits for another trial.
func (p *Plan) stalledTenants() (messages []string) {
	for _, tenant := range p.facts.Candidates {
		if len(p.terms.Stalls) > 0 && p.terms.Stalls[p.terms.trialKey(tenant.Config)] > 0 {
			messages = append(messages, fmt.Sprintf("%s %s: its configuration was too slow to load, and is tried again later", tenant.Relation, tenant.App))
		}
	}
	return messages
}
