package simulation

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/holdfast-ingress/holdfast/charm/internal/fake"
	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/hooks"
)

// checkStatus checks that a settled unit says why it is not active.
func (s *simulation) checkStatus(r *simReplica, blocked []string, unreadable bool) {
	status, lb := r.Unit.Status(), s.proxy.Service
	var options []string
	for _, g := range s.settings() {
		if fault := g.now().fault; slices.Contains(simEndpoints, fault) {
			blocked = append(blocked, fault+":")
		} else if fault != "" {
			options = append(options, fault)
		}
	}
	s.checkNamed(r, blocked, unreadable)
	if s.checkRenewal(r) {
		options = append(options, "expired on")
	}
	for _, fault := range options {
		s.expect(strings.Contains(status.Message, fault), "%s does not name %s: %v", r.Unit.Name(), fault, status)
	}
	refused, awaited := s.checkNames(r)
	blocked = slices.Concat(blocked, options, refused)
	off := s.balancer.now().off
	if !slices.ContainsFunc(s.balancer.good, simIsOff) && lb.Err == nil && lb.Exists && lb.Address == "" {
		s.saw(simSawNoAddress, true)
		s.expect(strings.Contains(status.Message, simWarning), "%s does not say why there is no address: %v", r.Unit.Name(), status)
	}
	want := []hooks.StatusName{hooks.StatusActive}
	switch {
	case len(blocked) > 0 || !off && lb.Err == plan.ErrUntrusted: //nolint:errorlint // the step set this very value
		want = []hooks.StatusName{hooks.StatusBlocked}
	case lb.ReadOnly != nil && strings.Contains(status.Message, "Service"): // Only a leader with a change to make is refused.
		want = append(want, hooks.StatusWaiting, hooks.StatusBlocked)
	case off && lb.Err != nil: // it is trouble only for a unit that has a Service left to delete
		want = append(want, hooks.StatusWaiting, hooks.StatusBlocked)
	case !off && (lb.Err != nil || lb.Address == ""):
		want = []hooks.StatusName{hooks.StatusWaiting}
	case strings.Contains(status.Message, "certificate") && (awaited || s.issuer.now().silent || s.answered != s.certificateRequest() || !s.issuer.now().tls):
		want = append(want, hooks.StatusWaiting)
	}
	if names := s.guardStatuses(r); slices.Contains(names, hooks.StatusBlocked) {
		want = []hooks.StatusName{hooks.StatusBlocked}
	} else if len(names) > 0 {
		want = append(slices.DeleteFunc(want, func(name hooks.StatusName) bool { return name == hooks.StatusActive }), hooks.StatusWaiting)
	}
	// What was last read on an unreadable relation may have been invalid. And a refusal
	// or an expired answer stands until the authority says something else that is valid.
	if unreadable || strings.Contains(status.Message, "cannot get a certificate") && s.mayRefuse() {
		want = append(want, hooks.StatusBlocked)
	}
	s.expect(slices.Contains(want, status.Name), "%s should be %v, and is %v", r.Unit.Name(), want, status)
}

var simMore = regexp.MustCompile(`^and (\d+) more$`)

// checkNamed checks that a status spells out three of the blocked senders, or all if
// they are fewer, and counts the rest. A relation that is unreadable may add its own.
func (s *simulation) checkNamed(r *simReplica, blocked []string, perhapsMore bool) {
	status, unnamed, more := r.Unit.Status(), slices.Clone(blocked), 0
	for part := range strings.SplitSeq(status.Message, "; ") {
		if i := slices.IndexFunc(unnamed, func(start string) bool { return strings.HasPrefix(part, start) }); i >= 0 {
			unnamed = slices.Delete(unnamed, i, i+1)
		} else if count := simMore.FindStringSubmatch(part); count != nil {
			more = fake.Must(strconv.Atoi(count[1]))
		}
	}
	s.saw(simSawMore, more > 0)
	// An application that is not served does not show whether a backend is held for it,
	// and so whether its request is complete enough to clash with another's.
	for _, rel := range s.relations {
		perhapsMore = perhapsMore || rel.endpoint == plan.IngressEndpoint && rel.live() && rel.senders[0].wants != nil &&
			!balances(r.Serves(), rel) && slices.ContainsFunc(rel.senders[1:], func(unit *simSender) bool { return unit.invalid })
	}
	exact := more == len(unnamed) && more == max(0, len(blocked)-3)
	s.expect(exact || perhapsMore && more >= len(unnamed), "%s should name %q: %v", r.Unit.Name(), blocked, status)
}
