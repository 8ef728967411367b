package site

import (
	"errors"
	"fmt"

	"gopkg.in/yaml.v3"

	"github.com/holdfast-ingress/holdfast/internal/netname"
)

// redirectFrom lists the hosts that send every client on to the route's first
// host, for good, with the path and query kept.
type redirectFrom []string

func (r *redirectFrom) parse(node *yaml.Node) error { return (*hosts)(r).parse(node) }

func (r redirectFrom) check(key string, option *checking) error {
	if len(option.routes[key].Host) == 0 {
		return errors.New("the route needs a host to redirect to")
	}
	for _, host := range r {
		if netname.IsWildcard(host) {
			return fmt.Errorf("%s: only host takes a wildcard", host)
		}
		if first := option.addresses[host]; first != "" {
			return fmt.Errorf("%s is already given for %s", host, first)
		}
		option.addresses[host] = key
	}
	return nil
}

func (redirectFrom) scope() scope { return httpRoutes }

func (r redirectFrom) render(d *draft) {
	if d.route.Host == "" || d.route.Host == d.config.Host {
		d.note("redirect_from: the route is not on a host of its own")
		return
	}
	for _, host := range r {
		if host != d.route.Host && d.free("redirect_from", host, "/") {
			d.route.RedirectFrom = append(d.route.RedirectFrom, host)
		}
	}
}

func (r redirectFrom) String() string { return hosts(r).String() }
