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
}

// maxInsideHops is the longest X-Forwarded-For that is read if all of it is trusted.
const maxInsideHops = 3

func (b *builder) arrivals(r *schema.Router, g Guard) []arrival {
	if len(b.TrustedProxies) == 0 || len(g.Allow) == 0 && g.RateLimit == 0 {
		return nil
	}
	forwardedFor := func(pattern string) string { return b.headerMatches(r, "X-Forwarded-For", pattern) }
	// One that is in a trusted range and speaks for nobody is a client itself.
	forwarded := "(ClientIP(`" + strings.Join(b.TrustedProxies, "`) || ClientIP(`") + "`)) && " + forwardedFor(`\S`)
	arrivals := []arrival{{condition: "!(" + forwarded + ")"}}
	// The client is the last address that is not trusted. If all are, it is the first.
	outside := arrival{schema.OwnPrefix + "proxied-", forwarded, &ipStrategy{ExcludedIPs: b.TrustedProxies}}
	if overlapping(g.Allow, b.TrustedProxies) {
		inside := `\s*(?:` + addressPattern(b.TrustedProxies) + `)\s*`
		for hops := 1; hops <= maxInsideHops; hops++ {
			pattern := "^" + inside + "(?:," + inside + "){" + strconv.Itoa(hops-1) + "}$"
			if hops == 1 {
				pattern = "^[^,]*$"
			}
			arrivals = append(arrivals, arrival{
				schema.OwnPrefix + "inside-" + strconv.Itoa(hops) + "-", forwarded + " && " + forwardedFor(pattern), &ipStrategy{Depth: hops},
			})
			outside.condition += " && !" + forwardedFor(pattern)
		}
	}
	return append(arrivals, outside)
}

// headerMatches returns a matcher in the syntax that a router's rule is read in.
func (b *builder) headerMatches(r *schema.Router, header, pattern string) string {
	matcher := "HeaderRegexp"
	if b.Major < 3 || r.RuleSyntax == "v2" || r.RuleSyntax == "" && r.Parsed != nil && b.olderRules {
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
