package traefikcfg

import (
	"slices"
	"strings"
)

const (
	ownClosed      = ownPrefix + "closed"
	ownBasicAuth   = ownPrefix + "basic-auth"
	ownForwardAuth = ownPrefix + "forward-auth"
)

// closed allows only an address that no connection can come from.
var closed = middleware{IPAllowList: &ipAllowList{SourceRange: []string{"255.255.255.255/32"}}}

// addRouter is the only way that an HTTP router with a backend is added, so
// none is without its guard. The guard comes before the router's own middlewares.
func (b *builder) addRouter(name string, r router, guard Guard) {
	direct := r
	direct.Middlewares = slices.Concat(b.guard(r.owner, guard, nil), r.Middlewares)
	b.HTTP.Routers[name] = &direct
	if len(b.TrustedProxies) == 0 || len(guard.Allow) == 0 && guard.RateLimit == 0 {
		return
	}
	// Traefik takes the client from X-Forwarded-For or from the connection, never
	// from whichever applies. So requests from a trusted proxy get their own router.
	proxied := r
	proxied.Rule = "(" + r.Rule + ") && (ClientIP(`" + strings.Join(b.TrustedProxies, "`) || ClientIP(`") + "`))"
	proxied.Priority = priority(r.rank() + 1)
	proxied.Middlewares = slices.Concat(b.guard(r.owner, guard, &ipStrategy{ExcludedIPs: b.TrustedProxies}), r.Middlewares)
	b.HTTP.Routers[ownPrefix+"proxied-"+name] = &proxied
}

// rank returns the priority that Traefik gives a router.
func (r *router) rank() int {
	if n, err := r.Priority.Int64(); err == nil && n != 0 {
		return int(n)
	}
	return len(r.Rule)
}

// guard adds a guard's middlewares, and returns their names in order.
func (b *builder) guard(owner string, g Guard, client *ipStrategy) (chain names) {
	if g.Closed || g.Unjudged || g.ForwardAuth && b.ForwardAuth.Address == "" {
		return names{ownClosed}
	}
	add := func(name string, m middleware) {
		b.HTTP.Middlewares[name] = m
		chain = append(chain, name)
	}
	prefix := ownPrefix
	if client != nil {
		prefix += "proxied-"
	}
	if len(g.Allow) > 0 {
		add(prefix+"allow-"+owner, middleware{IPAllowList: &ipAllowList{SourceRange: g.Allow, IPStrategy: client}})
	}
	if g.RateLimit > 0 {
		limit := &rateLimit{Average: g.RateLimit, Burst: g.RateLimit}
		if client != nil {
			limit.SourceCriterion = &sourceCriterion{client}
		}
		add(prefix+"rate-limit-"+owner, middleware{RateLimit: limit})
	}
	if g.ForwardAuth {
		auth := &forwardAuth{Address: b.ForwardAuth.Address, Headers: b.ForwardAuth.Headers}
		if strings.HasPrefix(auth.Address, "https:") && len(b.CAs) > 0 {
			auth.TLS = &clientTLS{CA: strings.Join(b.CAs, "")}
		}
		add(ownForwardAuth, middleware{ForwardAuth: auth})
	}
	if g.BasicAuth {
		auth := &basicAuth{Users: b.Users}
		switch {
		case len(b.Users) == 0:
			auth.Users = []string{"nobody:{SHA}"} // no password has an empty hash
		case b.UsersFile != "":
			auth = &basicAuth{UsersFile: b.UsersFile}
		}
		add(ownBasicAuth, middleware{BasicAuth: auth})
	}
	return chain
}

func (b *builder) addTCPRouter(name string, r router, guard Guard) {
	switch {
	case guard.Closed:
		b.TCP.Middlewares[ownClosed] = closed
		r.Middlewares = names{ownClosed}
	case len(guard.Allow) > 0:
		allow := ownPrefix + "allow-" + r.owner
		b.TCP.Middlewares[allow] = middleware{IPAllowList: &ipAllowList{SourceRange: guard.Allow}}
		r.Middlewares = slices.Concat(names{allow}, r.Middlewares)
	}
	b.TCP.Routers[name] = &r
}
