package pack

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/juju/charm/v12"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// storeCharm stands for a charm from Charmhub, of which only endpoints matter.
type storeCharm struct {
	charm.Charm
	provides, requires map[string]string // endpoint to interface
}

func (c storeCharm) Config() *charm.Config { return charm.NewConfig() }

func (c storeCharm) Meta() *charm.Meta {
	side := func(role charm.RelationRole, interfaces map[string]string) map[string]charm.Relation {
		relations := map[string]charm.Relation{}
		for name, iface := range interfaces {
			relations[name] = charm.Relation{Name: name, Role: role, Interface: iface, Scope: charm.ScopeGlobal}
		}
		return relations
	}
	return &charm.Meta{Provides: side(charm.RoleProvider, c.provides), Requires: side(charm.RoleRequirer, c.requires)}
}

func TestTheBundleFitsOurMetadata(t *testing.T) {
	const dir = "docs/bundles"
	source, err := charm.LocalBundleDataSource(filepath.Join(repository, dir, "cos.yaml"))
	require.NoError(t, err)
	require.NoError(t, source.Parts()[0].UnmarshallError, "unknown keys")
	bundle, err := charm.ReadAndMergeBundleData(source)
	require.NoError(t, err)

	ours, app := holdfast(t, "holdfast"), bundle.Applications["holdfast"]
	assert.True(t, app.RequiresTrust)
	for name := range ours.Meta().Resources {
		assert.Contains(t, app.Resources, name, "a local charm has no default image")
	}
	root, err := filepath.Abs(repository)
	require.NoError(t, err)
	assert.Equal(t, filepath.Join(root, "dist/holdfast_amd64.charm"), app.Charm)

	// The verifier wants the file to exist, and it may not have been packed.
	app.Charm = filepath.Join(t.TempDir(), "holdfast.charm")
	require.NoError(t, os.WriteFile(app.Charm, nil, 0o644))
	type endpoints = map[string]string
	assert.NoError(t, bundle.VerifyWithCharms(nil, nil, nil, map[string]charm.Charm{
		app.Charm: ours,
		"self-signed-certificates": storeCharm{
			provides: endpoints{"certificates": "tls-certificates", "send-ca-cert": "certificate_transfer"},
		},
		"prometheus-k8s": storeCharm{
			provides: endpoints{"grafana-source": "grafana_datasource"},
			requires: endpoints{"metrics-endpoint": "prometheus_scrape", "alertmanager": "alertmanager_dispatch"},
		},
		"alertmanager-k8s": storeCharm{
			provides: endpoints{"alerting": "alertmanager_dispatch"},
		},
		"loki-k8s": storeCharm{
			provides: endpoints{"logging": "loki_push_api", "grafana-source": "grafana_datasource"},
		},
		"grafana-k8s": storeCharm{
			requires: endpoints{
				"grafana-dashboard": "grafana_dashboard",
				"grafana-source":    "grafana_datasource",
				"ingress":           "traefik_route",
			},
		},
	}))
}
