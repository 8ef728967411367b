package certificates

import (
	"crypto"
	"errors"
	"fmt"
	"slices"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/pki"
)

// A SecretKeyring is a [Keyring] in a secret of the application's. The leader makes the
// key for its first request. Make a new SecretKeyring in each hook: it reads each secret
// at most once, and only when it must.
type SecretKeyring struct {
	Hook  *hooks.Hook
	Label string // of the secret
	// PerUnit gives each unit a secret of its own. A [Set] then has each ask for its own certificates.
	PerUnit bool

	// Generate makes a key. The default is [KeyType.Generate].
	Generate func(KeyType) (crypto.Signer, error)
	// Format lays out the secret. By default the field "private-key" has the keys in PEM.
	Format KeyFormat
	// Inherit has the labels of secrets in which an earlier charm may have left a key, in
	// the default format. The leader copies such a key instead of making one.
	Inherit []string

	read      bool
	content   map[string]string
	own       []crypto.Signer
	inherited []crypto.Signer // nil until read
}

// A KeyFormat is how the content of a secret holds private keys.
type KeyFormat interface {
	// Decode returns the keys. New requests are made with the first.
	Decode(content map[string]string) ([]crypto.Signer, error)
	// Encode returns the content to store so that the secret has these keys, in this order,
	// or nil if the present content will do. content is nil if there is no secret yet.
	Encode(content map[string]string, keys []crypto.Signer) (map[string]string, error)
}

// pemKeys is the default [KeyFormat].
type pemKeys struct{}

const keyField = "private-key"

func (pemKeys) Decode(content map[string]string) ([]crypto.Signer, error) {
	return pki.ParseKeys(content[keyField])
}

func (pemKeys) Encode(content map[string]string, keys []crypto.Signer) (map[string]string, error) {
	text, err := pki.EncodeKeys(keys)
	if err != nil || text == content[keyField] {
		return nil, err
	}
	return map[string]string{keyField: text}, nil
}

func (k *SecretKeyring) format() KeyFormat {
	if k.Format == nil {
		return pemKeys{}
	}
	return k.Format
}

// ownKeys returns the keys in the application's secret.
func (k *SecretKeyring) ownKeys() ([]crypto.Signer, error) {
	if k.read {
		return k.own, nil
	}
	content, err := k.Hook.OwnSecret(k.Label)
	if err == nil {
		k.content = content
		k.own, err = k.format().Decode(content)
	}
	if err != nil && !errors.Is(err, hooks.ErrNoSecret) {
		return nil, fmt.Errorf("cannot read the key in secret %q: %w", k.Label, err)
	}
	k.read = true
	return k.own, nil
}

// inheritedKeys returns the keys in the secrets of Inherit.
func (k *SecretKeyring) inheritedKeys() ([]crypto.Signer, error) {
	if k.inherited != nil {
		return k.inherited, nil
	}
	inherited := []crypto.Signer{}
	for _, label := range k.Inherit {
		content, err := k.Hook.OwnSecret(label)
		if err != nil && !errors.Is(err, hooks.ErrNoSecret) {
			return nil, fmt.Errorf("cannot read the key in secret %q: %w", label, err)
		}
		keys, _ := pemKeys{}.Decode(content) // Another charm's secret need not have a key.
		inherited = append(inherited, keys...)
	}
	k.inherited = inherited
	return inherited, nil
}

// inUse returns the keys that certificates may be for, of which there is at least one. Once
// the application has a key, a unit's inherited key no longer counts, so that all units
// serve the same certificate.
func (k *SecretKeyring) inUse() ([]crypto.Signer, error) {
	keys, err := k.ownKeys()
	if err == nil && len(keys) == 0 {
		keys, err = k.inheritedKeys()
	}
	if err == nil && len(keys) == 0 {
		err = fmt.Errorf("the leader has yet to store the private key: %w", hooks.ErrNoSecret)
	}
	return keys, err
}

func withID(keys []crypto.Signer, id string) crypto.Signer {
	i := slices.IndexFunc(keys, func(key crypto.Signer) bool { return pki.KeyID(key.Public()) == id })
	if i < 0 {
		return nil
	}
	return keys[i]
}

// PEM returns the private key to serve a certificate with, given its [Issued.KeyID]. It
// returns "" if the key has been lost.
func (k *SecretKeyring) PEM(id string) (string, error) {
	key, err := k.find(id)
	if key == nil {
		return "", err
	}
	return pki.EncodeKey(key)
}

// find returns the key with an ID, or nil.
func (k *SecretKeyring) find(id string) (crypto.Signer, error) {
	keys, err := k.ownKeys()
	if err == nil && withID(keys, id) == nil {
		keys, err = k.inheritedKeys()
	}
	return withID(keys, id), err
}

// Holds implements [Keyring].
func (k *SecretKeyring) Holds(public crypto.PublicKey) (bool, error) {
	keys, err := k.inUse()
	if k.PerUnit && errors.Is(err, hooks.ErrNoSecret) {
		return false, nil // Nobody else is going to store a key.
	}
	return withID(keys, pki.KeyID(public)) != nil, err
}

// Signer implements [Keyring]. The key is in the application's secret when it returns.
func (k *SecretKeyring) Signer(current crypto.PublicKey, kind KeyType) (crypto.Signer, error) {
	keys, err := k.inUse()
	if errors.Is(err, hooks.ErrNoSecret) {
		return k.Replace(kind, nil)
	}
	if err != nil {
		return nil, err
	}
	key := keys[0]
	if current != nil {
		found, err := k.find(pki.KeyID(current))
		if err != nil {
			return nil, err
		}
		if found != nil {
			key = found
		}
	}
	return k.store(key, k.own)
}

// Replace implements [Keyring].
func (k *SecretKeyring) Replace(kind KeyType, keep []string) (crypto.Signer, error) {
	generate := k.Generate
	if generate == nil {
		generate = KeyType.Generate
	}
	key, err := generate(kind)
	if err != nil {
		return nil, fmt.Errorf("cannot make a private key: %w", err)
	}
	var others []crypto.Signer
	for _, id := range keep {
		kept, err := k.find(id)
		if err != nil {
			return nil, err
		}
		if kept != nil {
			others = append(others, kept)
		}
	}
	return k.store(key, others)
}

// store has the secret hold a key for new requests, and others. It returns that key.
func (k *SecretKeyring) store(key crypto.Signer, others []crypto.Signer) (crypto.Signer, error) {
	keys := []crypto.Signer{key}
	for _, other := range others {
		if withID(keys, pki.KeyID(other.Public())) == nil {
			keys = append(keys, other)
		}
	}
	content, err := k.format().Encode(k.content, keys)
	if err != nil {
		return nil, fmt.Errorf("cannot encode the private key: %w", err)
	}
	if content == nil {
		return key, nil
	}
	write := k.Hook.SetAppSecret
	if k.PerUnit {
		write = k.Hook.SetUnitSecret
	}
	if err := write(k.Label, content); err != nil {
		return nil, err
	}
	k.content, k.own = content, keys
	return key, nil
}
