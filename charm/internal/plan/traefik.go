package plan

import (
	"reflect"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/charm/internal/observe"
	"github.com/holdfast-ingress/holdfast/relation/state"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// A TraefikOrder is all that the workload's container is to have.
type TraefikOrder struct {
	Config  *traefikcfg.Config
	Secrets Secrets
	Around  Surroundings
	// Last is what the previous hook left.
	Last Mark
	// Confirm says when to wait for Traefik to show that it has loaded Config. One
	// that this hook starts is always waited for.
	Confirm Confirmation

	// InTurn says that a restart is to wait for those of other replicas.
	InTurn bool

	// Trust has the authorities for sending logs and spans. If it is nil, the file
	// that has them is not looked at, and if it is empty there is to be none.
	Trust []byte
	// Metrics is what the watcher is to serve.
	Metrics []byte
}

// Confirmation says when a hook waits for Traefik, which takes it tens of milliseconds.
type Confirmation int

// The kinds of confirmation.
const (
	// Unconfirmed is for a change of backends alone, which Traefik cannot refuse.
	Unconfirmed Confirmation = iota
	// ConfirmChange waits if the configuration differs from the one on storage.
	ConfirmChange
	// ConfirmAlways is for a hook that has URLs to publish, or a doubt to settle.
	ConfirmAlways
)

// Surroundings is what Pebble's plan has besides Traefik's configuration.
type Surroundings struct {
	// Topology labels logs and spans with the Juju unit that they come from.
	Topology map[string]string
	LokiURLs []string
	// Relayed are those of LokiURLs that the watcher passes logs on to. Pebble reads
	// its authorities once, and would never trust one that came later.
	Relayed []string
	// Watched is the application whose Service and StatefulSet the watcher follows, if any.
	Watched string
}

// Mark stands for what a hook left in the container, as digests.
type Mark struct {
	// Dynamic is the dynamic file, if Traefik is not known to be behind it.
	Dynamic string `json:"dynamic,omitempty"`
	// Refused is a configuration that Traefik would not load, and Refusal its reason.
	// That configuration is not written again.
	Refused string `json:"refused,omitempty"`
	Refusal string `json:"refusal,omitempty"`
	// Awaited is a configuration that Traefik seemed to be still loading.
	Awaited string `json:"awaited,omitempty"`
}

// TraefikOutcome is what came of a [TraefikOrder].
type TraefikOutcome struct {
	Mark Mark
	// Loaded says that Traefik runs with the order's configuration, on every port for clients
	// but those in Unbound.
	Loaded  bool
	Unbound []int
	// Ready says that it serves routes that are fit for traffic, be they older ones.
	Ready bool
	// Restarts is [Supervision.Restarts].
	Restarts string
	Failures []error
}

// Serving reports whether Traefik runs with all of the order's configuration.
func (o TraefikOutcome) Serving() bool { return o.Loaded && len(o.Unbound) == 0 }

func (p *Plan) orderTraefik() TraefikOrder {
	f := p.facts
	order := TraefikOrder{
		Config: &p.served.config, Secrets: p.credentials.Secrets, Last: f.Memory.Synced,
		Around: f.Surroundings(), InTurn: f.Role.Replicated,
		Confirm: p.confirmation(), Trust: p.telemetryCAs(), Metrics: p.metrics(),
	}
	if len(p.served.config.CAs) > 0 {
		order.Around.Relayed = slices.DeleteFunc(slices.Clone(order.Around.LokiURLs), func(url string) bool { return !isHTTPS(url) })
	}
	if p.terms.serviceOff() {
		order.Around.Watched = ""
	}
	if f.Event.Resync {
		order.Last.Refused = ""
	}
	return order
}

// Surroundings returns those of a unit whose Service is not turned off.
func (f *Facts) Surroundings() Surroundings {
	return Surroundings{
		Topology: map[string]string{
			"juju_model": f.Unit.Model, "juju_model_uuid": f.Unit.ModelUUID,
			"juju_application": f.Unit.App(), "juju_unit": f.Unit.Name, "juju_charm": CharmName,
		},
		LokiURLs: f.Providers.LokiURLs, Watched: f.Unit.App(),
	}
}

func (p *Plan) confirmation() Confirmation {
	f := p.facts
	switch {
	case f.Role.Thorough || !f.untouched() || p.accepted.moving() || !f.Role.Informed:
		return ConfirmAlways
	case (f.Event.Endpoint == IngressEndpoint || f.Event.Endpoint == PerUnitEndpoint) && p.onlyBackendsChanged():
		return Unconfirmed
	}
	return ConfirmChange
}

// onlyBackendsChanged reports whether all that is served was so before this hook, but
// for the addresses that routes lead to.
func (p *Plan) onlyBackendsChanged() bool {
	held := &p.facts.Held
	return slices.Equal(held.Tenants, p.accepted.Tenants) && slices.EqualFunc(held.Routes, p.accepted.Routes, func(a, b state.Route) bool {
		return a.Prefix == b.Prefix && a.Place == b.Place && a.TCP == b.TCP &&
			a.Scheme == b.Scheme && a.StripPrefix == b.StripPrefix && reflect.DeepEqual(a.HealthCheck, b.HealthCheck)
	})
}

func isHTTPS(url string) bool { return strings.HasPrefix(url, "https:") }

// telemetryCAs returns [TraefikOrder.Trust].
func (p *Plan) telemetryCAs() []byte {
	providers := &p.facts.Providers
	switch {
	case isHTTPS(providers.TracingURL) || slices.ContainsFunc(providers.LokiURLs, isHTTPS):
		return append([]byte{}, strings.Join(p.served.config.CAs, "")...)
	case p.facts.Role.Thorough:
		return []byte{}
	}
	return nil
}

// metrics returns what the watcher is to serve. With nobody to scrape it that is
// nothing, which saves a write at each change of state.
func (p *Plan) metrics() []byte {
	if !p.related(MetricsEndpoint) {
		return nil
	}
	var counts observe.Counts
	for _, r := range p.accepted.Reports {
		switch r.State {
		case state.Ready:
			counts.Ready++
		case state.Waiting:
			counts.Waiting++
		case state.Blocked:
			counts.Blocked = append(counts.Blocked, observe.Relation{Endpoint: r.Relation.Endpoint, ID: r.Relation.ID, App: r.App})
		}
	}
	for _, cert := range p.credentials.certificates {
		if counts.Expiry.IsZero() || cert.NotAfter.Before(counts.Expiry) {
			counts.Expiry = cert.NotAfter
		}
	}
	return counts.Text()
}
