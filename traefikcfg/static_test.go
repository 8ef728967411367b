package traefikcfg_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"github.com/holdfast-ingress/holdfast/internal/admission"
	"github.com/holdfast-ingress/holdfast/relation/state"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// staticPart returns, as YAML, what a static configuration has at a path of keys.
func staticPart(t *testing.T, c traefikcfg.Config, path ...string) string {
	t.Helper()
	text, err := c.Static()
	require.NoError(t, err)
	for _, key := range path {
		var parts map[string]any
		require.NoError(t, yaml.Unmarshal(text, &parts))
		text, err = yaml.Marshal(parts[key])
		require.NoError(t, err)
	}
	return string(text)
}

func withStatic(t *testing.T, static string) traefikcfg.Config {
	t.Helper()
	tenant, err := admission.Parse(state.TenantConfig{Dynamic: "{}", Static: static})
	require.NoError(t, err)
	return traefikcfg.Config{Major: 3, HTTPPort: 80, HTTPSPort: 443, Tenants: []traefikcfg.Tenant{tenant.Tenant}}
}

func TestAnEntryPointKeepsTheDefaultsThatItDoesNotSet(t *testing.T) {
	const grace, start = "lifeCycle: {graceTimeOut: 3s}", `{address: ":9000", http: {encodeQuerySemicolons: true}, `
	for given, want := range map[string]string{
		`"transport": {"respondingTimeouts": {"idleTimeout": "9s"}}`:  `transport: {respondingTimeouts: {idleTimeout: 9s, readTimeout: 0s}, ` + grace + `}`,
		`"Transport": {"respondingtimeouts": {"READTIMEOUT": "9s"}}`:  `Transport: {respondingtimeouts: {READTIMEOUT: 9s}, ` + grace + `}`,
		`"transport": {"keepAliveMaxRequests": 5, "lifecycle": null}`: `transport: {keepAliveMaxRequests: 5, respondingTimeouts: {readTimeout: 0s}, ` + grace + `}`,
	} {
		c := withStatic(t, `{"entryPoints": {"own": {"address": ":9000", `+given+`}}}`)
		assert.YAMLEq(t, start+want+`}`, staticPart(t, c, "entryPoints", "own"))

		c.Process.ReadTimeout = time.Minute
		staticPart(t, c)
		c.Process.ReadTimeout = 0
		assert.YAMLEq(t, start+want+`}`, staticPart(t, c, "entryPoints", "own"), "the tenant is left as it was")
	}
}

func TestProcessSettings(t *testing.T) {
	c := withStatic(t, `{"experimental": {"abortOnPluginFailure": true}, "entryPoints": {"dns": {"address": ":53/udp"}}}`)
	c.ProxyProtocol = []string{"192.0.2.0/24"}
	c.Process = traefikcfg.Process{
		DrainTimeout: time.Hour, ReadTimeout: time.Minute,
		AccessLog: true, AccessLogJSON: true,
	}
	assert.YAMLEq(t, `{address: ":80", http: {encodeQuerySemicolons: true}, proxyProtocol: {trustedIPs: [192.0.2.0/24]},
		transport: {respondingTimeouts: {readTimeout: 1m0s}, lifeCycle: {graceTimeOut: 1h0m0s}}}`, staticPart(t, c, "entryPoints", "web"))
	assert.YAMLEq(t, `{address: ":53/udp"}`, staticPart(t, c, "entryPoints", "dns"))
	assert.YAMLEq(t, `{address: ":8082"}`, staticPart(t, c, "entryPoints", "diagnostics"))
	assert.YAMLEq(t, `{format: json, fields: {headers: {defaultMode: drop, names: {Referer: keep, User-Agent: keep}}}}`, staticPart(t, c, "accessLog"))
	assert.YAMLEq(t, `{abortOnPluginFailure: true}`, staticPart(t, c, "experimental"))
}

func TestRequestsAreCountedByEntryPointOnlyForAScraper(t *testing.T) {
	counted := func(major int, scraped bool) string {
		c := traefikcfg.Config{Major: major, Process: traefikcfg.Process{Scraped: scraped}}
		return staticPart(t, c, "metrics", "prometheus", "addEntryPointsLabels")
	}
	assert.Equal(t, []string{"false\n", "true\n", "true\n"}, []string{counted(3, false), counted(3, true), counted(2, false)})
}

func TestOnlyATraefikThatTidiesPathsIsToldNotTo(t *testing.T) {
	for release, want := range map[[3]int]string{
		{2, 11, 2}: "null", {2, 11, 57}: "false", {3, 0, 0}: "null", {3, 3, 5}: "null", {3, 3, 6}: "false", {3, 7, 23}: "false",
	} {
		c := traefikcfg.Config{Major: release[0], Minor: release[1], Patch: release[2]}
		assert.YAMLEq(t, want, staticPart(t, c, "entryPoints", "web", "http", "sanitizePath"), "%v", release)
	}
}
