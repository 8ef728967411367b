package harness

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/holdfast-ingress/holdfast/hooks"
)

func (c *hookContext) isLeader(command) (any, error) { return c.leads(), nil }

func (c *hookContext) configGet(cmd command) (any, error) {
	a := c.unit.app
	if key := cmd.arg(0); key != "" {
		if value, ok := a.config[key]; ok {
			return value, nil
		}
		return null, nil
	}
	if !cmd.has("all") || a.charm.meta == nil {
		return json.RawMessage(a.configJSON), nil
	}
	all := a.charm.meta.config.DefaultSettings()
	maps.Copy(all, a.config)
	return all, nil
}

var settable = []hooks.StatusName{hooks.StatusMaintenance, hooks.StatusBlocked, hooks.StatusWaiting, hooks.StatusActive}

func (c *hookContext) statusSet(cmd command) (any, error) {
	status := hooks.Status{Name: hooks.StatusName(cmd.arg(0)), Message: cmd.arg(1)}
	switch {
	case !slices.Contains(settable, status.Name):
		return nil, usagef("invalid status %q, expected one of %v", status.Name, settable)
	case len(cmd.args) > 2:
		return nil, usagef("unrecognized args: %q", cmd.args[2:])
	case !cmd.has("application"):
		c.unit.status = status
	case !c.leads():
		return nil, errNotLeader
	default:
		c.unit.app.status = status
	}
	return nil, nil
}

type statusReport struct {
	Message string                  `json:"message"`
	Status  hooks.StatusName        `json:"status"`
	Data    struct{}                `json:"status-data"`
	Units   map[string]statusReport `json:"units,omitempty"`
}

func reportOf(s hooks.Status) statusReport { return statusReport{Status: s.Name, Message: s.Message} }

func (c *hookContext) statusGet(cmd command) (any, error) {
	switch a := c.unit.app; {
	case cmd.has("application") && !c.leads():
		return nil, fmt.Errorf("finding application status: %w", errNotLeader)
	case cmd.has("application"):
		report := reportOf(a.status)
		report.Units = map[string]statusReport{}
		for _, u := range a.units {
			report.Units[string(u.name)] = reportOf(u.status)
		}
		return map[string]statusReport{"application-status": report}, nil
	case cmd.has("include-data"):
		return reportOf(c.unit.status), nil
	case cmd.flag("format") == "":
		return c.unit.status.Name, nil
	}
	return map[string]hooks.StatusName{"status": c.unit.status.Name}, nil
}

func (c *hookContext) versionSet(cmd command) (any, error) {
	if len(cmd.args) == 0 {
		return nil, usagef("no version specified")
	}
	c.unit.app.version = cmd.args[0]
	return nil, nil
}

var levels = []hooks.Level{"TRACE", hooks.LevelDebug, hooks.LevelInfo, hooks.LevelWarning, hooks.LevelError}

func (c *hookContext) log(cmd command) (any, error) {
	if len(cmd.args) == 0 {
		return nil, usagef("no message specified")
	}
	level := hooks.Level(strings.ToUpper(cmd.flag("log-level")))
	if cmd.has("debug") {
		level = hooks.LevelDebug
	} else if !slices.Contains(levels, level) {
		level = hooks.LevelInfo
	}
	c.unit.logs = append(c.unit.logs, LogEntry{Level: level, Message: strings.Join(cmd.args, " ")})
	return nil, nil
}

func parsePort(text string) (string, error) {
	number, protocol, ok := strings.Cut(strings.ToLower(text), "/")
	if !ok {
		protocol = "tcp"
	}
	if strings.Contains(number, "-") {
		return "", usagef("port ranges are not supported for k8s applications, please specify a single port")
	}
	if n, err := strconv.ParseUint(number, 10, 16); err != nil || n == 0 || protocol != "tcp" && protocol != "udp" {
		return "", usagef("invalid port %q", text)
	}
	return number + "/" + protocol, nil
}

func (c *hookContext) openPort(cmd command) (any, error) {
	port, err := parsePort(cmd.arg(0))
	if err == nil && !slices.Contains(c.ports, port) {
		c.ports = append(slices.Clone(c.ports), port)
		slices.Sort(c.ports)
	}
	return nil, err
}

func (c *hookContext) closePort(cmd command) (any, error) {
	port, err := parsePort(cmd.arg(0))
	c.ports = without(slices.Clone(c.ports), port)
	return nil, err
}

func (c *hookContext) openedPorts(cmd command) (any, error) {
	ports := []string{}
	for _, port := range c.ports {
		if cmd.has("endpoints") {
			port += " (*)"
		}
		ports = append(ports, port)
	}
	return ports, nil
}
