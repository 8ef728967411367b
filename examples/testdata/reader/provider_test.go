package reader

import (
	"errors"
	"fmt"
	"iter"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation"
	"github.com/holdfast-ingress/holdfast/relation/ingresstest"
)

// gateway is a proxy with two endpoints, which uses each row of the table under "Write a proxy".
type gateway struct {
	options relation.Options
	policy  relation.Policy
	badPort int // its workload does not load a route to this port

	served  map[hooks.Unit][]relation.Route
	reports []relation.Report
	left    []hooks.Unit
}

func (g *gateway) deploy(t *testing.T, options ...harness.Option) (*harness.Model, *harness.App) {
	g.served = map[hooks.Unit][]relation.Route{}
	m := harness.NewModel(t, "lab")
	return m, m.Deploy("edge", func(h *hooks.Hook) error {
		return withLedger(g.options, func(l *relation.Ledger) error { return g.serve(h.Unit, l) })(h)
	}, options...)
}

func (g *gateway) serve(unit hooks.Unit, l *relation.Ledger) error {
	p, err := l.Provide(relation.Endpoints{PerApp: "ingress", PerUnit: "ingress-per-unit"}, g.policy)
	if err != nil {
		return err
	}
	l.Decide()
	if l.Leaving() {
		g.left = append(g.left, unit)
	}
	if l.Leaving() || !l.Informed() {
		return nil
	}
	for _, r := range p.Routes() {
		if r.Port == g.badPort {
			p.Reject(r, errors.New("it does not load"))
		}
	}
	g.served[unit], g.reports = p.Routes(), l.Reports()
	p.Publish(func(r relation.Route) string {
		if r.TCP {
			return fmt.Sprint("gateway.test:", r.ListenPort())
		}
		return "https://gateway.test" + r.Place.Path + "/" + r.Prefix
	})
	return nil
}

func relate(m *harness.Model, name string, port int) *ingresstest.Requirer {
	requirer := ingresstest.DeployRequirer(m, name, relation.Request{Port: port})
	m.Relate("edge:ingress", name+":ingress")
	m.Settle()
	return requirer
}

func TestCheckRefusesARouteAndReportsShowsIt(t *testing.T) {
	g := gateway{policy: relation.Policy{Check: func(r relation.Route) error {
		if r.Port == 22 {
			return errors.New("no shells")
		}
		return nil
	}}}
	m, edge := g.deploy(t)
	shop, shell := relate(m, "shop", 8080), relate(m, "shell", 22)
	assert.NotEmpty(t, shop.URL(0))
	assert.Empty(t, shell.URL(0))
	assert.Contains(t, edge.Unit(0).Status().Message, "no shells")
	require.Len(t, g.reports, 2)
	assert.Equal(t, []any{"shop", relation.Ready}, []any{g.reports[0].App, g.reports[0].State})
	assert.Equal(t, []any{"shell", relation.Blocked}, []any{g.reports[1].App, g.reports[1].State})
}

func TestRejectGoesBackToWhatWasPublished(t *testing.T) {
	g := gateway{badPort: 9090}
	m, edge := g.deploy(t)
	shop := relate(m, "shop", 8080)
	shop.Ask(relation.Request{Port: 9090})
	m.Settle()
	assert.Equal(t, []int{8080}, ports(g.served["edge/0"]))
	assert.Equal(t, "https://gateway.test/lab-shop", shop.URL(0))
	assert.Contains(t, edge.Unit(0).Status().Message, "it does not load")
}

func TestEachRouteGetsTheFirstPlaceWhoseClaimsAreFree(t *testing.T) {
	g := gateway{policy: relation.Policy{
		Places: func(relation.Route) iter.Seq[relation.Place] {
			return slices.Values([]relation.Place{{Path: "/front"}, {Path: "/back"}})
		},
		Claims: func(r relation.Route) []relation.Claim { return []relation.Claim{{Kind: "path", Name: r.Place.Path}} },
	}}
	m, _ := g.deploy(t)
	shop, blog, wiki := relate(m, "shop", 80), relate(m, "blog", 80), relate(m, "wiki", 80)
	assert.Equal(t, "https://gateway.test/front/lab-shop", shop.URL(0))
	assert.Equal(t, "https://gateway.test/back/lab-blog", blog.URL(0))
	assert.Empty(t, wiki.URL(0))
}

func TestATCPRouteGetsASparePort(t *testing.T) {
	g := gateway{policy: relation.Policy{Places: relation.SparePorts(7000, 7009)}}
	m, _ := g.deploy(t)
	db := ingresstest.DeployPerUnitRequirer(m, "db", relation.Request{Port: 5432, TCP: true}, harness.Units(2))
	m.Relate("edge:ingress-per-unit", "db:ingress")
	m.Settle()
	assert.ElementsMatch(t, []string{"gateway.test:5432", "gateway.test:7000"}, []string{db.URL(0), db.URL(1)})
}

func TestPeersGiveANewReplicaAHeldRoute(t *testing.T) {
	g := gateway{options: relation.Options{Peers: "peers"}}
	m, edge := g.deploy(t, harness.Peer("peers"))
	shop := relate(m, "shop", 8080)
	shop.Corrupt(hooks.Bag{"port": "banana"})
	m.Settle()
	edge.Scale(2)
	m.Settle()
	assert.Equal(t, []int{8080}, ports(g.served["edge/1"]))

	edge.Scale(1)
	m.Settle()
	assert.Equal(t, []hooks.Unit{"edge/1"}, slices.Compact(g.left))
	assert.Equal(t, "https://gateway.test/lab-shop", shop.URL(0))
}

func TestABackupHoldsARouteThroughTheLossOfUnitState(t *testing.T) {
	g := gateway{options: relation.Options{Backup: filepath.Join(t.TempDir(), "routes")}}
	m, edge := g.deploy(t)
	relate(m, "shop", 8080).Corrupt(hooks.Bag{"port": "banana"})
	m.Settle()
	clear(g.served)
	edge.Unit(0).ReplaceState(nil)
	m.UpdateStatus()
	m.Settle()
	assert.Equal(t, []int{8080}, ports(g.served["edge/0"]))
}
