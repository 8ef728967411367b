package pack

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/juju/charm/v12"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"
)

// This file checks what only Charmcraft, Charmhub and Terraform read.

func source(t *testing.T, path string) []byte {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(repository, path))
	require.NoError(t, err)
	return text
}

func TestCharmcraftBuildsForThePythonCharmsBases(t *testing.T) {
	var project struct {
		Base      string
		Platforms map[string]struct {
			On  []string `yaml:"build-on"`
			For []string `yaml:"build-for"`
		}
	}
	require.NoError(t, yaml.Unmarshal(source(t, "charmcraft.yaml"), &project))
	assert.Empty(t, project.Base, "with several bases, each platform names its own")
	var built []string
	for name, platform := range project.Platforms {
		require.Len(t, platform.For, 1, name)
		base, _, _ := strings.Cut(platform.For[0], ":")
		assert.Contains(t, bases, strings.TrimPrefix(base, "ubuntu@"), "a charm of Charmcraft's can be refreshed to one of ours")
		assert.Equal(t, []string{base + ":amd64", base + ":arm64"}, platform.On, name)
		built = append(built, platform.For[0])
	}
	for _, base := range pythonRevision(t).bases {
		for arch := range machines {
			assert.Contains(t, built, "ubuntu@"+base+":"+arch)
		}
	}
}

func TestTheIconIsPackedAtCharmhubsSize(t *testing.T) {
	members, err := describe(Spec{Dir: repository, Name: "holdfast", Arch: "amd64"})
	require.NoError(t, err)
	text := source(t, "icon.svg")
	assert.Contains(t, members, member{"icon.svg", 0o644, text})
	assert.Contains(t, string(source(t, "charmcraft.yaml")), `cp icon.svg "$CRAFT_PART_INSTALL/"`)
	var icon struct {
		Width  int `xml:"width,attr"`
		Height int `xml:"height,attr"`
	}
	require.NoError(t, xml.Unmarshal(text, &icon))
	assert.Equal(t, [2]int{100, 100}, [2]int{icon.Width, icon.Height})
}

// inModule returns what a pattern's group matches in a file of the Terraform module.
func inModule(t *testing.T, file, pattern string) (found []string) {
	t.Helper()
	for _, match := range regexp.MustCompile(pattern).FindAllSubmatch(source(t, "terraform/"+file), -1) {
		found = append(found, string(match[1]))
	}
	return found
}

func TestTheTerraformModuleTakesWhatCOSGives(t *testing.T) {
	inputs := inModule(t, "variables.tf", `variable "(\w+)"`)
	assert.Subset(t, inputs, []string{
		"app_name", "base", "channel", "config", "constraints", "model_uuid", "resources", "revision", "storage_directives", "units",
	})
	assert.ElementsMatch(t, inputs, inModule(t, "main.tf", `var\.(\w+)`), "each input is used")

	meta := holdfast(t, "holdfast").Meta()
	keys := inModule(t, "variables.tf", `under the key ([\w-]+)`)
	require.Len(t, keys, 2)
	assert.Contains(t, meta.Resources, keys[0])
	assert.Contains(t, meta.Storage, keys[1])
}

// The module makes its maps of endpoints from metadata.yaml, so a new endpoint needs no change to it.
func TestTheTerraformModuleGivesWhatCOSTakes(t *testing.T) {
	assert.Subset(t, inModule(t, "outputs.tf", `output "(\w+)"`), []string{"app_name", "endpoints"})
	assert.Equal(t, []string{"../metadata.yaml"}, inModule(t, "metadata.tf", `file\("\$\{path.module\}/(.*)"\)`))
	sides := inModule(t, "metadata.tf", `keys\(local\.metadata\.(\w+)\) : replace\(name, "-", "_"\) => name`)

	meta, interfaces := holdfast(t, "holdfast").Meta(), map[string]string{}
	for side, endpoints := range map[string]map[string]charm.Relation{"provides": meta.Provides, "requires": meta.Requires} {
		require.True(t, slices.Contains(sides, side), side)
		for name, endpoint := range endpoints {
			key := strings.ReplaceAll(name, "-", "_")
			assert.NotContains(t, interfaces, key, "two endpoints have one key")
			interfaces[key] = endpoint.Interface
		}
	}
	assert.Subset(t, interfaces, map[string]string{
		"ingress": "ingress", "ingress_per_unit": "ingress_per_unit", "traefik_route": "traefik_route",
		"metrics_endpoint": "prometheus_scrape", "certificates": "tls-certificates", "receive_ca_cert": "certificate_transfer",
	})
}
