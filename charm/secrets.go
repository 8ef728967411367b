package charm

import (
	"errors"
	"fmt"

	"github.com/holdfast-ingress/holdfast/charm/internal/options"
	"github.com/holdfast-ingress/holdfast/charm/internal/vault"
	"github.com/holdfast-ingress/holdfast/charm/internal/workload"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/pki"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// holdSecrets has the leader store the secret part of the last good options, for
// when they are no longer good.
func (p *pass) holdSecrets(before options.Values) {
	settings := &p.memory.Settings
	hasSecrets := func(v options.Values) bool { return v.Auth.Basic || v.TLS != nil }
	if !p.leader() || !hasSecrets(before) && !hasSecrets(settings.Good) {
		return
	}
	held, err := vault.Held(p.hook)
	if err == nil {
		next := *p.judged
		if settings.Invalid(options.GroupAuth) {
			next.Users = held.Users
		}
		if settings.Invalid(options.GroupTLS) {
			next.Key = held.Key
		}
		err = vault.Hold(p.hook, held, next)
	}
	if err != nil && !errors.Is(err, hooks.ErrNotLeader) {
		p.wait(fmt.Errorf("cannot store the options' secrets: %w", err))
	}
}

// readSecrets completes the configuration with its users and certificates. While
// the dynamic file is untouched, what it has needs no asking for.
func (p *pass) readSecrets() {
	p.findCertificates()
	if p.traefik == nil {
		return
	}
	found := p.traefik.Secrets()
	p.secrets = workload.Secrets{Users: p.users(found.Users), Placeholder: p.placeholder(found.Placeholder)}
	p.config.Users, p.config.Placeholder = p.secrets.Users, p.secrets.Placeholder
	for _, cert := range p.served {
		id := pki.KeyID(cert.leaf.PublicKey)
		key, err := p.key(cert, id, found.Keys[id])
		switch {
		case err != nil:
			p.keyMissing = true
			p.wait(fmt.Errorf("cannot read the private key of %s: %w", cert.source, err))
		case key == "":
			p.blocked = append(p.blocked, fmt.Sprintf("the private key of %s is no longer in Juju's secrets, so it is not served", cert.source))
		default:
			if p.secrets.Keys == nil {
				p.secrets.Keys = map[string]string{}
			}
			p.secrets.Keys[id] = key
			p.config.Certificates = append(p.config.Certificates, traefikcfg.Certificate{Chain: cert.chain, Key: key})
		}
	}
}

// users returns none if they cannot be had, and then nobody gets in.
func (p *pass) users(found []string) []string {
	settings := &p.memory.Settings
	invalid := settings.Invalid(options.GroupAuth)
	switch {
	case !settings.Good.Auth.Basic:
		return nil
	case p.judged != nil && !invalid:
		return p.judged.Users
	case p.judged == nil && len(found) > 0:
		return found
	}
	held, err := vault.Held(p.hook)
	if err != nil {
		p.wait(fmt.Errorf("cannot read the last good basic_auth_user: %w", err))
	}
	if len(held.Users) == 0 {
		return found
	}
	return held.Users
}

// key returns a certificate's private key in PEM, or "" if it is lost.
func (p *pass) key(cert servedCertificate, id, found string) (string, error) {
	fits := func(text string) bool {
		key, err := pki.ParseKey(text)
		return err == nil && pki.KeyID(key.Public()) == id
	}
	switch {
	case found != "" && (p.untouched || fits(found)):
		return found, nil
	case cert.source == fromRelation:
		key, err := p.keyring.Find(id)
		if key == nil {
			return "", err
		}
		return pki.EncodeKey(key)
	case p.judged != nil && fits(p.judged.Key):
		return p.judged.Key, nil
	}
	held, err := vault.Held(p.hook)
	if !fits(held.Key) {
		return "", err
	}
	return held.Key, nil
}

func (p *pass) placeholder(found traefikcfg.Certificate) traefikcfg.Certificate {
	if p.untouched {
		return found
	}
	if _, err := pki.ParsePair(found.Chain, found.Key); err == nil {
		return found
	}
	chain, key, err := pki.SelfSigned("holdfast-placeholder", p.now)
	if err != nil {
		return traefikcfg.Certificate{} // Traefik makes its own, only more slowly
	}
	return traefikcfg.Certificate{Chain: chain, Key: key}
}
