package site

import (
	"gopkg.in/yaml.v3"

	"github.com/holdfast-ingress/holdfast/internal/netname"
	"github.com/holdfast-ingress/holdfast/internal/typed"
)

// backendHost is the name by which the backends know themselves: their Host header, and the
// name that their certificates must have.
type backendHost string

func (b *backendHost) parse(node *yaml.Node) error {
	host, ok := typed.Hostname(scalar(node))
	if *b = backendHost(host); !ok || !netname.IsDNS(host) {
		return expected("a DNS name, with no scheme, port or path", scalar(node))
	}
	return nil
}

func (backendHost) scope() scope { return httpRoutes | subPaths }

func (b backendHost) render(d *draft) { d.route.BackendHost = string(b) }

func (b backendHost) String() string { return string(b) }
