package hooks_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
)

// lab is a settled model whose charm runs, as an action, whatever a test gives to do.
type lab struct {
	*harness.Model
	t      *testing.T
	shop   *harness.App
	act    func(*hooks.Hook)
	events map[hooks.Kind]hooks.Event // the last of each kind
}

func newLab(t *testing.T, options ...harness.ModelOption) *lab {
	t.Helper()
	dir := t.TempDir()
	for name, text := range map[string]string{
		"actions.yaml": "act: {description: Act., params: {days: {type: integer}}}",
		"metadata.yaml": `{name: shop, summary: A shop., description: A shop., assumes: [k8s-api], provides: {db: {interface: db}},
			storage: {data: {type: filesystem}}, resources: {stock: {type: file, filename: stock.csv}}}`,
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	l := &lab{Model: harness.NewModel(t, "lab", options...), t: t, events: map[hooks.Kind]hooks.Event{}}
	l.shop = l.Deploy("shop", l.charm, harness.CharmDir(dir))
	l.Settle()
	return l
}

func (l *lab) charm(h *hooks.Hook) error {
	if l.events[h.Event.Kind] = h.Event; h.Event.Kind == hooks.Action {
		l.act(h)
	}
	return nil
}

func (l *lab) do(app *harness.App, act func(*hooks.Hook)) {
	l.t.Helper()
	l.act = act
	require.NoError(l.t, app.Unit(0).RunAction("act", nil).Err)
	l.Settle()
}

// must returns the result of a call that the test relies on.
func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

func TestPortsOpenAndClose(t *testing.T) {
	l := newLab(t)
	l.do(l.shop, func(h *hooks.Hook) {
		require.NoError(t, errors.Join(h.OpenPort("8080/tcp"), h.OpenPort("53/udp"), h.ClosePort("53/udp")))
		assert.Equal(t, []string{"8080/tcp"}, must(h.OpenedPorts()))
	})
	assert.Equal(t, []string{"8080/tcp"}, l.shop.Unit(0).Ports())
}

func TestAnOldRevisionOfASecretIsRemoved(t *testing.T) {
	l := newLab(t)
	for _, key := range []string{"one", "two"} {
		l.do(l.shop, func(h *hooks.Hook) { require.NoError(t, h.SetAppSecret("tls", map[string]string{"key": key})) })
	}
	secret, event := l.shop.Secret("tls"), l.events[hooks.SecretRemove]
	l.do(l.shop, func(h *hooks.Hook) {
		want := hooks.SecretInfo{URI: secret.URI(), Label: "tls", Owner: "application", Revision: 2}
		assert.Equal(t, want, must(h.SecretInfo(event.SecretID)))
		assert.Equal(t, []string{secret.URI()}, must(h.OwnSecrets()))
		require.ErrorContains(t, h.RemoveSecretRevision(event.SecretID, 0), "count from 1")
		require.NoError(t, h.RemoveSecretRevision(event.SecretID, event.SecretRevision))
	})
	assert.Equal(t, []int{2}, secret.Revisions())
}

func TestASecretIsGrantedOverARelation(t *testing.T) {
	l := newLab(t)
	client := l.Deploy("client", l.charm)
	rel := hooks.Relation{Endpoint: "db", ID: l.Relate("shop:db", "client:db").ID()}
	l.Settle()
	uri := l.shop.AddSecret("login", map[string]string{"password": "sesame"}).URI()
	read := func() (err error) {
		l.do(client, func(h *hooks.Hook) { _, err = h.Secret(uri) })
		return err
	}
	require.ErrorIs(t, read(), hooks.ErrNoSecret)
	l.do(l.shop, func(h *hooks.Hook) { require.NoError(t, h.GrantSecret(uri, rel)) })
	require.NoError(t, read())
	l.do(l.shop, func(h *hooks.Hook) { require.NoError(t, h.RevokeSecret(uri, rel)) })
	require.ErrorIs(t, read(), hooks.ErrNoSecret)

	l.do(l.shop, func(h *hooks.Hook) { require.NoError(t, h.GrantSecret(uri, rel)) })
	l.shop.Relations("db")[0].Remove()
	l.Settle()
	require.ErrorIs(t, read(), hooks.ErrNoSecret, "a grant ends with its relation")
}

func TestAnActionsParametersAreHeldToTheirTags(t *testing.T) {
	l := newLab(t)
	var good struct {
		Days int `json:"days" validate:"min=1"`
	}
	var misspelt struct {
		Days int `json:"days" validate:"mni=1"`
	}
	l.act = func(h *hooks.Hook) {
		assert.EqualError(t, h.ActionParams(&good), `cannot use the action's parameters: days: expected at least 1, got "-3"`)
		assert.ErrorContains(t, h.ActionParams(&misspelt), `bad validate tag "mni=1"`)
	}
	l.shop.Unit(0).RunAction("act", harness.Params{"days": -3})
	l.act = func(h *hooks.Hook) { assert.NoError(t, h.ActionParams(&good)) }
	l.shop.Unit(0).RunAction("act", harness.Params{"days": 3})
	assert.Equal(t, 3, good.Days)
}

func TestStorageOutlivesThePod(t *testing.T) {
	l := newLab(t)
	file := func(h *hooks.Hook) string {
		ids := must(h.Storage("data"))
		require.Equal(t, []string{l.events[hooks.StorageAttached].StorageID}, ids)
		return filepath.Join(must(h.StorageDir(ids[0])), "orders")
	}
	l.do(l.shop, func(h *hooks.Hook) { require.NoError(t, os.WriteFile(file(h), []byte("7"), 0o600)) })
	l.shop.Unit(0).Churn()
	l.Settle()
	l.do(l.shop, func(h *hooks.Hook) { assert.Equal(t, "7", string(must(os.ReadFile(file(h))))) })
}

func TestAResourceIsFetchedOnceAttached(t *testing.T) {
	l := newLab(t)
	l.do(l.shop, func(h *hooks.Hook) {
		_, err := h.Resource("stock")
		require.ErrorContains(t, err, "not found")
	})
	l.shop.Attach("stock", []byte("tea,3"))
	l.Settle()
	assert.Contains(t, l.events, hooks.UpgradeCharm)
	l.do(l.shop, func(h *hooks.Hook) { assert.Equal(t, "tea,3", string(must(os.ReadFile(must(h.Resource("stock")))))) })
}

func TestWhatAHookKnowsOfItsSurroundings(t *testing.T) {
	l := newLab(t, harness.JujuVersion("4.0.10"))
	l.Deploy("client", nil)
	rel := hooks.Relation{Endpoint: "db", ID: l.Relate("shop:db", "client:db").ID()}
	l.shop.Unit(0).SetEnv("JUJU_CHARM_NO_PROXY", "lab.test")
	l.Settle()
	l.do(l.shop, func(h *hooks.Hook) {
		assert.Equal(t, "4.0.10", h.JujuVersion)
		assert.Equal(t, "lab.test", h.Getenv("JUJU_CHARM_NO_PROXY"))
		assert.Equal(t, l.UUID(), must(h.RemoteModel(rel)))
		network := must(h.Network("db"))
		assert.Equal(t, l.shop.Unit(0).Address(), network.Interfaces[0].Addresses[0].Value)
		assert.NotEmpty(t, network.Ingress)
		assert.NotEmpty(t, network.Egress)
		assert.Equal(t, network, must(h.RelationNetwork(rel)))
		require.NoError(t, h.SetStatus(hooks.Waiting("for tea")))
		assert.Equal(t, hooks.Waiting("for tea"), must(h.Status()))
		require.NoError(t, h.LogAction("halfway"))
	})
	assert.Contains(t, l.shop.Unit(0).Logs(), harness.LogEntry{Level: hooks.LevelInfo, Message: "halfway"})
}

func TestAToolThatIsNotWrapped(t *testing.T) {
	l := newLab(t)
	l.shop.FakeTool("unit-get", func(call harness.Call) (string, error) { return "your " + call.Args[0], nil })
	l.do(l.shop, func(h *hooks.Hook) {
		assert.Equal(t, "your public-address", string(must(h.Run("unit-get", "public-address"))))
		assert.Empty(t, must(h.State()))
		must(h.Run("state-set", "a=1"))
		assert.Equal(t, map[string]string{"a": "1"}, must(h.State()))
	})
}

func TestCombine(t *testing.T) {
	assert.Equal(t, hooks.Active(""), hooks.Combine(hooks.Status{}))
	assert.Equal(t, hooks.Active("a; b"), hooks.Combine(hooks.Active("a"), hooks.Active(""), hooks.Active("b")))
	assert.Equal(t, hooks.Blocked("port; db"),
		hooks.Combine(hooks.Active("fine"), hooks.Waiting("db"), hooks.Blocked("port"), hooks.Waiting("db")))
}
