package traefikcfg

import (
	"regexp"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/schema"
)

const (
	ownClosed      = schema.OwnPrefix + "closed"
	ownBasicAuth   = schema.OwnPrefix + "basic-auth"
	ownForwardAuth = schema.OwnPrefix + "forward-auth"
)

// nobody is an address that no connection can come from.
var nobody = []string{"255.255.255.255/32"}

var closed = middleware{IPAllowList: &ipAllowList{SourceRange: nobody}}

// addRouter is the only way that an HTTP router with a backend is added, so
// none is without its guard. The guard comes before the router's own middlewares.
// It returns the names of the router and of its copies.
func (b *builder) addRouter(name string, r schema.Router, guard Guard) (names []string) {
	ways := b.partUsers(&r, guard, b.shieldPassword(&r, guard, b.arrivals(&r, guard)))
	redirected := b.needsOwnRedirect(&r, guard)
	var whole string
	if len(ways) > 1 || redirected {
		if whole = schema.Bracketed(r.Rule); whole == "" {
			ways, redirected = []arrival{{refused: true}}, false
		}
		r.Priority, r.Asked = priority(r.Rank()), r.Rule // a longer rule must not raise it
	}
	if redirected {
		b.addOwnRedirect(name, r, whole, guard)
	}
	for _, way := range ways {
		guarded := r
		if way.condition != "" {
			guarded.Rule, guarded.Copy = whole+" && "+way.condition, way.prefix != ""
		}
		guarded.Middlewares = slices.Concat(b.guard(&r, guard, way), r.Middlewares)
		b.putRouter(way.prefix+name, guarded)
		names = append(names, way.prefix+name)
	}
	return names
}

func (b *builder) putRouter(name string, r schema.Router) {
	if r.Parsed == nil && b.olderRules { // ours are written for Traefik 3
		r.RuleSyntax = "v3"
	}
	b.HTTP.Routers[name] = &r
}

// guard adds a guard's middlewares, and returns their names in order.
func (b *builder) guard(r *schema.Router, g Guard, way arrival) (chain schema.Names) {
	add := func(name string, m any) {
		b.HTTP.Middlewares[name] = m
		chain = append(chain, name)
	}
	for _, m := range g.Before {
		add(schema.OwnPrefix+"before-"+m.Name, m.Definition)
	}
	unproven := g.ClientCA != "" && (r.TLS == nil || r.Spot == nil) // only a route's handshake asks for a certificate
	if g.Closed || g.Unjudged || unproven || way.refused || g.ForwardAuth && b.ForwardAuth.Address == "" {
		return append(chain, ownClosed)
	}
	prefix := way.prefix
	if prefix == "" {
		prefix = schema.OwnPrefix
	}
	if len(g.Allow) > 0 {
		add(prefix+"allow-"+r.Owner+r.Part, middleware{IPAllowList: &ipAllowList{SourceRange: g.Allow, IPStrategy: way.client}})
	}
	if g.RateLimit > 0 {
		limit := &rateLimit{Average: g.RateLimit, Burst: g.RateLimit}
		if way.client != nil {
			limit.SourceCriterion = &sourceCriterion{way.client}
		}
		add(prefix+"rate-limit-"+r.Owner+r.Part, middleware{RateLimit: limit})
	}
	if way.unasked {
		add(ownUnasked, middleware{Headers: &headers{Request: map[string]string{"Authorization": ""}}})
	}
	if g.ForwardAuth {
		chain = append(chain, b.addForwardAuth()...)
	}
	if g.BasicAuth {
		name, auth := ownBasicAuth, &basicAuth{Users: b.Users, RemoveHeader: true} // the password is the proxy's, not the application's
		if way.outsider {
			name += "-nobody"
		}
		switch {
		case len(b.Users) == 0 || way.outsider:
			auth.Users = []string{"nobody:{SHA}"} // no password has an empty hash
		case b.UsersFile != "":
			auth.Users, auth.UsersFile = nil, b.UsersFile
		}
		add(name, middleware{BasicAuth: auth})
	}
	return chain
}

// addForwardAuth has the service told of the scheme, host and client that a trusted
// proxy saw. An entry point drops those headers from any other peer.
func (b *builder) addForwardAuth() (chain schema.Names) {
	trust := len(b.TrustedProxies) > 0 || b.External
	name := ownForwardAuth
	if trust {
		// A proxy passes on what it does not set, and these are ours to say.
		name, chain = name+"-proxied", schema.Names{ownForwardAuth + "-request"}
		b.HTTP.Middlewares[chain[0]] = middleware{Headers: &headers{Request: map[string]string{"X-Forwarded-Uri": "", "X-Forwarded-Method": ""}}}
	}
	if b.Major < 3 { // its entry points let anyone's through
		chain = append(chain, ownForwardAuth+"-prefix")
		b.HTTP.Middlewares[chain[len(chain)-1]] = middleware{Headers: &headers{Request: map[string]string{"X-Forwarded-Prefix": ""}}}
	}
	if b.HTTP.Middlewares[name] == nil {
		auth := &forwardAuth{Address: b.ForwardAuth.Address, Trust: trust, Headers: b.ForwardAuth.Headers, Pattern: lookalikes(b.ForwardAuth.Headers)}
		if strings.HasPrefix(auth.Address, "https:") && len(b.CAs) > 0 {
			auth.TLS = &clientTLS{CA: strings.Join(b.CAs, "")}
		}
		b.HTTP.Middlewares[name] = middleware{ForwardAuth: auth}
	}
	return append(chain, name)
}

var separators = regexp.MustCompile(`[^0-9A-Za-z]`)

// lookalikes matches the headers, and those that CGI, WSGI and PHP take for the
// same, such as X_User for X-User. Traefik removes a client's headers that match.
// Its underscoreHeadersStrategy would too, but only from 3.7.6, and from every route.
func lookalikes(headers []string) string {
	if len(headers) == 0 {
		return ""
	}
	patterns := make([]string, len(headers))
	for i, header := range headers {
		patterns[i] = separators.ReplaceAllLiteralString(header, "[^0-9a-z]")
	}
	return "(?i)^(?:" + strings.Join(patterns, "|") + ")$"
}

func (b *builder) addTCPRouter(name string, r schema.Router, guard Guard) {
	switch {
	case guard.Closed || guard.ClientCA != "":
		b.TCP.Middlewares[ownClosed] = closed
		r.Middlewares = schema.Names{ownClosed}
	case len(guard.Allow) > 0:
		allow := schema.OwnPrefix + "allow-" + r.Owner
		b.TCP.Middlewares[allow] = middleware{IPAllowList: &ipAllowList{SourceRange: guard.Allow}}
		r.Middlewares = slices.Concat(schema.Names{allow}, r.Middlewares)
	}
	b.TCP.Routers[name] = &r
}
