// Package vault keeps private keys and password hashes in Juju secrets.
package vault

import (
	"cmp"
	"crypto"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/charm/internal/upgrade"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/pki"
)

// The key of the certificates relation is kept where and how traefik-k8s keeps
// it, so that either charm finds it after a refresh: a JSON map of names to keys.
const (
	keyLabel = "tls-key"
	keyField = "private-keys"
	// optionEntry is the Python charm's copy of the tls-key option.
	optionEntry = "local-config"
)

var errNoKey = errors.New("the leader has yet to store the private key")

// Keyring is the key of the certificates relation. It reads each secret at most
// once, and only when it must.
type Keyring struct {
	Hook     *hooks.Hook
	Generate func() (crypto.Signer, error)

	stored map[string]crypto.Signer // what keyLabel holds, by name; nil until read
	older  []crypto.Signer          // what older charms left; nil until read
	chosen crypto.Signer            // by Signer
}

func (k *Keyring) current() ([]crypto.Signer, error) {
	if k.stored == nil {
		content, err := k.Hook.OwnSecret(keyLabel)
		if err != nil && !errors.Is(err, hooks.ErrNoSecret) {
			return nil, err
		}
		var texts map[string]string
		_ = json.Unmarshal([]byte(content[keyField]), &texts) // a damaged secret holds no key
		k.stored = map[string]crypto.Signer{}
		for name, text := range texts {
			if key, err := pki.ParseKey(text); err == nil && name != optionEntry {
				k.stored[name] = key
			}
		}
	}
	var keys []crypto.Signer
	for _, name := range slices.Sorted(maps.Keys(k.stored)) {
		keys = append(keys, k.stored[name])
	}
	return keys, nil
}

// all adds the keys under each label that a revision of traefik-k8s has used.
func (k *Keyring) all() ([]crypto.Signer, error) {
	keys, err := k.current()
	if err != nil || k.older != nil {
		return append(keys, k.older...), err
	}
	older := []crypto.Signer{}
	for _, label := range upgrade.KeyLabels(k.Hook.Unit) {
		content, err := k.Hook.OwnSecret(label)
		if err != nil && !errors.Is(err, hooks.ErrNoSecret) {
			return nil, err
		}
		if key, err := pki.ParseKey(content["private-key"]); err == nil {
			older = append(older, key)
		}
	}
	k.older = older
	return append(keys, older...), nil
}

func withID(keys []crypto.Signer, id string) crypto.Signer {
	for _, key := range keys {
		if pki.KeyID(key.Public()) == id {
			return key
		}
	}
	return nil
}

// Find returns the key with an ID, or nil.
func (k *Keyring) Find(id string) (crypto.Signer, error) {
	keys, err := k.current()
	if err == nil && withID(keys, id) == nil {
		keys, err = k.all()
	}
	return withID(keys, id), err
}

// Holds implements [certificates.Keyring]. Once the application has a key, a
// unit's older one no longer counts, so that all serve the same certificate.
func (k *Keyring) Holds(public crypto.PublicKey) (bool, error) {
	keys, err := k.current()
	if err != nil || len(keys) > 0 {
		return withID(keys, pki.KeyID(public)) != nil, err
	}
	if keys, err = k.all(); err == nil && len(keys) == 0 {
		err = errNoKey
	}
	return withID(keys, pki.KeyID(public)) != nil, err
}

// Signer implements [certificates.Keyring]. [Keyring.Save] stores the key.
func (k *Keyring) Signer(current crypto.PublicKey) (_ crypto.Signer, err error) {
	if current != nil {
		if k.chosen, err = k.Find(pki.KeyID(current)); k.chosen != nil || err != nil {
			return k.chosen, err
		}
	}
	keys, err := k.all()
	if err != nil {
		return nil, err
	}
	if k.chosen = cmp.Or(keys...); k.chosen == nil {
		k.chosen, err = k.Generate()
	}
	return k.chosen, err
}

// Save stores the key that Signer chose, if it chose one, under a name: a Python
// replica looks it up by its certificate's common name.
func (k *Keyring) Save(name string) error {
	if k.chosen == nil || k.stored[name] != nil && withID([]crypto.Signer{k.stored[name]}, pki.KeyID(k.chosen.Public())) != nil {
		return nil
	}
	text, err := pki.EncodeKey(k.chosen)
	if err != nil {
		return err
	}
	keys, err := json.Marshal(map[string]string{name: strings.TrimSpace(text)})
	if err != nil {
		return fmt.Errorf("cannot encode the private key: %w", err)
	}
	return k.Hook.SetAppSecret(keyLabel, map[string]string{keyField: string(keys)})
}
