package options

import (
	"github.com/holdfast-ingress/holdfast/charm/internal/site"
)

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
