package charm

import (
	"errors"
	"fmt"

	"github.com/holdfast-ingress/holdfast/charm/internal/options"
	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/charm/internal/traefikapi"
	"github.com/holdfast-ingress/holdfast/charm/internal/vault"
	"github.com/holdfast-ingress/holdfast/hooks"
)

// gather adds the facts that a plan has asked for. Only a failure to read the options
// fails the hook; any other is a fact.
func (out *outside) gather(facts *plan.Facts, needs plan.Needs) error {
	if needs.Options {
		facts.Options = new(options.Unset())
		if err := out.hook.Config(facts.Options); err != nil {
			return err
		}
	}
	for _, uri := range needs.UserSecrets {
		content, err := out.hook.Secret(uri)
		if errors.Is(err, hooks.ErrNoSecret) {
			err = options.ErrNoSecret
		}
		note(&facts.UserSecrets, uri, content, err)
	}
	if needs.HeldSecrets {
		held, err := vault.Held(out.hook)
		facts.HeldSecrets = &plan.Reply[options.Secrets]{Value: held, Err: err}
	}
	for _, id := range needs.Keys {
		text, err := out.keyring.PEM(id)
		note(&facts.Keys, id, text, err)
	}
	out.try(facts, needs.Trials)
	out.probe(facts, needs.Ports)
	if needs.Service {
		facts.Service = new(out.lookAtService())
	}
	if needs.Health {
		traefik, _ := out.traefik() // A plan asks only while Pebble is there.
		runtime, err := traefik.Runtime()
		facts.Health = &plan.Reply[traefikapi.Runtime]{Value: runtime, Err: err}
	}
	if needs.Fleet {
		facts.Fleet = new(out.lookAtFleet(facts.Role.Leader))
	}
	return nil
}

// probe finds out which ports cannot be bound. A plan asks only while Pebble is there.
func (out *outside) probe(facts *plan.Facts, ports []plan.PodPort) {
	for _, port := range ports {
		if facts.Obstacles == nil {
			facts.Obstacles = map[plan.PodPort]string{}
		}
		traefik, _ := out.traefik()
		facts.Obstacles[port] = traefik.Obstacle(port)
	}
}

func note[T any](replies *map[string]plan.Reply[T], name string, value T, err error) {
	if *replies == nil {
		*replies = map[string]plan.Reply[T]{}
	}
	(*replies)[name] = plan.Reply[T]{Value: value, Err: err}
}

// try runs the trials in order. It gives up on the rest after a few have stalled, or
// after any other failure, which they would meet too.
func (out *outside) try(facts *plan.Facts, trials []plan.Trial) {
	traefik, err := out.traefik()
	stalls := 0
	for _, trial := range trials {
		if err != nil {
			note(&facts.Trials, trial.Key, "", err)
			continue
		}
		refusal, failure := traefik.Try(trial.Config)
		note(&facts.Trials, trial.Key, refusal, failure)
		if err = failure; errors.Is(failure, plan.ErrStalled) {
			if stalls, err = stalls+1, nil; stalls == plan.StallsPerHook {
				err = errors.New("too many were slow, and the rest wait for the next hook")
			}
		}
		if err != nil {
			facts.Failures = append(facts.Failures, plan.Failure(fmt.Errorf("cannot try a traefik-route configuration: %w", err)))
		}
	}
}
