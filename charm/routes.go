package charm

import (
	"cmp"
	"errors"
	"iter"
	"strconv"
	"strings"

	"github.com/holdfast-ingress/holdfast/charm/internal/options"
	"github.com/holdfast-ingress/holdfast/charm/internal/pod"
	"github.com/holdfast-ingress/holdfast/charm/internal/site"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/ledger"
	"github.com/holdfast-ingress/holdfast/relation"
	"github.com/holdfast-ingress/holdfast/relation/forwardauth"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// routeKey returns a route's key in the routes option.
func routeKey(r *relation.Route) string { return options.RouteKey(r.Prefix) }

// appKey returns the key of the application that a route is of.
func appKey(r *relation.Route) string {
	return options.RouteKey(r.Model + "-" + hooks.Unit(r.Name).App())
}

// listenPort returns the port of a TCP route, and 0 for any other.
func listenPort(r *relation.Route) int {
	if !r.TCP {
		return 0
	}
	return cmp.Or(r.Place.Port, r.Port)
}

// placed returns as much of a route as its claims depend on.
func placed(r *relation.Route) traefikcfg.Route {
	return traefikcfg.Route{
		Name: cmp.Or(r.Place.Name, r.Prefix), Host: r.Place.Host, Path: r.Place.Path, ListenPort: listenPort(r), Port: r.Port,
	}
}

func (p *pass) traefikRoute(r *relation.Route) traefikcfg.Route {
	route := placed(r)
	route.Backends, route.Scheme, route.StripPrefix = r.Hosts, string(r.Scheme), r.StripPrefix
	if check := r.HealthCheck; check != nil {
		route.HealthCheck = &traefikcfg.HealthCheck{
			Path: check.Path, Scheme: string(check.Scheme), Hostname: check.Hostname, Port: check.Port,
			Interval: check.Interval, Timeout: check.Timeout,
		}
	}
	route.Guard = p.guard(func(app string) bool {
		// An adopted route may have only its prefix, and is then guarded on suspicion.
		return app == r.App || app == r.Name || app == hooks.Unit(r.Name).App() ||
			r.Model == "" && strings.Contains(r.Prefix+"-", "-"+app+"-")
	})
	return route
}

// applySettings puts the routes option into effect on the configuration.
func (p *pass) applySettings() {
	routes, tenants := make([]site.Sender, len(p.routes)), make([]site.Sender, len(p.tenants))
	for i := range p.routes {
		if routes[i].Key = routeKey(&p.routes[i]); p.routes[i].Unit != "" {
			routes[i].AppKey = appKey(&p.routes[i])
		}
	}
	for i, tenant := range p.tenants {
		tenants[i].Key = p.tenantKey(tenant)
	}
	p.applied = p.memory.Settings.Sites().Apply(&p.config, routes, tenants)
}

// guard returns what stands before a route, until the routes option is applied.
// named reports whether an application that forward-auth names is the route's.
func (p *pass) guard(named func(app string) bool) traefikcfg.Guard {
	settings := &p.memory.Settings
	guard := traefikcfg.Guard{BasicAuth: settings.BasicAuth()}
	if settings.ForwardAuth() {
		verdict := p.forwardAuth.Verdict(named)
		guard.ForwardAuth, guard.Unjudged = verdict == forwardauth.Guarded, verdict == forwardauth.Closed
	}
	return guard
}

func (p *pass) checkRoute(r relation.Route) error {
	if !r.TCP {
		host, _ := p.memory.Settings.Sites().Place(routeKey(&r))
		r.Place.Host = cmp.Or(host, r.Place.Host)
	}
	return asFault(p.config.Check(new(placed(&r))))
}

// asFault keeps a refusal's field apart from its cause.
func asFault(err error) error {
	if refusal, ok := errors.AsType[*traefikcfg.Refusal](err); ok {
		return ledger.Faultf(refusal.Field, "%s", refusal.Cause)
	}
	return err
}

// places lists where a route may be served, best first.
func (p *pass) places(r relation.Route) iter.Seq[relation.Place] {
	good := &p.memory.Settings.Good
	return func(yield func(relation.Place) bool) {
		if !r.TCP {
			host, path := p.memory.Settings.Sites().Place(routeKey(&r))
			yield(relation.Place{Host: host, Path: path})
			return
		}
		// One unit may ask for two ports, over two relations. The second needs
		// another name in Traefik, which no client sees.
		at := func(port int) bool {
			return yield(relation.Place{Port: port}) &&
				yield(relation.Place{Port: port, Name: r.Prefix + "-" + strconv.Itoa(cmp.Or(port, r.Port))})
		}
		more := yield(r.Place) && at(0) // what it has, it keeps for life
		for port := good.Routing.FirstSpare; more && port > 0 && port <= good.Routing.LastSpare; port++ {
			more = at(port)
		}
	}
}

func (p *pass) routeClaims(r relation.Route) []relation.Claim {
	return claims(p.config.Claims(new(placed(&r))))
}

// reserved returns the claims that no relation may have.
func (p *pass) reserved() []relation.Claim {
	reserved := append(p.config.Reserved(), p.memory.Settings.Sites().Reserved(&p.config)...)
	for _, port := range pod.ReservedPorts() {
		reserved = append(reserved, traefikcfg.PortClaim(port))
	}
	return claims(reserved)
}

func claims(traefiks []traefikcfg.Claim) []relation.Claim {
	converted := make([]relation.Claim, len(traefiks))
	for i, claim := range traefiks {
		converted[i] = relation.Claim(claim)
	}
	return converted
}
