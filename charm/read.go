package charm

import (
	"errors"
	"fmt"
	"slices"

	"github.com/holdfast-ingress/holdfast/charm/internal/legacy"
	"github.com/holdfast-ingress/holdfast/charm/internal/options"
	"github.com/holdfast-ingress/holdfast/charm/internal/pod"
	"github.com/holdfast-ingress/holdfast/charm/internal/vault"
	"github.com/holdfast-ingress/holdfast/charm/internal/workload"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/ledger"
	"github.com/holdfast-ingress/holdfast/relation"
	"github.com/holdfast-ingress/holdfast/relation/catransfer"
	"github.com/holdfast-ingress/holdfast/relation/certificates"
	"github.com/holdfast-ingress/holdfast/relation/forwardauth"
	"github.com/holdfast-ingress/holdfast/relation/route"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

var errNoPebble = errors.New("waiting for Pebble in the traefik container")

// open reads the unit's state.
func (p *pass) open() error {
	state, err := p.hook.State()
	if err != nil {
		return err
	}
	p.pythonState = legacy.StateKeys(state)
	p.book, err = ledger.Open(p.hook, ledger.Options{
		Key: stateKey, Peers: peersEndpoint, Resync: p.resyncing(), Now: p.now,
		// If the Python charm has run since we did, our records are of another time.
		Forget: len(p.pythonState) > 0,
		Backup: func() (map[string]string, bool) {
			if p.workload() == nil {
				return nil, false
			}
			return p.traefik.Accepted(), true
		},
	})
	if err != nil {
		return err
	}
	p.ledger = (*relation.Ledger)(p.book)
	if !p.book.Recall(memoName, &p.memory) {
		p.memory = memory{Settings: options.Defaults(), NoWildcard: len(p.pythonState) > 0}
	}
	if leaders := new(shared); p.book.Ruled(memoName, leaders) {
		p.leaders = leaders
	}
	return nil
}

// workload returns Traefik, or nil if it cannot be reached in this hook.
func (p *pass) workload() *workload.Traefik {
	if p.look != nil {
		var err error
		if p.traefik, err = p.look(); err != nil {
			p.wait(err)
		}
		p.look = nil
	}
	return p.traefik
}

func (w world) look() (*workload.Traefik, error) {
	container, err := w.container()
	if err != nil {
		return nil, errNoPebble
	}
	return workload.Open(container, w.pod)
}

// read learns all that the decision depends on.
func (p *pass) read() (err error) {
	p.ingress, err = p.ledger.Provide(
		relation.Endpoints{PerApp: ingressEndpoint, PerUnit: perUnitEndpoint},
		relation.Policy{Check: p.checkRoute, Places: p.places, Claims: p.routeClaims})
	if err != nil {
		return err
	}
	if p.route, err = route.Provide(p.ledger, routeEndpoint, route.Policy{Check: p.checkTenant, Claims: p.tenantClaims}); err != nil {
		return err
	}
	if p.workload() != nil {
		p.untouched = p.traefik.Untouched(p.memory.Synced)
		if err := p.noteVersion(p.traefik.Release()); err != nil {
			return err
		}
	}
	if err := p.readOptions(); err != nil {
		return err
	}
	p.configure()
	if err := p.readProviders(); err != nil {
		return err
	}
	p.adoptPython()
	p.readSecrets()
	return nil
}

func (p *pass) noteVersion(version string) error {
	if p.memory.Version == version {
		return nil
	}
	p.memory.Version = version
	return p.hook.SetWorkloadVersion(version)
}

// readOptions judges the options when they may have changed, which Juju tells
// with a hook of its own, or when their secrets must be written again.
func (p *pass) readOptions() error {
	m, event := &p.memory, p.hook.Event
	// What an option was in conflict with may be what has just gone.
	freed := len(m.Settings.Problems) > 0 && (event.Kind == hooks.RelationDeparted || event.Kind == hooks.RelationBroken)
	if event.Kind == hooks.RelationBroken && event.Relation.Endpoint == upstreamEndpoint {
		m.Upstream = false
	}
	if p.thorough() || freed || p.traefik != nil && !p.untouched {
		raw := options.Unset()
		if err := p.hook.Config(&raw); err != nil {
			return err
		}
		before := m.Settings.Good
		var secrets options.Secrets
		m.Settings, secrets = m.Settings.Judge(raw, options.Context{
			Now: p.now, PortHolder: p.portHolder, Upstream: m.Upstream, Secret: p.hook.Secret,
		})
		p.judged = &secrets
		defer p.holdSecrets(before)
	}
	if p.leaders != nil {
		m.Settings.Inherit(p.leaders.Good)
		m.NoWildcard = p.leaders.NoWildcard
		p.readdressed = p.leaders.Address != "" && p.leaders.address != m.Balancer.address
		if p.readdressed && !m.Balancer.Assigned {
			m.Balancer.address = p.leaders.address
		}
	}
	m.NoWildcard = m.NoWildcard && m.Settings.Good.Routing.Subdomains && !p.resyncing()
	return nil
}

// portHolder returns who has a TCP port, other than the options themselves.
func (p *pass) portHolder(port int) string {
	if slices.Contains(append(pod.ReservedPorts(), traefikcfg.DiagnosticsPort, traefikcfg.APIPort), port) {
		return "the proxy itself"
	}
	for _, r := range p.ingress.Routes() {
		if listenPort(&r) == port {
			return fmt.Sprintf("%s %s", r.Relation, r.Unit)
		}
	}
	for _, tenant := range p.route.Tenants() {
		if slices.ContainsFunc(p.tenantClaims(tenant.Config), func(c relation.Claim) bool {
			return traefikcfg.Claim{Kind: c.Kind, Name: c.Name} == traefikcfg.PortClaim(port)
		}) {
			return fmt.Sprintf("%s %s", tenant.Relation, tenant.App)
		}
	}
	return ""
}

// configure starts Traefik's configuration from the settings.
func (p *pass) configure() {
	good := &p.memory.Settings.Good
	p.config = traefikcfg.Config{
		Major: workload.Major(p.memory.Version), Host: p.host(), Subdomains: good.Routing.Subdomains,
		HTTPPort: good.Routing.HTTPPort, HTTPSPort: good.Routing.HTTPSPort,
		Ready: p.book.Informed(),
		Process: traefikcfg.Process{
			DynamicFile: p.pod.DynamicFile(), ListenIP: p.pod.IP, APIAddress: p.pod.APIAddress(),
			LogLevel: good.Logging.Level, AccessLog: good.Logging.Access,
		},
	}
	if good.Balancer != nil {
		p.config.TrustedProxies = good.Balancer.TrustedProxies
	}
	if good.Logging.Level == "debug" {
		p.config.UsersFile = p.pod.UsersFile()
	}
}

// host returns the proxy's own name or address, or "" if it has none yet.
func (p *pass) host() string {
	if name := p.memory.Settings.Good.Routing.Hostname; name != "" {
		return name
	}
	return p.memory.Balancer.Address
}

// readProviders judges the relations that do not ask for routes.
func (p *pass) readProviders() (err error) {
	p.keyring = &vault.Keyring{Hook: p.hook, Generate: p.newKey}
	if p.issuer, err = certificates.Require(p.ledger, certificatesEndpoint, p.keyring); err != nil {
		return err
	}
	if p.config.CAs, err = catransfer.Require(p.ledger, caEndpoint); err != nil {
		return err
	}
	if p.forwardAuth, err = forwardauth.Require(p.ledger, forwardAuthEndpoint); err != nil {
		return err
	}
	service := p.forwardAuth.Service()
	p.config.ForwardAuth = traefikcfg.ForwardAuth{Address: service.Address, Headers: service.Headers}
	if p.upstream, err = p.ledger.Upstream(upstreamEndpoint, p.checkUpstream); err != nil {
		return err
	}
	return p.observe()
}
