package traefikcfg

import (
	"slices"
	"strconv"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/netname"
	"github.com/holdfast-ingress/holdfast/internal/schema"
)

// This file has what a request goes through between a route's guard and its backends.

// addPassage adds a route's router with its middlewares, for both schemes. several says that a
// second attempt may find another backend.
func (b *builder) addPassage(name string, router schema.Router, r *Route, s schema.Spot, several, closed bool) {
	var first, last schema.Names
	add := func(chain *schema.Names, name string, m any) {
		b.HTTP.Middlewares[schema.OwnPrefix+name] = m
		*chain = append(*chain, schema.OwnPrefix+name)
	}
	for _, m := range r.After {
		add(&first, "after-"+m.Name, m.Definition)
	}
	if r.ErrorPages != "" {
		if pages := b.named(r.ErrorPages); pages != nil && pages.size() > 0 {
			add(&first, "errors-"+pages.Name, middleware{Errors: &errorPage{
				Status: []string{"502-504"}, Service: b.front(pages, pages.Service()), Query: b.backendRoot(pages) + "/{status}.html",
			}})
		}
	}
	last = b.addPrefix(r, s)
	if r.BackendPath != "" {
		add(&last, "backend-path-"+r.Name, middleware{AddPrefix: &addPrefix{Prefix: r.BackendPath}})
	}
	if r.BackendHost != "" {
		add(&last, "backend-host-"+r.BackendHost, middleware{Headers: &headers{Request: map[string]string{"Host": r.BackendHost}}})
	}
	if several {
		last = append(last, b.addRetry(r))
	}
	guard := r.Guard
	guard.Closed = guard.Closed || closed
	if r.MaxBody > 0 {
		// Traefik bounds a body only by holding it, and then holds the response too. So a request
		// that shows no body, as one for an event stream does, goes another way.
		bounded, whole, chain := router, "("+router.Rule+") && ", slices.Clone(first)
		bodiless := "(" + b.bodiless(&router) + ")"
		add(&chain, "max-body-"+strconv.FormatInt(r.MaxBody, 10), middleware{Buffering: &buffering{MaxRequestBodyBytes: r.MaxBody}})
		bounded.Rule, bounded.Middlewares, bounded.Copy = whole+"!"+bodiless, slices.Concat(chain, last), true
		router.Rule, router.Asked = whole+bodiless, router.Rule
		b.addBothSchemes(schema.OwnPrefix+"bounded-"+name, bounded, guard)
	}
	router.Middlewares = slices.Concat(first, last)
	b.addBothSchemes(name, router, guard)
}

// bodiless matches a GET or HEAD that shows no body, in the syntax of a router's rule. It has no
// brackets around it.
func (b *builder) bodiless(r *schema.Router) string {
	return "(Method(`GET`) || Method(`HEAD`)) && !" + b.headerMatches(r, "Content-Length", "[1-9]") + " && !" + b.headerMatches(r, "Content-Type", ".")
}

// backendRoot returns the path at which a route's backends get a request for the route's own.
func (c *Config) backendRoot(r *Route) string {
	if _, path := c.HostAndPath(r); !r.StripPrefix {
		return r.BackendPath + path
	}
	return r.BackendPath
}

// hostRule matches a host, which may be a wildcard, in the syntax of Traefik 2 or 3. No wildcard
// covers the proxy's own host.
func (b *builder) hostRule(host string, v2 bool) string {
	if !netname.IsWildcard(host) {
		return "Host(`" + host + "`)"
	}
	pattern := "`^[^.]+" + literally(host[1:]) + `\.?$` + "`"
	if v2 {
		pattern = "`{host:(?i:[^.]+" + literally(host[1:]) + `)\.?}` + "`"
	}
	if strings.HasSuffix(b.Host, host[1:]) {
		return "(HostRegexp(" + pattern + ") && !Host(`" + b.Host + "`))"
	}
	return "HostRegexp(" + pattern + ")"
}

// ruleAt is [ruleFor] for a spot whose host may be a wildcard.
func (b *builder) ruleAt(s schema.Spot) string {
	if !netname.IsWildcard(s.Host) {
		return ruleFor(s)
	}
	return strings.Replace(ruleFor(s), "Host(`"+s.Host+"`)", b.hostRule(s.Host, b.Major < 3), 1)
}

func (b *builder) anyHostOf(hosts []string, v2 bool) string {
	rules := make([]string, len(hosts))
	for i, host := range hosts {
		rules[i] = b.hostRule(host, v2)
	}
	return "(" + strings.Join(rules, " || ") + ")"
}
