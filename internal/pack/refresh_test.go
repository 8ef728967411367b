package pack

import (
	"bytes"
	"maps"
	"reflect"
	"slices"
	"testing"

	"github.com/juju/charm/v12"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"
)

// revision is what Juju compares when one charm replaces another.
type revision struct {
	meta   *charm.Meta
	config *charm.Config
	bases  []string
}

func pythonRevision(t *testing.T) revision {
	t.Helper()
	var facts struct {
		Bases            []string
		Metadata, Config yaml.Node
	}
	decodeStrictly(t, "testdata/traefik-k8s.yaml", &facts)
	document := func(node *yaml.Node) *bytes.Reader {
		text, err := yaml.Marshal(node)
		require.NoError(t, err)
		return bytes.NewReader(text)
	}
	meta, err := charm.ReadMeta(document(&facts.Metadata))
	require.NoError(t, err)
	config, err := charm.ReadConfig(document(&facts.Config))
	require.NoError(t, err)
	return revision{meta, config, facts.Bases}
}

func ourRevision(t *testing.T, name string) revision {
	t.Helper()
	packed := holdfast(t, name)
	ours := revision{meta: packed.Meta(), config: packed.Config()}
	for _, base := range packed.Manifest().Bases {
		ours.bases = append(ours.bases, base.Channel.Track)
	}
	return ours
}

// refusals lists what would make Juju refuse a refresh from a local file, on
// any of from's bases and with every endpoint in use up to its limit.
func refusals(from, to revision) []string {
	var found []string
	refuseIf := func(refused bool, why string) {
		if refused {
			found = append(found, why)
		}
	}
	refuseIf(from.meta.Name != to.meta.Name, "name")
	refuseIf(from.meta.Subordinate != to.meta.Subordinate, "subordinate")
	refuseIf(!reflect.DeepEqual(from.meta.Storage, to.meta.Storage), "storage")
	refuseIf(!reflect.DeepEqual(from.meta.Devices, to.meta.Devices), "devices")
	for _, base := range from.bases {
		refuseIf(!slices.Contains(to.bases, base), "base "+base)
	}
	endpoints := to.meta.CombinedRelations()
	for name, old := range from.meta.CombinedRelations() {
		next := endpoints[name]
		refuseIf(next.Role != old.Role || next.Interface != old.Interface || next.Scope != old.Scope, "endpoint "+name)
		refuseIf(next.Limit > 0 && (old.Limit == 0 || old.Limit > next.Limit), "limit of "+name)
	}
	return found
}

func TestRefreshFromThePythonCharm(t *testing.T) {
	assert.ElementsMatch(t,
		[]string{"endpoint charm-tracing"}, // which the operator removes first
		refusals(pythonRevision(t), ourRevision(t, "traefik-k8s")))
}

func TestRefreshBackToThePythonCharm(t *testing.T) {
	// An application that began as traefik-k8s meets these only by relating a
	// second authority, or on nginx-route: a refresh never changes its base.
	assert.ElementsMatch(t,
		[]string{"base 22.04", "base 24.04", "limit of receive-ca-cert", "endpoint nginx-route"},
		refusals(ourRevision(t, "traefik-k8s"), pythonRevision(t)))
}

func TestRefreshNeedsThePythonCharmsName(t *testing.T) {
	assert.Contains(t, refusals(pythonRevision(t), ourRevision(t, "holdfast")), "name")
}

// Juju allows all of these changes, and silently loses what the operator had.
func TestRefreshKeepsOptionsImageAndMount(t *testing.T) {
	python, ours := pythonRevision(t), ourRevision(t, "traefik-k8s")
	for name, option := range python.config.Options {
		assert.Equal(t, option.Type, ours.config.Options[name].Type, name)
	}
	assert.Equal(t, python.meta.Containers, ours.meta.Containers)
	assert.Equal(t, slices.Sorted(maps.Keys(python.meta.Resources)), slices.Sorted(maps.Keys(ours.meta.Resources)))
}
