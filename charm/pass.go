package charm

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/holdfast-ingress/holdfast/charm/internal/options"
	"github.com/holdfast-ingress/holdfast/charm/internal/site"
	"github.com/holdfast-ingress/holdfast/charm/internal/vault"
	"github.com/holdfast-ingress/holdfast/charm/internal/workload"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/ledger"
	"github.com/holdfast-ingress/holdfast/internal/quote"
	"github.com/holdfast-ingress/holdfast/relation"
	"github.com/holdfast-ingress/holdfast/relation/certificates"
	"github.com/holdfast-ingress/holdfast/relation/forwardauth"
	"github.com/holdfast-ingress/holdfast/relation/route"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// pass is one hook's work. Each step fills in its own group of fields.
type pass struct {
	world
	hook   *hooks.Hook
	book   *ledger.Ledger
	ledger *relation.Ledger // the same book
	memory memory

	// read
	pythonState []string                          // the keys of unit state that the Python charm left
	pythonFiles []string                          // and its files
	traefik     *workload.Traefik                 // nil while Pebble is away
	look        func() (*workload.Traefik, error) // nil once traefik is known
	untouched   bool                              // the dynamic file is as our last hook left it
	leaders     *shared                           // what the leader shares, or a backup holds
	readdressed bool                              // the leader has an address that this unit had not
	judged      *options.Secrets                  // set if this hook read the options
	ingress     *relation.Provider
	route       *route.Provider
	keyring     *vault.Keyring
	issuer      *certificates.Requirer
	forwardAuth *forwardauth.Requirer
	upstream    *relation.Upstream
	lokiURLs    []string
	secrets     workload.Secrets
	served      []servedCertificate
	keyMissing  bool // a certificate is left out only because Juju would not give its key

	// decide
	config  traefikcfg.Config
	routes  []relation.Route // behind config.Routes, in the same order
	tenants []route.Tenant   // behind config.Tenants, likewise
	applied site.Applied
	reports []relation.Report
	parsed  map[route.Config]parsedTenant
	trials  map[string]string
	untried bool // a trial gave no verdict, so this hook makes no more

	// Any step may add to the status.
	blocked, waiting []string
}

func (w world) run(h *hooks.Hook) error {
	if h.Event.Kind == hooks.Stop {
		return nil // the pod is going, and Juju sets the status itself
	}
	// Pebble is asked what it has while the hook tools run.
	look := sync.OnceValues(w.look)
	go look()    //nolint:errcheck // its result is kept for the next caller
	defer look() //nolint:errcheck // so that nothing outlives the hook
	p := &pass{world: w, hook: h, look: look}
	err := p.open()
	switch {
	case errors.Is(err, ledger.ErrNewerFormat):
		return p.standBy(err)
	case err != nil:
		return err
	case p.book.Leaving():
		return p.leave()
	}
	if err := p.read(); err != nil {
		return err
	}
	p.decide()
	if err := p.apply(); err != nil {
		return err
	}
	return p.settle()
}

// decide settles what is accepted, and from that what Traefik is to do.
func (p *pass) decide() {
	before := p.route.Tenants()
	p.ledger.Decide(p.reserved()...)
	p.routes, p.tenants, p.reports = p.ingress.Routes(), p.route.Tenants(), p.ledger.Reports()
	p.keepTrials(before)
	p.config.Routes = make([]traefikcfg.Route, len(p.routes))
	for i := range p.routes {
		p.config.Routes[i] = p.traefikRoute(&p.routes[i])
	}
	for _, tenant := range p.tenants {
		p.config.Tenants = append(p.config.Tenants, p.traefikTenant(tenant))
	}
	p.applySettings()
}

// apply changes the world, in an order that never promises what is not served:
// Traefik, the Service, and only then the databags.
func (p *pass) apply() error {
	synced, unsure := p.syncTraefik()
	p.syncService()
	if synced {
		if err := p.publishURLs(unsure); err != nil {
			return err
		}
	}
	if err := p.publishRequests(); err != nil {
		return err
	}
	if err := p.book.Share(memoName, p.shared()); err != nil {
		return err
	}
	return p.forgetPython(synced)
}

// settle commits, and sets the one status.
func (p *pass) settle() error {
	if err := p.book.Remember(memoName, p.memory); err != nil {
		return err
	}
	if err := p.ledger.Commit(); err != nil {
		return err
	}
	status := p.status() // committing can find unit state full
	if err := p.setStatus(status, p.leader()); err != nil {
		return err
	}
	if p.hook.Event.Kind == hooks.Action {
		return p.act(status)
	}
	return nil
}

// leave is all that a dying unit does. It still serves, and may still lead.
func (p *pass) leave() error {
	if p.hook.Event.Kind == hooks.Remove {
		if err := p.removeService(); err != nil {
			// No later hook can finish this, so the log is the only place to say it.
			if err := p.hook.Log(hooks.LevelWarning, err.Error()); err != nil {
				return err
			}
		}
	}
	if err := p.ledger.Commit(); err != nil {
		return err
	}
	return p.refuse(hooks.Maintenance("this unit is being removed; its routes stay as they are"), false)
}

// standBy keeps Traefik serving what a later version of the charm left it.
func (p *pass) standBy(cause error) error {
	status := hooks.Blocked(fmt.Sprintf("unit %v: refresh to a newer charm; routes stay as they are", cause))
	if traefik := p.workload(); traefik != nil {
		if err := traefik.Resume(p.surroundings()); err != nil {
			p.wait(err)
		}
	}
	for _, reason := range p.waiting {
		status.Message += "; " + reason
	}
	return p.refuse(status, true)
}

// refuse ends a hook that has done none of its work.
func (p *pass) refuse(status hooks.Status, appToo bool) error {
	if p.hook.Event.Kind == hooks.Action {
		return p.hook.FailAction(status.Message)
	}
	return p.setStatus(status, appToo)
}

func (p *pass) leader() bool   { return p.book.Leader() }
func (p *pass) thorough() bool { return p.book.Thorough() }

func (p *pass) resyncing() bool {
	return p.hook.Event.Kind == hooks.Action && p.hook.Event.Name == actionResync
}

// related reports whether an endpoint has a relation. It is valid after decide.
func (p *pass) related(endpoint string) bool {
	return slices.ContainsFunc(p.reports, func(r relation.Report) bool { return r.Relation.Endpoint == endpoint })
}

// wait notes a failure that may pass by itself.
func (p *pass) wait(err error) { p.waiting = append(p.waiting, quote.Line(err.Error(), 300)) }

func (p *pass) shared() shared {
	return shared{address: p.memory.Balancer.address, Good: p.memory.Settings.Good, NoWildcard: p.memory.NoWildcard}
}
