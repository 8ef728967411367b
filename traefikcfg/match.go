package traefikcfg

import (
	"cmp"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/netname"
	"github.com/holdfast-ingress/holdfast/internal/schema"
)

// A Match is a router that takes a URL.
type Match struct {
	Router string
	Owner  string // the name of its route or tenant; empty for the redirect to HTTPS
	Rule   string
	// KeptFor is the name of the absent route whose address this is. The router answers 503.
	KeptFor string
	// Refused says that the router answers 400, since the path could pass a guard.
	Refused bool
	// Sure is false if the rule also looks at what a URL does not tell, such as
	// the method, a header or the client's address.
	Sure bool
}

// Match returns the HTTP routers that may take a URL, in the order that Traefik
// tries them, as far as the first that surely does.
func (c *Config) Match(u *url.URL) []Match {
	b := c.build()
	b.addSecondEntryPoints()
	var entryPoint string
	for _, ep := range append(b.ownEntryPoints(), b.extraEntryPoints()...) {
		if ep.Port == c.Target(netname.PortOf(u)) && !ep.UDP {
			entryPoint = ep.Name
		}
	}
	routers := b.HTTP.Routers
	order := slices.SortedFunc(maps.Keys(routers), func(a, b string) int {
		return cmp.Or(cmp.Compare(routers[b].Rank(), routers[a].Rank()), cmp.Compare(a, b))
	})
	var matches []Match
	for _, name := range order {
		r := routers[name]
		if r.Copy || !slices.Contains(r.EntryPoints, entryPoint) || (r.TLS != nil) != (u.Scheme == "https") {
			continue
		}
		text := cmp.Or(r.Asked, r.Rule)
		parsed, err := schema.ParseRule(text)
		if err != nil {
			continue
		}
		verdict := parsed.Matches(strings.ToLower(u.Hostname()), routingPath(u))
		if r.Refusal && verdict == schema.Maybe { // Traefik 2's patterns are not read.
			continue
		}
		if verdict != schema.No && !r.Fence {
			matches = append(matches, Match{Router: name, Owner: r.Owner, Rule: text, KeptFor: r.KeptFor, Refused: r.Refusal, Sure: verdict == schema.Yes})
		}
		if verdict == schema.Yes {
			break
		}
	}
	return matches
}

var escapes = regexp.MustCompile(`%[[:xdigit:]]{2}`)

// routingPath returns a URL's path as Traefik matches it, with only the reserved characters encoded.
func routingPath(u *url.URL) string {
	return escapes.ReplaceAllStringFunc(cmp.Or(u.EscapedPath(), "/"), func(escape string) string {
		plain, _ := url.PathUnescape(escape)
		if strings.ContainsAny(plain, reserved+"/%") {
			return strings.ToUpper(escape)
		}
		return plain
	})
}
