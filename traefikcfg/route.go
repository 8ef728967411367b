package traefikcfg

import (
	"strconv"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/schema"
)

// This file has the routers of HTTP routes, and of the hosts that are theirs.

const (
	ownNotFound = schema.OwnPrefix + "not-found"
	noService   = "noop@internal"
)

func (b *builder) addHTTP(r *Route) {
	for i, s := range b.spotsOf(r) {
		name := "juju-" + r.Name + "-router"
		if i > 0 {
			name = schema.OwnPrefix + "alias-" + strconv.Itoa(i) + "-" + r.Name + "-router"
		}
		plain := schema.Router{Rule: b.ruleAt(s), Priority: priority(rankOf(s)), Owner: r.owner(), Spot: &s, KeptFor: r.keptFor}
		if s == (schema.Spot{}) { // the root of every host is what is left when all else is taken
			plain.Priority, plain.Spot = priority(1), nil
		}
		b.addParts(name, plain, r, s)
	}
	host, _ := b.HostAndPath(r)
	for _, from := range r.RedirectFrom {
		if host == "" {
			break
		}
		name := schema.OwnPrefix + "moved-" + r.Name
		b.HTTP.Middlewares[name] = middleware{RedirectRegex: &redirectRegex{
			Regex: `^[a-z]+://[^/?]*(.*)$`, Replacement: b.origin(host) + "${1}", Permanent: true,
		}}
		s := schema.Spot{Host: from}
		b.addBothSchemes(schema.OwnPrefix+"moved-"+from+"-router", schema.Router{
			Rule: ruleFor(s), Priority: priority(rankOf(s)), Middlewares: schema.Names{name}, Service: noService, Owner: r.Name, Spot: &s,
		}, Guard{Before: r.Guard.Before})
	}
}

func (b *builder) addBothSchemes(name string, r schema.Router, guard Guard) {
	r.EntryPoints = schema.Names{schema.Web}
	b.addRouter(name, r, guard)
	if b.secure() {
		r.EntryPoints, r.TLS = schema.Names{schema.WebSecure}, &schema.RouterTLS{}
		b.addRouter(name+"-tls", r, guard)
	}
}

// ruleFor matches the spot and nothing else. PathPrefix alone would also match
// /<path>-other.
func ruleFor(s schema.Spot) string {
	switch path := "Path(`" + s.Path + "`) || PathPrefix(`" + s.Path + "/`)"; {
	case s == schema.Spot{}:
		return "PathPrefix(`/`)"
	case s.Host == "":
		return path
	case s.Path == "":
		return "Host(`" + s.Host + "`)"
	default:
		return "Host(`" + s.Host + "`) && (" + path + ")"
	}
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
			if r.ListenPort != 0 || s.Host == "" {
				continue
			}
			at := b.sites[s.Host]
			at.whole, at.closed = at.whole || s.Path == "", at.closed || !r.Shared
			if at.clientCA == "" {
				at.clientCA = r.Guard.ClientCA
			}
			b.sites[s.Host] = at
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
		s := schema.Spot{Host: host}
		fence := schema.Router{Rule: b.ruleAt(s), Priority: priority(bandOf(s)), Middlewares: schema.Names{ownNotFound}, Service: noService, Spot: &s, Fence: true}
		if b.Major >= 3 {
			b.HTTP.Middlewares[ownNotFound] = middleware{IPAllowList: &ipAllowList{SourceRange: nobody, RejectStatusCode: 404}}
		} else { // nothing in Traefik 2 says 404, except its API of a path that it lacks
			b.HTTP.Middlewares[ownNotFound] = middleware{ReplacePath: &replacePath{Path: "/" + ownNotFound}}
			fence.Service = "api@internal"
		}
		b.addBothSchemes(ownNotFound+"-"+strings.ReplaceAll(host, "*", "")+"-router", fence, Guard{})
	}
}
