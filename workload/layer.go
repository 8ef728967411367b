package workload

import (
	"cmp"
	"fmt"
	"maps"
	"time"

	"github.com/canonical/pebble/client"
	"gopkg.in/yaml.v3"
)

// A Layer is a part of Pebble's plan. Each map is by name, and each zero field
// has Pebble's default. An entry replaces an earlier one of its name, unless its
// Override is "merge".
type Layer struct {
	Services   map[string]Service   `yaml:"services,omitempty"`
	Checks     map[string]Check     `yaml:"checks,omitempty"`
	LogTargets map[string]LogTarget `yaml:"log-targets,omitempty"`
}

// A Service is a process that Pebble keeps running.
type Service struct {
	Override string `yaml:"override"`
	// Command is split into words as a shell would, but no shell runs it.
	Command string `yaml:"command,omitempty"`
	// Startup is "enabled" for a service that [Container.Replan] is to start.
	Startup     string            `yaml:"startup,omitempty"`
	Environment map[string]string `yaml:"environment,omitempty"`
	User        string            `yaml:"user,omitempty"`
	Group       string            `yaml:"group,omitempty"`
	WorkingDir  string            `yaml:"working-dir,omitempty"`

	After    []string `yaml:"after,omitempty"`    // the services that start before it
	Requires []string `yaml:"requires,omitempty"` // the services that start with it

	// These say what to do when it exits, or when a check of that name goes
	// down: "restart", "shutdown" or "ignore".
	OnSuccess      string            `yaml:"on-success,omitempty"`
	OnFailure      string            `yaml:"on-failure,omitempty"`
	OnCheckFailure map[string]string `yaml:"on-check-failure,omitempty"`

	BackoffDelay time.Duration `yaml:"backoff-delay,omitempty"` // the first wait before a restart
	BackoffLimit time.Duration `yaml:"backoff-limit,omitempty"` // the longest such wait
	KillDelay    time.Duration `yaml:"kill-delay,omitempty"`    // from SIGTERM to SIGKILL
}

// A Check is a probe that Pebble repeats. Give it one of HTTP, TCP and Exec.
type Check struct {
	Override string `yaml:"override"`
	// Level is "ready" for a check that keeps traffic from the pod while it is
	// down, or "alive" for one that has Kubernetes restart the container.
	Level     string        `yaml:"level,omitempty"`
	Period    time.Duration `yaml:"period,omitempty"`
	Timeout   time.Duration `yaml:"timeout,omitempty"`
	Threshold int           `yaml:"threshold,omitempty"` // the failures in a row that take it down

	HTTP HTTPCheck `yaml:"http,omitempty"`
	TCP  TCPCheck  `yaml:"tcp,omitempty"`
	Exec ExecCheck `yaml:"exec,omitempty"`
}

// An HTTPCheck passes on any 2xx.
type HTTPCheck struct {
	URL     string            `yaml:"url,omitempty"`
	Headers map[string]string `yaml:"headers,omitempty"`
}

// A TCPCheck passes if it can connect. Its host is localhost by default.
type TCPCheck struct {
	Host string `yaml:"host,omitempty"`
	Port int    `yaml:"port,omitempty"`
}

// An ExecCheck passes if its command exits 0.
type ExecCheck struct {
	Command string `yaml:"command,omitempty"`
}

// A LogTarget is somewhere that Pebble sends the output of services.
type LogTarget struct {
	Override string            `yaml:"override"`
	Type     string            `yaml:"type,omitempty"` // such as "loki"
	Location string            `yaml:"location,omitempty"`
	Services []string          `yaml:"services,omitempty"` // by name, or "all", or "-all" for none
	Labels   map[string]string `yaml:"labels,omitempty"`
}

// Plan returns all of the container's layers as one.
func (c *Container) Plan() (Layer, error) {
	return Call(c, callTimeout, func(pebble *client.Client) (plan Layer, _ error) {
		text, err := pebble.PlanBytes(&client.PlanOptions{})
		if err == nil {
			err = yaml.Unmarshal(text, &plan)
		}
		return plan, err
	})
}

// AddLayer adds a layer to the plan, or combines it with the one that has this
// label. Its services take effect at [Container.Replan], and the rest at once.
func (c *Container) AddLayer(label string, layer Layer) error {
	text, err := yaml.Marshal(layer)
	if err != nil {
		return fmt.Errorf("cannot encode layer %s: %w", label, err)
	}
	return c.do(callTimeout, func(pebble *client.Client) error {
		return pebble.AddLayer(&client.AddLayerOptions{Label: label, Combine: true, LayerData: text})
	})
}

// MarshalYAML writes the layer as Pebble takes it, with an override in every entry.
func (l Layer) MarshalYAML() (any, error) {
	type plain Layer // It lacks this method.
	return plain{
		Services:   overriding(l.Services, func(s *Service) *string { return &s.Override }),
		Checks:     overriding(l.Checks, func(c *Check) *string { return &c.Override }),
		LogTargets: overriding(l.LogTargets, func(t *LogTarget) *string { return &t.Override }),
	}, nil
}

// overriding returns a copy of entries in which each has the override that Pebble requires.
func overriding[T any](entries map[string]T, override func(*T) *string) map[string]T {
	entries = maps.Clone(entries)
	for name, entry := range entries {
		*override(&entry) = cmp.Or(*override(&entry), "replace")
		entries[name] = entry
	}
	return entries
}
