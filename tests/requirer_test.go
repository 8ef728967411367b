package tests_test

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/internal/dev/testbed"
)

const backendPort = 9000

// remote is a related application, whose bags the test writes as the Python
// libraries would.
type remote struct {
	*harness.App
	site     *site
	rel      *harness.Relation
	backends []*testbed.Backend
}

// relate deploys an application that has sent nothing yet.
func (s *site) relate(endpoint, name string, options ...harness.Option) *remote {
	s.Helper()
	app := s.model.Deploy(name, nil, options...)
	return &remote{App: app, site: s, rel: s.model.Relate(s.edge.Name()+":"+endpoint, name+":proxy")}
}

// send changes the application's bag, and settles.
func (r *remote) send(changes harness.Bag) {
	r.site.Helper()
	r.rel.SetAppBag(r.App, changes)
	r.site.settle()
}

// sendFrom changes a unit's bag, and settles.
func (r *remote) sendFrom(unit int, changes harness.Bag) {
	r.site.Helper()
	r.rel.SetUnitBag(r.Unit(unit), changes)
	r.site.settle()
}

func (r *remote) leave() {
	r.site.Helper()
	r.rel.Remove()
	r.site.settle()
}

// received returns a key of the proxy's bag.
func (r *remote) received(key string) string { return r.rel.AppBag(r.site.edge.App)[key] }

type published struct {
	URL string `json:"url"`
}

// url returns what is published on ingress, or "".
func (r *remote) url() string {
	return decoded[published](r.site, cmp.Or(r.received("ingress"), "{}")).URL
}

// urls returns what is published on ingress-per-unit.
func (r *remote) urls() map[string]string { return urlsByName(r.site, r.received("ingress")) }

func urlsByName(t require.TestingT, text string) map[string]string {
	var entries map[string]published
	require.NoError(t, yaml.Unmarshal([]byte(text), &entries), "%q", text)
	urls := map[string]string{}
	for name, entry := range entries {
		urls[name] = entry.URL
	}
	return urls
}

// request returns a valid application bag of ingress v2.
func (s *site) request(name string) harness.Bag {
	return harness.Bag{"model": quoted(s.model.Name()), "name": quoted(name), "port": strconv.Itoa(backendPort)}
}

// offerIngress relates an application over ingress v2, and runs no hook. Its
// units answer HTTP with their own names.
func (s *site) offerIngress(name string, units int, options ...harness.Option) *remote {
	s.Helper()
	r := s.relate("ingress", name, append(options, harness.Units(units))...)
	r.rel.SetAppBag(r.App, s.request(name))
	for unit := range units {
		r.serveFrom(unit, testbed.StartHTTP(s, string(r.Unit(unit).Name()), backendPort))
	}
	return r
}

// ingress is offerIngress, settled.
func (s *site) ingress(name string, units int) *remote {
	s.Helper()
	r := s.offerIngress(name, units)
	s.settle()
	return r
}

// serveFrom has a unit of an ingress v2 application name its backend.
func (r *remote) serveFrom(unit int, backend *testbed.Backend) {
	r.backends = append(r.backends, backend)
	r.rel.SetUnitBag(r.Unit(unit), harness.Bag{"host": quoted(backend.Host), "ip": quoted(backend.Host)})
}

// offerPerUnit relates an application over ingress-per-unit, in the mode "http"
// or "tcp", and runs no hook.
func (s *site) offerPerUnit(name, mode string, units, port int) *remote {
	s.Helper()
	r := s.relate("ingress-per-unit", name, harness.Units(units))
	for unit := range units {
		r.askForUnit(unit, mode, port)
	}
	return r
}

// perUnit is offerPerUnit, settled.
func (s *site) perUnit(name, mode string, units, port int) *remote {
	s.Helper()
	r := s.offerPerUnit(name, mode, units, port)
	s.settle()
	return r
}

func (r *remote) askForUnit(unit int, mode string, port int) {
	name, start := string(r.Unit(unit).Name()), testbed.StartHTTP
	if mode == "tcp" {
		start = testbed.StartTCP
	}
	backend := start(r.site, name, port)
	r.backends = append(r.backends, backend)
	r.rel.SetUnitBag(r.Unit(unit), harness.Bag{
		"model": r.site.model.Name(), "name": name, "host": backend.Host, "port": strconv.Itoa(port), "mode": mode,
	})
}

func address(b *testbed.Backend) string { return b.Host + ":" + strconv.Itoa(b.Port) }

// offerTenant relates an application over traefik-route, with an HTTP backend
// and no configuration yet.
func (s *site) offerTenant(name string) *remote {
	s.Helper()
	r := s.relate("traefik-route", name)
	r.backends = append(r.backends, testbed.StartHTTP(s, name, backendPort))
	return r
}

// tenant is a settled traefik-route requirer that is served at /<name>.
func (s *site) tenant(name string) *remote {
	s.Helper()
	r := s.offerTenant(name)
	r.route(prefixRoute, "")
	return r
}

const prefixRoute = `
http:
  routers:
    $NAME: {rule: "PathPrefix('/$NAME')", entryPoints: [web], service: $NAME}
  services:
    $NAME: {loadBalancer: {servers: [{url: "http://$BACKEND"}]}}
`

// expand fills in a tenant's YAML. A Go raw string cannot hold the backticks of
// Traefik's rules, so single quotes stand for them.
func (r *remote) expand(text string) string {
	return strings.NewReplacer("'", "`", "$NAME", r.Name(), "$BACKEND", address(r.backends[0])).Replace(text)
}

// route sends dynamic and static configuration, and settles.
func (r *remote) route(dynamic, static string) {
	r.site.Helper()
	r.send(harness.Bag{"config": r.expand(dynamic), "static": r.expand(static)})
}
