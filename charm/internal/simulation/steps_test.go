package simulation

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/holdfast-ingress/holdfast/charm/internal/fake"
	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/harness"
)

type simStep func(*simulation, *simDice)

var (
	simRequirerSteps = []simStep{
		(*simulation).writeInvalid, (*simulation).writeInvalid, (*simulation).writeValid, (*simulation).writeValid,
		(*simulation).writeValid, (*simulation).writeNothing, (*simulation).join, (*simulation).relate,
		(*simulation).unrelate, (*simulation).scaleRequirer, (*simulation).cutOff, (*simulation).inherit,
	}
	simReplicaSteps = []simStep{(*simulation).scale, (*simulation).elect, (*simulation).elect, (*simulation).retireLeader, (*simulation).silence}
	simSettingSteps = []simStep{
		(*simulation).configure, (*simulation).configure, (*simulation).configure, (*simulation).configure,
		(*simulation).provideForwardAuth, (*simulation).provideForwardAuth, (*simulation).provideCertificate, (*simulation).provideCertificate,
		(*simulation).provideUpstream, (*simulation).age, (*simulation).openSite, (*simulation).obstructMove, (*simulation).obstructMove,
	}
	simFaultSteps = []simStep{
		(*simulation).churn, (*simulation).loseState, (*simulation).failHook, (*simulation).skipHook, (*simulation).failTool,
		(*simulation).failPebble, (*simulation).failTraefik, (*simulation).failKubernetes, (*simulation).act,
		(*simulation).updateStatus, (*simulation).mend, (*simulation).loseKey, (*simulation).reuseStorage,
	}
)

// simMix returns the steps of one history, each as often as it is to be likely. With
// every kind of step in every history, most would undo or hide each other. So a
// history leaves out whole families, and then single steps, and dwells on a few.
func simMix(seed uint64) (steps []simStep) {
	random := rand.New(rand.NewPCG(seed, 0))
	for len(steps) == 0 {
		for _, family := range [][]simStep{simRequirerSteps, simReplicaSteps, simSettingSteps, simFaultSteps} {
			weight := []int{0, 1, 1, 2}[random.IntN(4)]
			for _, step := range family {
				steps = append(steps, slices.Repeat([]simStep{step}, weight*[]int{0, 1, 1, 4}[random.IntN(4)])...)
			}
		}
	}
	return steps
}

func (s *simulation) anyReplica(d *simDice) *simReplica { return simPick(d, s.staying()...) }

func (s *simulation) scale(d *simDice) { s.scaleTo(1 + d.roll(3)) }

func (s *simulation) scaleTo(n int) {
	s.tell("scale the proxy to %d", n)
	s.proxy.Scale(n)
}

func (s *simulation) elect(d *simDice) { s.electUnit(s.anyReplica(d).Unit) }

func (s *simulation) electUnit(u *harness.Unit) {
	s.tell("elect %s", u.Name())
	s.proxy.Elect(fake.Number(u))
}

// retireLeader removes a unit while it leads.
func (s *simulation) retireLeader(d *simDice) {
	staying := s.staying()
	if len(staying) == 1 {
		s.scaleTo(2)
		return
	}
	s.electUnit(staying[len(staying)-1].Unit)
	for range d.roll(8) {
		s.model.Step()
	}
	s.scaleTo(len(staying) - 1)
}

func (s *simulation) churn(d *simDice) {
	r := s.anyReplica(d)
	s.tell("replace the pod of %s", r.Unit.Name())
	r.damaged = true
	r.Unit.Churn()
}

func (s *simulation) loseState(d *simDice) {
	r := s.anyReplica(d)
	s.tell("lose the state of %s", r.Unit.Name())
	r.Unit.ReplaceState(nil)
}

func (s *simulation) failHook(d *simDice) {
	u, kind := s.anyReplica(d).Unit, simPick(d, "", "", "relation-changed", "config-changed")
	if calls := d.roll(32); calls < 24 {
		s.tell("kill the next %q hook of %s after %d calls", kind, u.Name(), calls)
		u.KillHook(kind, calls)
	} else {
		s.tell("fail the commit of the next %q hook of %s", kind, u.Name())
		u.FailCommit(kind)
	}
}

// simToolFault is what a hook tool says when it is made to fail.
const simToolFault = "the controller is away"

func (s *simulation) failTool(d *simDice) {
	u, kind := s.anyReplica(d).Unit, simPick(d, "", "", "relation-changed", "update-status", "upgrade-charm")
	tool := simPick(d, "secret-get", "secret-get", "secret-get", "relation-get", "relation-get", "relation-list", "relation-ids",
		"relation-set", "config-get", "is-leader", "secret-info-get", "state-set", "status-set")
	s.tell("fail %s in the next %q hook of %s", tool, kind, u.Name())
	u.FailTool(kind, tool, simToolFault)
}

// reuseStorage gives a unit the storage of a proxy in another model, whose routes must
// speak for none of ours, and takes away its state.
func (s *simulation) reuseStorage(d *simDice) {
	r := s.anyReplica(d)
	if r.Absent || !r.Serving() {
		return
	}
	s.tell("give %s the storage of another model", r.Unit.Name())
	// The other proxy held a request on every relation that this one has, or may have.
	var records []string
	for _, rel := range s.relations {
		if rel.endpoint == plan.IngressEndpoint {
			records = append(records, fmt.Sprintf(`{"id":%d,"app":%q,"senders":[{"accepted":{"model":"other","name":"stranger%[1]d","host":"stranger.test","port":80}}]}`, rel.ID(), rel.app.Name()))
		}
	}
	r.Tamper(fake.DynamicFile, []byte("# holdfast {\"format\":1,\"model\":\"another\"}\n# holdfast/ingress ["+strings.Join(records, ",")+"]\n{}\n"))
	r.Unit.ReplaceState(nil)
	r.damaged, r.fileLost = true, true
}

func (s *simulation) skipHook(d *simDice) {
	u := s.anyReplica(d).Unit
	kind := simPick(d, "relation-changed", "relation-departed", "relation-broken", "relation-created", "relation-joined",
		"config-changed", "leader-elected", "upgrade-charm", "pebble-ready", "stop")
	s.tell("skip the next %s of %s", kind, u.Name())
	u.SkipHook(kind)
}

func (s *simulation) failPebble(d *simDice) {
	switch r, calls := s.anyReplica(d), d.roll(16); {
	case r.Absent:
		s.tell("restart the container of %s", r.Unit.Name())
		r.Replace()
		r.damaged = true
		r.Unit.PebbleReady("traefik")
	case calls > 11:
		s.tell("take away the Pebble of %s", r.Unit.Name())
		r.Absent = true
	default:
		s.tell("have the Pebble of %s die after %d calls", r.Unit.Name(), calls)
		r.DieAfter(calls)
	}
}

func (s *simulation) failTraefik(d *simDice) {
	r := s.anyReplica(d)
	r.damaged = true
	switch fault := simPick(d, "crash", "emptied file", "lost file", "lost static file"); fault {
	case "crash":
		r.Crash()
		s.tell("crash the Traefik of %s", r.Unit.Name())
	case "lost static file":
		r.Tamper(fake.StaticFile, nil)
		s.tell("lose the static file of %s", r.Unit.Name())
	default:
		r.Tamper(fake.DynamicFile, map[string][]byte{"emptied file": {}}[fault])
		r.fileLost = true
		s.tell("give %s an %s", r.Unit.Name(), fault)
	}
}

// simWarning is Kubernetes' latest event for the Service.
const simWarning = "the address pool is exhausted"

// simNotice is the key of a watcher's notice.
const simNotice = "holdfast.test/service"

func (s *simulation) failKubernetes(d *simDice) {
	lb := s.proxy.Service
	switch d.roll(5) {
	case 4:
		lb.ReadOnly = simPick(d, plan.ErrRejected, nil)
		s.tell("have Kubernetes answer changes with %v", lb.ReadOnly)
		s.behind = true
		return
	case 0:
		lb.Err = simPick(d, plan.ErrUntrusted, plan.ErrUnauthorized, errors.New("status 503"), nil)
		s.tell("have Kubernetes answer %v", lb.Err)
		s.behind = true
		return
	case 1:
		lb.Exists = false
		s.tell("delete the Service")
	case 2:
		lb.Spec.Ports = nil
		s.tell("edit the Service")
	default:
		lb.Address, lb.Events = simPick(d, "192.0.2.20", "lb.cloud.test", ""), []string{simWarning}
		s.tell("give the Service the address %q", lb.Address)
	}
	if s.service, s.tampered = *lb, true; d.roll(2) == 0 {
		s.behind = true
		return
	}
	s.tell("the watchers notice")
	for _, r := range s.staying() {
		r.Unit.PebbleNotice("traefik", simNotice)
	}
}

func (s *simulation) act(d *simDice) {
	if r := s.anyReplica(d); r.ready {
		r.Unit.RunAction(simPick(d, "explain", "show-config", "show-proxied-endpoints", "show-external-endpoints", "resync"), nil)
	}
}

// updateStatus lets five minutes pass, in which all other hooks have run.
func (s *simulation) updateStatus(*simDice) {
	s.model.Settle()
	s.passTime(5 * time.Minute)
	s.model.Settle()
}

// mend ends every fault that outlasts a round.
func (s *simulation) mend(*simDice) {
	s.tell("mend everything")
	for _, r := range s.staying() {
		r.damaged = r.damaged || r.Absent
		r.Revive()
	}
	s.mendKubernetes()
	for _, rel := range s.relations {
		if rel.unreadable {
			s.setUnreadable(rel, false)
		}
	}
	s.behind = true
	s.settle()
}

func (s *simulation) mendKubernetes() {
	if lb := s.proxy.Service; lb.Err != nil || lb.ReadOnly != nil || lb.Address == "" {
		s.tampered = s.tampered || lb.Address != fake.Address
		lb.Err, lb.ReadOnly, lb.Address = nil, nil, fake.Address
	}
}
