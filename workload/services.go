package workload

import (
	"errors"
	"strings"

	"github.com/canonical/pebble/client"
)

// Running lists the services that are up.
func (c *Container) Running() ([]string, error) {
	return Call(c, callTimeout, func(pebble *client.Client) (names []string, _ error) {
		services, err := pebble.Services(&client.ServicesOptions{})
		for _, service := range services {
			if service.Current == client.StatusActive {
				names = append(names, service.Name)
			}
		}
		return names, err
	})
}

// Failing lists the checks that are down.
func (c *Container) Failing() ([]string, error) {
	return Call(c, callTimeout, func(pebble *client.Client) (names []string, _ error) {
		checks, err := pebble.Checks(&client.ChecksOptions{})
		for _, check := range checks {
			if check.Status == client.CheckStatusDown {
				names = append(names, check.Name)
			}
		}
		return names, err
	})
}

// Replan starts the enabled services that are down, restarts those whose part of
// the plan has changed, and leaves the rest alone. It waits to see them stay up,
// and the error for one that does not is that service's last line of output.
func (c *Container) Replan() error { return c.change((*client.Client).Replan, nil) }

// Start starts services, and waits as [Container.Replan] does.
func (c *Container) Start(services ...string) error {
	return c.change((*client.Client).Start, services)
}

// Stop stops services, and waits for them to exit.
func (c *Container) Stop(services ...string) error { return c.change((*client.Client).Stop, services) }

// Restart stops services and starts them again.
func (c *Container) Restart(services ...string) error {
	return c.change((*client.Client).Restart, services)
}

// Signal sends a signal, such as "SIGHUP", to running services.
func (c *Container) Signal(signal string, services ...string) error {
	return c.do(callTimeout, func(pebble *client.Client) error {
		return pebble.SendSignal(&client.SendSignalOptions{Signal: signal, Services: services})
	})
}

func (c *Container) change(begin func(*client.Client, *client.ServiceOptions) (string, error), services []string) error {
	return c.do(changeTimeout, func(pebble *client.Client) error {
		id, err := begin(pebble, &client.ServiceOptions{Names: services})
		if err != nil {
			return err
		}
		change, err := pebble.WaitChange(id, nil)
		if err != nil || change.Err == "" {
			return err
		}
		// A task's log ends with the service's own last words, which say why. The
		// line after them is the time of Pebble's next entry.
		for _, task := range change.Tasks {
			if _, words, found := strings.Cut(strings.Join(task.Log, "\n"), "Most recent service output:"); found {
				words, _, _ = strings.Cut(words, " ERROR ")
				lines := strings.Split(strings.TrimSpace(words), "\n")
				return errors.New(strings.TrimSpace(lines[max(0, len(lines)-2)]))
			}
		}
		return errors.New(change.Err)
	})
}
