package schema

import (
	"go/token"
	"regexp"
	"strings"
)

// Verdict is a truth value, ordered so that min is "and" and max is "or".
type Verdict int

// The verdicts. A rule that looks at more than a URL tells, such as a header, gives Maybe.
const (
	No Verdict = iota
	Maybe
	Yes
)

// Matches reports whether the rule takes a request for this host and path.
func (r *Rule) Matches(host, path string) Verdict {
	switch r.op {
	case token.NOT:
		return Yes - r.operands[0].Matches(host, path)
	case token.LOR:
		return max(r.operands[0].Matches(host, path), r.operands[1].Matches(host, path))
	case token.LAND:
		return min(r.operands[0].Matches(host, path), r.operands[1].Matches(host, path))
	}
	result := No
	for _, arg := range r.args {
		result = max(result, matchOne(r.matcher, arg, host, path))
	}
	return result
}

func matchOne(matcher, arg, host, path string) Verdict {
	var matched bool
	switch {
	case HasPlaceholder(arg): // Traefik 2's own pattern language
		return Maybe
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
		return Maybe
	}
	if matched {
		return Yes
	}
	return No
}
