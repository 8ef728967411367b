package simulation

import (
	"errors"
	"slices"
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
		(*simulation).unrelate, (*simulation).scaleRequirer, (*simulation).cutOff,
	}
	simReplicaSteps = []simStep{(*simulation).scale, (*simulation).elect, (*simulation).elect, (*simulation).retireLeader}
	simSettingSteps = []simStep{
		(*simulation).configure, (*simulation).configure, (*simulation).configure, (*simulation).configure,
		(*simulation).provideForwardAuth, (*simulation).provideForwardAuth, (*simulation).provideCertificate, (*simulation).provideCertificate,
	}
	simFaultSteps = []simStep{
		(*simulation).churn, (*simulation).loseState, (*simulation).failHook, (*simulation).skipHook,
		(*simulation).failPebble, (*simulation).failTraefik, (*simulation).failKubernetes, (*simulation).act,
		(*simulation).updateStatus, (*simulation).mend,
	}

	// A history keeps to one theme, so that steps which bear on each other meet.
	simThemes = [][]simStep{
		slices.Concat(simRequirerSteps, simFaultSteps),
		slices.Concat(simRequirerSteps, simReplicaSteps, simReplicaSteps),
		slices.Concat(simRequirerSteps, simReplicaSteps, simFaultSteps),
		slices.Concat(simSettingSteps, simSettingSteps, simReplicaSteps, simFaultSteps),
		slices.Concat(simRequirerSteps, simSettingSteps, simReplicaSteps, simFaultSteps),
	}
)

func (s *simulation) anyReplica(d *simDice) *simReplica { return simPick(d, s.staying()...) }

func (s *simulation) scale(d *simDice) { s.scaleTo(1 + d.roll(3)) }

func (s *simulation) scaleTo(n int) {
	s.tell("scale the proxy to %d", n)
	s.proxy.Scale(n)
	s.noteLosses()
}

func (s *simulation) elect(d *simDice) { s.electUnit(s.anyReplica(d).Unit) }

func (s *simulation) electUnit(u *harness.Unit) {
	s.tell("elect %s", u.Name())
	s.proxy.Elect(simNumber(u))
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
	r.stateLost = true
	// A file that Pebble could not replace may bring back a relation that has since
	// gone, and only update-status drops what a listing no longer shows.
	s.behind = s.behind || r.damaged
	s.noteLosses()
}

// noteLosses forgives what no charm could remember. The design keeps what was
// accepted in each unit's state, in its dynamic file and among its peers, so it is
// lost only once no unit that knew it has either left.
func (s *simulation) noteLosses() {
	remembered := false
	for _, r := range s.staying() {
		r.witness = r.witness && (!r.stateLost || !r.fileLost)
		remembered = remembered || r.witness
	}
	if !remembered {
		s.forgive()
	}
}

func (s *simulation) forgive() {
	s.amnesia = true
	for sender := range s.senders() {
		sender.owed = false
	}
	s.forgetSettings()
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
		s.noteLosses()
	}
}

// simWarning is Kubernetes' latest event for the Service.
const simWarning = "the address pool is exhausted"

func (s *simulation) failKubernetes(d *simDice) {
	lb := s.proxy.Service
	switch d.roll(4) {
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
	if s.service = *lb; d.roll(2) == 0 {
		s.behind = true
		return
	}
	s.tell("the watchers notice")
	for _, r := range s.staying() {
		r.Unit.PebbleNotice("traefik", "holdfast.test/service")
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
	s.proxy.Now = s.proxy.Now.Add(5 * time.Minute)
	if s.missed {
		s.missed = false
		for _, r := range s.staying() {
			r.Unit.RunAction("resync", nil)
		}
	}
	s.behind, s.departure, s.election = s.missed, false, false
	s.model.UpdateStatus()
	s.settle()
}

// mend ends every fault. Those that were waiting for a hook may still strike, and
// each that does is allowed another update-status.
func (s *simulation) mend(*simDice) {
	s.tell("mend everything")
	for _, r := range s.staying() {
		s.behind = s.behind || r.Absent || r.damaged
		r.Revive()
	}
	if lb := s.proxy.Service; lb.Err != nil || lb.Address == "" {
		lb.Err, lb.Address, s.behind = nil, fake.Address, true
	}
	for _, rel := range s.relations {
		if rel.unreadable {
			s.setUnreadable(rel, false)
		}
	}
	s.updateStatus(nil)
	for s.behind || slices.ContainsFunc(s.staying(), func(r *simReplica) bool { return r.damaged }) {
		s.expect(len(s.story) < 5000, "the proxy never catches up")
		for _, r := range s.staying() {
			r.Revive()
		}
		s.updateStatus(nil)
	}
}
