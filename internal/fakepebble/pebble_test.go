package fakepebble_test

import (
	"errors"
	"io/fs"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/internal/fakepebble"
	"github.com/holdfast-ingress/holdfast/workload"
)

func shopLayer(command string) workload.Layer {
	return workload.Layer{Services: map[string]workload.Service{"shop": {Command: command, Startup: "enabled"}}}
}

func TestAPebbleInMemoryKeepsOnlyItsStorage(t *testing.T) {
	p := fakepebble.New()
	var changed []string
	p.OnChange = func(name string) { changed = append(changed, name) }
	for _, name := range []string{"/srv/b", "/srv/a", "/srv2/c", "/etc/d"} {
		require.NoError(t, p.Write(name, []byte(name)))
	}
	require.NoError(t, p.Remove("/etc"))
	assert.Equal(t, []string{"/srv/b", "/srv/a", "/srv2/c", "/etc/d", "/etc/d"}, changed)
	_, err := p.Read("/etc/d")
	require.ErrorIs(t, err, fs.ErrNotExist)
	names, err := p.List("/srv")
	require.NoError(t, err)
	assert.Equal(t, []string{"a", "b"}, names)

	require.NoError(t, errors.Join(p.AddLayer("shop", shopLayer("shop")), p.Replan()))
	p.Reset("/srv")
	assert.Equal(t, map[string][]byte{"/srv/a": []byte("/srv/a"), "/srv/b": []byte("/srv/b")}, p.Files)
	assert.False(t, p.Up("shop"))
	assert.ErrorContains(t, p.Start("shop"), "does not exist")
}

func TestAPebbleInMemoryRestartsWhatHasChanged(t *testing.T) {
	p, starts := fakepebble.New(), 0
	p.OnStart = func(string) { starts++ }
	p.Planned = shopLayer("shop tea")
	require.NoError(t, errors.Join(p.Replan(), p.Replan(), p.Start("shop")))
	assert.Equal(t, 1, starts)

	require.NoError(t, errors.Join(p.AddLayer("shop", shopLayer("shop coffee")), p.Replan()))
	assert.Equal(t, 2, starts)
	require.ErrorContains(t, p.AddLayer("shop", shopLayer("")), `must define "command"`)
	assert.Equal(t, "shop coffee", p.Planned.Services["shop"].Command)
}

func TestAPebbleThatDiesLeavesItsServicesRunning(t *testing.T) {
	p := fakepebble.New()
	p.DieAfter(2)
	require.NoError(t, errors.Join(p.AddLayer("shop", shopLayer("shop")), p.Replan()))
	require.ErrorContains(t, p.Write("/a", nil), "connection refused")
	assert.Empty(t, p.Files)
	assert.True(t, p.Up("shop"))
	p.Revive()
	assert.NoError(t, p.Write("/a", nil))
}
