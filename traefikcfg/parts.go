package traefikcfg

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/schema"
)

// This file serves the paths of a route that have settings of their own. Their routers divide the
// route's between them, at its priority, so that they take nothing from any other route.

// A Part is a path below a route's, and all below that.
type Part struct {
	// Path is from the route's own, and has no final slash.
	Path string
	// Strip is how much of Path is taken off a request, together with the route's path.
	Strip string
	// Redirect, if set, is where clients are sent with the rest of their path and their query: a
	// URL, or a path from the route's own.
	Redirect string
	// As is the route as it is for this path. Its name, addresses, Split and Parts are not read.
	// The route's Split holds wherever the backends are the same.
	As Route
}

// PartAt returns the deepest part that a path from the route's own is in, or nil.
func (r *Route) PartAt(path string) (deepest *Part) {
	for i := range r.Parts {
		if p := &r.Parts[i]; (path == p.Path || isBelow(path, p.Path)) && (deepest == nil || len(p.Path) > len(deepest.Path)) {
			deepest = p
		}
	}
	return deepest
}

// Guards returns the route's own guard, and then that of each part.
func (r *Route) Guards() []Guard {
	guards := []Guard{r.Guard}
	for i := range r.Parts {
		guards = append(guards, r.Parts[i].As.Guard)
	}
	return guards
}

// AsksPassword reports whether any path of the route does.
func (r *Route) AsksPassword() bool {
	return r.Guard.BasicAuth || slices.ContainsFunc(r.Parts, func(p Part) bool { return p.As.Guard.BasicAuth })
}

// addParts adds the routers of a route at one of its spots. whole matches all of that spot.
func (b *builder) addParts(name string, whole schema.Router, r *Route, s schema.Spot) {
	closed := r.Guard.Closed || r.Guard.ClientCA != "" && b.sites[s.Host].clientCA != r.Guard.ClientCA // or the handshake could not ask
	narrowed := func(path string) schema.Router {
		router, rule := whole, ""
		if path != "" {
			rule = " && (" + ruleFor(schema.Spot{Path: s.Path + path}) + ")"
		}
		for i := range r.Parts {
			if isBelow(r.Parts[i].Path, path) {
				rule += " && !(" + ruleFor(schema.Spot{Path: s.Path + r.Parts[i].Path}) + ")"
			}
		}
		if rule != "" {
			router.Rule = "(" + whole.Rule + ")" + rule
		}
		return router
	}
	rest := narrowed("")
	service, several := b.addService(r)
	rest.Service = service
	b.addPassage(name, rest, r, s, several, closed)
	for i := range r.Parts {
		part, suffix := &r.Parts[i], "+"+strconv.Itoa(i+1)
		router, as, at, choice := narrowed(part.Path), part.As, s, several
		router.Part, router.Service = suffix, service
		same := slices.Equal(as.Servers(), r.Servers()) && as.BackendHost == r.BackendHost && as.BackendCA == r.BackendCA &&
			as.unsuspended == r.unsuspended
		if as.Name, as.Split, as.original = r.pool().Name+suffix, nil, nil; same {
			as.Split = r.Split
		}
		if !same || as.Timeout != r.Timeout {
			router.Service, choice = b.addBackends(&as)
		}
		if as.Name = r.Name + suffix; part.Strip != "" {
			as.StripPrefix, at.Path = true, s.Path+part.Strip
		}
		if part.Redirect != "" {
			as.After = append(slices.Clip(as.After), b.partRedirect(as.Name, part, s))
		}
		b.addPassage(schema.OwnPrefix+"path-"+suffix[1:]+"-"+name, router, &as, at, choice, closed)
		b.parted[s] = append(b.parted[s], s.Path+part.Path)
	}
}

// partRedirect is not permanent, or browsers would remember it after the setting has gone.
func (b *builder) partRedirect(name string, part *Part, s schema.Spot) Middleware {
	to := strings.TrimSuffix(part.Redirect, "/")
	if strings.HasPrefix(part.Redirect, "/") { // A relative location is right behind any proxy.
		if to = s.Path + to; s.Host == "" {
			to = b.UpstreamPrefix + to
		}
	}
	// More slashes at the start of the rest could make the location that of another host.
	rest := "${1}${2}"
	if to == "" {
		rest = "/${2}"
	}
	return Middleware{Name: "redirect-" + name + "-" + cmp.Or(strings.ReplaceAll(s.Host, "*", ""), "any"), Definition: middleware{RedirectRegex: &redirectRegex{
		Regex: `^[a-z]+://[^/]*` + regexp.QuoteMeta(s.Path+part.Path) + `(?:(/)[/\\]*)?(.*)$`, Replacement: strings.ReplaceAll(to, "$", "$$") + rest,
	}}}
}
