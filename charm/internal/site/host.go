package site

import (
	"encoding/json"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/holdfast-ingress/holdfast/internal/typed"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// hosts are the names that a route answers for. The first is published.
type hosts []string

func (h *hosts) parse(node *yaml.Node) error {
	host, ok := typed.Hostname(scalar(node))
	if !ok {
		return expected(typed.WantHostname, scalar(node))
	}
	*h = hosts{host}
	return nil
}

func (hosts) scope() scope { return httpRoutes }

// render has only the other hosts to add: see [Option.Place] for the first.
func (h hosts) render(d *draft) {
	if d.route.Host != h[0] {
		d.note("host: %s is held by another route, or has no certificate yet", h[0])
	}
}

func (h hosts) String() string { return strings.Join(h, ", ") }

// MarshalJSON stores a single host as format 1 did, with no list around it.
func (h hosts) MarshalJSON() ([]byte, error) {
	if len(h) == 1 {
		return json.Marshal(h[0])
	}
	return json.Marshal([]string(h))
}

func (h *hosts) UnmarshalJSON(text []byte) error {
	if text[0] == '"' {
		text = slices.Concat([]byte("["), text, []byte("]"))
	}
	return json.Unmarshal(text, (*[]string)(h))
}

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
func (o Option) Hosts(key string) []string { return slices.Clone(o.Routes[key].Host) }

// Reserved returns what no tenant may have of the hosts that no relation claims.
func (o Option) Reserved(*traefikcfg.Config) []traefikcfg.Claim { return nil }
