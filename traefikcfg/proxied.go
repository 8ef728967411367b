package traefikcfg

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/schema"
)

// Traefik takes the client from X-Forwarded-For or from the connection, never
// from whichever applies. So behind trusted proxies a guarded router is written
// several times, and each copy takes the requests for which its way is right.

// An arrival is one way in which a request reaches us.
type arrival struct {
	prefix    string      // of the names of its router and middlewares
	condition string      // a rule; those of a router's arrivals exclude each other, and leave nothing out
	client    *ipStrategy // nil for the connection's address
	refused   bool        // It is too insecure for this router's guard.
	outsider  bool        // It names a user who is not among this router's.
	unasked   bool        // It carries the operator's password, which this router does not ask for.
}

// maxInsideHops is the longest X-Forwarded-For that is read if all of it is trusted.
const maxInsideHops = 3

// arrivals returns the ways that a guard must tell apart to know the client. There is at least one.
func (b *builder) arrivals(r *schema.Router, g Guard) []arrival {
	if len(b.TrustedProxies) == 0 || len(g.Allow) == 0 && g.RateLimit == 0 {
		return []arrival{{}}
	}
	forwardedFor := func(pattern string) string { return b.headerMatches(r, "X-Forwarded-For", pattern) }
	// One that is in a trusted range and speaks for nobody is a client itself.
	forwarded := "(ClientIP(`" + strings.Join(b.TrustedProxies, "`) || ClientIP(`") + "`)) && " + forwardedFor(`\S`)
	arrivals := []arrival{{condition: "!(" + forwarded + ")"}}
	// The client is the last address that is not trusted. If all are, it is the first.
	outside := arrival{prefix: schema.OwnPrefix + "proxied-", condition: forwarded, client: &ipStrategy{ExcludedIPs: b.TrustedProxies}}
	if overlapping(g.Allow, b.TrustedProxies) {
		inside := `\s*(?:` + addressPattern(b.TrustedProxies) + `)\s*`
		for hops := 1; hops <= maxInsideHops; hops++ {
			pattern := "^" + inside + "(?:," + inside + "){" + strconv.Itoa(hops-1) + "}$"
			if hops == 1 {
				pattern = "^[^,]*$"
			}
			arrivals = append(arrivals, arrival{
				prefix: schema.OwnPrefix + "inside-" + strconv.Itoa(hops) + "-", condition: forwarded + " && " + forwardedFor(pattern),
				client: &ipStrategy{Depth: hops},
			})
			outside.condition += " && !" + forwardedFor(pattern)
		}
	}
	return append(arrivals, outside)
}

// fork parts each way in two by a matcher. It returns the ways of the requests that fail
// the matcher, which keep their names, and of those that fit it, which get a tag.
func fork(ways []arrival, tag, matcher string) (failing, fitting []arrival) {
	for _, way := range ways {
		no, yes := way, way
		no.condition = strings.TrimPrefix(way.condition+" && !"+matcher, " && ")
		yes.condition = strings.TrimPrefix(way.condition+" && "+matcher, " && ")
		yes.prefix = schema.OwnPrefix + tag + "-" + strings.TrimPrefix(way.prefix, schema.OwnPrefix)
		failing, fitting = append(failing, no), append(fitting, yes)
	}
	return failing, fitting
}

// readsAsV2 reports whether Traefik reads a router's rule in the syntax of version 2.
func (b *builder) readsAsV2(r *schema.Router) bool {
	return b.Major < 3 || r.RuleSyntax == "v2" || r.RuleSyntax == "" && r.Parsed != nil && b.olderRules
}

// endedTLS matches a request for which a trusted proxy has ended TLS. An entry point
// replaces the header from any other peer.
func (b *builder) endedTLS(r *schema.Router) string {
	return b.headerMatches(r, "X-Forwarded-Proto", "^(https|wss)$")
}

// headerMatches returns a matcher in the syntax that a router's rule is read in.
func (b *builder) headerMatches(r *schema.Router, header, pattern string) string {
	matcher := "HeaderRegexp"
	if b.readsAsV2(r) {
		matcher = "HeadersRegexp"
	}
	return matcher + "(`" + header + "`, `" + pattern + "`)"
}

func overlapping(ranges, others []string) bool {
	return slices.ContainsFunc(others, func(other string) bool {
		b := parseRange(other)
		return slices.ContainsFunc(ranges, func(one string) bool { return parseRange(one).Overlaps(b) })
	})
}

// parseRange reads a range or an address. Anything else overlaps with nothing.
func parseRange(text string) netip.Prefix {
	if ip, err := netip.ParseAddr(text); err == nil {
		return netip.PrefixFrom(ip, ip.BitLen())
	}
	prefix, _ := netip.ParsePrefix(text)
	return prefix.Masked()
}

// addressPattern matches the IPv4 addresses in the ranges. An IPv6 address has too
// many spellings, so a chain of trusted ones names no client and is refused.
func addressPattern(ranges []string) string {
	alternatives := []string{`[^\s\S]`} // which matches nothing
	for _, text := range ranges {
		prefix := parseRange(text)
		if !prefix.Addr().Is4() {
			continue
		}
		var octets []string
		for i, first := range prefix.Addr().As4() {
			free := min(max(8*(i+1)-prefix.Bits(), 0), 8)
			values := []string{`\d+`}
			if free < 8 {
				values = nil
				for value := range 1 << free {
					values = append(values, strconv.Itoa(int(first)+value))
				}
			}
			octets = append(octets, "(?:"+strings.Join(values, "|")+")")
		}
		alternatives = append(alternatives, strings.Join(octets, `\.`))
	}
	return strings.Join(alternatives, "|")
}
