package hooks_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/hooks"
)

type env map[string]string

func (e env) get(name string) string {
	if value, ok := e[name]; ok || name != "JUJU_UNIT_NAME" {
		return value
	}
	return "edge/0"
}

func TestEvent(t *testing.T) {
	for path, tc := range map[string]struct {
		env  env
		want hooks.Event
	}{
		"hooks/install":                  {env{}, hooks.Event{Kind: hooks.Install}},
		"hooks/yet-to-come":              {env{}, hooks.Event{Kind: "yet-to-come"}},
		"hooks/my-data-storage-attached": {env{}, hooks.Event{Kind: hooks.StorageAttached}},
		"actions/db-relation-changed":    {env{}, hooks.Event{Kind: hooks.Action}},
		"hooks/secret-remove": {
			env{"JUJU_SECRET_ID": "secret:x", "JUJU_SECRET_LABEL": "tls"},
			hooks.Event{Kind: hooks.SecretRemove, SecretID: "secret:x", SecretLabel: "tls"},
		},
		"hooks/web-pebble-custom-notice": {
			env{"JUJU_WORKLOAD_NAME": "web", "JUJU_NOTICE_KEY": "example.test/poke"},
			hooks.Event{Kind: hooks.PebbleCustomNotice, Container: "web", NoticeKey: "example.test/poke"},
		},
		"hooks/web-pebble-check-failed": {
			env{"JUJU_WORKLOAD_NAME": "web"}, hooks.Event{Kind: hooks.PebbleCheckFailed, Container: "web"},
		},
		"hooks/a-relation-joined-relation-departed": {
			env{
				"JUJU_RELATION_ID": "a-relation-joined:12", "JUJU_REMOTE_APP": "shop",
				"JUJU_REMOTE_UNIT": "shop/1", "JUJU_DEPARTING_UNIT": "edge/0",
			},
			hooks.Event{
				Kind: hooks.RelationDeparted, Relation: hooks.Relation{Endpoint: "a-relation-joined", ID: 12},
				RemoteApp: "shop", RemoteUnit: "shop/1", DepartingUnit: "edge/0",
			},
		},
	} {
		tc.env["JUJU_DISPATCH_PATH"] = path
		_, tc.want.Name, _ = strings.Cut(path, "/")
		h, err := hooks.New(tc.env.get, nil)
		require.NoError(t, err, path)
		assert.Equal(t, tc.want, h.Event)
	}
}

func TestEnvironmentThatIsNotJujus(t *testing.T) {
	for want, e := range map[string]env{
		`JUJU_DISPATCH_PATH is ""`:       {},
		`JUJU_DISPATCH_PATH is "hooks/"`: {"JUJU_DISPATCH_PATH": "hooks/"},
		`JUJU_UNIT_NAME is not set`:      {"JUJU_DISPATCH_PATH": "hooks/start", "JUJU_UNIT_NAME": ""},
		`relation id is "db"`:            {"JUJU_DISPATCH_PATH": "hooks/db-relation-joined", "JUJU_RELATION_ID": "db"},
	} {
		_, err := hooks.New(e.get, nil)
		assert.ErrorContains(t, err, want)
	}
}

func FuzzEvent(f *testing.F) {
	f.Add("hooks/db-relation-changed", "db:3")
	f.Add("hooks/db-relation-broken", "db:+03")
	f.Add("hooks/relation-created", ":")
	f.Add("actions/resync", "")
	f.Add("hooks//", "a:b:1")
	f.Fuzz(func(t *testing.T, path, id string) {
		e := env{"JUJU_DISPATCH_PATH": path, "JUJU_RELATION_ID": id}
		h, err := hooks.New(e.get, nil)
		if err != nil {
			require.Nil(t, h)
			return
		}
		event := h.Event
		require.Contains(t, []string{"hooks/" + event.Name, "actions/" + event.Name}, path)
		require.True(t, event.Kind == hooks.Action || strings.HasSuffix(event.Name, string(event.Kind)))
		if !event.Kind.IsRelation() {
			require.Zero(t, event.Relation)
			return
		}
		e["JUJU_RELATION_ID"] = event.Relation.String()
		again, err := hooks.New(e.get, nil)
		require.NoError(t, err)
		require.Equal(t, event, again.Event)
	})
}
