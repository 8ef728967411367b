package charm

import (
	"errors"
	"fmt"
	"slices"

	"github.com/holdfast-ingress/holdfast/charm/internal/legacy"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/ledger"
)

// This file is the charm's dealings with traefik-k8s, which it replaces in place.

// adoptPython holds what the Python charm was serving, for every sender whose
// bag turns out to be of no use.
func (p *pass) adoptPython() {
	if p.traefik == nil || p.untouched && !p.thorough() {
		return
	}
	names, _ := p.traefik.List(p.pod.DynamicDir()) // with no directory, it left none
	p.pythonFiles = slices.DeleteFunc(names, func(name string) bool { return !legacy.IsFile(name) })
	for _, name := range p.pythonFiles {
		rel, hasRoutes := legacy.RelationOf(name)
		if !hasRoutes && !legacy.IsIssuedCertificate(name) {
			continue
		}
		file, err := p.traefik.Read(p.pod.DynamicDir() + "/" + name)
		switch {
		case err != nil: // as if it had never been written
		case !hasRoutes:
			p.issuer.Adopt(string(file))
		case rel.Endpoint == routeEndpoint:
			var bag hooks.Bag
			if app, err := p.hook.RemoteApp(rel); err == nil {
				bag, _ = p.hook.AppBag(rel, app) // without it, only routers on web and websecure pass
			}
			p.route.Adopt(rel, legacy.Config(file, bag))
		default:
			for _, r := range legacy.Routes(rel, file) {
				p.ingress.Adopt(r)
			}
		}
	}
}

// forgetPython removes the Python charm's unit state and, once our own file has
// all that they had, its files.
func (p *pass) forgetPython(synced bool) error {
	// Juju leaves an expired secret for its owner to remove.
	if event := p.hook.Event; event.Kind == hooks.SecretExpired && legacy.IsRenewalTimer(event.SecretLabel) {
		if err := p.hook.RemoveSecret(event.SecretID); err != nil && !errors.Is(err, hooks.ErrNoSecret) {
			return err
		}
	}
	for _, key := range p.pythonState {
		if err := p.hook.DeleteState(key); err != nil {
			return err
		}
	}
	if !synced {
		return nil
	}
	for _, name := range p.pythonFiles {
		if err := p.traefik.Remove(p.pod.DynamicDir() + "/" + name); err != nil {
			p.wait(fmt.Errorf("cannot remove %s: %w", name, err))
			break
		}
	}
	return nil
}

// tellPythonFollowers keeps the certificate where a Python replica reads it.
func (p *pass) tellPythonFollowers() error {
	peers, others := p.book.Peers()
	event := p.hook.Event
	if !p.leader() || peers.Endpoint == "" || !p.thorough() && event.Relation.Endpoint != certificatesEndpoint {
		return nil
	}
	err := p.book.Update(peers, ledger.AppBag, func(current hooks.Bag) (hooks.Bag, error) {
		text := current[legacy.PeerCertificatesKey]
		if issued, ok := p.issuer.Certificate(); ok && (others || text != "") {
			text = legacy.PeerCertificates(text, p.keyName(), issued.Chain, issued.CA)
		} else if !p.related(certificatesEndpoint) {
			text = ""
		}
		return hooks.Bag{legacy.PeerCertificatesKey: text}, nil
	})

	if errors.Is(err, hooks.ErrNotLeader) || errors.Is(err, hooks.ErrRelationGone) {
		return nil
	}
	return err
}
