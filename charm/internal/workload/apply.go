package workload

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/internal/digest"
	"github.com/holdfast-ingress/holdfast/internal/quote"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// Apply has Traefik running as an order says. accepted is the backup that goes at the
// top of the dynamic file.
func (t *Traefik) Apply(order plan.TraefikOrder, accepted map[string]string) (outcome plan.TraefikOutcome) {
	succeeded := func(err error) bool {
		if err != nil {
			outcome.Failures = append(outcome.Failures, err)
		}
		return err == nil
	}
	if order.Trust != nil {
		succeeded(t.Ensure(t.pod.TrustFile(), order.Trust)) // Routes do not depend on it.
	}
	var err error
	outcome.Mark, err = t.sync(order, Notes{Accepted: accepted, Secrets: order.Secrets})
	if outcome.Serving = succeeded(err); outcome.Serving || outcome.Mark.Refused != "" {
		succeeded(t.Ensure(t.pod.MetricsFile(), order.Metrics))
	}
	return outcome
}

// sync writes the configuration, has Traefik take it, and returns what to remember
// of that. Only a change of static configuration restarts Traefik.
func (t *Traefik) sync(order plan.TraefikOrder, notes Notes) (plan.Mark, error) {
	found, foundStatic, last := t.files[t.pod.DynamicFile()], t.files[t.pod.StaticFile()], order.Last
	static, dynamic, err := t.render(order.Config, notes)
	if err != nil {
		return plan.Mark{}, err
	}
	// The verdict is on one configuration, in one version of Traefik.
	subject := digest.Of(t.version + t.receipt)
	if subject == last.Refused && len(found) > 0 && len(foundStatic) > 0 {
		_, err := t.run(foundStatic, order.Around, false)
		return last, errors.Join(refusedError(last.Refusal), err)
	}
	deaf := t.deaf()
	if err := t.write(static, dynamic); err != nil {
		return plan.Mark{}, err
	}
	mark := plan.Mark{Static: digest.Of(static)}
	started, err := t.run(static, order.Around, mark.Static != last.Static)
	if deaf && err == nil {
		if err = t.Restart(TraefikService); err != nil {
			err = fmt.Errorf("cannot start Traefik: %w", err)
		}
	}
	if err != nil {
		return plan.Mark{}, err
	}
	// A Traefik that found its static file damaged may have started itself on that.
	unsure := started || !bytes.Equal(static, foundStatic)
	if unsure || order.Confirm == plan.ConfirmAlways || order.Confirm == plan.ConfirmChange && !bytes.Equal(dynamic, found) {
		err = t.confirm()
	}
	if refusal, refused := errors.AsType[refusedError](err); refused {
		mark.Refused, mark.Refusal = subject, string(refusal)
		return mark, errors.Join(err, t.restore(found, dynamic))
	}
	if err == nil {
		mark.Dynamic = digest.Of(dynamic)
	}
	return mark, err
}

func (t *Traefik) render(config *traefikcfg.Config, notes Notes) (static, dynamic []byte, err error) {
	t.config = config
	if static, err = config.Static(); err != nil {
		return nil, nil, err
	}
	if dynamic, t.receipt, err = config.Dynamic(); err != nil {
		return nil, nil, err
	}
	dynamic, err = annotate(notes, dynamic)
	return static, dynamic, err
}

// write puts the routes first, so that Traefik never starts without them.
func (t *Traefik) write(static, dynamic []byte) error {
	if t.config.UsersFile != "" {
		if err := t.Ensure(t.config.UsersFile, []byte(strings.Join(t.config.Users, "\n"))); err != nil {
			return err
		}
	}
	if err := t.Ensure(t.pod.DynamicFile(), dynamic); err != nil {
		return err
	}
	return t.Ensure(t.pod.StaticFile(), static)
}

// restore puts back the dynamic file that a refused one replaced, or the next start
// of Traefik would serve nothing.
func (t *Traefik) restore(found, refused []byte) error {
	if len(found) == 0 || bytes.Equal(found, refused) {
		return nil
	}
	return t.Ensure(t.pod.DynamicFile(), found)
}

// deaf reports whether Traefik has lost the directory that it watches. It goes on
// serving what it had, and hears of no change until it restarts.
func (t *Traefik) deaf() bool {
	if len(t.files[t.pod.DynamicFile()]) > 0 || !slices.Contains(t.running, TraefikService) {
		return false
	}
	_, err := t.List(t.pod.DynamicDir())
	return errors.Is(err, fs.ErrNotExist)
}

// Resume starts Traefik with whatever files it has, unless some version of this charm
// has started it. The image may bring a service of the same name, which is not ours.
func (t *Traefik) Resume(around plan.Surroundings) error {
	static := t.files[t.pod.StaticFile()]
	if len(static) == 0 || t.planned.Services[TraefikService].Environment[staticVar] != "" {
		return nil
	}
	_, err := t.run(static, around, true)
	return err
}

// run brings Pebble's plan into effect. The plan can be right while Traefik still
// runs with the last one, if a hook died in between; replan covers that.
func (t *Traefik) run(static []byte, around plan.Surroundings, replan bool) (started bool, _ error) {
	layer, changed := t.layer(static, around)
	if changed {
		if err := t.AddLayer(layer); err != nil {
			return false, fmt.Errorf("cannot update Pebble's plan: %w", err)
		}
	}
	if started = replan || len(layer.Services) > 0 || !slices.Contains(t.running, TraefikService); started {
		if err := t.Replan(); err != nil {
			return false, fmt.Errorf("cannot start Traefik: %w", err)
		}
	}
	if !slices.Contains(t.running, WatcherService) && t.Install(t.pod.WatcherFile()) == nil {
		_ = t.Start(WatcherService) // The charm is right without it, and explain says that it is down.
	}
	return started, nil
}

// refusedError is Traefik's reason for not loading the dynamic file.
type refusedError string

func (r refusedError) Error() string {
	return "cannot load the new routes, so the old ones stay: " + string(r)
}

// confirm waits until Traefik's API shows what was written.
func (t *Traefik) confirm() error {
	patience := 4*time.Second + time.Duration(len(t.config.Routes))*4*time.Millisecond
	_, err := t.API(t.receipt, patience)
	if err == nil {
		return nil
	}
	// A restart mends a Traefik that hangs or has gone deaf. But if it is the file
	// that it refuses, a restart would lose every route.
	refusal, trialErr := t.Try(*t.config)
	if refusal != "" {
		return refusedError(quote.Line(refusal, 250))
	}
	// One that was only slow has had the length of the trial to finish.
	if _, err = t.API(t.receipt, time.Second); err != nil && trialErr == nil && t.Restart(TraefikService) == nil {
		_, err = t.API(t.receipt, patience)
	}
	if err != nil {
		return fmt.Errorf("cannot see the routes in Traefik: %w", err)
	}
	return nil
}
