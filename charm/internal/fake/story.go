package fake

import (
	"encoding/json"
	"flag"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/harness"
)

// User is a line of htpasswd for basic auth.
const User = "op:{SHA}GpHWL3ymc5liWkNopqtdSjuqYHM="

// Story is a model with a settled proxy called edge, for tests that tell one.
type Story struct {
	*harness.Model
	t    *testing.T
	Edge *Proxy
}

// Parallel makes a test parallel, except under -failfast, as in "make mutate". There a test that is
// waiting for its turn would still run after another had failed.
func Parallel(t *testing.T) {
	if flag.Lookup("test.failfast").Value.String() != "true" {
		t.Parallel()
	}
}

// NewStory deploys the proxy and settles. It makes the test parallel.
func NewStory(t *testing.T, units int, config harness.Config) *Story {
	Parallel(t)
	m := harness.NewModel(t, "lab")
	s := &Story{Model: m, t: t, Edge: Deploy(m, "edge", units)}
	s.Edge.Configure(config)
	s.Settle()
	return s
}

// Neighbour is a related application whose bags the test writes.
type Neighbour struct {
	*harness.Relation
	App *harness.App
}

// Send writes keys of the neighbour's application bag.
func (n Neighbour) Send(bag harness.Bag) { n.SetAppBag(n.App, bag) }

// Join relates a new application that has said nothing yet.
func (s *Story) Join(endpoint, name string, options ...harness.Option) Neighbour {
	app := s.Deploy(name, nil, options...)
	return Neighbour{s.Relate("edge:"+endpoint, name+":"+endpoint), app}
}

// Ask relates an application that asks for ingress, with any more keys, and settles.
func (s *Story) Ask(name string, more harness.Bag) Neighbour {
	n := s.Join(plan.IngressEndpoint, name)
	n.Send(harness.Bag{"model": `"lab"`, "name": `"` + name + `"`, "port": "8080"})
	n.Send(more)
	n.SetUnitBag(n.App.Unit(0), harness.Bag{"host": `"` + name + `-0.test"`})
	s.Settle()
	return n
}

// AskTCP relates units that each ask for the same TCP port, and settles.
func (s *Story) AskTCP(name string, units int, port string) Neighbour {
	n := s.Join(plan.PerUnitEndpoint, name, harness.Units(units))
	for i, unit := range n.App.Units() {
		n.SetUnitBag(unit, harness.Bag{"model": "lab", "name": string(unit.Name()), "host": fmt.Sprint(name, i, ".test"), "port": port, "mode": "tcp"})
		s.Settle()
	}
	return n
}

// Configure sets options of the proxy, and settles.
func (s *Story) Configure(config harness.Config) {
	s.Edge.Configure(config)
	s.Settle()
}

// Certify relates an authority that answers our request.
func (s *Story) Certify() {
	ca := s.Join(plan.CertificatesEndpoint, "ca")
	s.Settle()
	ca.Send(NewCA().Answer(ca.AppBag(s.Edge.App), s.Edge.Now))
	s.Settle()
	require.Contains(s.t, string(s.Edge.Container(0).Loaded), "holdfast-redirect", "TLS is on")
}

// URL returns what the proxy has published to a neighbour, or "".
func (s *Story) URL(n Neighbour) string {
	var answer struct{ URL string }
	if text := n.AppBag(s.Edge.App)["ingress"]; text != "" {
		require.NoError(s.t, json.Unmarshal([]byte(text), &answer))
	}
	return answer.URL
}

// Status returns the leader's status, as "name: message".
func (s *Story) Status() string {
	status := s.Edge.Leader().Status()
	return string(status.Name) + ": " + status.Message
}

// RunsOf returns the hooks of the proxy that an action of the operator leads to.
func (s *Story) RunsOf(act func()) []harness.Run {
	before := len(s.Runs())
	act()
	s.Settle()
	return s.Runs()[before:]
}
