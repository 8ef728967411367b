package charm

import (
	"errors"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/charm/internal/fake"
	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
)

// These are stories that the simulation found, told without its chance.

// tcpUnit relates an application whose one unit asks for port 5432.
func tcpUnit(m *harness.Model, name string) (*harness.Relation, *harness.Unit) {
	unit := m.Deploy(name, nil).Unit(0)
	rel := m.Relate("edge:ingress-per-unit", name+":ingress-per-unit")
	rel.SetUnitBag(unit, harness.Bag{"model": "lab", "name": name + "/0", "host": name + ".test", "port": "5432", "mode": "tcp"})
	m.Settle()
	return rel, unit
}

func TestAReplicaElectedOnArrivalTakesOverWhatIsHeld(t *testing.T) {
	for seed := range uint64(10) {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			m := harness.NewModel(t, "lab", harness.Seed(seed))
			p := fake.Deploy(m, "edge", 1)
			rel, db := tcpUnit(m, "db")
			rel.SetUnitBag(db, harness.Bag{"port": "banana"})
			m.Settle()
			held, published := fake.ReadServed(p.Container(0).Loaded).Routes, rel.AppBag(p.App)
			require.Len(t, held, 1)
			m.Observe(func(run harness.Run) {
				if v := fake.ReadServed(p.Containers[run.Unit].Loaded); v.Ready {
					assert.Equal(t, held, v.Routes, run.String())
				}
			})

			p.Scale(2)
			p.Elect(1)
			m.Settle()

			assert.True(t, fake.ReadServed(p.Container(1).Loaded).Ready)
			assert.Equal(t, published, rel.AppBag(p.App))
			assert.Equal(t, hooks.StatusBlocked, p.Status().Name)
		})
	}
}

func TestANewReplicaThatLosesItsStateStillWaitsForRoutes(t *testing.T) {
	m := harness.NewModel(t, "lab")
	p := fake.Deploy(m, "edge", 1)
	tcpUnit(m, "db")
	m.Observe(func(run harness.Run) {
		if v := fake.ReadServed(p.Containers[run.Unit].Loaded); v.Ready {
			assert.Len(t, v.Routes, 1, run.String())
		}
		if run.Event.Kind == hooks.Install {
			p.Unit(1).ReplaceState(nil)
		}
	})

	p.Scale(2)
	m.Settle()

	assert.True(t, fake.ReadServed(p.Container(1).Loaded).Ready)
}

func TestALeftURLGoesOnceItLeadsToAnother(t *testing.T) {
	m := harness.NewModel(t, "lab")
	p := fake.Deploy(m, "edge", 1)
	ask := func(app *harness.App) *harness.Relation {
		rel := m.Relate("edge:ingress", app.Name()+":ingress")
		rel.SetAppBag(app, harness.Bag{"model": "far", "name": "shop", "host": app.Name() + ".test", "port": "8000"})
		m.Settle()
		return rel
	}
	shop := m.Deploy("shop", nil, harness.FromModel("far"))
	rel := ask(shop)
	rel.SetAppBag(shop, harness.Bag{"port": "banana"})
	rel.Suspend()
	m.Settle()
	require.Equal(t, rel.AppBag(p.App), ask(m.Deploy("heir", nil, harness.FromModel("near"))).AppBag(p.App))

	rel.Resume()
	m.Settle()
	m.UpdateStatus()
	m.Settle()

	assert.Empty(t, rel.AppBag(p.App))
}

func TestAHolderKeepsItsURLWhenUnitStateIsLost(t *testing.T) {
	s := fake.NewStory(t, 1, nil)
	earlier := s.Join(plan.PerUnitEndpoint, "late")
	holder := s.AskTCP("db", 1, "5432")
	earlier.SetUnitBag(earlier.App.Unit(0), harness.Bag{"model": "lab", "name": "late/0", "host": "late.test", "port": "5432", "mode": "tcp"})
	s.Settle()
	published := holder.AppBag(s.Edge.App)
	require.NotEmpty(t, published)

	s.Edge.Unit(0).ReplaceState(nil)
	for _, absent := range []bool{true, false} {
		s.Edge.Container(0).Absent = absent
		s.UpdateStatus()
		s.Settle()
		assert.Equal(t, published, holder.AppBag(s.Edge.App))
		assert.Empty(t, earlier.AppBag(s.Edge.App))
	}
}

func TestARouteThatYieldedWhileUnreadableLosesItsURL(t *testing.T) {
	s := fake.NewStory(t, 1, nil)
	db := s.AskTCP("db", 1, "5432")
	db.SetUnreadable(true)
	s.AskTCP("next", 1, "5432")
	s.Configure(harness.Config{"external_hostname": "gw.test"})

	db.SetUnreadable(false)
	db.SetUnitBag(db.App.Unit(0), harness.Bag{"port": "banana"})
	s.UpdateStatus()
	s.Settle()
	assert.Empty(t, db.AppBag(s.Edge.App))
}

func TestAKilledHookLeavesNoStaleApplicationStatus(t *testing.T) {
	for calls := range 10 {
		t.Run(strconv.Itoa(calls), func(t *testing.T) {
			s := fake.NewStory(t, 1, nil)
			shop := s.Ask("shop", nil)
			s.Edge.Unit(0).KillHook("relation-changed", calls)
			shop.Send(harness.Bag{"port": "banana"})
			s.Step()
			shop.Send(harness.Bag{"port": "8080"})
			s.Settle()
			assert.Equal(t, hooks.StatusActive, s.Edge.Status().Name)
		})
	}
}

func TestAServiceThatIsTurnedOffGoesWhoeverLeads(t *testing.T) {
	off := harness.Config{"loadbalancer_enabled": false}
	t.Run("a replica elected on arrival", func(t *testing.T) {
		s := fake.NewStory(t, 1, harness.Config{"external_hostname": "gw.test"})
		s.Edge.Scale(2)
		s.Edge.Elect(1)
		s.Configure(off)
		assert.False(t, s.Edge.Service.Exists)
	})
	t.Run("a unit that has forgotten it and is refused at first", func(t *testing.T) {
		s := fake.NewStory(t, 1, harness.Config{"external_hostname": "gw.test"})
		s.Edge.Unit(0).ReplaceState(nil)
		s.Edge.Service.Err = errors.New("status 503")
		s.Configure(off)
		require.True(t, s.Edge.Service.Exists)

		s.Edge.Service.Err = nil
		s.RunsOf(s.UpdateStatus)
		assert.False(t, s.Edge.Service.Exists)
	})
}

func TestADyingUnitChangesNothingFromItsFirstHook(t *testing.T) {
	s := fake.NewStory(t, 2, nil)
	s.Ask("shop", nil)
	s.Edge.Elect(1)
	s.Settle()
	dying, c := s.Edge.Unit(1), s.Edge.Container(1)
	dying.ReplaceState(nil)
	c.Tamper(fake.StaticFile, nil)
	writes := c.Writes

	runs := s.RunsOf(func() { s.Edge.Scale(1) })

	first := slices.IndexFunc(runs, func(run harness.Run) bool { return run.Unit == dying.Name() })
	require.Equal(t, hooks.StorageDetaching, runs[first].Event.Kind)
	assert.Equal(t, writes, c.Writes)
}

func TestADyingUnitThatRetriesAHookWithNoStateGoesOnServing(t *testing.T) {
	s := fake.NewStory(t, 2, nil)
	s.Ask("shop", nil)
	dying, c := s.Edge.Unit(1), s.Edge.Container(1)
	dying.ReplaceState(nil)
	dying.KillHook("config-changed", 1)
	s.Observe(func(run harness.Run) {
		if errors.Is(run.Err, harness.ErrKilled) {
			dying.Pause()
		}
		assert.True(t, c.Serves().Ready, run.String())
	})
	s.Configure(harness.Config{"log_level": "warn"})
	s.RunsOf(func() { s.Edge.Scale(1) })

	runs := s.RunsOf(dying.Resume)
	assert.Equal(t, hooks.ConfigChanged, runs[0].Event.Kind)
}

func TestTheServiceIsPutBackAfterAHookThatChangedItWasNotCommitted(t *testing.T) {
	s := fake.NewStory(t, 1, nil)
	db := s.AskTCP("db", 1, "5432")
	ports := s.Edge.Service.Spec.Ports
	s.Edge.Unit(0).FailCommit("relation-changed")
	db.SetUnitBag(db.App.Unit(0), harness.Bag{"mode": "http"})
	s.Step()
	require.NotEqual(t, ports, s.Edge.Service.Spec.Ports)

	db.SetUnitBag(db.App.Unit(0), harness.Bag{"port": "70000"})
	s.Settle()
	assert.Equal(t, ports, s.Edge.Service.Spec.Ports, "the held route needs its port")
}

func TestAUnitWithNoRecordsDoesNotTakeAFailedListingForALackOfPeers(t *testing.T) {
	s := fake.NewStory(t, 2, nil)
	db := s.AskTCP("db", 1, "5432")
	db.SetUnitBag(db.App.Unit(0), harness.Bag{"port": "banana"})
	s.Settle()
	leader := s.Edge.Container(0)
	held := fake.ReadServed(leader.Loaded).Routes
	require.Len(t, held, 1)

	leader.Tamper(fake.DynamicFile, nil)
	leader.Unit.ReplaceState(nil)
	leader.Unit.FailTool("update-status", "relation-ids", "the controller is away")
	s.Observe(func(run harness.Run) {
		if run.Unit == leader.Unit.Name() && run.Err == nil {
			assert.Equal(t, held, fake.ReadServed(leader.Loaded).Routes, run.String())
		}
	})
	s.UpdateStatus()
	s.Settle()
	assert.Equal(t, held, fake.ReadServed(leader.Loaded).Routes)
}

func TestANewLeaderKeepsTheTableForPeersThatItHasYetToMeet(t *testing.T) {
	s := fake.NewStory(t, 2, nil)
	db := s.AskTCP("db", 1, "5432")
	db.SetUnitBag(db.App.Unit(0), harness.Bag{"port": "banana"})
	s.Settle()
	peers := s.Edge.Relations("peers")[0]

	s.Observe(func(run harness.Run) {
		assert.Contains(t, peers.AppBag(s.Edge.App)["holdfast/ingress-per-unit:1"], "5432", run.String())
	})
	s.Edge.Scale(3)
	s.Edge.Elect(2)
	s.Settle()
}

func TestANewReplicaServesThePortThatAURLStillNames(t *testing.T) {
	s := fake.NewStory(t, 1, nil)
	db := s.AskTCP("db", 1, "5432")
	s.Edge.Service.ReadOnly = plan.ErrRejected
	db.SetUnitBag(db.App.Unit(0), harness.Bag{"port": "5433"})
	s.Settle()
	require.Contains(t, db.AppBag(s.Edge.App)["ingress"], ":5432")

	s.Edge.Scale(2)
	s.Settle()
	_, _, err := s.Edge.Container(1).Request(fake.ParseURL(fake.Address + ":5432"))
	assert.NoError(t, err)

	s.Edge.Service.ReadOnly = nil
	s.RunsOf(s.UpdateStatus)
	assert.Contains(t, db.AppBag(s.Edge.App)["ingress"], ":5433")
	assert.Len(t, s.Edge.Container(1).Serves().Routes, 1)
}

func TestAWebPortStaysWhileThereIsNoHostToMoveItsURLsTo(t *testing.T) {
	t.Parallel()
	m := harness.NewModel(t, "lab")
	s := &fake.Story{Model: m, Edge: fake.Deploy(m, "edge", 1)}
	s.Edge.Service.Address = ""
	s.Configure(harness.Config{"external_hostname": "door.test"})
	shop := s.Ask("shop", nil)

	s.Configure(harness.Config{"external_hostname": ""})
	s.Configure(harness.Config{"http_port": 8080})
	s.RunsOf(s.UpdateStatus)
	require.Contains(t, shop.AppBag(s.Edge.App)["ingress"], "http://door.test/")
	assert.True(t, s.Edge.Service.HasPort(80), "the URL still names it")
	assert.Contains(t, s.Edge.Unit(0).RunAction("explain", nil).Results["report"], "URLs stay as they are until there is an address or a hostname")

	s.Edge.Service.Address = fake.Address
	s.RunsOf(s.UpdateStatus)
	assert.Contains(t, shop.AppBag(s.Edge.App)["ingress"], fake.Address+":8080/")
	assert.False(t, s.Edge.Service.HasPort(80))
}

func TestReplicasCloseAFormerPortOnceItsRelationCanBeWrittenAgain(t *testing.T) {
	s := fake.NewStory(t, 2, nil)
	db := s.AskTCP("db", 1, "5432")
	s.Edge.Service.ReadOnly = plan.ErrRejected
	db.SetUnitBag(db.App.Unit(0), harness.Bag{"port": "5433"})
	s.Settle()
	db.SetUnreadable(true)
	s.Edge.Service.ReadOnly = nil
	s.RunsOf(s.UpdateStatus)
	require.Contains(t, db.AppBag(s.Edge.App)["ingress"], ":5432")

	db.SetUnreadable(false)
	s.RunsOf(s.UpdateStatus)
	assert.Contains(t, db.AppBag(s.Edge.App)["ingress"], ":5433")
	assert.False(t, s.Edge.Service.HasPort(5432))
}

func TestAUnitThatLosesItsStateInAMoveStillClosesTheFormerPort(t *testing.T) {
	s := fake.NewStory(t, 1, nil)
	db := s.AskTCP("db", 1, "5432")
	db.SetUnitBag(db.App.Unit(0), harness.Bag{"port": "5433"})
	s.Step()
	require.Contains(t, db.AppBag(s.Edge.App)["ingress"], ":5433")
	s.Edge.Container(0).Absent = true
	s.Settle()
	require.True(t, s.Edge.Service.HasPort(5432))

	s.Edge.Container(0).Absent = false
	s.Edge.Unit(0).ReplaceState(nil)
	s.RunsOf(s.UpdateStatus)
	assert.False(t, s.Edge.Service.HasPort(5432))
}

func TestALeftURLOfAUnitThatHasGoneIsTakenBackInOneRound(t *testing.T) {
	s := fake.NewStory(t, 1, nil)
	db := s.Join(plan.PerUnitEndpoint, "db")
	s.Settle()
	db.SetAppBag(s.Edge.App, harness.Bag{"ingress": `{"db/7": {"url": "http://gw.test/lab-db-7"}}`})

	s.RunsOf(s.UpdateStatus)
	assert.Empty(t, db.AppBag(s.Edge.App))
}
