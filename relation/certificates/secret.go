package certificates

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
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

	// Generate makes the key. By default that is an RSA key of 2048 bits.
	Generate func() (crypto.Signer, error)
	// Format lays out the secret. By default the field "private-key" has one key in PEM.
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
	// Encode returns the content to store so that the secret has key, or nil if the
	// present content will do. content is nil if there is no secret yet.
	Encode(content map[string]string, key crypto.Signer) (map[string]string, error)
}

// oneKey is the default [KeyFormat].
type oneKey struct{}

const keyField = "private-key"

func (oneKey) Decode(content map[string]string) ([]crypto.Signer, error) {
	key, err := pki.ParseKey(content[keyField])
	if err != nil {
		return nil, err
	}
	return []crypto.Signer{key}, nil
}

func (f oneKey) Encode(content map[string]string, key crypto.Signer) (map[string]string, error) {
	stored, _ := f.Decode(content) // There is no key in a secret that is yet to be made.
	if withID(stored, pki.KeyID(key.Public())) != nil {
		return nil, nil
	}
	text, err := pki.EncodeKey(key)
	return map[string]string{keyField: text}, err
}

func (k *SecretKeyring) format() KeyFormat {
	if k.Format == nil {
		return oneKey{}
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
		keys, _ := oneKey{}.Decode(content) // Another charm's secret need not have a key.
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

// PEM returns the private key, to serve a [Certificate] with. It fails with
// [hooks.ErrNoSecret] until the leader has made one. Where Format or Inherit may give
// several keys, use [SecretKeyring.Find].
func (k *SecretKeyring) PEM() (string, error) {
	keys, err := k.inUse()
	if err != nil {
		return "", err
	}
	return pki.EncodeKey(keys[0])
}

// Find returns the key with an [Issued.KeyID], or nil.
func (k *SecretKeyring) Find(id string) (crypto.Signer, error) {
	keys, err := k.ownKeys()
	if err == nil && withID(keys, id) == nil {
		keys, err = k.inheritedKeys()
	}
	return withID(keys, id), err
}

// Holds implements [Keyring].
func (k *SecretKeyring) Holds(public crypto.PublicKey) (bool, error) {
	keys, err := k.inUse()
	return withID(keys, pki.KeyID(public)) != nil, err
}

// Signer implements [Keyring]. The key is in the application's secret when it returns.
func (k *SecretKeyring) Signer(current crypto.PublicKey) (crypto.Signer, error) {
	key, err := k.choose(current)
	if err != nil {
		return nil, err
	}
	content, err := k.format().Encode(k.content, key)
	if err != nil {
		return nil, fmt.Errorf("cannot encode the private key: %w", err)
	}
	if content == nil {
		return key, nil
	}
	err = k.Hook.SetAppSecret(k.Label, content)
	if err != nil {
		return nil, err
	}
	k.content, k.own = content, append([]crypto.Signer{key}, k.own...)
	return key, nil
}

// choose returns the private half of current, or else the first key in use, or else a new key.
func (k *SecretKeyring) choose(current crypto.PublicKey) (crypto.Signer, error) {
	if current != nil {
		key, err := k.Find(pki.KeyID(current))
		if key != nil || err != nil {
			return key, err
		}
	}
	keys, err := k.inUse()
	if err == nil {
		return keys[0], nil
	}
	if !errors.Is(err, hooks.ErrNoSecret) {
		return nil, err
	}
	generate := k.Generate
	if generate == nil {
		generate = func() (crypto.Signer, error) { return rsa.GenerateKey(rand.Reader, 2048) }
	}
	key, err := generate()
	if err != nil {
		return nil, fmt.Errorf("cannot make a private key: %w", err)
	}
	return key, nil
}
