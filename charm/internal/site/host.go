package site

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/holdfast-ingress/holdfast/internal/netname"
	"github.com/holdfast-ingress/holdfast/internal/typed"
	"github.com/holdfast-ingress/holdfast/relation/state"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// hosts are the names that a route answers for. The first is published.
type hosts []string

// maxHosts is as many as authorities put in one certificate, halved for redirect_from.
const maxHosts = 50

func (h *hosts) parse(node *yaml.Node) error {
	given := items(node, typed.Hostnames)
	if len(given) == 0 {
		return expected(typed.WantHostname+", or a list of them", scalar(node))
	}
	if len(given) > maxHosts {
		return fmt.Errorf("more than the limit of %d hosts", maxHosts)
	}
	for _, text := range given {
		below, wildcard := strings.CutPrefix(text, "*.")
		host, ok := typed.Hostname(below)
		switch {
		case !ok, wildcard && (!netname.IsDNS(host) || !strings.Contains(host, ".")):
			return expected(typed.WantHostname, text)
		case wildcard && len(*h) == 0:
			return fmt.Errorf("%s cannot be published: put a name of the route's own before it", text)
		case wildcard:
			host = "*." + host
		}
		if !slices.Contains(*h, host) {
			*h = append(*h, host)
		}
	}
	return nil
}

// check leaves two routes with the same first host and path to their claims: the
// one that has the address keeps it.
func (h hosts) check(key string, option *checking) error {
	own := option.routes[key]
	for i, host := range h {
		first := option.first(host, key)
		if slices.Contains(option.routes[first].RedirectFrom, host) {
			return fmt.Errorf("%s is in redirect_from of %s", host, first)
		}
		if own.ClientCA.guards() != option.routes[first].ClientCA.guards() {
			return fmt.Errorf("%s is a host of %s too, so both need the same client_ca", host, first)
		}
		address := host + cmp.Or(string(own.Path), "/"+key)
		if other := option.first(address, key); other != key && (i > 0 || option.routes[other].Host[0] != host) {
			return fmt.Errorf("%s is an address of %s too", address, other)
		}
	}
	return nil
}

// first returns the first route to have named a host or an address.
func (c *checking) first(address, key string) string {
	if c.addresses[address] == "" {
		c.addresses[address] = key
	}
	return c.addresses[address]
}

func (hosts) scope() scope { return httpRoutes }

// render has only the other hosts to add: see [Option.Place] for the first.
func (h hosts) render(d *draft) {
	if d.route.Host != h[0] {
		d.note("host: %s is held by another route, or has no certificate yet", h[0])
	}
	for _, alias := range h[1:] {
		// A route that waits to move keeps answering for the others.
		if d.route.Host != "" && alias != d.route.Host && d.free("host", alias, d.route.Path) {
			d.route.Aliases = append(d.route.Aliases, alias)
		}
	}
}

// free reports whether a route may take an address that it is not published at.
func (d *draft) free(setting, host, path string) bool {
	if host == d.config.Host {
		d.note("%s: %s is the proxy's own host", setting, host)
		return false
	}
	holder := d.holder(&traefikcfg.Route{Name: d.route.Name, Host: host, Path: path})
	switch {
	case holder != "" && holder != d.route.Name:
		d.note("%s: %s is held by %s", setting, host, holder)
	case holder != "" && setting == "redirect_from": // The route is leaving the address, and answers there still.
		d.note("%s: %s redirects once the route has moved from there", setting, host)
	}
	return holder == ""
}

func (h hosts) String() string { return strings.Join(h, ", ") }

// Place returns the host and the path that a route is to be published at. Each is
// empty if the option leaves it to the routing mode. The charm moves a route
// there once it may, and until then leaves it where it is.
func (o Option) Place(key string) (host, path string) {
	own := o.Routes[key]
	if len(own.Host) > 0 {
		host = own.Host[0]
	}
	return host, string(own.Path)
}

// Hosts returns every name that the option gives a route, the published one first.
func (o Option) Hosts(key string) []string {
	own := o.Routes[key]
	return slices.Concat([]string(own.Host), own.RedirectFrom)
}

// Addresses returns each host and path that the option names for a route, which may be none.
// usual is where the routing mode would put the route.
func (o Option) Addresses(key string, usual state.Address) (named []state.Address) {
	own := o.Routes[key]
	at := cmp.Or(string(own.Path), usual.Path)
	if len(own.Host) == 0 && own.Path != "" {
		return []state.Address{{Host: usual.Host, Path: at}}
	}
	for _, host := range own.Host {
		named = append(named, state.Address{Host: host, Path: at})
	}
	for _, host := range own.RedirectFrom {
		named = append(named, state.Address{Host: host, Path: "/"})
	}
	return named
}
