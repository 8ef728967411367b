package relation_test

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation"
)

// The simulation runs a provider made with Serve, and requirers made with Track, through
// random histories of an operator's changes and Juju's faults.

var histories = flag.Int("histories", 20, "how many random histories of a provider and its requirers to run")

func TestAProviderAndItsRequirersThroughFaults(t *testing.T) {
	for seed := range uint64(*histories) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			w := newWorld(t, seed)
			for range 60 {
				w.change()
				for range w.random.IntN(25) {
					w.Step()
				}
			}
			w.calm()
			w.checkSettled()
		})
	}
}

type world struct {
	*harness.Model
	t       *testing.T
	random  *rand.Rand
	db      *harness.App
	tenants []*tenant

	password string
	// users is the provider's workload: each relation's database and password, by its ID.
	users   map[int]string
	failing map[string]bool // the tenants for which the workload fails
	// answered has the relations that have had an answer, and have not been cleared up after.
	answered map[int]bool
	meddled  bool // A hook was skipped or a secret spoilt, which only a new pod makes up for.
}

type tenant struct {
	*harness.App
	rel      *harness.Relation
	database string
	// has is each unit's value, on the relation that it last had one from.
	has map[hooks.Unit]holding
	// mayLose says that it has withdrawn on this relation, or has lost its memory.
	mayLose bool
}

type holding struct {
	relation int
	value    *grant
}

func newWorld(t *testing.T, seed uint64) *world {
	w := &world{
		Model: harness.NewModel(t, "lab", harness.Seed(seed)), t: t, random: rand.New(rand.NewPCG(seed, 1)),
		password: "sesame-0", users: map[int]string{}, failing: map[string]bool{}, answered: map[int]bool{},
	}
	w.db = w.Deploy("db", charm(relation.Options{Peers: "peers"}, w.provide), harness.Peer("peers"), harness.Units(2))
	for i, options := range [][]harness.Option{{harness.Units(2)}, {harness.Units(2), harness.Peer("peers")}, {harness.FromModel("far")}} {
		c := &tenant{database: "a", has: map[hooks.Unit]holding{}}
		opts := relation.Options{Peers: []string{"", "peers", ""}[i]}
		c.App = w.Deploy(fmt.Sprint("app", i), charm(opts, func(l *relation.Ledger) error { return w.consume(c, l) }), options...)
		w.tenants = append(w.tenants, c)
	}
	w.Observe(w.checkAlways)
	return w
}

func (w *world) provide(l *relation.Ledger) error {
	do := func(r relation.Requirer[order], change func()) error {
		if w.failing[r.Name] {
			return errors.New("the server is down")
		}
		change()
		return nil
	}
	return relation.Serve(l, "db", relation.Service[order, grant]{
		Claims: func(o order) []relation.Claim { return []relation.Claim{{Kind: "database", Name: o.Database}} },
		Answer: func(r relation.Requirer[order]) (grant, error) {
			if r.Request.Database == "system" {
				return grant{}, errors.New("not for clients")
			}
			return grant{r.Request.Database, 1, relation.Secret[login]{Content: login{r.Relation.String(), w.password}}}, nil
		},
		Apply: func(r relation.Requirer[order], g grant) error {
			return do(r, func() { w.users[r.Relation.ID] = g.Database + " " + g.User.Content.Password })
		},
		Gone: func(r relation.Requirer[order]) error {
			return do(r, func() { delete(w.users, r.Relation.ID); delete(w.answered, r.Relation.ID) })
		},
	})
}

func (w *world) consume(c *tenant, l *relation.Ledger) error {
	db, err := relation.Track(l, "db", relation.Interface[grant, relation.None]{})
	if err != nil || l.Leaving() {
		return err
	}
	db.Publish(bag{"database": c.database})
	unit, now := l.Hook().Unit, holding{value: db.App()}
	for _, remote := range db.Remotes() {
		now.relation = remote.Relation.ID
	}
	if now.value != nil {
		require.GreaterOrEqual(w.t, len(now.value.User.Content.Password), 8, "%s was given a bad password", unit)
		require.Equal(w.t, fmt.Sprint("db:", now.relation), now.value.User.Content.Username, "%s was given another's", unit)
	}
	was := c.has[unit]
	// A follower may have run ahead of its leader, and falls back on what that has accepted.
	excused := c.mayLose || !l.Decides() && c.has[c.Leader().Name()].value == nil || l.Hook().Err() != nil
	if was.value != nil && now.value == nil && c.related() && was.relation == c.rel.ID() && !excused {
		w.t.Fatalf("%s has lost its value in %s", unit, l.Hook().Event.Name)
	}
	c.has[unit] = now
	return nil
}

func pick[T any](w *world, among ...T) T { return among[w.random.IntN(len(among))] }

func (w *world) secretOf(id int) *harness.Secret {
	return w.db.Secret(fmt.Sprintf("holdfast-answer/db:%d/secret-user", id))
}

func (c *tenant) related() bool { return c.rel != nil && c.rel.Life() == harness.Alive }

// change does one thing at random.
func (w *world) change() {
	c := pick(w, w.tenants...)
	app := pick(w, w.db, c.App)
	unit := pick(w, app.Units()...)
	switch n := w.random.IntN(20); {
	case n < 4 && (c.rel == nil || c.rel.Life() == harness.Dead):
		c.rel, c.mayLose = w.Relate("db:db", c.Name()+":db"), false
	case n == 0 && c.related():
		c.rel.Remove()
	case n < 7:
		c.database = pick(w, "a", "a", "b", "b", "c", "d", "system", "not valid", "")
		c.mayLose = c.mayLose || c.database == ""
		c.Configure(harness.Config{"database": c.database})
	case n == 7:
		w.password = fmt.Sprint("sesame-", w.random.IntN(1000))
		w.db.Configure(harness.Config{"rotation": w.random.IntN(1000)})
	case n == 8 && c.related() && w.secretOf(c.rel.ID()) != nil:
		w.meddled = true
		w.secretOf(c.rel.ID()).Set(bag{"username": "x", "password": "sesame"})
	case n == 9:
		w.failing[c.Name()] = !w.failing[c.Name()]
	case n == 10:
		unit.Churn()
	case n == 11 && unit.Life() == harness.Alive:
		app.Elect(int(unit.Name()[len(unit.Name())-1] - '0'))
	case n == 12:
		app.Scale(1 + w.random.IntN(3))
		c.mayLose = c.mayLose || app == c.App // A new unit takes the name of an old one.
	case n == 13:
		unit.KillHook("", w.random.IntN(12))
	case n == 14:
		unit.FailCommit("")
	case n == 15:
		unit.FailTool("", pick(w, "secret-get", "secret-add", "secret-grant", "relation-get", "relation-set", "relation-ids"), "connection is shut down")
	case n == 16 && w.random.IntN(3) == 0:
		w.meddled = true
		unit.SkipHook(pick(w, "relation-changed", "relation-broken", "secret-changed", "leader-elected"))
	case n == 17:
		unit.ReplaceState(nil)
		c.mayLose = c.mayLose || app == c.App
	default:
		w.UpdateStatus()
	}
}

// checkAlways has what must hold after every hook.
func (w *world) checkAlways(run harness.Run) {
	for _, call := range run.Calls {
		if bytes.Contains(call.Stdin, []byte("sesame")) {
			w.t.Fatalf("%s gave a password to %s", run, call.Tool)
		}
	}
	holders := map[string]string{}
	for _, c := range w.tenants {
		if !c.related() || c.rel.AppBag(w.db)["database"] == "" {
			continue
		}
		database := c.rel.AppBag(w.db)["database"]
		require.Empty(w.t, holders[database], "after %s, %s has been given database %s too", run, c.Name(), database)
		holders[database] = c.Name()
	}
	for _, write := range run.Writes {
		if run.Unit.App() == "db" && write.Relation.Endpoint == "db" && w.users[write.Relation.ID] != "" {
			w.answered[write.Relation.ID] = true
		}
	}
}

// calm ends the faults, and gives the model the hooks that it may need to make up for them.
func (w *world) calm() {
	clear(w.failing)
	for round := range 8 { // Each fault that is still to strike costs a round.
		for _, app := range append([]*harness.App{w.db}, w.tenants[0].App, w.tenants[1].App, w.tenants[2].App) {
			for _, unit := range app.Units() {
				if w.meddled && round == 5 {
					unit.Churn()
				}
			}
		}
		w.UpdateStatus()
		w.Settle()
	}
}

func (w *world) checkSettled() {
	status, live := w.db.Leader().Status(), map[int]bool{}
	for _, c := range w.tenants {
		var told string
		if c.related() {
			told, live[c.rel.ID()] = c.rel.AppBag(w.db)["database"], true
		}
		if c.related() && told != c.database {
			require.NotEmpty(w.t, c.database, "%s has withdrawn, and keeps %s", c.Name(), told)
			require.Contains(w.t, status.Message, fmt.Sprint("db:", c.rel.ID(), " "), "%s asks for %s in vain", c.Name(), c.database)
		}
		for _, unit := range c.Units() {
			value := c.has[unit.Name()].value
			require.Equal(w.t, told == "", value == nil, "%s was told %q: %v", unit.Name(), told, unit.Status())
			if value != nil {
				require.Equal(w.t, told+" "+w.password, value.Database+" "+value.User.Content.Password, unit.Name())
				require.Equal(w.t, told+" "+w.password, w.users[c.rel.ID()], "the server does not know %s so", c.Name())
			}
			require.Equal(w.t, hooks.StatusActive, unit.Status().Name, "%s: %v", unit.Name(), unit.Status())
		}
	}
	require.NotContains(w.t, status.Message, "taken back")
	for id := range w.answered {
		require.True(w.t, live[id], "relation %d has gone, and the provider never learnt of it", id)
	}
	for id := range 70 {
		require.True(w.t, live[id] || w.secretOf(id) == nil, "the secret of relation %d is left", id)
	}
}
