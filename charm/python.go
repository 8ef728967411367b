package charm

import (
	"errors"
	"fmt"

	"github.com/holdfast-ingress/holdfast/charm/internal/keeper"
	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/charm/internal/pod"
	"github.com/holdfast-ingress/holdfast/charm/internal/upgrade"
	"github.com/holdfast-ingress/holdfast/hooks"
)

// This file is the charm's dealings with traefik-k8s, which it replaces in place.

// pythonRemains is what a hook found of the Python charm.
type pythonRemains struct {
	stateKeys []string
	files     []string // their paths
}

// adopt has the ledger hold what the Python charm was serving, for every sender whose
// bag turns out to be of no use.
func (p *pythonRemains) adopt(h *hooks.Hook, traefik *keeper.Traefik, where pod.Pod, rels *relations) {
	names, _ := traefik.List(where.DynamicDir()) // With no directory, it left none.
	for _, name := range names {
		if !upgrade.IsFile(name) {
			continue
		}
		path := where.DynamicDir() + "/" + name
		p.files = append(p.files, path)
		rel, hasRoutes := upgrade.RelationOf(name)
		if !rels.ledger.Decides() || !hasRoutes && !upgrade.IsIssuedCertificate(name) {
			continue
		}
		switch file, err := traefik.Read(path); {
		case err != nil: // It is as if the file had never been written.
		case !hasRoutes:
			rels.issuer.Adopt(string(file))
		case rel.Endpoint == plan.RouteEndpoint:
			var bag hooks.Bag
			if app, err := h.RemoteApp(rel); err == nil {
				bag, _ = h.AppBag(rel, app) // Without it, only routers on web and websecure pass.
			}
			rels.route.Adopt(rel, upgrade.Config(file, bag))
		default:
			for _, r := range upgrade.Routes(rel, file) {
				rels.ingress.Adopt(r)
			}
		}
	}
}

// removeFiles is for when our own file has all that they had. It stops at a failure.
func (p *pythonRemains) removeFiles(traefik *keeper.Traefik) []error {
	for _, path := range p.files {
		if err := traefik.Remove(path); err != nil {
			return []error{fmt.Errorf("cannot remove %s: %w", path, err)}
		}
	}
	return nil
}

// removeState removes the Python charm's unit state, and its timer for renewal.
func (p *pythonRemains) removeState(h *hooks.Hook) error {
	// Juju leaves an expired secret for its owner to remove.
	if event := h.Event; event.Kind == hooks.SecretExpired && upgrade.IsRenewalTimer(event.SecretLabel) {
		if err := h.RemoveSecret(event.SecretID); err != nil && !errors.Is(err, hooks.ErrNoSecret) {
			return err
		}
	}
	for _, key := range p.stateKeys {
		if err := h.DeleteState(key); err != nil {
			return err
		}
	}
	return nil
}

// tellPythonPeers keeps the certificate where a Python replica reads it.
func (r *relations) tellPythonPeers(s *plan.Settlement) error {
	peers, others := r.ledger.Peers()
	if !r.ledger.Leader() || peers.Endpoint == "" || !r.ledger.Thorough() && r.ledger.Hook().Event.Relation.Endpoint != plan.CertificatesEndpoint {
		return nil
	}
	current := r.ledger.PeerBag()[upgrade.PeerCertificatesKey]
	text := current
	if issued, name := s.OwnCertificate(); issued != nil && (len(others) > 0 || text != "") {
		text = upgrade.PeerCertificates(text, name, issued.Chain, issued.CA)
	} else if !s.Related(plan.CertificatesEndpoint) {
		text = ""
	}
	if text == current {
		return nil
	}
	return unlessDeposed(r.ledger.Hook().SetAppBag(peers, hooks.Bag{upgrade.PeerCertificatesKey: text}))
}
