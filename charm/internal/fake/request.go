package fake

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// This file follows a request through a Traefik, by its entry points, rules and priorities.

// router is what decides whether a request goes to a router.
type router struct {
	name, rule  string
	entryPoints []string
	priority    int
	tcp, tls    bool
	// httpsPort is where it redirects to, or "".
	httpsPort string
}

// sameHost matches the target of a redirect that changes only the scheme and the port.
var sameHost = regexp.MustCompile(`^https://\$\{1\}(?::(\d+))?`)

func (v *Served) noteRouter(section *servedSection, name string, tcp bool) {
	given := section.Routers[name]
	r := router{name: name, rule: given.Rule, entryPoints: given.EntryPoints, priority: given.Priority, tcp: tcp, tls: given.TLS != nil}
	for _, middleware := range given.Middlewares {
		toHTTPS := sameHost.FindStringSubmatch(section.Middlewares[middleware].RedirectRegex.Replacement)
		if toHTTPS != nil {
			r.httpsPort = cmp.Or(toHTTPS[1], "443")
		}
	}
	v.routers = append(v.routers, r)
}

// ParseURL parses a published URL. That of a TCP route gets the scheme "tcp", and every
// one has its port.
func ParseURL(text string) *url.URL {
	if !strings.Contains(text, "://") {
		text = "tcp://" + text
	}
	u := Must(url.Parse(text))
	u.Host = u.Hostname() + ":" + cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	u.Path = cmp.Or(u.Path, "/")
	return u
}

// Request returns the route that takes a request that has come through the Service, or else
// where the request is redirected. It knows only a flat list of routers.
func (c *Container) Request(u *url.URL) (route *ServedRoute, redirect *url.URL, err error) {
	v, port := c.Serves(), strconv.Itoa(c.Service.Target(Must(strconv.Atoi(u.Port()))))
	var best *router
	for i := range v.routers {
		r := &v.routers[i]
		fits := r.tcp == (u.Scheme == "tcp") && r.tls == (u.Scheme == "https") && (best == nil || r.priority > best.priority)
		if fits && matches(once(&rules, r.rule, parser.ParseExpr), u) && slices.ContainsFunc(r.entryPoints, func(name string) bool { return c.Port(name) == port }) {
			best = r
		}
	}
	switch {
	case best == nil:
		return nil, nil, fmt.Errorf("no router takes %s", u)
	case best.httpsPort != "":
		return nil, &url.URL{Scheme: "https", Host: u.Hostname() + ":" + best.httpsPort, Path: u.Path}, nil
	}
	i := slices.IndexFunc(v.Routes, func(r ServedRoute) bool { return r.Router == best.name })
	if i < 0 {
		return nil, nil, fmt.Errorf("%s takes %s, and has no backends", best.name, u)
	}
	return &v.Routes[i], nil, nil
}

// Door returns the port by which clients come to an entry point. It is "" for a spare one
// that the Service does not lead to.
func (c *Container) Door(entryPoint string) string {
	port := c.Port(entryPoint)
	if doors := c.Service.Doors(port); len(doors) > 0 {
		return doors[0]
	}
	if strings.Contains(entryPoint, "spare") {
		return ""
	}
	return port
}

var rules, patterns sync.Map

// once parses a text, unless the cache has it.
func once[T any](cache *sync.Map, text string, parse func(string) (T, error)) T {
	value, known := cache.Load(text)
	if !known {
		value = Must(parse(text))
		cache.Store(text, value)
	}
	return value.(T)
}

// matches evaluates a rule, which Traefik too reads as a Go expression.
func matches(rule ast.Expr, u *url.URL) bool {
	switch e := rule.(type) {
	case *ast.ParenExpr:
		return matches(e.X, u)
	case *ast.UnaryExpr:
		return !matches(e.X, u)
	case *ast.BinaryExpr:
		if e.Op == token.LAND {
			return matches(e.X, u) && matches(e.Y, u)
		}
		return matches(e.X, u) || matches(e.Y, u)
	}
	call := rule.(*ast.CallExpr)
	arg := Must(strconv.Unquote(call.Args[0].(*ast.BasicLit).Value))
	switch matcher := call.Fun.(*ast.Ident).Name; matcher {
	case "Host":
		return u.Hostname() == arg
	case "HostRegexp":
		return once(&patterns, arg, regexp.Compile).MatchString(u.Hostname())
	case "Method":
		return arg == "GET"
	case "HeaderRegexp", "ClientIP": // The request has no headers, and comes from no trusted proxy.
		return false
	case "HostSNI":
		return arg == "*"
	case "Path":
		return u.Path == arg
	case "PathPrefix":
		return strings.HasPrefix(u.Path, arg)
	case "PathRegexp":
		return once(&patterns, arg, regexp.Compile).MatchString(u.Path)
	default:
		panic("the fake Traefik has no matcher " + matcher)
	}
}
