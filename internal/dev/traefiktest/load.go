package traefiktest

import (
	"bytes"
	"net/url"
	"slices"
	"strings"
	"testing"
	"text/template"

	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// A Router is one of the dynamic file's.
type Router struct {
	EntryPoints []string `yaml:"entryPoints"`
	Rule        string
	Priority    int
	Middlewares []string
	Service     string
	TLS         *struct{ Passthrough bool }
}

// A Section is one protocol's part of the dynamic file.
type Section struct {
	Routers               map[string]Router
	Middlewares, Services map[string]yaml.Node
	Transports            map[string]yaml.Node `yaml:"serversTransports"`
}

// Loaded is the dynamic file.
type Loaded struct {
	HTTP, TCP, UDP Section
	TLS            yaml.Node
}

// Load reads the dynamic file as Traefik does: as a template, then as YAML. It leaves out what
// every configuration has: the routers that refuse odd paths, and the correction of forwarded headers.
func Load(t testing.TB, c *traefikcfg.Config) (l Loaded) {
	t.Helper()
	file, _, err := c.Dynamic()
	require.NoError(t, err)
	parsed, err := template.New("").Parse(string(file))
	require.NoError(t, err)
	var text bytes.Buffer
	require.NoError(t, parsed.Execute(&text, nil))
	require.Equal(t, string(file), text.String(), "the file has a template action")
	require.NoError(t, yaml.Unmarshal(file, &l))
	for name, r := range l.HTTP.Routers {
		r.Middlewares = slices.DeleteFunc(r.Middlewares, func(m string) bool { return strings.HasPrefix(m, "holdfast-from-") })
		if len(r.Middlewares) == 0 {
			r.Middlewares = nil
		}
		l.HTTP.Routers[name] = r
		if slices.Contains(r.Middlewares, "holdfast-bad-path") {
			delete(l.HTTP.Routers, name)
		}
	}
	return l
}

// Owner returns who surely takes a URL, or "nobody".
func Owner(t *testing.T, c *traefikcfg.Config, text string) string {
	t.Helper()
	u, err := url.Parse(text)
	require.NoError(t, err)
	for _, match := range c.Match(u) {
		if match.Sure {
			return match.Owner
		}
	}
	return "nobody"
}
