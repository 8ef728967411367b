package charm

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
)

const storyUser = "op:{SHA}GpHWL3ymc5liWkNopqtdSjuqYHM="

// story is a model with a settled proxy called edge, for tests that tell one.
type story struct {
	*harness.Model
	t    *testing.T
	edge *fakeProxy
}

func newStory(t *testing.T, units int, config harness.Config) *story {
	t.Parallel()
	m := harness.NewModel(t, "lab")
	s := &story{Model: m, t: t, edge: deployProxy(m, "edge", units)}
	s.edge.Configure(config)
	s.Settle()
	return s
}

// neighbour is a related application whose bags the test writes.
type neighbour struct {
	*harness.Relation
	app *harness.App
}

func (n neighbour) send(bag harness.Bag) { n.SetAppBag(n.app, bag) }

func (s *story) relate(endpoint, name string, options ...harness.Option) neighbour {
	app := s.Deploy(name, nil, options...)
	return neighbour{s.Relate("edge:"+endpoint, name+":"+endpoint), app}
}

// ask relates an application that asks for ingress, with any more keys, and settles.
func (s *story) ask(name string, more harness.Bag) neighbour {
	n := s.relate(ingressEndpoint, name)
	n.send(harness.Bag{"model": `"lab"`, "name": `"` + name + `"`, "port": "8080"})
	n.send(more)
	n.SetUnitBag(n.app.Unit(0), harness.Bag{"host": `"` + name + `-0.test"`})
	s.Settle()
	return n
}

// askTCP relates units that each ask for the same TCP port, and settles.
func (s *story) askTCP(name string, units int, port string) neighbour {
	n := s.relate(perUnitEndpoint, name, harness.Units(units))
	for i, unit := range n.app.Units() {
		n.SetUnitBag(unit, harness.Bag{"model": "lab", "name": string(unit.Name()), "host": fmt.Sprint(name, i, ".test"), "port": port, "mode": "tcp"})
		s.Settle()
	}
	return n
}

func (s *story) configure(config harness.Config) {
	s.edge.Configure(config)
	s.Settle()
}

// certify relates an authority that answers our request.
func (s *story) certify() {
	ca := s.relate(certificatesEndpoint, "ca")
	s.Settle()
	ca.send(newCA().answer(ca.AppBag(s.edge.App), s.edge.now))
	s.Settle()
	require.Contains(s.t, string(s.edge.container(0).loaded), "holdfast-redirect", "TLS is on")
}

func (s *story) url(n neighbour) string {
	var answer struct{ URL string }
	if text := n.AppBag(s.edge.App)["ingress"]; text != "" {
		require.NoError(s.t, json.Unmarshal([]byte(text), &answer))
	}
	return answer.URL
}

func (s *story) status() string {
	status := s.edge.Leader().Status()
	return string(status.Name) + ": " + status.Message
}

// runs returns the hooks of the proxy that an action of the operator leads to.
func (s *story) runs(act func()) []harness.Run {
	before := len(s.Runs())
	act()
	s.Settle()
	return s.Runs()[before:]
}
