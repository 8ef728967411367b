package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/pki"
	"github.com/holdfast-ingress/holdfast/internal/quote"
)

// StatusName is one of the statuses that a charm may set.
type StatusName string

// The statuses.
const (
	Active      StatusName = "active"
	Maintenance StatusName = "maintenance"
	Waiting     StatusName = "waiting"
	Blocked     StatusName = "blocked"

	// warning is no status. A reason of that name goes at the end of any message.
	warning StatusName = "warning"
)

// Status is what "juju status" shows.
type Status struct {
	Name    StatusName
	Message string
}

// reasons are the parts of a status. One that is Active is a remark, which is shown
// only while nothing is wrong.
type reasons []Status

func (r *reasons) add(name StatusName, messages ...string) {
	for _, message := range messages {
		if message != "" {
			*r = append(*r, Status{name, message})
		}
	}
}

// fail adds failures that may pass by themselves.
func (r *reasons) fail(errs ...error) {
	for _, err := range errs {
		r.add(Waiting, Failure(err))
	}
}

// Failure words an error for the status.
func Failure(err error) string { return quote.Line(err.Error(), 300) }

func (r reasons) named(name StatusName) (messages []string) {
	for _, reason := range r {
		if reason.Name == name && !slices.Contains(messages, reason.Message) {
			messages = append(messages, reason.Message)
		}
	}
	return messages
}

// Status is the one place where a working unit's status is worked out. Its name is
// that of the gravest reason, and its message has them all. docs/troubleshooting.md
// lists every message.
//
// It takes what only committing tells: the library's summary of the relations, and
// what could not be written.
func (s *Settlement) Status(relations Status, failures []error) Status {
	p := s.plan
	var r reasons
	for _, problem := range s.Shared.Settings.Problems {
		r.add(Blocked, problem.String())
	}
	r = append(r, s.reasons...)
	r.fail(failures...)
	r.add(Waiting, p.stalledTenants()...)
	r.add(s.Shared.Balancer.TroubleKind, s.Shared.Balancer.Trouble)
	r.add(Waiting, s.Memory.Fleet.Trouble)
	r.add(Blocked, s.Memory.Fleet.Stuck)
	if s.Shared.Settings.Good.Routing.Subdomains && p.related(UpstreamEndpoint) {
		r.add(Blocked, "upstream-ingress needs routing_mode=path, and is not used")
	}
	if !p.facts.Role.Informed {
		r.add(Waiting, NewcomerStatus().Message)
	}
	r.add(relations.Name, relations.Message)
	s.guardTroubles(&r)
	p.askedTroubles(&r)
	s.certificateTroubles(&r)
	s.remarks(&r)

	blocked, waiting, base := r.named(Blocked), r.named(Waiting), cmp.Or(s.Base, p.base())
	// An active message starts as that of traefik-k8s does, for whatever reads it.
	name, parts := Active, append([]string{"Serving at " + base}, r.named(Active)...)
	switch {
	case len(blocked) > 0:
		name, parts = Blocked, slices.Concat(blocked, waiting)
	case len(waiting) > 0:
		name, parts = Waiting, waiting
	case base == "":
		name, parts = Waiting, []string{"there is no address yet"}
	}
	return Status{name, strings.Join(append(parts, r.named(warning)...), "; ")}
}

// remarks adds the things with no effect that could leave a route more open than
// the operator believes. The explain action has these and the lesser ones.
func (s *Settlement) remarks(r *reasons) {
	p := s.plan
	if p.related(ForwardAuthEndpoint) && !s.Shared.Settings.ForwardAuth() {
		r.add(Active, "forward-auth is related but not enabled")
	}
	r.add(Active, healthRemark(s.Memory.Condemned))
	if paused := p.served.applied.InMaintenance(); len(paused) > 0 {
		r.add(Active, "in maintenance: "+pki.Few(paused))
	}
	if unused := p.served.applied.Unused(); len(unused) > 0 {
		r.add(Active, "routes has settings for "+unused[0]+", which is not served")
	}
}

// NewcomerStatus is that of a new replica until the table lets it take traffic.
func NewcomerStatus() Status { return Status{Waiting, "waiting for the leader's routes"} }

// LeavingStatus is that of a unit that is being removed.
func LeavingStatus() Status {
	return Status{Maintenance, "this unit is being removed; its routes stay as they are"}
}

// StandbyStatus is that of a unit whose state or table a later version of the charm wrote.
func StandbyStatus(cause, failure error) Status {
	message := fmt.Sprintf("unit %v: refresh to a newer charm; routes stay as they are", cause)
	if failure != nil {
		message += "; " + Failure(failure)
	}
	return Status{Blocked, message}
}
