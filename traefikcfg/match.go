package traefikcfg

import (
	"cmp"
	"go/token"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/netname"
)

// A Match is a router that takes a URL.
type Match struct {
	Router string
	Owner  string // the name of its route or tenant; empty for the redirect to HTTPS
	Rule   string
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
	for _, ep := range append(b.ownEntryPoints(), c.extraEntryPoints()...) {
		if ep.port == netname.PortOf(u) && !ep.udp {
			entryPoint = ep.name
		}
	}
	routers := b.HTTP.Routers
	order := slices.SortedFunc(maps.Keys(routers), func(a, b string) int {
		return cmp.Or(cmp.Compare(routers[b].rank(), routers[a].rank()), cmp.Compare(a, b))
	})
	var matches []Match
	for _, name := range order {
		r := routers[name]
		if r.copy || !slices.Contains(r.EntryPoints, entryPoint) || (r.TLS != nil) != (u.Scheme == "https") {
			continue
		}
		text := cmp.Or(r.asked, r.Rule)
		parsed, err := parseRule(text)
		if err != nil {
			continue
		}
		verdict := parsed.matches(strings.ToLower(u.Hostname()), cmp.Or(u.Path, "/"))
		if verdict != no && !r.fence {
			matches = append(matches, Match{Router: name, Owner: r.owner, Rule: text, Sure: verdict == yes})
		}
		if verdict == yes {
			break
		}
	}
	return matches
}

// verdict is a truth value, ordered so that min is "and" and max is "or".
type verdict int

const (
	no verdict = iota
	maybe
	yes
)

func (r *rule) matches(host, path string) verdict {
	switch r.op {
	case token.NOT:
		return yes - r.operands[0].matches(host, path)
	case token.LOR:
		return max(r.operands[0].matches(host, path), r.operands[1].matches(host, path))
	case token.LAND:
		return min(r.operands[0].matches(host, path), r.operands[1].matches(host, path))
	}
	result := no
	for _, arg := range r.args {
		result = max(result, matchOne(r.matcher, arg, host, path))
	}
	return result
}

func matchOne(matcher, arg, host, path string) verdict {
	var matched bool
	switch {
	case hasPlaceholder(arg): // Traefik 2's own pattern language
		return maybe
	case matcher == "host" || matcher == "hostheader":
		matched = host == arg
	case matcher == "path":
		matched = path == arg
	case matcher == "pathprefix":
		matched = strings.HasPrefix(path, arg)
	case matcher == "hostregexp":
		matched, _ = regexp.MatchString(arg, host)
	case matcher == "pathregexp":
		matched, _ = regexp.MatchString(arg, path)
	case matcher == "clientip" && arg == "0.0.0.0/0":
		matched = true
	default:
		return maybe
	}
	if matched {
		return yes
	}
	return no
}
