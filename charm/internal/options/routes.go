package options

import (
	"github.com/holdfast-ingress/holdfast/charm/internal/site"
	"github.com/holdfast-ingress/holdfast/internal/typed"
)

// RouteKey returns a route's name as the routes option is keyed.
func RouteKey(name string) string { return site.Key(name) }

// Nearest returns the candidate that is the fewest edits from text.
func Nearest(text string, candidates []string) string { return typed.Nearest(text, candidates) }

// Sites returns the routes option as it is in effect.
func (s *Settings) Sites() site.Option {
	return site.Option{Routes: s.Good.Routes, Restricted: s.Restricted, BasicAuth: s.BasicAuth()}
}

func parseRoutes(text string, ctx Context) (site.Routes, *Problem) {
	routes, err := site.Parse(text)
	if err != nil {
		return nil, problemf("routes", "%v", err)
	}
	if ctx.Mistyped != nil {
		if err := ctx.Mistyped(routes); err != nil {
			problem := problemf("routes", "%v", err)
			problem.Mistyped = true
			return nil, problem
		}
	}
	return routes, nil
}
