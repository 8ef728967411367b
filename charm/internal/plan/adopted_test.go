package plan_test

import (
	"fmt"
	"path"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-ingress/holdfast/charm/internal/fake"
	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/harness"
)

// Across models Juju's name for an application is not its own. With its bag invalid
// too, only the prefix in the Python charm's file tells whose the route is.
func TestAnAdoptedRouteKeepsForwardAuth(t *testing.T) {
	s := fake.NewStory(t, 1, harness.Config{"external_hostname": "gw.test", "enable_experimental_forward_auth": true})
	s.Join(plan.ForwardAuthEndpoint, "auth").Send(harness.Bag{"decisions_address": "http://auth.test", "app_names": `["shop"]`})
	files := map[string]string{}
	for i, name := range []string{"shop", "shopping"} {
		n := s.Join(plan.IngressEndpoint, fmt.Sprint("remote-a", i))
		n.Send(harness.Bag{"model": `"far"`, "name": `"` + name + `"`, "port": "banana"})
		n.SetUnitBag(n.App.Unit(0), harness.Bag{"host": `"backend.test"`})
		files[fmt.Sprintf("juju_ingress_ingress_%d_remote-a%d.yaml", n.ID(), i)] =
			`http: {services: {juju-far-` + name + `-service: {loadBalancer: {servers: [{url: "http://backend.test:8080"}]}}}}`
	}
	s.Settle()
	for name, text := range files {
		s.Edge.Container(0).Tamper(path.Join(path.Dir(fake.DynamicFile), name), []byte(text))
	}

	s.Edge.Unit(0).ReplaceState(map[string]string{"#notices#": "[]"})
	s.Edge.Unit(0).Churn()
	s.Settle()

	guarded := map[string]bool{}
	for _, route := range s.Edge.Container(0).Serves().Routes {
		guarded[route.Router] = route.Forward
	}
	assert.Equal(t, map[string]bool{"juju-far-shop-router": true, "juju-far-shopping-router": false}, guarded)
}

func TestOnlyAHostThatIsNewIsKeptFromACertificateForOtherNames(t *testing.T) {
	for name, c := range map[string]struct {
		relate func(*fake.Story)
		want   string
	}{
		"with nothing served": {func(*fake.Story) {}, "http"},
		"with a route":        {func(s *fake.Story) { s.Ask("shop", nil) }, "https"},
		"with a tenant":       {func(s *fake.Story) { tenant(s, "docs", prefixes("/docs")) }, "https"},
	} {
		t.Run(name, func(t *testing.T) {
			s := fake.NewStory(t, 1, gateway)
			c.relate(s)
			// Earlier formats have no address of the proxy's own, and their charms served any certificate for every host.
			s.Edge.Relations(plan.PeersEndpoint)[0].SetAppBag(s.Edge.App, harness.Bag{"holdfast/value/own-addresses": ""})
			s.Configure(operatorsPair(s, "other.test"))
			assert.Equal(t, "active: Serving at "+c.want+"://gw.test", s.Status())
		})
	}
}
