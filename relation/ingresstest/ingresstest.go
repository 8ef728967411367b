// Package ingresstest has ready-made charms for the other side of ingress in a
// [harness.Model]: a proxy for testing a workload, and requirers for testing a proxy.
// They speak the real protocol, and serve no traffic.
package ingresstest

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation"
)

// A Proxy provides the endpoints "ingress" and "ingress-per-unit".
type Proxy struct {
	*harness.App
	routes []relation.Route
}

// DeployProxy adds a proxy. It gives each route the URL "https://<name>.test/<prefix>",
// and each TCP route "<name>.test:<port>".
func DeployProxy(m *harness.Model, name string, options ...harness.Option) *Proxy {
	p := &Proxy{}
	p.App = m.Deploy(name, p.charm, options...)
	p.SetBase("https://" + name + ".test")
	return p
}

// SetBase moves every URL below another, such as "http://example.test:8080/apps".
func (p *Proxy) SetBase(url string) { p.Configure(harness.Config{"base": url}) }

// Routes returns what the proxy would serve, as of its leader's last hook.
func (p *Proxy) Routes() []relation.Route { return p.routes }

func (p *Proxy) charm(h *hooks.Hook) error {
	var config struct {
		Base string `json:"base"`
	}
	if err := h.Config(&config); err != nil {
		return err
	}
	base, err := url.Parse(strings.TrimRight(config.Base, "/"))
	if err != nil {
		return err
	}
	l, err := relation.Open(h, relation.Options{})
	if err != nil {
		return err
	}
	provider, err := l.Provide(relation.Endpoints{PerApp: "ingress", PerUnit: "ingress-per-unit"},
		relation.Policy{Places: relation.SparePorts(20000, 20999)})
	if err != nil {
		return err
	}
	l.Decide()
	provider.Publish(func(r relation.Route) string {
		if r.TCP {
			return net.JoinHostPort(base.Hostname(), strconv.Itoa(r.ListenPort()))
		}
		return base.String() + "/" + r.Prefix
	})
	if err := l.Commit(); err != nil {
		return err
	}
	if l.Leader() {
		p.routes = provider.Routes()
	}
	return h.SetStatus(l.Status())
}

// A Requirer asks for a URL on its endpoint "ingress".
type Requirer struct {
	*harness.App
	perUnit  bool
	request  relation.Request
	override hooks.Bag
	changes  int
	urls     map[hooks.Unit]string
}

// DeployRequirer adds an application that asks for one URL.
func DeployRequirer(m *harness.Model, name string, request relation.Request, options ...harness.Option) *Requirer {
	r := &Requirer{request: request, urls: map[hooks.Unit]string{}}
	r.App = m.Deploy(name, r.charm, options...)
	return r
}

// DeployPerUnitRequirer is [DeployRequirer] for ingress_per_unit.
func DeployPerUnitRequirer(m *harness.Model, name string, request relation.Request, options ...harness.Option) *Requirer {
	r := DeployRequirer(m, name, request, options...)
	r.perUnit = true
	return r
}

// URL returns the URL that the unit with this number was given, or "".
func (r *Requirer) URL(unit int) string { return r.urls[r.Unit(unit).Name()] }

// Ask replaces the request, and undoes [Requirer.Corrupt].
func (r *Requirer) Ask(request relation.Request) {
	r.request = request
	r.Corrupt(nil)
}

// Corrupt sends these keys as they are in place of the request's own, as a faulty
// charm would. For ingress_per_unit they go into every unit's bag.
func (r *Requirer) Corrupt(keys hooks.Bag) {
	r.override = keys
	r.changes++
	r.Configure(harness.Config{"change": r.changes})
}

func (r *Requirer) charm(h *hooks.Hook) error {
	l, err := relation.Open(h, relation.Options{})
	if err != nil {
		return err
	}
	require, set := l.Require, h.SetAppBag
	if r.perUnit {
		require, set = l.RequirePerUnit, h.SetUnitBag
	}
	in, err := require("ingress", r.request)
	if err := cmp.Or(err, l.Commit()); err != nil {
		return err
	}
	r.urls[h.Unit] = in.URL
	if len(r.override) > 0 {
		relations, err := h.Relations("ingress")
		for _, rel := range relations {
			if refusal := set(rel, r.override); !errors.Is(refusal, hooks.ErrNotLeader) {
				err = cmp.Or(err, refusal)
			}
		}
		return err
	}
	return h.SetStatus(hooks.Active(in.URL))
}
