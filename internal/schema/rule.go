package schema

import (
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"slices"
	"strconv"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/netname"
)

// Rule is a parsed router rule: an operator on its operands, or one matcher.
type Rule struct {
	op       token.Token // LOR, LAND or NOT; ILLEGAL for a matcher
	operands []*Rule
	matcher  string // in lower case, since Traefik takes several spellings
	args     []string
}

const maxRule = 8 << 10

// ParseRule reads a rule as Traefik does, which is as a Go expression.
func ParseRule(text string) (*Rule, error) {
	if len(text) > maxRule {
		return nil, errors.New("longer than 8 KiB")
	}
	if expr, err := parser.ParseExpr(text); err == nil {
		if r := convertRule(expr); r != nil {
			return r, nil
		}
	}
	return nil, errors.New("expected matchers such as PathPrefix(`/x`), joined by && or ||")
}

func convertRule(expr ast.Expr) *Rule {
	operator := func(op token.Token, operands ...*Rule) *Rule {
		if slices.Contains(operands, nil) {
			return nil
		}
		return &Rule{op: op, operands: operands}
	}
	switch expr := ast.Unparen(expr).(type) {
	case *ast.BinaryExpr:
		if expr.Op == token.LOR || expr.Op == token.LAND {
			return operator(expr.Op, convertRule(expr.X), convertRule(expr.Y))
		}
	case *ast.UnaryExpr:
		if expr.Op == token.NOT {
			return operator(expr.Op, convertRule(expr.X))
		}
	case *ast.CallExpr:
		return convertMatcher(expr)
	}
	return nil
}

func convertMatcher(call *ast.CallExpr) *Rule {
	name, ok := call.Fun.(*ast.Ident)
	if !ok || len(call.Args) == 0 {
		return nil
	}
	r := &Rule{matcher: strings.ToLower(name.Name)}
	for _, arg := range call.Args {
		literal, ok := arg.(*ast.BasicLit)
		if !ok || literal.Kind != token.STRING {
			return nil
		}
		text, _ := strconv.Unquote(literal.Value) // the parser has checked it
		if r.matcher == "host" || r.matcher == "hostheader" || r.matcher == "hostsni" {
			text = strings.ToLower(strings.TrimSuffix(text, "."))
		}
		r.args = append(r.args, text)
	}
	return r
}

// String gives rules that differ only in spelling one form.
func (r *Rule) String() string {
	switch r.op {
	case token.NOT:
		return "!" + r.operands[0].String()
	case token.LOR, token.LAND:
		return "(" + r.operands[0].String() + " " + r.op.String() + " " + r.operands[1].String() + ")"
	}
	return r.matcher + "(`" + strings.Join(r.args, "`, `") + "`)"
}

// terms returns the rules that op joins at the top of r, or just r.
func (r *Rule) terms(op token.Token) []*Rule {
	if r.op != op {
		return []*Rule{r}
	}
	return append(r.operands[0].terms(op), r.operands[1].terms(op)...)
}

// Values returns the arguments of every use of the matchers in r.
func (r *Rule) Values(matchers ...string) []string {
	var args []string
	if slices.Contains(matchers, r.matcher) {
		args = slices.Clone(r.args)
	}
	for _, operand := range r.operands {
		args = append(args, operand.Values(matchers...)...)
	}
	return args
}

// Hosts returns the hosts that an HTTP rule names.
func (r *Rule) Hosts() []string { return r.Values("host", "hostheader") }

// Named reports whether a TCP rule matches only the server names that it lists.
func (r *Rule) Named() bool {
	switch r.op {
	case token.LOR:
		return r.operands[0].Named() && r.operands[1].Named()
	case token.LAND:
		return r.operands[0].Named() || r.operands[1].Named()
	}
	return r.matcher == "hostsni" && !slices.ContainsFunc(r.args, func(name string) bool {
		return name == "" || strings.Contains(name, "*")
	})
}

// Address returns the host and path of a rule that says no more than a route's.
func (r *Rule) Address() (host, path string, plain bool) {
	for _, term := range r.terms(token.LAND) {
		switch {
		case len(term.args) != 1:
			return "", "", false
		case term.matcher == "host":
			host = term.args[0]
		case term.matcher == "pathprefix":
			path = strings.TrimSuffix(term.args[0], "/")
		default:
			return "", "", false
		}
	}
	return host, path, true
}

// CatchAll reports whether r is one of the usual ways to match every request.
func (r *Rule) CatchAll() bool {
	switch r.op {
	case token.LOR:
		return r.operands[0].CatchAll() || r.operands[1].CatchAll()
	case token.LAND:
		return r.operands[0].CatchAll() && r.operands[1].CatchAll()
	}
	return slices.ContainsFunc(r.args, func(arg string) bool { return slices.Contains(matchEverything[r.matcher], arg) })
}

var matchEverything = map[string][]string{
	"clientip": {"0.0.0.0/0"}, "pathprefix": {"/"}, "host": {AnyHost},
	"hostregexp": {".*", ".+", "^.*$", "^.+$"}, "pathregexp": {".*", ".+", "^/", "^/.*"},
}

// HasPlaceholder reports whether a matcher's argument has a {name:pattern},
// which only Traefik 2 gives a meaning.
func HasPlaceholder(arg string) bool {
	_, rest, _ := strings.Cut(arg, "{")
	name, _, found := strings.Cut(rest, ":")
	return found && netname.Only(name, "_") && strings.Contains(rest, "}")
}

// Bracketed returns a rule as one operand of another, or "" if it is no rule. It
// is written anew from its syntax tree, since a comment or a line break at the
// end of the text would change the meaning of what is joined to it.
func Bracketed(text string) string {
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
