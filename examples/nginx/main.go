// Nginx-edge is a whole proxy charm. The library remembers and judges the requests,
// and nginx has the last word on each.
package main

import (
	"cmp"
	"errors"
	"net"
	"strconv"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation"
	"github.com/holdfast-ingress/holdfast/workload"
)

func main() { hooks.Main(edge) }

type options struct {
	Port     int    `json:"port"     validate:"min=1,max=65535"`
	Hostname string `json:"hostname" validate:"omitempty,hostname_rfc1123" want:"a host name"`
}

var edge = relation.Charm(relation.Options{Peers: "peers"}, run)

// run is called in every hook.
func run(l *relation.Ledger) (status hooks.Status, _ error) {
	opts, err := relation.Config[options](l)
	if err != nil {
		return status, err
	}
	p, err := l.Provide(relation.Endpoints{PerApp: "ingress"}, relation.Policy{})
	if err != nil {
		return status, err
	}
	l.Decide()
	switch {
	case opts == nil || l.Leaving():
	case !l.Informed():
		l.Report(errors.New("waiting for the leader's routes"))
	default:
		if err := serve(l.Hook(), p, opts); err != nil {
			l.Report(err) // What nginx has stays, and so do the URLs.
		}
	}
	return status, nil
}

// serve gives nginx the routes that it will take, and only then publishes their URLs.
func serve(h *hooks.Hook, p *relation.Provider, opts *options) error {
	network, err := h.Network("ingress")
	if err != nil {
		return err
	}
	address, err := h.Address("ingress")
	if err != nil || address == "" || len(network.Ingress) == 0 {
		return cmp.Or(err, errors.New("waiting for an address"))
	}
	c, err := workload.Connect(h, "nginx")
	if err != nil {
		return err
	}
	port := strconv.Itoa(opts.Port)
	n := nginx{container: c, listen: net.JoinHostPort(address, port)}
	if !n.serves(p.Routes()) {
		if err := weed(n, p); err != nil {
			return err
		}
		if err := n.load(p.Routes()); err != nil {
			return err
		}
	}
	if err := h.SetPorts(port); err != nil {
		return err
	}
	base := "http://" + net.JoinHostPort(cmp.Or(opts.Hostname, network.Ingress[0]), port) + "/"
	p.Publish(func(r relation.Route) string { return base + r.Prefix })
	return nil
}

// weed rejects routes until nginx takes the rest. A rejected route goes back to what
// was last published, which is then tested in its turn.
func weed(n nginx, p *relation.Provider) error {
	for {
		err := n.test(p.Routes()...)
		// If nginx cannot be asked, or refuses even an empty configuration, no route is to blame.
		if !refused(err) || n.test() != nil {
			return err
		}
		found := false
		for _, route := range p.Routes() {
			if err := n.test(route); refused(err) {
				p.Reject(route, err)
				found = true
			}
		}
		if !found {
			return err
		}
	}
}
