package certificates_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/dev/testca"
	"github.com/holdfast-ingress/holdfast/internal/pki"
	"github.com/holdfast-ingress/holdfast/relation/certificates"
)

// withSecret runs a function in a leader's hook, once the secret "tls" has the content, if any.
func withSecret(t *testing.T, content map[string]string, use func(*certificates.SecretKeyring)) {
	m, ran := harness.NewModel(t, "lab"), false
	m.Deploy("edge", func(h *hooks.Hook) error {
		switch {
		case h.Event.Kind == hooks.Start && content != nil:
			return h.SetAppSecret("tls", content)
		case h.Event.Kind == hooks.UpdateStatus:
			use(&certificates.SecretKeyring{Hook: h, Label: "tls"})
			ran = true
		}
		return nil
	})
	m.Settle()
	m.UpdateStatus()
	m.Settle()
	require.True(t, ran)
}

func TestTheKeyInASecretIsTheOneInUse(t *testing.T) {
	key := testca.NewKey()
	text, err := pki.EncodeKey(key)
	require.NoError(t, err)
	withSecret(t, map[string]string{"private-key": text}, func(keys *certificates.SecretKeyring) {
		got, err := keys.PEM(pki.KeyID(key.Public()))
		require.NoError(t, err)
		assert.Equal(t, text, got)
		signer, err := keys.Signer(testca.NewKey().Public(), certificates.ECDSA)
		require.NoError(t, err)
		assert.Equal(t, key.Public(), signer.Public())
	})
}

func TestThereIsNoKeyUntilTheLeaderSigns(t *testing.T) {
	withSecret(t, nil, func(keys *certificates.SecretKeyring) {
		_, err := keys.Holds(testca.NewKey().Public())
		assert.ErrorIs(t, err, hooks.ErrNoSecret)
		signer, err := keys.Signer(nil, certificates.ECDSA)
		require.NoError(t, err)
		holds, err := keys.Holds(signer.Public())
		require.NoError(t, err)
		assert.True(t, holds)
	})
}

func TestADamagedKeyIsNotReplaced(t *testing.T) {
	withSecret(t, map[string]string{"private-key": "junk"}, func(keys *certificates.SecretKeyring) {
		_, err := keys.Signer(nil, certificates.ECDSA)
		assert.ErrorContains(t, err, `cannot read the key in secret "tls"`)
	})
}
