package schema

import (
	"go/token"
	"regexp/syntax"
	"strings"
)

// A Region is a part of what a rule matches, as far as hosts and paths tell.
type Region struct {
	// Host is empty for any. Path is how every path in the region starts, or with Exact
	// the whole of it.
	Host, Path string
	Exact      bool
	// Partial says that the rule takes only some of the requests there, such as those
	// with a header.
	Partial bool
}

// maxRegions bounds what one && may make of the hosts and paths on its two sides.
const maxRegions = 64

// Regions returns regions that together cover all that r matches.
func (r *Rule) Regions() (found []Region) {
	switch r.op {
	case token.LOR:
		return append(r.operands[0].Regions(), r.operands[1].Regions()...)
	case token.LAND:
		left, right := r.operands[0].Regions(), r.operands[1].Regions()
		if len(left) > 1 && len(right) > 1 && len(left)*len(right) > maxRegions {
			right = []Region{{Partial: true}}
		}
		for _, a := range left {
			for _, b := range right {
				found = append(found, a.narrowedBy(b))
			}
		}
		return found
	}
	for _, arg := range r.args {
		switch r.matcher {
		case "host", "hostheader":
			found = append(found, Region{Host: arg})
		case "path", "pathprefix":
			found = append(found, Region{Path: arg, Exact: r.matcher == "path"})
		case "pathregexp":
			found = append(found, Region{Path: anchoredPrefix(arg), Partial: true})
		}
	}
	if len(found) == 0 {
		return []Region{{Partial: !r.CatchAll()}}
	}
	return found
}

func (r Region) narrowedBy(other Region) Region {
	twice := r.Host != "" && other.Host != "" || r.Path != "" && other.Path != ""
	r.Partial = r.Partial || other.Partial || twice
	if r.Host == "" {
		r.Host = other.Host
	}
	if len(other.Path) > len(r.Path) {
		r.Path, r.Exact = other.Path, other.Exact
	}
	return r
}

// anchoredPrefix returns the whole segments that start every path which a pattern
// matches: "/api/" for `^/api/v[12]`.
func anchoredPrefix(pattern string) string {
	re, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil || re.Op != syntax.OpConcat || re.Sub[0].Op != syntax.OpBeginText {
		return ""
	}
	literal := re.Sub[1]
	text := string(literal.Rune)
	if literal.Op != syntax.OpLiteral || literal.Flags&syntax.FoldCase != 0 || text[0] != '/' {
		return ""
	}
	return text[:strings.LastIndex(text, "/")+1]
}
