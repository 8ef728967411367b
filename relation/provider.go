package relation

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/ledger"
)

// A Provider is a proxy's side of ingress and ingress_per_unit. It remembers
// and judges; the charm serves [Provider.Routes], and then publishes their URLs.
type Provider struct {
	ledger    *Ledger
	endpoints []*endpoint
	urls      map[routeKey]string // nil until Publish
}

type routeKey struct {
	relation int
	app      string
	unit     hooks.Unit
}

// Endpoints names the endpoints that a provider serves. Either may be empty.
type Endpoints struct {
	PerApp  string // with the interface ingress, in version 2 or 1
	PerUnit string // with the interface ingress_per_unit
}

// ProvideIngress is the provider of one ingress endpoint, for a charm that
// provides no other routes. Its routes are decided when it returns.
func ProvideIngress(h *hooks.Hook, endpoint string) (*Provider, error) {
	return provideAlone(h, endpoint, Endpoints{PerApp: endpoint})
}

// ProvideIngressPerUnit is [ProvideIngress] for ingress_per_unit.
func ProvideIngressPerUnit(h *hooks.Hook, endpoint string) (*Provider, error) {
	return provideAlone(h, endpoint, Endpoints{PerUnit: endpoint})
}

func provideAlone(h *hooks.Hook, name string, endpoints Endpoints) (*Provider, error) {
	l, err := openOwn(h, name)
	if err != nil {
		return nil, err
	}
	p, err := l.Provide(endpoints, Policy{})
	if err == nil {
		l.Decide()
	}
	return p, err
}

// Provide is the provider of endpoints whose claims are allocated together with
// the ledger's others. Until [Ledger.Decide], its routes are those that were
// accepted before this hook.
func (l *Ledger) Provide(endpoints Endpoints, policy Policy) (*Provider, error) {
	p := &Provider{ledger: l}
	for _, e := range []*endpoint{{name: endpoints.PerApp}, {name: endpoints.PerUnit, perUnit: true}} {
		if e.name == "" {
			continue
		}
		e.policy = policy
		var err error
		if e.table, err = ledger.Track(l.inner(), e.spec()); err != nil {
			return nil, err
		}
		e.findRepeats()
		p.endpoints = append(p.endpoints, e)
	}
	l.inner().OnCommit(p.answer)
	return p, nil
}

// Routes returns every route to serve, the held ones included, in a stable order.
func (p *Provider) Routes() []Route {
	var routes []Route
	for _, e := range p.endpoints {
		routes = slices.Grow(routes, e.table.RecordCount())
		for rec := range e.table.Records() {
			routes = e.appendRoutes(routes, rec)
		}
	}
	return routes
}

// Reject takes back a route that the proxy has refused, as when its configuration
// fails a test. The requirer is blocked with the reason, and [Provider.Routes] now
// has the route as it was at the last Publish, or no longer has it. Rejecting that
// one too takes it down.
//
// Call it after [Ledger.Decide] and before Publish. The request is offered again when
// it changes, and in hooks such as config-changed and update-status. For a failure
// that is not the route's fault, call [Provider.Report] instead.
func (p *Provider) Reject(route Route, reason error) {
	fault := ledger.Faultf("", "refused by the proxy")
	if reason != nil && reason.Error() != "" {
		fault = ledger.AsFault(reason)
	}
	for _, e := range p.endpoints {
		if groups := e.sendersOf(route); len(groups) > 0 {
			e.table.Reject(groups, fault)
			p.urls = nil
		}
	}
}

// Publish gives each route its URL, which for TCP is "host:port". Call it once
// the routes are being served. Where url returns "", and in a hook that does not
// call Publish, the URL that is already published stays. So it does in place of
// one that a requirer would not take, and the status says so.
func (p *Provider) Publish(url func(Route) string) {
	routes := p.Routes()
	p.urls = make(map[routeKey]string, len(routes))
	var refusal error
	for _, route := range routes {
		text := url(route)
		if text != "" && text != route.URL && !validURL(text, route.Unit != "") {
			want := cmp.Or(when(route.TCP, `"host:port"`), "an http or https URL")
			refusal = cmp.Or(refusal, fmt.Errorf("cannot publish the URL of %s: %w", route.Prefix, ledger.Expected("", want, text)))
			continue
		}
		p.urls[routeKey{route.Relation.ID, route.App, route.Unit}] = text
		for _, also := range route.Also {
			p.urls[routeKey{also.ID, route.App, route.Unit}] = text
		}
	}
	if refusal != nil {
		p.Report(refusal)
	}
}

// Report is [Ledger.Report].
func (p *Provider) Report(err error) { p.ledger.Report(err) }

// Commit is [Ledger.Commit]. On the leader, that writes the URLs that differ,
// and withdraws those whose requirers have.
func (p *Provider) Commit() error { return p.ledger.Commit() }

// Status is [Ledger.Status].
func (p *Provider) Status() hooks.Status { return p.ledger.Status() }
