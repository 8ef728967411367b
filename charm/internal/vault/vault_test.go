package vault_test

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/rsa"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/charm/internal/options"
	"github.com/holdfast-ingress/holdfast/charm/internal/vault"
	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/pki"
	"github.com/holdfast-ingress/holdfast/relation/certificates"
)

const leader, follower = 0, 1

// deploy returns an application of two units, and a way to run a function as a hook of either.
func deploy(t *testing.T) (*harness.App, func(unit int, hook func(*hooks.Hook))) {
	m := harness.NewModel(t, "lab")
	var next func(*hooks.Hook)
	app := m.Deploy("edge", func(h *hooks.Hook) error {
		if h.Event.Kind == hooks.UpdateStatus {
			next(h)
		}
		return nil
	}, harness.Units(2))
	app.Elect(leader)
	m.Settle()
	return app, func(unit int, hook func(*hooks.Hook)) {
		ran := false
		next = func(h *hooks.Hook) { hook(h); ran = true }
		app.Unit(unit).UpdateStatus()
		m.Settle()
		require.True(t, ran)
	}
}

func keyring(h *hooks.Hook) *certificates.SecretKeyring {
	ring := vault.Keyring(h, certificates.KeyType.Generate)
	vault.Name(ring, "gw.test")
	return ring
}

// pair returns a new key of the kind that traefik-k8s has, and the same in PEM.
func pair(t *testing.T) (crypto.Signer, string) {
	key, err := certificates.RSA.Generate()
	require.NoError(t, err)
	text, err := pki.EncodeKey(key)
	require.NoError(t, err)
	return key, strings.TrimSpace(text)
}

func TestHeldSecretsWithNoSerialOpenWhole(t *testing.T) {
	_, in := deploy(t)
	in(leader, func(h *hooks.Hook) {
		require.NoError(t, h.SetAppSecret("holdfast-options", map[string]string{"format": "1", "users": "a:hash", "private-key": "key"}))
	})
	in(follower, func(h *hooks.Hook) {
		held, err := vault.Held(h)
		require.NoError(t, err)
		assert.Equal(t, options.Secrets{Users: []string{"a:hash"}, Key: "key"}, held)
	})
}

func TestEveryStoredKeyOpensAndTheSecretIsLeftAsItIs(t *testing.T) {
	_, in := deploy(t)
	own, ownPEM := pair(t)
	option, optionPEM := pair(t)
	keys, err := json.Marshal(map[string]string{"a.test": ownPEM, "gw.test": ownPEM, "local-config": optionPEM})
	require.NoError(t, err)
	stored := map[string]string{"private-keys": string(keys)}
	in(leader, func(h *hooks.Hook) { require.NoError(t, h.SetAppSecret("tls-key", stored)) })
	in(leader, func(h *hooks.Hook) {
		ring := keyring(h)
		for key, want := range map[crypto.Signer]bool{own: true, option: false} {
			holds, err := ring.Holds(key.Public())
			require.NoError(t, err)
			assert.Equal(t, want, holds)
		}
		signer, err := ring.Signer(own.Public(), certificates.ECDSA)
		require.NoError(t, err)
		assert.Equal(t, own.Public(), signer.Public())
	})
	in(follower, func(h *hooks.Hook) {
		content, err := h.OwnSecret("tls-key")
		require.NoError(t, err)
		assert.Equal(t, stored, content)
	})
}

func TestAnInheritedKeyIsStoredUnderTheCertificatesName(t *testing.T) {
	_, in := deploy(t)
	key, text := pair(t)
	in(leader, func(h *hooks.Hook) {
		require.NoError(t, h.SetAppSecret("cert-handler-private-vault", map[string]string{"private-key": text}))
	})
	in(leader, func(h *hooks.Hook) {
		signer, err := keyring(h).Signer(nil, certificates.ECDSA)
		require.NoError(t, err)
		assert.Equal(t, key.Public(), signer.Public())
	})
	in(follower, func(h *hooks.Hook) {
		content, err := h.OwnSecret("tls-key")
		require.NoError(t, err)
		assert.JSONEq(t, fmt.Sprintf(`{"gw.test": %q}`, text), content["private-keys"])
	})
}

func TestHeldSecretsReachEveryUnitAndCanBeEmptied(t *testing.T) {
	app, in := deploy(t)
	for _, secrets := range []options.Secrets{{Users: []string{"a:hash", "b:hash"}, Key: "key", Serial: 1}, {Users: []string{}, Serial: 2}} {
		in(leader, func(h *hooks.Hook) {
			held, err := vault.Held(h)
			require.NoError(t, err)
			require.NoError(t, vault.Hold(h, held, secrets))
		})
		in(follower, func(h *hooks.Hook) {
			held, err := vault.Held(h)
			require.NoError(t, err)
			assert.Equal(t, secrets, held)
			assert.NoError(t, vault.Hold(h, held, secrets), "what is held already is not written")
			assert.ErrorIs(t, vault.Hold(h, held, options.Secrets{Key: "other"}), hooks.ErrNotLeader)
		})
	}
	assert.Empty(t, app.Unit(leader).State())
}

func TestAKeyIsMadeOnceAndEveryUnitFindsIt(t *testing.T) {
	_, in := deploy(t)
	var key crypto.Signer
	in(leader, func(h *hooks.Hook) {
		ring := keyring(h)
		var err error
		key, err = ring.Signer(nil, certificates.ECDSA)
		require.NoError(t, err)
		again, err := ring.Signer(nil, certificates.ECDSA)
		require.NoError(t, err)
		assert.Equal(t, key, again)
	})
	stranger, err := certificates.ECDSA.Generate()
	require.NoError(t, err)
	in(follower, func(h *hooks.Hook) {
		ring := keyring(h)
		for candidate, ours := range map[crypto.Signer]bool{key: true, stranger: false} {
			found, err := ring.PEM(pki.KeyID(candidate.Public()))
			require.NoError(t, err)
			holds, err := ring.Holds(candidate.Public())
			require.NoError(t, err)
			assert.Equal(t, []bool{ours, ours}, []bool{found != "", holds})
		}
		again, err := ring.Signer(nil, certificates.ECDSA)
		require.NoError(t, err)
		assert.Equal(t, key.Public(), again.Public())
	})
}

func TestASecretThatCannotBeReadIsNotTakenForNone(t *testing.T) {
	app, in := deploy(t)
	app.Unit(leader).FailTool("update-status", "secret-get", "the backend is away")
	in(leader, func(h *hooks.Hook) {
		_, err := keyring(h).Signer(nil, certificates.ECDSA)
		assert.ErrorContains(t, err, "the backend is away", "a new key would replace the stored one")
	})
	app.Unit(leader).FailTool("update-status", "secret-get", "the backend is away")
	in(leader, func(h *hooks.Hook) {
		_, err := vault.Held(h)
		assert.ErrorContains(t, err, "the backend is away")
	})
}

func TestAKeyThatCannotBeStoredSignsNothing(t *testing.T) {
	app, in := deploy(t)
	app.Unit(leader).FailTool("update-status", "secret-add", "the backend is away")
	in(leader, func(h *hooks.Hook) {
		key, err := keyring(h).Signer(nil, certificates.ECDSA)
		assert.ErrorContains(t, err, "the backend is away")
		assert.Nil(t, key)
	})
}

func TestOfSeveralStoredKeysTheOneThatIsAskedWithGoesOn(t *testing.T) {
	_, in := deploy(t)
	own, ownPEM := pair(t)
	other, otherPEM := pair(t)
	in(leader, func(h *hooks.Hook) {
		require.NoError(t, h.SetAppSecret("tls-key", map[string]string{"private-keys": fmt.Sprintf(`{"a.test": %q, "gw.test": %q}`, otherPEM, ownPEM)}))
	})
	for _, current := range []crypto.PublicKey{own.Public(), nil} {
		in(leader, func(h *hooks.Hook) {
			ring := keyring(h)
			signer, err := ring.Signer(current, certificates.ECDSA)
			require.NoError(t, err)
			assert.Equal(t, own.Public(), signer.Public())
			holds, err := ring.Holds(other.Public())
			require.NoError(t, err)
			assert.True(t, holds)
		})
	}
}

func TestThePythonCharmFindsAnRSAKeyBesideOurs(t *testing.T) {
	_, in := deploy(t)
	in(leader, func(h *hooks.Hook) {
		key, err := keyring(h).Signer(nil, certificates.ECDSA)
		require.NoError(t, err)
		assert.IsType(t, &ecdsa.PrivateKey{}, key)
	})
	in(follower, func(h *hooks.Hook) {
		content, err := h.OwnSecret("tls-key")
		require.NoError(t, err)
		var byName map[string]string
		require.NoError(t, json.Unmarshal([]byte(content["private-keys"]), &byName))
		spare, err := pki.ParseKey(byName["gw.test"])
		require.NoError(t, err)
		assert.IsType(t, &rsa.PrivateKey{}, spare)
	})
}
