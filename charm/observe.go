package charm

import (
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/charm/internal/observe"
	"github.com/holdfast-ingress/holdfast/charm/internal/pod"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation"
	"github.com/holdfast-ingress/holdfast/relation/dashboard"
	"github.com/holdfast-ingress/holdfast/relation/logging"
	"github.com/holdfast-ingress/holdfast/relation/metrics"
	"github.com/holdfast-ingress/holdfast/relation/tracing"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

const charmName = "holdfast"

// observe keeps the four observability relations.
func (p *pass) observe() (err error) {
	if err := metrics.Provide(p.ledger, metricsEndpoint, metrics.Config{
		Charm: charmName, AlertRules: observe.AlertRules,
		Jobs: []metrics.Job{{Name: "traefik", Port: traefikcfg.DiagnosticsPort}, {Name: "relations", Port: pod.MetricsPort}},
	}); err != nil {
		return err
	}
	if err := dashboard.Provide(p.ledger, dashboardEndpoint, dashboard.Config{
		Charm: charmName, Dashboards: map[string][]byte{"traefik.json": observe.Dashboard},
	}); err != nil {
		return err
	}
	if p.lokiURLs, err = logging.Require(p.ledger, loggingEndpoint); err != nil {
		return err
	}
	protocol := tracing.OTLPHTTP
	if p.config.Major < 3 {
		protocol = tracing.JaegerThriftHTTP
	}
	p.config.Process.TracingURL, err = tracing.Require(p.ledger, tracingEndpoint, protocol)
	return err
}

func (p *pass) topology() map[string]string {
	return map[string]string{
		"juju_model": p.hook.Model, "juju_model_uuid": p.hook.ModelUUID,
		"juju_application": p.hook.Unit.App(), "juju_unit": string(p.hook.Unit), "juju_charm": charmName,
	}
}

// telemetryCAs returns the authorities for Pebble and Traefik to trust when they
// send logs and spans, which they take only from the system's store.
func (p *pass) telemetryCAs() []byte {
	secure := func(url string) bool { return strings.HasPrefix(url, "https:") }
	if !secure(p.config.Process.TracingURL) && !slices.ContainsFunc(p.lokiURLs, secure) {
		return nil
	}
	return []byte(strings.Join(p.config.CAs, ""))
}

// metrics returns what the watcher is to serve. With nobody to scrape it that is
// nothing, which saves a write at each change of state.
func (p *pass) metrics() []byte {
	if !p.related(metricsEndpoint) {
		return nil
	}
	counts := observe.Counts{Blocked: map[hooks.Relation]string{}}
	for _, r := range p.reports {
		switch r.State {
		case relation.Ready:
			counts.Ready++
		case relation.Waiting:
			counts.Waiting++
		case relation.Blocked:
			counts.Blocked[r.Relation] = r.App
		}
	}
	for _, cert := range p.served {
		if counts.Expiry.IsZero() || cert.leaf.NotAfter.Before(counts.Expiry) {
			counts.Expiry = cert.leaf.NotAfter
		}
	}
	return counts.Text()
}
