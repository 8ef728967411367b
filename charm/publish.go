package charm

import (
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/charm/internal/workload"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/netname"
	"github.com/holdfast-ingress/holdfast/relation"
	"github.com/holdfast-ingress/holdfast/relation/route"
)

// base returns the URL that ours are built on, or "" while there is none.
func (p *pass) base() string {
	if p.behindUpstream() {
		return strings.TrimRight(p.upstream.URL, "/")
	}
	return p.config.BaseURL()
}

func (p *pass) behindUpstream() bool { return p.upstream.URL != "" && !p.config.Subdomains }

// publishURLs tells requirers where they are served, once Traefik shows that
// they are. A hook that has nothing new to tell does not wait for that.
func (p *pass) publishURLs(unsure bool) error {
	base := p.base()
	p.memory.Upstream = p.behindUpstream()
	urlOf := func(r relation.Route) string { return p.config.URL(new(placed(&r)), base) }
	news := base != p.memory.Base || slices.ContainsFunc(p.routes, func(r relation.Route) bool { return urlOf(r) != r.URL })
	if news || unsure || !p.untouched || p.thorough() {
		if err := p.traefik.Confirm(); err != nil {
			p.memory.Synced = workload.Mark{Static: p.memory.Synced.Static}
			p.wait(err)
			return nil
		}
	}
	if p.keyMissing { // the URLs would turn to http
		return nil
	}
	if p.memory.Base = base; news || p.thorough() {
		p.ingress.Publish(urlOf)
	}
	if base == "" {
		return nil
	}
	scheme, host, _ := strings.Cut(base, "://")
	if err := p.route.Publish(route.Gateway{Scheme: scheme, Host: host}); err != nil {
		return err
	}
	return p.askUpstream()
}

// askUpstream has another proxy send its requests for our prefix to our address.
func (p *pass) askUpstream() error {
	if !p.related(upstreamEndpoint) || p.config.Subdomains || p.config.Host == "" {
		return nil
	}
	request := relation.Request{Host: p.config.Host, IP: p.memory.Balancer.IP, Port: p.config.HTTPPort, StripPrefix: true}
	if len(p.config.Certificates) > 0 {
		request.Port, request.Scheme = p.config.HTTPSPort, relation.HTTPS
	}
	return p.upstream.Ask(request)
}

// checkUpstream refuses a URL that is built on one of ours. Two proxies that are
// each other's upstream would otherwise lengthen their URLs for ever.
func (p *pass) checkUpstream(text string) error {
	u, err := url.Parse(text)
	if err != nil || u.RawQuery != "" || u.ForceQuery {
		return errors.New("expected a URL with no query")
	}
	port := netname.PortOf(u)
	ours := slices.Contains([]string{p.host(), p.memory.Balancer.Address, p.memory.Balancer.IP}, netname.Host(u.Hostname())) &&
		(port == p.config.HTTPPort || port == p.config.HTTPSPort)
	segments := strings.Split(u.Path, "/")
	prefix := p.hook.Model + "-" + p.hook.Unit.App()
	if first := slices.Index(segments, prefix); ours || first >= 0 && slices.Contains(segments[first+1:], prefix) {
		return errors.New("it leads back to this proxy, which would be a loop: remove this relation")
	}
	return nil
}

// publishRequests keeps our side of the relations that do not wait for Traefik.
func (p *pass) publishRequests() error {
	if err := p.askForCertificate(); err != nil {
		return err
	}
	if err := p.tellPythonFollowers(); err != nil {
		return err
	}
	// With peers, a hook for the mirror follows a change of routes, and has calls to spare.
	_, mirrored := p.book.Peers()
	event := p.hook.Event
	if !p.related(forwardAuthEndpoint) || mirrored && event.Kind == hooks.RelationChanged && asksForRoutes(event.Relation) && !p.thorough() {
		return nil
	}
	return p.forwardAuth.Announce(p.guardable())
}

// guardable returns the applications that forward-auth can cover, under Juju's
// names and their own, or nil while it is off. TCP routes cannot be.
func (p *pass) guardable() []string {
	if !p.memory.Settings.ForwardAuth() {
		return nil
	}
	apps, onlyTCP := []string{}, map[hooks.Relation]bool{}
	for _, r := range p.routes {
		only, seen := onlyTCP[r.Relation]
		if onlyTCP[r.Relation] = r.TCP && (only || !seen); !r.TCP && r.Model != "" {
			apps = append(apps, hooks.Unit(r.Name).App())
		}
	}
	for _, r := range p.reports {
		if asksForRoutes(r.Relation) && !onlyTCP[r.Relation] && r.App != "" {
			apps = append(apps, r.App)
		}
	}
	return apps
}

func asksForRoutes(rel hooks.Relation) bool {
	return rel.Endpoint == ingressEndpoint || rel.Endpoint == perUnitEndpoint || rel.Endpoint == routeEndpoint
}
