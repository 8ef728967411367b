package traefikcfg

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/holdfast-ingress/holdfast/internal/schema"
)

// This file has the rules that tell a path's odd spellings. They match Traefik's routing path, in
// which only reserved characters are still percent-encoded. A pattern here is for the whole of
// what follows the first slash, since that is all that Traefik 2 can be asked.

const (
	// slash is what some backend takes for one. With parameters, as in /a;v=1/b, Java's do.
	slash      = `[/\\]|%2F`
	parameters = `(?:;|%3B)[^/]*`
	gap        = "(?:" + slash + "|" + parameters + ")"

	reserved = ":?#[]@!$&'()*+,;="
)

// How much of a request's path must be the path that a rule names.
type reach int

const (
	wholePath reach = iota
	wholeSegments
	anyPrefix
)

func (b *builder) pathMatches(pattern string) string {
	if b.Major < 3 {
		return "Path(`/{rest:(?s:" + pattern + ")}`)"
	}
	return "PathRegexp(`^/(?s:" + pattern + ")$`)"
}

// pathHas matches a path in which a pattern is found. On Traefik 2 it also matches one that starts
// with two slashes, since no pattern sees the first.
func (b *builder) pathHas(pattern string) string {
	if b.Major < 3 {
		return "(PathPrefix(`//`) || " + b.pathMatches(".*(?:"+pattern+").*") + ")"
	}
	return "PathRegexp(`" + pattern + "`)"
}

// leavesItsPlace matches a target that is no path, and a path with a "." or ".." segment.
func (b *builder) leavesItsPlace() string {
	dots := b.pathMatches("(?:.*(?:" + slash + `))?\.\.?(?:` + gap + ".*)?")
	if b.Major >= 3 { // Every request is tried, and Go finds this much sooner.
		dots = b.pathHas(`\.(?:[/\\;%]|$)`) + " && " + dots
	}
	return "!PathPrefix(`/`) || " + dots
}

// isOdd matches every path that [builder.misspells] or [builder.doublesASlash] does.
func (b *builder) isOdd() string { return b.pathHas(`//|[%;\\]`) }

// misspells matches the paths that a backend may read as being at a path, and Traefik does not.
func (b *builder) misspells(path string, extent reach) string {
	loose := loosely(path) + [...]string{"(?:" + parameters + ")?", "(?:" + gap + ".*)?", ".*"}[extent]
	exact := literally(strings.TrimPrefix(path, "/")) + [...]string{"", "(?:/.*)?", ".*"}[extent]
	return b.pathMatches(loose) + " && !" + b.pathMatches(exact)
}

// doublesASlash matches the paths that start with a prefix, in any spelling, and have an empty segment.
func (b *builder) doublesASlash(prefix string) string {
	return b.pathMatches(loosely(prefix)+".*") + " && " + b.pathHas("//")
}

// onHost narrows a rule to a host, unless that is empty. It names no Host, since Traefik would
// then choose the host's TLS options by this rule too.
func (b *builder) onHost(host, rule string) string {
	switch {
	case host == "" || strings.Contains(host, schema.AnyHost):
		return rule
	case b.Major < 3:
		return "HostRegexp(`{host:(?i:" + literally(host) + `)\.?}` + "`) && " + rule
	}
	return "HostRegexp(`^" + literally(host) + `\.?$` + "`) && " + rule
}

// loosely returns a pattern for every spelling of a path.
func loosely(path string) string {
	pattern := gap + "*"
	for _, c := range strings.TrimLeft(path, "/") {
		switch {
		case c == '/':
			pattern = strings.TrimSuffix(pattern, gap+"+") + gap + "+"
		case strings.ContainsRune(reserved, c):
			pattern += fmt.Sprintf("(?:%s|%%%02X)", literally(string(c)), c)
		default:
			pattern += literally(string(c))
		}
	}
	return pattern
}

// literally returns a pattern for a text, with nothing in it that would end a rule's argument or spoil the rule.
func literally(text string) string {
	var pattern strings.Builder
	for _, c := range text {
		switch {
		case c > unicode.MaxASCII:
			fmt.Fprintf(&pattern, `\x{%x}`, c)
		case c == '/' || c == '-' || unicode.IsLetter(c) || unicode.IsDigit(c):
			pattern.WriteRune(c)
		default:
			fmt.Fprintf(&pattern, `\x%02x`, c)
		}
	}
	return pattern.String()
}
