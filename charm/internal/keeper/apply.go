package keeper

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"strings"

	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/charm/internal/supervisor"
	"github.com/holdfast-ingress/holdfast/internal/digest"
)

// Apply has Traefik running as an order says.
func (t *Traefik) Apply(order plan.TraefikOrder) (outcome plan.TraefikOutcome) {
	succeeded := func(err error) bool {
		if err != nil {
			outcome.Failures = append(outcome.Failures, err)
		}
		return err == nil
	}
	if order.Trust != nil {
		succeeded(t.Ensure(t.pod.TrustFile(), order.Trust)) // Routes do not depend on it.
	}
	static, dynamic, err := t.render(order)
	if len(order.Trust) > 0 && strings.HasPrefix(order.Config.Process.TracingURL, "https:") {
		// Traefik reads the authorities for its spans once, so other ones take a new Traefik.
		static = append(static, "# authorities: "+digest.Of(order.Trust)+"\n"...)
	}
	if !succeeded(err) || !succeeded(t.run(order.Around)) {
		return outcome
	}
	outcome.Mark, err = t.sync(order, static, dynamic)
	if outcome.Loaded = succeeded(err); outcome.Loaded {
		succeeded(t.Ensure(t.pod.StaticFile(), static)) // Only one that has served goes on storage.
		ports, failures := t.unbound(order.Config)
		outcome.Unbound, outcome.Failures, outcome.Ready = ports, append(outcome.Failures, failures...), order.Config.Ready
	} else {
		_ = t.serveStored() // The failure that led here is the one to tell of.
		outcome.Ready = t.Ready()
	}
	succeeded(t.relaxCheck())
	outcome.Restarts = t.status.Restarts
	if outcome.Loaded || outcome.Mark.Refused != "" {
		succeeded(t.Ensure(t.pod.MetricsFile(), order.Metrics))
	}
	return outcome
}

// sync writes the routes, has Traefik take them, and returns what to remember of that.
// Only a change of static configuration takes a new Traefik.
func (t *Traefik) sync(order plan.TraefikOrder, static, dynamic []byte) (plan.Mark, error) {
	found, last := t.files[t.pod.DynamicFile()], order.Last
	// The verdict is on one configuration, in one version of Traefik.
	subject := digest.Of(t.version + t.receipt + string(static))
	if subject == last.Refused && len(found) > 0 {
		return last, refusedError(last.Refusal)
	}
	deaf, changed := t.deaf(), !bytes.Equal(dynamic, found)
	replace := deaf || !t.has(static)
	// A restart stops the old Traefik before the new one has shown that it can serve.
	if s := t.status; s.Restarts != "" && s.Serving != "" && s.Serving != supervisor.Digest(static) {
		if refusal, refused := errors.AsType[refusedError](t.refusal()); refused {
			return plan.Mark{Refused: subject, Refusal: string(refusal)}, refusal
		}
	}
	if replace && changed {
		if err := t.ask(supervisor.Order{Hold: true}, 0); err != nil {
			return plan.Mark{}, err
		}
	}
	if err := t.write(dynamic); err != nil {
		return plan.Mark{}, err
	}
	var err error
	if replace {
		if err = t.handOver(static, deaf); err != nil && t.status.Failure != "" {
			err = cmp.Or(t.refusal(), err)
		}
	}
	if err == nil && (replace || order.Confirm == plan.ConfirmAlways || order.Confirm == plan.ConfirmChange && changed) {
		err = t.confirm(static, subject == last.Awaited)
	}
	switch refusal, refused := errors.AsType[refusedError](err); {
	case refused:
		return plan.Mark{Refused: subject, Refusal: string(refusal)}, errors.Join(err, t.restore(found, dynamic))
	case errors.Is(err, errLoading):
		return plan.Mark{Awaited: subject}, err
	case err != nil:
		return plan.Mark{}, err
	}
	return plan.Mark{Dynamic: digest.Of(dynamic)}, nil
}

func (t *Traefik) render(order plan.TraefikOrder) (static, dynamic []byte, _ error) {
	static, staticErr := order.Config.Static()
	dynamic, receipt, dynamicErr := order.Config.Dynamic()
	if err := cmp.Or(staticErr, dynamicErr); err != nil {
		return nil, nil, err
	}
	t.config, t.receipt, t.size = order.Config, receipt, len(dynamic)
	dynamic, err := annotate(order.Secrets, dynamic)
	return static, dynamic, err
}

// write puts the users first, since the routes may name their file.
func (t *Traefik) write(dynamic []byte) error {
	if t.config.UsersFile != "" {
		if err := t.Ensure(t.config.UsersFile, []byte(strings.Join(t.config.Users, "\n"))); err != nil {
			return err
		}
	}
	return t.Ensure(t.pod.DynamicFile(), dynamic)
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
// serving what it had, and hears of no change until it is replaced.
func (t *Traefik) deaf() bool {
	if len(t.files[t.pod.DynamicFile()]) > 0 || t.status.Serving == "" {
		return false
	}
	_, err := t.List(t.pod.DynamicDir())
	return errors.Is(err, fs.ErrNotExist)
}
