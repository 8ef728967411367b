package hooks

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

// SetStatus sets this unit's status.
func (h *Hook) SetStatus(s Status) error {
	return h.do("status-set", string(s.Name), "--", argument(s.Message))
}

// SetAppStatus sets the application's status. It fails with [ErrNotLeader] on
// a follower.
func (h *Hook) SetAppStatus(s Status) error {
	return h.do("status-set", "--application=true", string(s.Name), "--", argument(s.Message))
}
