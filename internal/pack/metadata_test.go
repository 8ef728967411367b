package pack

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"
)

// decodeStrictly fails on a key that into has no field for. Juju ignores such
// keys, so a mistyped one would silently have no effect.
func decodeStrictly(t *testing.T, path string, into any) {
	t.Helper()
	file, err := os.Open(path)
	require.NoError(t, err)
	defer file.Close()
	decoder := yaml.NewDecoder(file)
	decoder.KnownFields(true)
	require.NoError(t, decoder.Decode(into), path)
}

func TestMetadataHasOnlyKnownKeys(t *testing.T) {
	type endpoints map[string]struct {
		Interface, Description string
		Limit                  int
		Optional               bool
	}
	var metadata struct {
		Name, Summary, Description string
		DisplayName                string `yaml:"display-name"`
		Assumes                    []string
		Containers                 map[string]struct {
			Resource string
			Mounts   []struct{ Storage, Location string }
		}
		Resources map[string]struct {
			Type, Description string
			UpstreamSource    string `yaml:"upstream-source"`
		}
		Storage                   map[string]struct{ Type string }
		Peers, Provides, Requires endpoints
	}
	decodeStrictly(t, filepath.Join(repository, "metadata.yaml"), &metadata)
	assert.Equal(t, "holdfast", metadata.Name)
	for _, side := range []endpoints{metadata.Provides, metadata.Requires} {
		for name, endpoint := range side {
			assert.NotEmpty(t, endpoint.Description, name)
		}
	}
}

func TestConfigHasOnlyKnownKeys(t *testing.T) {
	var config struct {
		Options map[string]struct {
			Type, Description string
			Default           yaml.Node
		}
	}
	decodeStrictly(t, filepath.Join(repository, "config.yaml"), &config)
	for name, option := range config.Options {
		assert.NotEmpty(t, option.Type, name)
		assert.NotEmpty(t, option.Description, name)
	}
	assert.Equal(t, "secret", holdfast(t, "holdfast").Config().Options["tls-key-secret"].Type)
}

func TestActionsHaveOnlyKnownKeys(t *testing.T) {
	var actions map[string]struct {
		Description string
		Params      map[string]struct {
			Type, Default, Properties yaml.Node
			Description               string
			Enum                      []string
		}
		Required             []string
		AdditionalProperties *bool `yaml:"additionalProperties"`
	}
	decodeStrictly(t, filepath.Join(repository, "actions.yaml"), &actions)
	for name, action := range actions {
		assert.NotEmpty(t, action.Description, name)
		assert.NotNil(t, action.AdditionalProperties, "%s: Juju 3.6 and 4.0 have different defaults", name)
	}
}

// On the command line, Juju reads relation=3 as a number.
func TestExplainTakesARelationAsTextOrNumber(t *testing.T) {
	explain := holdfast(t, "holdfast").Actions().ActionSpecs["explain"]
	assert.NoError(t, explain.ValidateParams(map[string]any{"relation": "ingress:3"}))
	assert.NoError(t, explain.ValidateParams(map[string]any{"relation": 3}))
	assert.Error(t, explain.ValidateParams(map[string]any{"relation": true}))
	assert.Error(t, explain.ValidateParams(map[string]any{"unknown": "x"}))
}
