package simulation

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/charm/internal/fake"
	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
)

// afterHook checks what must hold at every moment, whatever is going wrong.
func (s *simulation) afterHook(run harness.Run) {
	r := s.replicaNamed(run.Unit)
	line := "\t" + run.String()
	if run.Err != nil {
		line += ": " + run.Err.Error()
	}
	s.story = append(s.story, line)

	s.noteFaults(r, run)
	for sender := range s.senders() {
		sender.dispossessed = sender.dispossessed || s.excusedByOwner(sender)
	}
	s.checkSecrecy(run)
	s.checkLeaving(r, run)
	s.checkService(r, run)
	s.expect(r.Blanks == 0, "%s leaves the dynamic file empty, if only for a moment", run)
	if run.Err == nil && run.Event.Kind != hooks.Stop && !r.leaving && run.Event.Kind != hooks.Remove {
		s.checkFinished(r, run)
	}
	if r.Serving() && !r.fileLost {
		s.checkOwed(r)
		s.checkGuards(r)
	}
	s.checkURLsLead(run)
	if len(run.Writes) > 0 {
		s.checkURLsStay()
		s.noteMoves(run.String())
	}
}

func (s *simulation) noteFaults(r *simReplica, run harness.Run) {
	kind := run.Event.Kind
	faulted := errors.Is(run.Err, harness.ErrSkipped) || errors.Is(run.Err, harness.ErrKilled) || errors.Is(run.Err, harness.ErrCommitFailed)
	// Whatever a hook could not read or write, it owes by the next update-status.
	if slices.ContainsFunc(run.Calls, func(c harness.Call) bool { return c.Err != nil && strings.Contains(c.Err.Error(), simToolFault) }) {
		s.saw(simSawFailedTool, true)
		s.behind, faulted = true, faulted || run.Err != nil
		// It may take no traffic until it has its secrets.
		if slices.ContainsFunc(run.Calls, func(c harness.Call) bool { return c.Err != nil && c.Tool == "secret-get" }) {
			r.ready, r.secretless = false, true
		}
	}
	s.expect(run.Err == nil || faulted || r.Absent, "%s fails: %v", run, run.Err)
	r.damaged = r.damaged || r.Absent
	s.election = s.election || kind == hooks.LeaderElected && len(s.replicas) > 1
	s.departure = s.departure || (kind == hooks.RelationDeparted || kind == hooks.RelationBroken) && run.Event.Relation.Endpoint != plan.PeersEndpoint
	if !faulted {
		return
	}
	// Juju tries none of these again.
	if errors.Is(run.Err, harness.ErrSkipped) || kind == hooks.PebbleCustomNotice || kind == hooks.Action || kind == hooks.LeaderElected {
		s.behind = true
		if kind == hooks.RelationChanged && run.Event.Relation.Endpoint != plan.PeersEndpoint {
			s.unheard[run.Event.Relation.ID] = true
		}
	}
}

// checkFinished is for a hook that ran to its end, on a unit that is staying.
func (s *simulation) checkFinished(r *simReplica, run harness.Run) {
	statuses := 0
	for _, call := range run.Calls {
		if call.Tool == "status-set" && !slices.ContainsFunc(call.Args, func(arg string) bool { return strings.HasPrefix(arg, "--application") }) {
			statuses++
		}
	}
	s.expect(statuses == 1, "%s sets its status %d times", run, statuses)
	if r.Absent {
		// A Pebble that dies after the hook's last call that matters is not noticed.
		s.expect(r.Serving() || r.Unit.Status().Name != hooks.StatusActive, "%s is active with no Traefik", run.Unit)
		return
	}
	kind := run.Event.Kind
	unwritten := s.proxy.Relations(plan.PeersEndpoint)[0].AppBag(s.proxy.App)["holdfast"] == ""
	if !r.Serving() && !r.witness && (unwritten || kind == hooks.Install || kind == hooks.RelationCreated) {
		s.expect(r.Unit.Status().Name != hooks.StatusActive, "%s is active with no table", run.Unit)
		return
	}
	s.expect(r.Serving() && len(r.Loaded) > 0 && slices.Equal(r.Loaded, r.Files[fake.DynamicFile]) && slices.Equal(r.Static, r.Files[fake.StaticFile]),
		"%s leaves Traefik down or behind: %v", run, r.Unit.Status())
	r.damaged, r.fileLost = false, false
}

// checkLeaving checks that a dying unit changes nothing.
func (s *simulation) checkLeaving(r *simReplica, run harness.Run) {
	kind := run.Event.Kind
	told := run.Event.DepartingUnit == run.Unit || (kind == hooks.RelationBroken || kind == hooks.StorageDetaching) && r.Unit.Life() != harness.Alive
	r.leaving = r.leaving || told
	changes := r.Writes + r.Restarts
	if r.leaving {
		s.saw(simSawDyingLeader, s.proxy.Leader() == r.Unit)
		shared := slices.ContainsFunc(run.Writes, func(w harness.Write) bool { return w.Store != harness.StoreState })
		s.expect(!shared && changes == r.changes && s.proxy.Service.Writes == s.service.Writes, "%s is leaving, and changes things: %v", run, run.Writes)
	}
	r.changes = changes
}

// checkService checks what a hook did to the Service.
func (s *simulation) checkService(r *simReplica, run harness.Run) {
	lb := s.proxy.Service
	if lb.Exists && s.service.Exists && lb.Writes > s.service.Writes && !s.excusedByService() {
		for _, port := range lb.Spec.Ports {
			s.expect(s.service.HasPort(port.Number) && s.service.Target(port.Number) == port.Listener() || r.listens(port.Listener()), "%s gives the Service port %d, on which it does not listen", run, port.Number)
		}
	}
	s.expect(lb.Deletes == s.service.Deletes || slices.ContainsFunc(s.balancer.good, simIsOff), "the Service is deleted, though nobody turned it off")
	// Juju has no event for a Service that is made again. The watcher beside the unit that
	// made it raises a notice, and those of its peers are taken to be down.
	if lb.Exists && !s.service.Exists && lb.Writes > 1 {
		s.behind = s.behind || len(s.staying()) > 1
		if r.Serving() {
			r.Unit.PebbleNotice("traefik", simNotice)
		}
	}
	s.service = *lb
}

func (r *simReplica) listens(port int) bool {
	return r.Serving() && (bytes.Contains(r.Static, fmt.Appendf(nil, "address: :%d\n", port)) || bytes.Contains(r.Static, fmt.Appendf(nil, `"address":":%d"`, port)))
}

// checkOwed checks that a unit which takes traffic has every route that nobody
// has withdrawn, and the certificate.
func (s *simulation) checkOwed(r *simReplica) {
	v, name := r.Serves(), r.Unit.Name()
	s.expect(v.Ready || !r.ready || s.excusedByLostKey(), "%s is no longer ready", name)
	if r.ready = v.Ready; !v.Ready {
		for _, route := range v.Routes {
			s.expect(route.Closed, "%s is not ready, and serves %s", name, route.Router)
		}
		return
	}
	for sender := range s.senders() {
		if !sender.owed || sender.isBackend() && !balances(v, sender.rel) || s.excusedByRefusal(sender) {
			continue
		}
		request, _ := find(v, sender)
		s.saw(simSawHeld, sender.invalid)
		s.saw(simSawHeldByNewReplica, sender.invalid && !r.witness)
		s.expect(request != nil, "%s does not serve %s, which has not let go", name, sender)
	}
	s.checkCertified(r)
	// While nobody has been told of HTTPS, a unit that lacks the key serves all that is published.
	if s.mode.surely(simIsOn) && (s.tls.surely(simHasTLS) || s.issuer.surely(simHasTLS)) && (!r.secretless || s.publishesHTTPS()) {
		s.saw(simSawKeptCertificate, s.authority() == nil && s.issuer.surely(simHasTLS))
		s.saw(simSawHeldCertificate, !s.issuer.now().valid() && s.issuer.surely(simHasTLS))
		s.expect(len(v.Certificates) > 0 || s.excusedByLostKey(), "%s serves no certificate: %v", name, r.Unit.Status())
		// A unit with no key says so, and takes traffic only if no peer could.
		s.expect(!r.keyless() || s.excusedByLostKey(), "%s takes traffic with no key: %v", name, r.Unit.Status())
	}
}

func (s *simulation) checkURLsStay() {
	for sender := range s.senders() {
		if sender.owedURL && sender.owed && !s.excusedByRefusal(sender) {
			s.expect(s.url(sender) != "", "the URL of %s is gone, though it has not let go", sender)
		}
	}
}

// checkSecrecy looks at all that a hook hands to Juju, other than as a secret:
// its bags, state, status, log and results go no other way.
func (s *simulation) checkSecrecy(run harness.Run) {
	for _, call := range run.Calls {
		if strings.HasPrefix(call.Tool, "secret-") {
			continue
		}
		for _, text := range append([]string{string(call.Stdin)}, call.Args...) {
			s.expect(!simHasSecret(text), "%s gives %s a secret", run, call.Tool)
		}
	}
	s.expect(run.Results == nil || !simHasSecret(fmt.Sprint(run.Results)), "%s has a secret in its results", run)
}

func simHasSecret(text string) bool {
	// How every P-256 key starts in PEM, with or without its first line.
	const keyStart = "MIGHAgEAMBMGByqGSM49"
	return slices.ContainsFunc([]string{"PRIVATE KEY", keyStart, simAda[10:30], simGrace[12:30], simClearPassword}, func(secret string) bool {
		return strings.Contains(text, secret)
	})
}
