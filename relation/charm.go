package relation

import (
	"cmp"
	"errors"

	"github.com/holdfast-ingress/holdfast/hooks"
)

// Charm returns a charm that opens a ledger, calls run, commits, and sets the unit's status,
// so that none of those can be forgotten. The status is run's, combined with [Ledger.Status].
//
// An error from run that is only [ErrInvalidRequest] blocks the unit, and all is still
// committed. Any other fails the hook, and Juju tries it again.
func Charm(opts Options, run func(*Ledger) (hooks.Status, error)) func(*hooks.Hook) error {
	return func(h *hooks.Hook) error {
		l, err := Open(h, opts)
		if err != nil {
			return err
		}
		status, err := run(l)
		err = cmp.Or(h.Err(), err)
		if err != nil && !onlyInvalid(err) {
			return err
		}
		if err != nil {
			l.alarms = append(l.alarms, err.Error())
		}
		if err := l.Commit(); err != nil {
			return err
		}
		return h.SetStatus(hooks.Combine(l.Status(), status))
	}
}

// onlyInvalid reports whether an error is an invalid request, or is made by [errors.Join] of those alone.
func onlyInvalid(err error) bool {
	switch err := err.(type) { //nolint:errorlint // It follows the chain itself.
	case interface{ Unwrap() []error }:
		for _, part := range err.Unwrap() {
			if !onlyInvalid(part) {
				return false
			}
		}
		return true
	case interface{ Is(error) bool }:
		return err.Is(ErrInvalidRequest)
	case nil:
		return false
	}
	return err == ErrInvalidRequest || onlyInvalid(errors.Unwrap(err)) //nolint:errorlint // As above.
}
