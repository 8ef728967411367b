package vault_test

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/charm/internal/options"
	"github.com/holdfast-ingress/holdfast/charm/internal/vault"
	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/pki"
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

func newKey() (crypto.Signer, error) { return ecdsa.GenerateKey(elliptic.P256(), rand.Reader) }

func TestHeldSecretsReachEveryUnitAndCanBeEmptied(t *testing.T) {
	app, in := deploy(t)
	for _, secrets := range []options.Secrets{{Users: []string{"a:hash", "b:hash"}, Key: "key"}, {Users: []string{}}} {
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
		ring := vault.Keyring{Hook: h, Generate: newKey}
		var err error
		key, err = ring.Signer(nil)
		require.NoError(t, err)
		require.NoError(t, ring.Save("gw.test"))
	})
	stranger, err := newKey()
	require.NoError(t, err)
	in(follower, func(h *hooks.Hook) {
		ring := vault.Keyring{Hook: h, Generate: newKey}
		for candidate, ours := range map[crypto.Signer]bool{key: true, stranger: false} {
			found, err := ring.Find(pki.KeyID(candidate.Public()))
			require.NoError(t, err)
			holds, err := ring.Holds(candidate.Public())
			require.NoError(t, err)
			assert.Equal(t, []bool{ours, ours}, []bool{found != nil, holds})
		}
		again, err := ring.Signer(nil)
		require.NoError(t, err)
		assert.Equal(t, key.Public(), again.Public())
	})
}

func TestASecretThatCannotBeReadIsNotTakenForNone(t *testing.T) {
	app, in := deploy(t)
	app.Unit(leader).FailTool("update-status", "secret-get", "the backend is away")
	in(leader, func(h *hooks.Hook) {
		_, err := (&vault.Keyring{Hook: h, Generate: newKey}).Signer(nil)
		assert.ErrorContains(t, err, "the backend is away", "a new key would replace the stored one")
	})
	app.Unit(leader).FailTool("update-status", "secret-get", "the backend is away")
	in(leader, func(h *hooks.Hook) {
		_, err := vault.Held(h)
		assert.ErrorContains(t, err, "the backend is away")
	})
}
