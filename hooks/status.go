package hooks

import (
	"slices"
	"strings"
)

// StatusName is one of the four statuses that a charm may set.
type StatusName string

// The statuses, from the least to the most in need of an operator.
const (
	StatusActive      StatusName = "active"
	StatusMaintenance StatusName = "maintenance"
	StatusWaiting     StatusName = "waiting"
	StatusBlocked     StatusName = "blocked"
)

// Status is what "juju status" shows for a unit or an application.
type Status struct {
	Name    StatusName
	Message string
}

// Active says that the workload is doing its job.
func Active(message string) Status { return Status{StatusActive, message} }

// Maintenance says that the charm is busy with work of its own.
func Maintenance(message string) Status { return Status{StatusMaintenance, message} }

// Waiting says that something else must happen first, and needs no help.
func Waiting(message string) Status { return Status{StatusWaiting, message} }

// Blocked says that an operator must act.
func Blocked(message string) Status { return Status{StatusBlocked, message} }

// Combine makes one status of several. It has the gravest of their names, and
// their messages from the gravest down, each once. Active messages show only if
// all is well. A zero Status counts for nothing, and none at all is active.
func Combine(statuses ...Status) Status {
	var combined Status
	var messages []string
	for _, name := range [...]StatusName{StatusBlocked, StatusWaiting, StatusMaintenance, StatusActive} {
		for _, s := range statuses {
			if s.Name != name {
				continue
			}
			if combined.Name == "" {
				combined.Name = name
			}
			if s.Message != "" && !slices.Contains(messages, s.Message) && (name != StatusActive || combined.Name == name) {
				messages = append(messages, s.Message)
			}
		}
	}
	if combined.Name == "" {
		return Active("")
	}
	combined.Message = strings.Join(messages, "; ")
	return combined
}

// Status returns this unit's status. Until one is set, its name is "unknown".
func (h *Hook) Status() (Status, error) {
	var found struct {
		Name    StatusName `json:"status"`
		Message string     `json:"message"`
	}
	err := h.ask(&found, "status-get", "--include-data")
	return Status(found), err
}

// SetStatus sets this unit's status.
func (h *Hook) SetStatus(s Status) error {
	return h.do("status-set", string(s.Name), "--", argument(s.Message))
}

// SetAppStatus sets the application's status. It fails with [ErrNotLeader] on
// a follower.
func (h *Hook) SetAppStatus(s Status) error {
	return h.do("status-set", "--application=true", string(s.Name), "--", argument(s.Message))
}
