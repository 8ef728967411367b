package traefikcfg

import (
	"go/ast"
	"go/parser"
	"regexp"
	"slices"
	"strings"
)

const (
	ownClosed      = ownPrefix + "closed"
	ownBasicAuth   = ownPrefix + "basic-auth"
	ownForwardAuth = ownPrefix + "forward-auth"
)

// nobody is an address that no connection can come from.
var nobody = []string{"255.255.255.255/32"}

var closed = middleware{IPAllowList: &ipAllowList{SourceRange: nobody}}

// addRouter is the only way that an HTTP router with a backend is added, so
// none is without its guard. The guard comes before the router's own middlewares.
func (b *builder) addRouter(name string, r router, guard Guard) {
	arrivals := b.arrivals(&r, guard)
	// A password is not asked for in the clear, not even on the path of a challenge.
	redirected := b.secure() && (guard.BasicAuth || guard.ForwardAuth) && r.takesChallenges()
	var whole string
	if arrivals != nil || redirected {
		if whole = bracketed(r.Rule); whole == "" {
			guard.Closed, arrivals, redirected = true, nil, false
		}
		r.Priority, r.asked = priority(r.rank()), r.Rule // a longer rule must not raise it
	}
	if redirected {
		redirect := r
		redirect.Rule, redirect.Priority, redirect.asked = whole, priority(r.rank()+1), ""
		b.addRedirectRouter(ownRedirect+"-"+name, redirect)
	}
	if arrivals == nil {
		arrivals = []arrival{{}}
	}
	for _, way := range arrivals {
		guarded := r
		if way.condition != "" {
			guarded.Rule, guarded.copy = whole+" && "+way.condition, way.prefix != ""
		}
		guarded.Middlewares = slices.Concat(b.guard(&r, guard, way), r.Middlewares)
		b.putRouter(way.prefix+name, guarded)
	}
}

func (b *builder) putRouter(name string, r router) {
	if r.rule == nil && b.olderRules { // ours are written for Traefik 3
		r.RuleSyntax = "v3"
	}
	b.HTTP.Routers[name] = &r
}

// bracketed returns a rule as one operand of another, or "" if it is no rule. It
// is written anew from its syntax tree, since a comment or a line break at the
// end of the text would change the meaning of what is joined to it.
func bracketed(text string) string {
	expr, err := parser.ParseExpr(text)
	if err != nil || convertRule(expr) == nil {
		return ""
	}
	return "(" + ruleText(expr) + ")"
}

// ruleText takes what [convertRule] does.
func ruleText(expr ast.Expr) string {
	switch expr := expr.(type) {
	case *ast.ParenExpr:
		return "(" + ruleText(expr.X) + ")"
	case *ast.BinaryExpr:
		return ruleText(expr.X) + " " + expr.Op.String() + " " + ruleText(expr.Y)
	case *ast.UnaryExpr:
		return "!" + ruleText(expr.X)
	case *ast.CallExpr:
		args := make([]string, len(expr.Args))
		for i, arg := range expr.Args {
			args[i] = ruleText(arg)
		}
		return ruleText(expr.Fun) + "(" + strings.Join(args, ", ") + ")"
	case *ast.Ident:
		return expr.Name
	}
	return expr.(*ast.BasicLit).Value
}

// rank returns the priority that Traefik gives a router.
func (r *router) rank() int {
	if n, err := r.Priority.Int64(); err == nil && n != 0 {
		return int(n)
	}
	return len(r.Rule)
}

// guard adds a guard's middlewares, and returns their names in order.
func (b *builder) guard(r *router, g Guard, way arrival) (chain names) {
	add := func(name string, m any) {
		b.HTTP.Middlewares[name] = m
		chain = append(chain, name)
	}
	for _, m := range g.Before {
		add(ownPrefix+"before-"+m.Name, m.Definition)
	}
	unproven := g.ClientCA != "" && (r.TLS == nil || r.spot == nil) // only a route's handshake asks for a certificate
	if g.Closed || g.Unjudged || unproven || g.ForwardAuth && b.ForwardAuth.Address == "" {
		return append(chain, ownClosed)
	}
	prefix := way.prefix
	if prefix == "" {
		prefix = ownPrefix
	}
	if len(g.Allow) > 0 {
		add(prefix+"allow-"+r.owner, middleware{IPAllowList: &ipAllowList{SourceRange: g.Allow, IPStrategy: way.client}})
	}
	if g.RateLimit > 0 {
		limit := &rateLimit{Average: g.RateLimit, Burst: g.RateLimit}
		if way.client != nil {
			limit.SourceCriterion = &sourceCriterion{way.client}
		}
		add(prefix+"rate-limit-"+r.owner, middleware{RateLimit: limit})
	}
	if g.ForwardAuth {
		chain = append(chain, b.addForwardAuth(r)...)
	}
	if g.BasicAuth {
		auth := &basicAuth{Users: b.Users, RemoveHeader: true} // the password is the proxy's, not the application's
		switch {
		case len(b.Users) == 0:
			auth.Users = []string{"nobody:{SHA}"} // no password has an empty hash
		case b.UsersFile != "":
			auth.Users, auth.UsersFile = nil, b.UsersFile
		}
		add(ownBasicAuth, middleware{BasicAuth: auth})
	}
	return chain
}

// addForwardAuth has the service told of the scheme, host and client that a trusted
// proxy saw. An entry point drops those headers from any other peer, unless a
// tenant has given it its own idea of whom to trust.
func (b *builder) addForwardAuth(r *router) (chain names) {
	trust := len(b.TrustedProxies) > 0 && !slices.ContainsFunc(r.EntryPoints, b.trustsOthers)
	name := ownForwardAuth
	if trust {
		// A proxy passes on what it does not set, and these are ours to say.
		name, chain = name+"-proxied", names{ownForwardAuth + "-request"}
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

func (b *builder) trustsOthers(name string) bool {
	return !isShared(name) && slices.ContainsFunc(b.extraEntryPoints(), func(ep entryPoint) bool {
		_, own := lookup(ep.options, "forwardedHeaders")
		return ep.name == name && own != nil
	})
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

func (b *builder) addTCPRouter(name string, r router, guard Guard) {
	switch {
	case guard.Closed || guard.ClientCA != "":
		b.TCP.Middlewares[ownClosed] = closed
		r.Middlewares = names{ownClosed}
	case len(guard.Allow) > 0:
		allow := ownPrefix + "allow-" + r.owner
		b.TCP.Middlewares[allow] = middleware{IPAllowList: &ipAllowList{SourceRange: guard.Allow}}
		r.Middlewares = slices.Concat(names{allow}, r.Middlewares)
	}
	b.TCP.Routers[name] = &r
}
