package charm

import (
	"errors"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
)

// These are stories that the simulation found, told without its chance.

// simTCPUnit relates an application whose one unit asks for port 5432.
func simTCPUnit(m *harness.Model, name string) (*harness.Relation, *harness.Unit) {
	unit := m.Deploy(name, nil).Unit(0)
	rel := m.Relate("edge:ingress-per-unit", name+":ingress-per-unit")
	rel.SetUnitBag(unit, (&simRequest{kind: simUnitTCP, mark: name, app: name, port: 5432}).bag())
	m.Settle()
	return rel, unit
}

func TestAReplicaElectedOnArrivalTakesOverWhatIsHeld(t *testing.T) {
	for seed := range uint64(10) {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			m := harness.NewModel(t, "lab", harness.Seed(seed))
			p := deployProxy(m, "edge", 1)
			rel, db := simTCPUnit(m, "db")
			rel.SetUnitBag(db, harness.Bag{"port": "banana"})
			m.Settle()
			held, published := readServed(p.container(0).loaded).routes, rel.AppBag(p.App)
			require.Len(t, held, 1)
			m.Observe(func(run harness.Run) {
				if v := readServed(p.containers[run.Unit].loaded); v.ready {
					assert.Equal(t, held, v.routes, run.String())
				}
			})

			p.Scale(2)
			p.Elect(1)
			m.Settle()

			assert.True(t, readServed(p.container(1).loaded).ready)
			assert.Equal(t, published, rel.AppBag(p.App))
			assert.Equal(t, hooks.StatusBlocked, p.Status().Name)
			assert.NotContains(t, p.Relations(peersEndpoint)[0].UnitBag(p.Unit(0)), stateKey, "the handover is cleared away")
		})
	}
}

func TestANewReplicaThatLosesItsStateStillWaitsForRoutes(t *testing.T) {
	m := harness.NewModel(t, "lab")
	p := deployProxy(m, "edge", 1)
	simTCPUnit(m, "db")
	m.Observe(func(run harness.Run) {
		if v := readServed(p.containers[run.Unit].loaded); v.ready {
			assert.Len(t, v.routes, 1, run.String())
		}
		if run.Event.Kind == hooks.Install {
			p.Unit(1).ReplaceState(nil)
		}
	})

	p.Scale(2)
	m.Settle()

	assert.True(t, readServed(p.container(1).loaded).ready)
}

func TestARenamedUnitFindsItsUnchangedURL(t *testing.T) {
	m := harness.NewModel(t, "lab")
	p := deployProxy(m, "edge", 1)
	rel, db := simTCPUnit(m, "db")

	rel.SetUnitBag(db, harness.Bag{"name": "store/0"})
	m.Settle()

	assert.Equal(t, `{"store/0": {"url": "192.0.2.10:5432"}}`, rel.AppBag(p.App)["ingress"])
}

func TestALeftURLGoesOnceItLeadsToAnother(t *testing.T) {
	m := harness.NewModel(t, "lab")
	p := deployProxy(m, "edge", 1)
	ask := func(app *harness.App) *harness.Relation {
		rel := m.Relate("edge:ingress", app.Name()+":ingress")
		rel.SetAppBag(app, (&simRequest{kind: simV1, mark: app.Name(), app: "shop", port: 8000}).bag())
		m.Settle()
		return rel
	}
	shop := m.Deploy("shop", nil, harness.FromModel("far"))
	rel := ask(shop)
	rel.SetAppBag(shop, harness.Bag{"port": "banana"})
	rel.Suspend()
	m.Settle()
	require.Equal(t, rel.AppBag(p.App), ask(m.Deploy("heir", nil)).AppBag(p.App))

	rel.Resume()
	m.Settle()
	m.UpdateStatus()
	m.Settle()

	assert.Empty(t, rel.AppBag(p.App))
}

func TestAHolderKeepsItsURLUntilTheBackupIsRead(t *testing.T) {
	s := newStory(t, 1, nil)
	earlier := s.relate(perUnitEndpoint, "late")
	holder := s.askTCP("db", 1, "5432")
	earlier.SetUnitBag(earlier.app.Unit(0), harness.Bag{"model": "lab", "name": "late/0", "host": "late.test", "port": "5432", "mode": "tcp"})
	s.Settle()
	published := holder.AppBag(s.edge.App)
	require.NotEmpty(t, published)

	s.edge.Unit(0).ReplaceState(nil)
	for _, absent := range []bool{true, false} {
		s.edge.container(0).absent = absent
		s.UpdateStatus()
		s.Settle()
		assert.Equal(t, published, holder.AppBag(s.edge.App))
		assert.Empty(t, earlier.AppBag(s.edge.App))
	}
}

func TestARouteThatYieldedWhileUnreadableLosesItsURL(t *testing.T) {
	s := newStory(t, 1, nil)
	db := s.askTCP("db", 1, "5432")
	db.SetUnreadable(true)
	s.askTCP("next", 1, "5432")
	s.configure(harness.Config{"external_hostname": "gw.test"})

	db.SetUnreadable(false)
	db.SetUnitBag(db.app.Unit(0), harness.Bag{"port": "banana"})
	s.UpdateStatus()
	s.Settle()
	assert.Empty(t, db.AppBag(s.edge.App))
}

func TestALeaderWithItsBackupUnreadGivesNoRuling(t *testing.T) {
	s := newStory(t, 1, nil)
	db := s.askTCP("db", 1, "5432")
	db.SetUnitBag(db.app.Unit(0), harness.Bag{"port": "banana"})
	s.Settle()
	s.edge.Unit(0).ReplaceState(nil)
	s.edge.container(0).absent = true
	s.edge.Scale(2)
	s.Settle()
	assert.False(t, readServed(s.edge.container(1).loaded).ready)

	s.edge.container(0).absent = false
	s.edge.Unit(0).PebbleReady("traefik")
	s.Settle()
	v := readServed(s.edge.container(1).loaded)
	assert.True(t, v.ready)
	assert.Len(t, v.routes, 1)
}

func TestAKilledHookLeavesNoStaleApplicationStatus(t *testing.T) {
	for calls := range 10 {
		t.Run(strconv.Itoa(calls), func(t *testing.T) {
			s := newStory(t, 1, nil)
			shop := s.ask("shop", nil)
			s.edge.Unit(0).KillHook("relation-changed", calls)
			shop.send(harness.Bag{"port": "banana"})
			s.Step()
			shop.send(harness.Bag{"port": "8080"})
			s.Settle()
			assert.Equal(t, hooks.StatusActive, s.edge.Status().Name)
		})
	}
}

func TestBothCertificatesOutliveTheLossOfState(t *testing.T) {
	cert, key := newCA().pair(epoch, "own.test")
	s := newStory(t, 1, harness.Config{"tls-cert": cert, "tls-key": key})
	s.certify()
	served := readServed(s.edge.container(0).loaded).certificates
	require.Len(t, served, 2)

	s.edge.Unit(0).ReplaceState(nil)
	s.Observe(func(run harness.Run) {
		assert.Equal(t, served, readServed(s.edge.container(0).loaded).certificates, run.String())
	})
	require.NotEmpty(t, s.runs(s.UpdateStatus))
}

func TestAServiceThatIsTurnedOffGoesWhoeverLeads(t *testing.T) {
	off := harness.Config{"loadbalancer_enabled": false}
	t.Run("a replica elected on arrival", func(t *testing.T) {
		s := newStory(t, 1, harness.Config{"external_hostname": "gw.test"})
		s.edge.Scale(2)
		s.edge.Elect(1)
		s.configure(off)
		assert.False(t, s.edge.lb.exists)
	})
	t.Run("a unit that has forgotten it and is refused at first", func(t *testing.T) {
		s := newStory(t, 1, harness.Config{"external_hostname": "gw.test"})
		s.edge.Unit(0).ReplaceState(nil)
		s.edge.lb.err = errors.New("status 503")
		s.configure(off)
		require.True(t, s.edge.lb.exists)

		s.edge.lb.err = nil
		s.runs(s.UpdateStatus)
		assert.False(t, s.edge.lb.exists)
	})
}

func TestADyingUnitChangesNothingFromItsFirstHook(t *testing.T) {
	s := newStory(t, 2, nil)
	s.ask("shop", nil)
	s.edge.Elect(1)
	s.Settle()
	dying, c := s.edge.Unit(1), s.edge.container(1)
	dying.ReplaceState(nil)
	c.tamper(staticFile, nil)
	writes := c.writes

	runs := s.runs(func() { s.edge.Scale(1) })

	first := slices.IndexFunc(runs, func(run harness.Run) bool { return run.Unit == dying.Name() })
	require.Equal(t, hooks.StorageDetaching, runs[first].Event.Kind)
	assert.Equal(t, writes, c.writes)
}
