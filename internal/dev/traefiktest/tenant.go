package traefiktest

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"github.com/holdfast-ingress/holdfast/internal/admission"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// AsJSON lets the tests write YAML, with ' for the backticks of rules.
func AsJSON(t testing.TB, text string) string {
	t.Helper()
	var document any
	require.NoError(t, yaml.Unmarshal([]byte(strings.ReplaceAll(text, "'", "`")), &document))
	if document == nil {
		return ""
	}
	encoded, err := json.Marshal(document)
	require.NoError(t, err)
	return string(encoded)
}

// Tenant returns a vetted tenant named "tenant". Its configuration is given as for [AsJSON].
func Tenant(t *testing.T, dynamic, static string) admission.Tenant {
	t.Helper()
	parsed, err := admission.Parse(state.TenantConfig{Dynamic: AsJSON(t, dynamic), Static: AsJSON(t, static)})
	require.NoError(t, err)
	parsed.Name = "tenant"
	return parsed
}

// TenantOf returns a tenant of an application in the model lab, named after the application.
func TenantOf(t *testing.T, app, dynamic, static string) admission.Tenant {
	t.Helper()
	parsed := Tenant(t, dynamic, static)
	parsed.Name, parsed.App, parsed.Home = app, app, "/lab-"+app
	return parsed
}

// HTTPRouter returns dynamic configuration with one router, r, whose service is s.
func HTTPRouter(fields string) string { return `http: {routers: {r: {service: s, ` + fields + `}}}` }

// TCPRouter is [HTTPRouter] for TCP.
func TCPRouter(fields string) string { return `tcp: {routers: {r: {service: s, ` + fields + `}}}` }

// OwnPort is static configuration that declares the entry point "own".
const OwnPort = `entryPoints: {own: {address: ":9000"}}`
