package certificates

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"errors"
	"fmt"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/pki"
)

// A SecretKeyring is a [Keyring] of one RSA key in a secret of the application's.
// The leader makes the key for its first request. Make a new one in each hook.
type SecretKeyring struct {
	Hook  *hooks.Hook
	Label string // of the secret

	key crypto.Signer
}

const keyField = "private-key"

func (k *SecretKeyring) load() error {
	if k.key != nil {
		return nil
	}
	content, err := k.Hook.OwnSecret(k.Label)
	if err == nil {
		k.key, err = pki.ParseKey(content[keyField])
	}
	if err != nil {
		return fmt.Errorf("cannot read the key in secret %q: %w", k.Label, err)
	}
	return nil
}

// PEM returns the private key, to serve a [Certificate] with. It fails with
// [hooks.ErrNoSecret] until the leader has made one.
func (k *SecretKeyring) PEM() (string, error) {
	if err := k.load(); err != nil {
		return "", err
	}
	return pki.EncodeKey(k.key)
}

// Holds implements [Keyring].
func (k *SecretKeyring) Holds(public crypto.PublicKey) (bool, error) {
	if err := k.load(); err != nil {
		return false, err
	}
	return pki.KeyID(k.key.Public()) == pki.KeyID(public), nil
}

// Signer implements [Keyring].
func (k *SecretKeyring) Signer(crypto.PublicKey) (crypto.Signer, error) {
	if err := k.load(); !errors.Is(err, hooks.ErrNoSecret) {
		return k.key, err
	}
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return nil, fmt.Errorf("cannot make a private key: %w", err)
	}
	text, err := pki.EncodeKey(key)
	if err == nil {
		err = k.Hook.SetAppSecret(k.Label, map[string]string{keyField: text})
	}
	if err != nil {
		return nil, err
	}
	k.key = key
	return key, nil
}
