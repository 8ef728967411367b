package site

import (
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/holdfast-ingress/holdfast/internal/netname"
)

// redirect sends a path's clients to another path of the route, or to a URL, with the rest of
// their path and their query.
type redirect string

func (r *redirect) parse(node *yaml.Node) error {
	text := scalar(node)
	var to path
	if strings.HasPrefix(text, "/") && !strings.HasPrefix(text, "//") && to.parse(node) == nil {
		*r = redirect(to)
		return nil
	}
	u, ok := netname.ParseURL(text)
	if !ok || u.RawQuery != "" || u.Fragment != "" || len(text) > 2048 {
		return expected("a path such as /new, or an http or https URL with no query", text)
	}
	*r = redirect(u.String())
	return nil
}

func (redirect) scope() scope { return subPaths }

func (r redirect) render(d *draft) { d.part.Redirect = string(r) }

func (r redirect) String() string { return string(r) }
