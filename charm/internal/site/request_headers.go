package site

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// requestHeaders are set on every request that has passed the guards. An empty value removes one.
type requestHeaders map[string]string

func (r *requestHeaders) parse(node *yaml.Node) error {
	err := (*headers)(r).parse(node)
	if _, given := (*r)["Host"]; given {
		return errors.New("the Host header is set by backend_host")
	}
	return err
}

func (requestHeaders) scope() scope { return httpRoutes | defaults | subPaths }

func (r requestHeaders) render(d *draft) {
	if len(r) > 0 {
		d.after(d.name("request-headers", d.option.Routes[d.Key].RequestHeaders != nil), "headers", map[string]any{"customRequestHeaders": r})
	}
}

// String leaves out the values, since one may be a backend's credential.
func (r requestHeaders) String() string {
	return "{" + strings.Join(slices.Sorted(maps.Keys(r)), ", ") + "}"
}
