package nginxroute

import (
	"cmp"

	"github.com/holdfast-ingress/holdfast/relation/internal/ingress"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// Guards fail closed, so those of an invalid bag apply to the route that is held.

// Guards returns the part of a request that keeps clients out, or nil if it has none.
func Guards(r *ingress.Request) *ingress.Request {
	if r.Site == nil || len(r.Site.Allow)+r.Site.RateLimit+len(r.Site.Closed) == 0 {
		return nil
	}
	return &ingress.Request{Site: &state.Site{Allow: r.Site.Allow, RateLimit: r.Site.RateLimit, Closed: r.Site.Closed}}
}

// Guarded returns a held site with each guard that an invalid bag gives. It lifts none.
func Guarded(held, guards *state.Site) *state.Site {
	site := *held
	site.RateLimit = cmp.Or(guards.RateLimit, held.RateLimit)
	if len(guards.Allow) > 0 {
		site.Allow = guards.Allow
	}
	if len(guards.Closed) > 0 {
		site.Closed = guards.Closed
	}
	return &site
}
