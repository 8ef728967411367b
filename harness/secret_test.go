package harness_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
)

func TestOperatorsSecret(t *testing.T) {
	l := newLab(t)
	secret := l.AddSecret(map[string]string{"key": "one"})
	var content map[string]string
	read := func(h *hooks.Hook) (err error) { content, err = h.Secret(secret.URI()); return err }
	require.ErrorIs(t, l.do(l.edge.Unit(0), read).Err, hooks.ErrNoSecret)

	secret.Grant(l.edge)
	require.NoError(t, l.do(l.edge.Unit(0), read).Err)
	secret.Set(map[string]string{"key": "two"})
	require.True(t, l.Step())
	assert.Equal(t, "edge/0 secret-changed", lastRun(l.Model).String())
	assert.False(t, l.Step(), "a unit that never read it is not told")
	require.NoError(t, l.do(l.edge.Unit(0), read).Err)
	assert.Equal(t, "two", content["key"])

	secret.Revoke(l.edge)
	require.ErrorIs(t, l.do(l.edge.Unit(0), read).Err, hooks.ErrNoSecret)
}

func TestCharmsSecret(t *testing.T) {
	l := newLab(t)
	leader := l.edge.Leader()
	set := func(key, value string) harness.Run {
		return l.do(leader, func(h *hooks.Hook) error { return h.SetAppSecret("tls", map[string]string{key: value}) })
	}
	require.ErrorContains(t, set("k", "v").Err, `key "k" not valid`)

	leader.FailCommit("")
	require.ErrorIs(t, set("key", "one\n").Err, harness.ErrCommitFailed)
	secret := l.edge.Secret("tls")
	require.NotNil(t, secret, "secrets are not rolled back")
	assert.Empty(t, set("key", "one\n").Writes)
	assert.Equal(t, 1, secret.Revision())

	require.NoError(t, set("other", "two").Err)
	assert.Equal(t, map[string]string{"other": "two"}, secret.Content())
	assert.Equal(t, []string{"secret-remove"}, settle(l.Model, leader), "no one tracks the first revision")

	require.NoError(t, l.do(leader, func(h *hooks.Hook) error { return h.RemoveSecret(secret.URI()) }).Err)
	assert.Nil(t, l.edge.Secret("tls"))
}
