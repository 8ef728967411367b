package explain

import (
	"strconv"
	"strings"

	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// Guards names what a request must pass, in the order that it meets them.
func Guards(g traefikcfg.Guard) (guards []string) {
	add := func(applies bool, name string) {
		if applies {
			guards = append(guards, name)
		}
	}
	add(g.ClientCA != "", "client_ca (a client certificate)")
	add(g.Closed || g.Unjudged, "closed to all")
	add(len(g.Allow) > 0, "allow "+strings.Join(g.Allow, ", "))
	add(g.RateLimit > 0, "rate_limit "+strconv.Itoa(g.RateLimit))
	add(g.ForwardAuth, "forward-auth")
	add(g.BasicAuth, "basic auth (a password)")
	add(g.BasicAuth && g.Users != nil, "users "+strings.Join(g.Users, ", "))
	return guards
}

// RouteGuards names as much of a route's guard as applies to its kind.
func RouteGuards(r *traefikcfg.Route) []string {
	if r.ListenPort != 0 {
		return Guards(traefikcfg.Guard{Closed: r.Guard.Closed, Allow: r.Guard.Allow})
	}
	return Guards(r.Guard)
}
