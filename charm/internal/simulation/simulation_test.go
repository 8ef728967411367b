package simulation

import (
	"cmp"
	"crypto/x509"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	_ "github.com/holdfast-ingress/holdfast/charm"
	"github.com/holdfast-ingress/holdfast/charm/internal/fake"
	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
)

var (
	histories = flag.Int("histories", 2000, "how many random histories TestSimulation runs")
	fresh     = flag.Bool("fresh", false, "take a new seed, and print it")
)

// TestSimulation tries the same histories each time, unless -fresh or -rapid.seed gives others.
func TestSimulation(t *testing.T) {
	const shards = 4
	seed := cmp.Or(strings.TrimLeft(flag.Lookup("rapid.seed").Value.String(), "0"), "1")
	if *fresh {
		seed = strconv.FormatUint(1+rand.Uint64N(1<<62), 10)
		fmt.Printf("to try these histories again: -histories=%d -rapid.seed=%s\n", *histories, seed)
	}
	require.NoError(t, flag.Set("rapid.seed", seed))
	require.NoError(t, flag.Set("rapid.checks", strconv.Itoa((*histories+shards-1)/shards)))
	require.NoError(t, flag.Set("rapid.nofailfile", "true"))
	// The heap is tiny, so at the default the collector would hardly ever rest.
	gcPercent := debug.SetGCPercent(800)
	t.Cleanup(func() { debug.SetGCPercent(gcPercent) })
	reach := new(simReach)
	t.Cleanup(func() { reach.check(t) })
	for shard := range shards {
		t.Run(fmt.Sprint("shard", shard), func(t *testing.T) {
			t.Parallel()
			rapid.Check(t, func(t *rapid.T) {
				reach.add(simulate(t, simHistories(shard).Draw(t, "history")))
			})
		})
	}
}

// simHistory is all the chance in one run.
type simHistory struct {
	Order    uint64 // picks among the orders in which Juju may run hooks
	Replicas int
	Mix      uint64      // says which steps are likely, and which never happen
	Opening  []simDice   // a working requirer each, and perhaps an option
	Rounds   [][]simDice // a step each; the model settles after each round
}

// simDice is the choices of one step. Any value means something in any state of
// the model, so that rapid can shrink a history by leaving steps out.
type simDice uint64

// roll uses up one choice among n.
func (d *simDice) roll(n int) int {
	choice := int(*d % simDice(n))
	*d /= simDice(n)
	return choice
}

func simPick[T any](d *simDice, among ...T) T { return among[d.roll(len(among))] }

// simHistories gives each shard its own, since rapid has one seed for all.
func simHistories(shard int) *rapid.Generator[simHistory] {
	// Rapid's integers favour small values, which unmixed would starve most steps.
	dice := rapid.Custom(func(t *rapid.T) simDice {
		return simDice(rand.NewPCG(rapid.Uint64().Draw(t, "high"), rapid.Uint64().Draw(t, "low")+uint64(shard)<<32).Uint64())
	})
	return rapid.Custom(func(t *rapid.T) simHistory {
		d := dice.Draw(t, "start")
		return simHistory{
			Replicas: simPick(&d, 1, 1, 1, 2, 2, 3), Order: uint64(d), Mix: uint64(dice.Draw(t, "mix")),
			Opening: rapid.SliceOfN(dice, 1, 3).Draw(t, "opening"),
			Rounds:  rapid.SliceOfN(rapid.SliceOfN(dice, 1, 8), 1, 5).Draw(t, "rounds"),
		}
	})
}

// simulation is one history's model of Juju, and the outsider's account of it.
type simulation struct {
	t     harness.T
	model *harness.Model
	proxy *fake.Proxy
	story []string
	seen  map[simSight]bool

	apps      map[string]*harness.App
	relations []*simRelation // removed ones included
	serial    int            // of the last request
	simSettings

	replicas map[*harness.Unit]*simReplica
	// behind says that something happened which no hook has to tell the charm of
	// before update-status.
	behind bool
	// ticked says that the model has settled with an update-status, which alone renews a certificate.
	ticked bool
	// These two have happened since the last update-status or settled state.
	departure, election bool
	service             fake.Service // as the last hook left it
	// tampered says that the Service has been changed from outside, or turned off or on, since
	// the model last settled with Kubernetes at work.
	tampered bool
	// published has the URL of each sender as the last hook left it.
	published map[*simSender]string
	// obstructed has the fault that was last put in the way of each sender's move.
	obstructed map[*simSender]string
	// settledAuthority is the certificates relation as of when the model last settled, and
	// siteCertificates the certificate that each sender's own host had then.
	settledAuthority *harness.Relation
	siteCertificates map[*simSender]*x509.Certificate
	// unheard has the relations on which a unit has skipped a relation-changed.
	unheard map[int]bool
}

// simReplica is what the outsider knows of one of the proxy's units.
type simReplica struct {
	*fake.Container

	ready    bool // it has been, in this pod
	leaving  bool // Juju has told it that it is being removed
	witness  bool // it was there when the model last settled
	damaged  bool // its workload has suffered since its last hook that could mend it
	fileLost bool // likewise its dynamic file
	// secretless says that Juju has failed to give it a secret since the model last settled.
	secretless bool
	changes    int // to its workload, as of its last hook
}

func simulate(t harness.T, history simHistory) *simulation {
	s := &simulation{
		t: t, model: harness.NewModel(t, "lab", harness.Seed(history.Order)), simSettings: newSimSettings(),
		apps: map[string]*harness.App{}, replicas: map[*harness.Unit]*simReplica{}, seen: map[simSight]bool{},
		published: map[*simSender]string{}, obstructed: map[*simSender]string{}, unheard: map[int]bool{},
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the history:\n%s", strings.Join(s.story, "\n"))
		}
	})
	s.proxy = fake.Deploy(s.model, "proxy", history.Replicas)
	s.proxy.Kubelet = true
	s.model.Observe(s.afterHook)
	s.tell("deploy %d replicas", history.Replicas)
	for _, d := range history.Opening {
		s.join(&d)
		if d.roll(2) == 0 {
			s.configure(&d)
		}
	}
	s.settle()
	steps := simMix(history.Mix)
	for _, round := range history.Rounds {
		for _, d := range round {
			simPick(&d, steps...)(s, &d)
			for range simPick(&d, 0, 0, 0, 1, 2, 3, 5, 9, 40) {
				s.model.Step()
			}
		}
		s.settle()
	}
	s.mend(nil)
	s.checkIdle()
	return s
}

func (s *simulation) tell(format string, args ...any) {
	s.story = append(s.story, fmt.Sprintf(format, args...))
}

// expect ends the history unless a condition holds.
func (s *simulation) expect(condition bool, format string, args ...any) {
	if !condition {
		s.t.Helper()
		s.t.Fatalf(format, args...)
	}
}

func (s *simulation) replica(u *harness.Unit) *simReplica {
	if s.replicas[u] == nil {
		s.replicas[u] = &simReplica{Container: s.proxy.Containers[u.Name()], damaged: true}
	}
	return s.replicas[u]
}

func (s *simulation) replicaNamed(name hooks.Unit) *simReplica {
	return s.replica(s.proxy.Containers[name].Unit)
}

// staying returns the proxy's units that are not being removed.
func (s *simulation) staying() (replicas []*simReplica) {
	for _, u := range s.proxy.Units() {
		if u.Life() == harness.Alive {
			replicas = append(replicas, s.replica(u))
		}
	}
	return replicas
}

// app returns another application, which has no charm: the steps write its bags.
func (s *simulation) app(name string) *harness.App {
	if s.apps[name] == nil {
		s.apps[name] = s.model.Deploy(name, nil, harness.FromModel(simModelOf(name)))
	}
	return s.apps[name]
}

// settle runs hooks until none is due, and checks that all is as it was asked for.
// The harness fails the history if a hook fails, or if they never stop.
//
// Some faults bring no hook. For those the design promises only that the next
// update-status mends all, so that is let pass first.
func (s *simulation) settle() {
	s.wakeAll()
	s.ticked = false
	for s.model.Settle(); s.catchUp() || s.reissueStranded(); s.model.Settle() {
		s.expect(len(s.story) < 5000, "the proxy never catches up")
	}
	s.tell("settled")
	s.departure, s.election = false, false
	s.tampered = s.tampered && !s.serviceWorks()
	s.forgetStranded()
	s.checkSettled()
	clear(s.obstructed)
}

// catchUp brings about the next thing that the proxy may be waiting for, if there is one.
func (s *simulation) catchUp() bool {
	for _, r := range s.staying() {
		if r.Absent {
			s.revive(r)
		}
		s.behind = s.behind || r.damaged
	}
	if len(s.unheard) > 0 {
		s.sayAgain()
		return true
	}
	// A new leader drops what it inherited only on a departure or at update-status,
	// and Juju sends it no departure for a sender that it never saw.
	if !s.behind && (!s.departure || !s.election) {
		return false
	}
	s.passTime(5 * time.Minute)
	s.ticked = true
	return true
}

func (s *simulation) revive(r *simReplica) {
	s.tell("the Pebble of %s is back", r.Unit.Name())
	r.Revive()
	r.damaged = true
}

// serviceWorks reports whether the charm can have the Service as it should be, and every
// URL on its present address.
func (s *simulation) serviceWorks() bool {
	lb := s.proxy.Service
	return lb.Err == nil && lb.ReadOnly == nil && s.balancer.now().valid() && lb.Address != "" && s.formerHosts(s.wantedHosts()) == nil && !s.anyRefused()
}

// passTime ends with an update-status on every unit.
func (s *simulation) passTime(d time.Duration) {
	s.tell("%v pass", d)
	s.proxy.Now = s.proxy.Now.Add(d)
	s.behind, s.departure, s.election = false, false, false
	s.model.UpdateStatus()
}

// sayAgain has the other side of each relation with a skipped relation-changed write
// its bags again, as they are. Only that hook judges a bag that has been judged before.
func (s *simulation) sayAgain() {
	for _, name := range slices.Sorted(maps.Keys(s.apps)) {
		app := s.apps[name]
		for _, endpoint := range simEndpoints {
			for _, rel := range app.Relations(endpoint) {
				if s.unheard[rel.ID()] && rel.Life() == harness.Alive && !s.shut(rel) {
					s.tell("%s writes its bags again", name)
					rewrite(rel, app)
					// An answer that is heard late may be due for renewal, which no answer brings about.
					s.behind = s.behind || endpoint == plan.CertificatesEndpoint
				}
			}
		}
	}
	clear(s.unheard)
}

var simEndpoints = []string{
	plan.IngressEndpoint, plan.PerUnitEndpoint, plan.RouteEndpoint,
	plan.ForwardAuthEndpoint, plan.CertificatesEndpoint, plan.UpstreamEndpoint,
}

func (s *simulation) shut(rel *harness.Relation) bool {
	return slices.ContainsFunc(s.relations, func(r *simRelation) bool { return r.Relation == rel && r.suspended })
}

func rewrite(rel *harness.Relation, app *harness.App) {
	for _, value := range []string{"again", ""} {
		rel.SetAppBag(app, harness.Bag{"said": value})
		for _, u := range app.Units() {
			if u.Life() == harness.Alive {
				rel.SetUnitBag(u, harness.Bag{"said": value})
			}
		}
	}
}
