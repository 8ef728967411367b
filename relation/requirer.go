package relation

import (
	"cmp"
	"fmt"
	"sync"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/netname"
	"github.com/holdfast-ingress/holdfast/relation/internal/ingress"
	"github.com/holdfast-ingress/holdfast/relation/internal/wire"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// The names of the two interfaces in metadata.yaml.
const (
	perAppInterface  = "ingress"
	perUnitInterface = "ingress_per_unit"
)

// requirer is what both interfaces' requirers share.
type requirer struct {
	*Tracker[ingress.URLs]
	// address returns the unit's, and asks Juju at most once.
	address func() (string, error)
	// ask publishes the latest valid request. It waits for Commit, by when the hook has opened its ports.
	ask func() error
}

// requirer returns the endpoint's, which it makes on first use. check may refuse a new URL.
func (l *Ledger) requirer(endpoint string, perUnit bool, check func(url string) error) (*requirer, error) {
	if err := l.mustBeOpen("ask for ingress"); err != nil || l.requirers[endpoint] != nil {
		return l.requirers[endpoint], err
	}
	const maxAnswer = 512 << 10 // a URL for each of several thousand units
	tracker, err := TrackSpec(l, endpoint, Spec[ingress.URLs]{
		Interface: cmp.Or(when(perUnit, perUnitInterface), perAppInterface), MaxBag: maxAnswer, Rules: state.Rules[ingress.URLs]{Merge: ingress.MergeURLs},
		App: func(bag hooks.Bag) (*ingress.URLs, error) {
			given, err := ingress.DecodeURLs(bag, perUnit)
			if err == nil && given != nil && check != nil {
				if err := check(given.ByName[""]); err != nil {
					return nil, state.Faultf(ingress.AnswerKey, "%v", err)
				}
			}
			return given, err
		},
	})
	if err != nil {
		return nil, err
	}
	r := &requirer{tracker, sync.OnceValues(func() (string, error) { return l.hook.Address(endpoint) }), func() error { return nil }}
	l.requirers[endpoint], l.writers = r, append(l.writers, func() error { return r.ask() })
	return r, nil
}

func (r *requirer) check(req Request, name string) (*request, error) {
	asked := &request{
		Model: r.ledger.hook.Model, Name: name, Host: netname.Host(req.Host), Port: req.Port, Scheme: req.Scheme,
		Strip: req.StripPrefix, Redirect: req.RedirectHTTPS,
	}
	if req.HealthCheck != nil {
		asked.Health = new(*req.HealthCheck)
	}
	if _, err := asked.Tidy(); err != nil {
		return nil, r.invalid(err)
	}
	return asked, nil
}

func (r *requirer) invalid(err error) error {
	return wire.InvalidRequest(fmt.Errorf("cannot ask for ingress on %s: %w", r.Name, err))
}

func (r *requirer) addressOr(given string) (string, error) {
	if given != "" {
		return given, nil
	}
	return r.address()
}

// answer returns the URLs from the oldest relation that has any, and why others are not accepted.
func (r *requirer) answer() (given map[string]string, problems []Problem) {
	for rec := range r.Live() {
		problems = append(problems, r.Report(rec).Problems...)
		// A leaving unit's ledger is frozen, but its relations are going all the same.
		if served := rec.Sender("").Served(); served != nil && len(given) == 0 && !r.ledger.Leaving() {
			given = served.ByName
		}
	}
	return given, problems
}
