package plan

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"

	"github.com/holdfast-ingress/holdfast/charm/internal/explain"
	"github.com/holdfast-ingress/holdfast/charm/internal/options"
	"github.com/holdfast-ingress/holdfast/charm/internal/site"
	"github.com/holdfast-ingress/holdfast/internal/sets"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// This file compares two plans, for the preview action.

// Supposing returns the facts as they would be under other options: for the hook that
// follows the change, and for when every certificate has come and every port has moved.
func (f *Facts) Supposing(raw options.Raw) (next, eventual *Facts) {
	next = new(*f)
	next.Options, next.memo.judgement = &raw, nil
	eventual = new(*next)
	eventual.foresight = true
	return next, eventual
}

// Preview says what would differ if the plans of [Facts.Supposing] followed this one.
// All must have judged their options.
func (p *Plan) Preview(next, then *Plan) explain.Preview {
	preview := explain.Preview{Options: p.facts.Options.Differences(*then.facts.Options)}
	for _, problem := range then.terms.Settings.Problems {
		preview.Invalid = append(preview.Invalid, fmt.Sprintf("%s; the last good %s options would stay", problem.String(), problem.Group))
	}
	preview.Invalid = append(preview.Invalid, sets.Without(then.relationProblems(), p.relationProblems())...)
	preview.Before, preview.Next, preview.After = p.outline(), next.outline(), then.outline()
	if then.terms.tls.issuer != nil {
		asked, toAsk := p.requested(), then.requested()
		preview.Ask, preview.Drop = sets.Without(toAsk, asked), sets.Without(asked, toAsk)
	}
	preview.Effects = p.effects(then)
	return preview
}

func (p *Plan) relationProblems() (problems []string) {
	for _, r := range p.accepted.Reports {
		for _, problem := range r.Problems {
			problems = append(problems, problem.String())
		}
	}
	return problems
}

// requested returns the names of each certificate request.
func (p *Plan) requested() (requests []string) {
	order := p.terms.order(p.facts, &p.accepted)
	order.limit(coverageOf(p.credentials.certificates))
	for _, request := range order.Requests {
		requests = append(requests, strings.Join(request.Names, ", "))
	}
	return requests
}

// outline describes all that is served, by name.
func (p *Plan) outline() map[string]explain.Outline {
	config, outlines := &p.served.config, map[string]explain.Outline{}
	add := func(name string, outline explain.Outline, d site.Description) {
		outline.Settings, outline.NotInEffect = d.Settings, d.NotInEffect
		outlines[name] = outline
	}
	addRoute := func(r *traefikcfg.Route, url string, d site.Description) {
		outline := explain.Outline{URL: url, Host: config.Host, Guards: explain.RouteGuards(r)}
		if r.ListenPort == 0 {
			outline.Host = config.HostOf(r)
		}
		add(r.Name, outline, d)
	}
	for i := range p.accepted.Routes {
		addRoute(&config.Routes[i], cmp.Or(p.accepted.Routes[i].Place.URL, p.accepted.Routes[i].URL), p.served.applied.Route(i))
	}
	for i, tenant := range p.accepted.Tenants {
		add(tenant.Relation.String()+" "+tenant.App, explain.Outline{Guards: explain.Guards(config.Tenants[i].Guard)}, p.served.applied.Tenant(i))
	}
	for _, own := range p.served.applied.Sites() {
		if own.Route != nil {
			addRoute(own.Route, p.siteURL(own.Key), own.Description)
		}
	}
	return outlines
}

// effects says what another plan would do to Traefik, the pods and the Service.
func (p *Plan) effects(then *Plan) (n notes) {
	before, _ := p.served.config.Static() // One that cannot be encoded differs from any other.
	if after, _ := then.served.config.Static(); !bytes.Equal(before, after) {
		restarts := p.facts.Workload != nil && p.facts.Workload.Restarts != ""
		n.when(restarts, "Traefik restarts, one replica at a time")
		n.when(!restarts, "a new Traefik takes over, and the old one finishes its connections")
	}
	n.when(p.terms.Settings.Good.Resources != then.terms.Settings.Good.Resources, "the pods are replaced, one at a time")
	for _, key := range sets.Without(then.served.applied.Unused(), p.served.applied.Unused()) {
		n.when(true, "routes has settings for %s, which is not served", key)
	}
	login := then.loginTrouble()
	n.when(login != "" && login != p.loginTrouble(), "%s", login)
	name := "Service " + ServiceName(p.facts.Unit.App())
	was, is := p.terms.serviceSpec(p.served.config.Ports()), then.terms.serviceSpec(then.served.config.Ports())
	var stuck string
	if seen := then.facts.Service; seen != nil {
		is, stuck = is.within(seen.Value)
	}
	n.when(stuck != "", "%s", stuck)
	switch {
	case fmt.Sprint(was) == fmt.Sprint(is):
	case is == nil:
		n.when(true, "%s is deleted, and its address is lost", name)
	case was == nil:
		n.when(true, "%s is made", name)
	case was.Type != is.Type || was.IP != is.IP:
		n.when(true, "%s may get another address, and each URL that names its address follows", name)
	default:
		n.when(true, "%s changes in place", name)
	}
	return n
}
