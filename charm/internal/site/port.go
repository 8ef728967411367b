package site

import (
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/holdfast-ingress/holdfast/internal/admission"
)

// port sends a path's requests to another port of the same backends.
type port int

func (p *port) parse(node *yaml.Node) error {
	number, err := strconv.ParseUint(scalar(node), 10, 16)
	if *p = port(number); err != nil || number == 0 {
		return expected("a port from 1 to 65535", scalar(node))
	}
	return admission.CheckBackendPort(int(*p))
}

func (port) scope() scope { return subPaths }

func (p port) render(d *draft) {
	r := d.route
	r.Port, r.HealthCheck, r.URLs = int(p), nil, slices.Clone(r.URLs) // The check was for what listens on the other.
	for i, url := range r.URLs {
		r.URLs[i] = url[:strings.LastIndex(url, ":")+1] + p.String()
	}
	if err := d.checkRoute(r); err != nil {
		d.close("port: " + err.Error())
	}
}

func (p port) String() string { return strconv.Itoa(int(p)) }
