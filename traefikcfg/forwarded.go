package traefikcfg

import (
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/schema"
)

// This file mends what Traefik tells a backend of where a request came from. Traefik passes
// on any client's Forwarded, and before 3.3 its X-Forwarded-Prefix. And it gives a WebSocket's
// scheme as ws or wss, which frameworks take for an insecure one.

// correctForwardedHeaders comes after groupRouters, since a parent can do it for all its children.
// A trusted proxy's headers are left alone, so with any a router gets a copy for everyone else.
func (b *builder) correctForwardedHeaders() {
	ownTrust := b.entryPointsWithOwnTrust()
	forwards := func(r *schema.Router) bool {
		return len(r.EntryPoints) > 0 && r.Service != noService && !r.Fence &&
			!slices.ContainsFunc(r.EntryPoints, func(name string) bool { return ownTrust[name] })
	}
	if len(b.TrustedProxies) == 0 {
		for _, r := range b.HTTP.Routers {
			if forwards(r) {
				b.addCorrection(r)
			}
		}
		return
	}
	trusted := "ClientIP(`" + strings.Join(b.TrustedProxies, "`) || ClientIP(`") + "`)"
	b.divide("direct", func(r *schema.Router) (string, func(*schema.Router)) {
		if !forwards(r) {
			return "", nil
		}
		// Where a trusted peer names no scheme, Traefik has put in its own by now.
		socket := map[string]string{"http": "^ws$", "https": "^wss$"}[schemeOf(r)]
		return "(!(" + trusted + ") || " + b.headerMatches(r, "X-Forwarded-Proto", socket) + ")", b.addCorrection
	})
}

func (b *builder) addCorrection(r *schema.Router) {
	scheme := schemeOf(r)
	name := schema.OwnPrefix + "from-" + scheme
	if b.HTTP.Middlewares[name] == nil {
		set := map[string]string{"Forwarded": "", "X-Forwarded-Proto": scheme}
		if !b.from3(3) {
			set["X-Forwarded-Prefix"], set["X_Forwarded_Prefix"] = "", "" // CGI, WSGI and PHP take them for the same.
		}
		b.HTTP.Middlewares[name] = middleware{Headers: &headers{Request: set}}
	}
	r.Middlewares = slices.Concat(schema.Names{name}, r.Middlewares)
}

func schemeOf(r *schema.Router) string {
	if r.TLS != nil || r.Encrypted {
		return "https"
	}
	return "http"
}

// entryPointsWithOwnTrust returns those on which a tenant says whose headers are believed.
func (b *builder) entryPointsWithOwnTrust() map[string]bool {
	names := map[string]bool{}
	for _, ep := range b.tenantEntryPoints() {
		_, own := schema.Lookup(ep.Options, "forwardedHeaders")
		names[ep.Name] = names[ep.Name] || own != nil
	}
	return names
}
