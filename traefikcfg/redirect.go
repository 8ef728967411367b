package traefikcfg

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/holdfast-ingress/holdfast/internal/schema"
)

// This file sends plain HTTP to HTTPS, all but an ACME challenge. That takes routers, because a
// redirect on the entry point would take a restart.
//
// One router ahead of all others does it. But a tenant that has no router for HTTPS would then lead
// to a 404. While there is such a tenant, that router comes last and every other has its own.

const ownRedirect = schema.OwnPrefix + "redirect"

func (b *builder) addRedirect() {
	// Traefik's redirectScheme drops the brackets of an IPv6 host that comes with a port.
	origin := "https://${1}"
	if b.HTTPSPort != 443 {
		origin += ":" + strconv.Itoa(b.HTTPSPort)
	}
	b.HTTP.Middlewares[ownRedirect] = middleware{RedirectRegex: &redirectRegex{
		Regex: `^[a-z]+://(\[[^]]*]|[^:/?]*)[^/?]*(.*)$`, Replacement: origin + "${2}", Permanent: true,
	}}
	r := schema.Router{Rule: "!" + challengeRule(b.Major < 3), Asked: "!" + challengeRule(false), Priority: priority(redirectBand)}
	if b.redirectsEach = slices.ContainsFunc(b.Tenants, func(t Tenant) bool { return t.staysPlain() }); b.redirectsEach {
		r.Priority = priority(math.MinInt32)
	}
	b.addRedirectRouter(ownRedirect, r)
}

// needsOwnRedirect reports whether a router would otherwise get requests in the clear that it must not.
func (b *builder) needsOwnRedirect(r *schema.Router, g Guard) bool {
	plain := r.TLS == nil && !r.StaysPlain && slices.Contains(r.EntryPoints, schema.Web)
	return b.secure() && plain && (b.redirectsEach || asksWho(g) && takesChallenges(r))
}

func asksWho(g Guard) bool { return g.BasicAuth || g.ForwardAuth }

// addOwnRedirect adds a redirect just ahead of a router, whose rule in brackets is whole.
func (b *builder) addOwnRedirect(name string, r schema.Router, whole string, g Guard) {
	r.Rule, r.Asked, r.Priority = whole, whole, priority(r.Rank()+1)
	if !asksWho(g) { // A password is not asked for in the clear, not even on the path of a challenge.
		r.Rule, r.Asked = whole+" && !"+challengeRule(b.readsAsV2(&r)), whole+" && !"+challengeRule(false)
	}
	b.addRedirectRouter(ownRedirect+"-"+name, r)
}

func (b *builder) addRedirectRouter(name string, r schema.Router) {
	var unless string
	if len(b.Plain) > 0 {
		unless = " && !" + b.anyHostOf(b.Plain, b.readsAsV2(&r))
	}
	if len(b.TrustedProxies) > 0 { // a proxy in front may have ended TLS already
		unless += " && !" + b.endedTLS(&r)
	}
	r.Rule, r.Asked = r.Rule+unless, cmp.Or(r.Asked, r.Rule)+unless
	r.EntryPoints, r.Middlewares, r.Service, r.Owner = schema.Names{schema.Web}, schema.Names{ownRedirect}, noService, ""
	b.putRouter(name, r)
}
