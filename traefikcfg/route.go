package traefikcfg

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// This file has the routers of HTTP routes, and of the hosts that are theirs.

const (
	ownRedirect = ownPrefix + "redirect"
	ownNotFound = ownPrefix + "not-found"
	noService   = "noop@internal"

	// challenges is where an ACME authority asks, over plain HTTP, for proof that
	// a host is ours.
	challenges = "/.well-known/acme-challenge"
)

func (b *builder) addHTTP(r *Route) {
	service, several := b.addBackends(r)
	for i, s := range b.spotsOf(r) {
		name := "juju-" + r.Name + "-router"
		if i > 0 {
			name = ownPrefix + "alias-" + strconv.Itoa(i) + "-" + r.Name + "-router"
		}
		plain := router{Rule: s.rule(), Priority: priority(s.rank()), Service: service, owner: r.Name, spot: &s}
		if s == (spot{}) { // the root of every host is what is left when all else is taken
			plain.Priority, plain.spot = priority(1), nil
		}
		if plain.Middlewares = b.addPrefix(r, s); several {
			b.HTTP.Middlewares[ownRetry] = middleware{Retry: &retry{Attempts: attempts}}
			plain.Middlewares = append(plain.Middlewares, ownRetry)
		}
		guard := r.Guard
		if guard.ClientCA != "" && b.sites[s.host].clientCA != guard.ClientCA {
			guard.Closed = true // the handshake cannot ask for this route's certificate
		}
		if s.path == challenges && s.host == "" { // a solver answers for every site
			solver := plain
			solver.EntryPoints, solver.Priority, solver.spot = names{web}, priority(solverBand), nil
			b.addRouter(ownPrefix+"solver", solver, guard)
		}
		b.addBothSchemes(name, plain, guard)
	}
	host, _ := b.address(r)
	for _, from := range r.RedirectFrom {
		if host == "" {
			break
		}
		name := ownPrefix + "moved-" + r.Name
		b.HTTP.Middlewares[name] = middleware{RedirectRegex: &redirectRegex{
			Regex: `^[a-z]+://[^/?]*(.*)$`, Replacement: b.origin(host) + "${1}", Permanent: true,
		}}
		s := spot{host: from}
		b.addBothSchemes(ownPrefix+"moved-"+from+"-router", router{
			Rule: s.rule(), Priority: priority(s.rank()), Middlewares: names{name}, Service: noService, owner: r.Name, spot: &s,
		}, Guard{Before: r.Guard.Before})
	}
}

func (b *builder) addBothSchemes(name string, r router, guard Guard) {
	r.EntryPoints = names{web}
	b.addRouter(name, r, guard)
	if b.secure() {
		r.EntryPoints, r.TLS = names{websecure}, &routerTLS{}
		b.addRouter(name+"-tls", r, guard)
	}
}

// rule matches the spot and nothing else. PathPrefix alone would also match
// /<path>-other.
func (s spot) rule() string {
	switch path := "Path(`" + s.path + "`) || PathPrefix(`" + s.path + "/`)"; {
	case s == spot{}:
		return "PathPrefix(`/`)"
	case s.host == "":
		return path
	case s.path == "":
		return "Host(`" + s.host + "`)"
	default:
		return "Host(`" + s.host + "`) && (" + path + ")"
	}
}

// addPrefix adds the middlewares that take a route's path off its requests, and
// tell the backend all that was taken off on the way.
func (b *builder) addPrefix(r *Route, s spot) (chain names) {
	var taken string
	if r.StripPrefix && s.path != "" {
		name := "juju-sidecar-noprefix-" + r.Name
		b.HTTP.Middlewares[name] = middleware{StripPrefix: &stripPrefix{Prefixes: []string{s.path}}}
		chain, taken = names{name}, s.path
	}
	if b.UpstreamPrefix != "" && s.host == "" {
		name := ownPrefix + "prefix"
		if taken != "" {
			name += "-" + r.Name
		}
		b.HTTP.Middlewares[name] = middleware{Headers: &headers{Request: map[string]string{"X-Forwarded-Prefix": b.UpstreamPrefix + taken}}}
		chain = append(chain, name)
	}
	return chain
}

// A site is a host that routes have for their own.
type site struct {
	whole    bool // something of ours takes its root, and so every request for it
	closed   bool // one of its routes does not share it
	clientCA string
}

// findSites comes before any router is added.
func (b *builder) findSites() {
	b.sites = map[string]site{}
	for i := range b.Routes {
		r := &b.Routes[i]
		for _, s := range b.spotsOf(r) {
			if r.ListenPort != 0 || s.host == "" {
				continue
			}
			at := b.sites[s.host]
			at.whole, at.closed = at.whole || s.path == "", at.closed || !r.Shared
			if at.clientCA == "" {
				at.clientCA = r.Guard.ClientCA
			}
			b.sites[s.host] = at
		}
	}
}

// addFences answers 404 for all else on a site's host. Or the routes that answer
// for any host would, and another application's page could run in the site's origin.
func (b *builder) addFences() {
	for host, at := range b.sites {
		if at.whole || !at.closed {
			continue
		}
		s := spot{host: host}
		fence := router{Rule: s.rule(), Priority: priority(hostBand), Middlewares: names{ownNotFound}, Service: noService, spot: &s, fence: true}
		if b.Major >= 3 {
			b.HTTP.Middlewares[ownNotFound] = middleware{IPAllowList: &ipAllowList{SourceRange: nobody, RejectStatusCode: 404}}
		} else { // nothing in Traefik 2 says 404, except its API of a path that it lacks
			b.HTTP.Middlewares[ownNotFound] = middleware{ReplacePath: &replacePath{Path: "/" + ownNotFound}}
			fence.Service = "api@internal"
		}
		b.addBothSchemes(ownNotFound+"-"+host+"-router", fence, Guard{})
	}
}

// addRedirect sends plain HTTP to HTTPS, all but an ACME challenge. It is a
// router, because a redirect on the entry point would take a restart.
func (b *builder) addRedirect() {
	redirect := &redirectScheme{Scheme: "https", Permanent: true}
	if b.HTTPSPort != 443 {
		redirect.Port = strconv.Itoa(b.HTTPSPort)
	}
	b.HTTP.Middlewares[ownRedirect] = middleware{RedirectScheme: redirect}
	// The token is one plain segment, since Traefik 2 would pass on a "../".
	const token = `(?:[\w-][\w.-]*)?`
	challenge := "PathRegexp(`^" + strings.ReplaceAll(challenges, ".", `\.`) + "/" + token + "$`)"
	r := router{Rule: "!" + challenge, Priority: priority(redirectBand)}
	if b.Major < 3 {
		r.Rule, r.asked = "!Path(`"+challenges+"/{token:"+token+"}`)", r.Rule
	}
	b.addRedirectRouter(ownRedirect, r)
}

func (b *builder) addRedirectRouter(name string, r router) {
	if len(b.Plain) > 0 {
		unless := " && !(Host(`" + strings.Join(b.Plain, "`) || Host(`") + "`))"
		r.Rule, r.asked = r.Rule+unless, cmp.Or(r.asked, r.Rule)+unless
	}
	if len(b.TrustedProxies) > 0 { // a proxy in front may have ended TLS already
		unless := " && !" + b.headerMatches(&r, "X-Forwarded-Proto", "^(https|wss)$")
		r.Rule, r.asked = r.Rule+unless, cmp.Or(r.asked, r.Rule)+unless
	}
	r.EntryPoints, r.Middlewares, r.Service, r.owner = names{web}, names{ownRedirect}, noService, ""
	b.putRouter(name, r)
}

// takesChallenges reports whether a router may be given an ACME challenge in the clear.
func (r *router) takesChallenges() bool {
	switch {
	case r.TLS != nil || !slices.Contains(r.EntryPoints, web):
		return false
	case r.spot != nil:
		return strings.HasPrefix(challenges, r.spot.path) || strings.HasPrefix(r.spot.path, challenges)
	case r.rule == nil:
		return true
	}
	return slices.ContainsFunc(r.rule.spots(), func(s spot) bool {
		return strings.HasPrefix(challenges, s.path) || strings.HasPrefix(s.path, challenges) || hasPlaceholder(s.path)
	})
}
