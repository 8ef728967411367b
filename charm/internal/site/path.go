package site

import (
	slashed "path"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/holdfast-ingress/holdfast/internal/netname"
)

// path replaces the prefix that a route's name implies.
type path string

func (p *path) parse(node *yaml.Node) error { return p.set(scalar(node)) }

func (p *path) set(text string) error {
	*p = path("/" + strings.Trim(text, "/"))
	if !netname.Only(text, "/-_.~") || p.String() != slashed.Clean(p.String()) || len(text) > 512 {
		return expected("a path such as /shop, of letters, digits and - _ . ~", text)
	}
	return nil
}

func (path) scope() scope { return httpRoutes }

// render has nothing to change, since the route was placed by [Option.Place].
func (p path) render(d *draft) {
	if host := d.route.Host; d.route.Path != string(p) && (len(d.Host) == 0 || host == d.Host[0]) {
		d.note("path: another route holds %s%s", host, p)
	}
}

func (p path) String() string { return string(p) }
