package relation

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation/internal/ingress"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// A Provider is a proxy's side of ingress, ingress_per_unit and nginx-route. It remembers
// and judges; the charm serves [Provider.Routes], and then publishes their URLs.
type Provider struct {
	ledger    *Ledger
	endpoints []*endpoint
}

// Endpoints names the endpoints that a provider serves. Any may be empty.
type Endpoints struct {
	PerApp  string // with the interface ingress, in version 2 or 1
	PerUnit string // with the interface ingress_per_unit
	// NginxRoute has the interface nginx-route. Its routes have a [state.Site], whose guards the
	// charm must apply and whose hosts its [Policy] must claim. Its requirers are told no URL.
	NginxRoute string
}

// ProvideIngress is the provider of one ingress endpoint, for a charm that
// provides no other routes. Its routes are decided when it returns.
func ProvideIngress(h *hooks.Hook, endpoint string) (*Provider, error) {
	l, err := Open(h, Options{})
	if err != nil {
		return nil, err
	}
	p, err := l.Provide(Endpoints{PerApp: endpoint}, Policy{})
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
	for _, e := range []*endpoint{{name: endpoints.PerApp}, {name: endpoints.PerUnit, perUnit: true}, {name: endpoints.NginxRoute, nginx: true}} {
		if e.name == "" {
			continue
		}
		var err error
		e.policy, e.found = policy, map[int]string{}
		e.tracker, err = TrackSpec(l, e.name, e.spec(l.hook.Model))
		if err == nil {
			err = e.readAnswers()
		}
		if err != nil {
			return nil, err
		}
		e.findRepeats()
		p.endpoints = append(p.endpoints, e)
	}
	l.movers = append(l.movers, p.answer)
	return p, nil
}

// Routes returns every route to serve, the held ones included, in a stable order.
func (p *Provider) Routes() []Route {
	var routes []Route
	for _, e := range p.endpoints {
		routes = slices.Grow(routes, len(e.tracker.Records))
		for _, rec := range e.tracker.Records {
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
	fault := state.Faultf("", "refused by the proxy")
	if reason != nil && reason.Error() != "" {
		fault = state.AsFault(reason)
	}
	for _, e := range p.endpoints {
		groups := e.sendersOf(route)
		if len(groups) > 0 {
			state.Reject(&p.ledger.table, groups, fault)
			p.ledger.outcome = nil
			p.ledger.Decide(p.ledger.reserved...)
		}
	}
}

// Publish says that this unit serves the routes, and gives each its URL, which for TCP is
// "host:port". A new URL is written once every replica has called Publish for it. Where url
// returns "", and in a hook that does not call Publish, the URL that is already published
// stays. So it does in place of one that a requirer would not take, and the status says so.
func (p *Provider) Publish(url func(Route) string) {
	if p.ledger.mustBeOpen("publish URLs") != nil {
		return
	}
	p.ledger.outcome = &Outcome{Loaded: true}
	var refusal error
	for _, route := range p.Routes() {
		text := url(route)
		if text != "" && text != route.URL && !ingress.ValidURL(text, route.Unit != "") {
			want := cmp.Or(when(route.TCP, `"host:port"`), "an http or https URL")
			refusal = cmp.Or(refusal, fmt.Errorf("cannot publish the URL of %s: %w", route.Prefix, state.Expected("", want, text)))
			continue
		}
		if text != "" && p.ledger.Decides() {
			p.aim(route, text)
		}
	}
	if refusal != nil {
		p.Report(refusal)
	}
}

// aim gives the target of a route its URL, on each of the route's relations.
func (p *Provider) aim(route Route, url string) {
	for _, e := range p.endpoints {
		for _, rel := range append([]hooks.Relation{route.Relation}, route.Also...) {
			if rel.Endpoint != e.name {
				break
			}
			s := e.tracker.Record(rel.ID).Sender(route.Unit)
			target := *cmp.Or(s.Target(), &Place{})
			target.URL = url
			s.Aim(target, p.ledger.table.Rev+1)
		}
	}
}

// Report is [Ledger.Report].
func (p *Provider) Report(err error) { p.ledger.Report(err) }

// Commit is [Ledger.Commit]. On the leader, that writes the URLs that differ,
// and withdraws those whose requirers have.
func (p *Provider) Commit() error { return p.ledger.Commit() }

// Status is [Ledger.Status].
func (p *Provider) Status() hooks.Status { return p.ledger.Status() }
