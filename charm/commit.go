package charm

import (
	"errors"
	"fmt"
	"strings"

	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/charm/internal/vault"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation"
	"github.com/holdfast-ingress/holdfast/relation/route"
)

// commit hands a settlement to Juju, and ends with the one status.
func (out *outside) commit(rels *relations, s *plan.Settlement) (plan.Status, error) {
	var failures []error
	if s.Order != nil {
		_, keyName := s.OwnCertificate()
		vault.Name(out.keyring, keyName)
		if err := rels.issuer.Ask(libraryOrder(s.Order)); err != nil {
			failures = append(failures, fmt.Errorf("cannot ask for a certificate: %w", err))
			s.Order.Failure = failures[0]
		}
	}
	for _, step := range []func(*plan.Settlement) error{rels.publish, rels.tellPythonPeers, out.tellJuju, rels.remember} {
		if err := step(s); err != nil {
			return plan.Status{}, err
		}
	}
	summary := rels.ledger.Status()
	status := s.Status(plan.Status{Name: plan.StatusName(summary.Name), Message: summary.Message}, failures)
	return status, out.setStatus(status, rels.ledger.Leader())
}

// publish keeps our side of the relations.
func (r *relations) publish(s *plan.Settlement) error {
	if err := r.ledger.Advance(relation.Outcome(s.Evidence)); err != nil {
		return err
	}
	s.Advanced(r.ledger.Bindings())
	if scheme, host, known := strings.Cut(s.Base, "://"); known {
		if err := r.route.Publish(route.Gateway{Scheme: scheme, Host: host}); err != nil {
			return err
		}
	}
	if up := s.Upstream; up != nil {
		request := relation.Request{Host: up.Host, IP: up.IP, Port: up.Port, StripPrefix: true}
		if up.Secure {
			request.Scheme = relation.HTTPS
		}
		if _, err := r.ledger.Require(plan.UpstreamEndpoint, request); err != nil {
			return err
		}
	}
	if !s.Shared.Settings.ForwardAuth() {
		if err := r.forwardAuth.Release(); err != nil {
			return err
		}
	}
	if s.Announce {
		return r.forwardAuth.Announce(s.Guardable)
	}
	return nil
}

// unlessDeposed passes over a write that failed because it is no longer ours to make.
func unlessDeposed(err error) error {
	if errors.Is(err, hooks.ErrNotLeader) || errors.Is(err, hooks.ErrRelationGone) {
		return nil
	}
	return err
}

// tellJuju makes the changes that belong to no relation.
func (out *outside) tellJuju(s *plan.Settlement) error {
	h := out.hook
	errs := []error{out.python.removeState(h)}
	if s.Version != "" {
		errs = append(errs, h.SetWorkloadVersion(s.Version))
	}
	for _, port := range s.Open {
		errs = append(errs, h.OpenPort(port))
	}
	for _, port := range s.Close {
		errs = append(errs, h.ClosePort(port))
	}
	if s.RemoveRevision {
		_ = h.RemoveSecretRevision(h.Event.SecretID, h.Event.SecretRevision) // A revision that stays costs only space.
	}
	return errors.Join(errs...)
}

// remember stores the unit's memory, and commits the ledger.
func (r *relations) remember(s *plan.Settlement) error {
	if err := errors.Join(r.ledger.Share(charmName, s.Shared), r.ledger.Remember(charmName, s.Memory)); err != nil {
		return err
	}
	return r.ledger.Commit()
}

// setStatus sets it even if it seems unchanged: a hook that was killed may have set
// another, and left no record of that.
func (out *outside) setStatus(s plan.Status, appToo bool) error {
	status := hooks.Status{Name: hooks.StatusName(s.Name), Message: s.Message}
	if appToo {
		if err := unlessDeposed(out.hook.SetAppStatus(status)); err != nil {
			return err
		}
	}
	return out.hook.SetStatus(status)
}
