package harness

import (
	"encoding/json"
	"fmt"
	"maps"
)

// Config holds options by name: strings, booleans and numbers.
type Config map[string]any

// Configure changes these options and leaves the others. A nil value resets an
// option. If the charm has a config.yaml, names and types must agree with it.
func (a *App) Configure(changes Config) {
	a.m.t.Helper()
	a.mustBeAlive("configure")
	settings := maps.Clone(a.settings)
	for name, value := range changes {
		value, err := a.charm.option(name, value)
		if err != nil {
			a.m.t.Fatalf("cannot configure %s: %v", a.name, err)
		}
		if settings[name] = value; value == nil {
			delete(settings, name)
		}
	}
	a.applySettings(settings)
}

// option checks a value, and returns it in the type that Juju stores.
func (c *charm) option(name string, value any) (any, error) {
	switch value.(type) {
	case nil, string, bool, int, int64, float64:
	default:
		return nil, fmt.Errorf("option %q is a %T, not a string, bool, int or float64", name, value)
	}
	if c.meta == nil {
		return value, nil
	}
	valid, err := c.meta.config.ValidateSettings(map[string]any{name: value})
	return valid[name], err
}

func (a *App) applySettings(settings Config) {
	a.settings, a.config = settings, Config{}
	if meta := a.charm.meta; meta != nil {
		for name, option := range meta.config.Options {
			if option.Default != nil {
				a.config[name] = option.Default
			}
		}
	}
	maps.Copy(a.config, settings)
	var err error
	if a.configJSON, err = json.Marshal(a.config); err != nil {
		a.m.t.Fatalf("cannot configure %s: %v", a.name, err)
	}
	a.m.changed()
}

// SetTrust is "juju trust", which a charm sees only as config-changed.
func (a *App) SetTrust(trusted bool) {
	a.trusted = trusted
	a.m.changed()
}
