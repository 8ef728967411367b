package hooks

import "slices"

// IsLeader reports whether this unit leads its application. A true answer
// holds for 30 seconds.
func (h *Hook) IsLeader() (bool, error) {
	var leader bool
	err := h.ask(&leader, "is-leader")
	return leader, err
}

// Config decodes the application's options into a struct with JSON tags.
// An option with no value and no default leaves its field as it was.
func (h *Hook) Config(into any) error { return h.ask(into, "config-get") }

// PlannedUnits lists our application's units that are not being removed,
// those that have yet to start included.
func (h *Hook) PlannedUnits() ([]Unit, error) {
	var goal struct {
		Units map[Unit]struct {
			Status string `json:"status"`
		} `json:"units"`
	}
	if err := h.ask(&goal, "goal-state"); err != nil {
		return nil, err
	}
	var units []Unit
	for unit, state := range goal.Units {
		if state.Status != "dying" && state.Status != "dead" {
			units = append(units, unit)
		}
	}
	slices.Sort(units)
	return units, nil
}

// SetWorkloadVersion sets the version that "juju status" shows.
func (h *Hook) SetWorkloadVersion(version string) error {
	return h.do("application-version-set", "--", version)
}

// Level is the severity of a log message.
type Level string

// The levels of Juju's log.
const (
	LevelDebug   Level = "DEBUG"
	LevelInfo    Level = "INFO"
	LevelWarning Level = "WARNING"
	LevelError   Level = "ERROR"
)

// Log writes to the model's log, which "juju debug-log" shows.
func (h *Hook) Log(level Level, message string) error {
	return h.do("juju-log", "--log-level", string(level), "--", argument(message))
}
