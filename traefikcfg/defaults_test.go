package traefikcfg_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/internal/dev/traefiktest"
	"github.com/holdfast-ingress/holdfast/relation/state"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

func TestFieldsAtZeroHaveDefaults(t *testing.T) {
	bare := traefikcfg.Config{Host: "gw.test", Routes: []traefikcfg.Route{
		{Name: "lab-a", Backends: []string{"a.test"}, HealthCheck: &state.HealthCheck{}},
		{Name: "lab-b", Backends: []string{"b.test"}, Scheme: "https"},
		{Name: "lab-c", Backends: []string{"c.test"}, ListenPort: 5432},
	}}
	full := traefikcfg.Config{
		Major: 3, Host: "gw.test", HTTPPort: 80, HTTPSPort: 443,
		Process: traefikcfg.Process{DynamicFile: "/etc/traefik/dynamic.yaml", APIAddress: "127.0.0.1:18082"},
		Routes: []traefikcfg.Route{
			{Name: "lab-a", Backends: []string{"a.test"}, Scheme: "http", Port: 80, HealthCheck: &state.HealthCheck{Path: "/"}},
			{Name: "lab-b", Backends: []string{"b.test"}, Scheme: "https", Port: 443},
			{Name: "lab-c", Backends: []string{"c.test"}, ListenPort: 5432, Port: 5432},
		},
	}
	all := func(c *traefikcfg.Config) []any {
		dynamic, _, err := c.Dynamic()
		require.NoError(t, err)
		static, err := c.Static()
		require.NoError(t, err)
		return []any{string(dynamic), string(static), c.Ports(), c.BaseURL(), traefiktest.Owner(t, c, "http://gw.test/lab-a")}
	}
	assert.Equal(t, all(&full), all(&bare))
}

func TestAFieldThatCanHaveNoDefaultIsAnError(t *testing.T) {
	for want, c := range map[string]traefikcfg.Config{
		"route 1 has no Name":            {Routes: []traefikcfg.Route{traefiktest.Shop(), {}}},
		"lab-a has a backend with no":    {Routes: []traefikcfg.Route{{Name: "lab-a", Backends: []string{""}}}},
		"needs both a Chain and a Key":   {Certificates: []traefikcfg.Certificate{{Chain: "CHAIN"}}},
		"middleware of lab-a needs both": {Routes: []traefikcfg.Route{{Name: "lab-a", Guard: traefikcfg.Guard{Before: []traefikcfg.Middleware{{Name: "a"}}}}}},
	} {
		_, _, err := c.Dynamic()
		assert.ErrorContains(t, err, want)
	}
}
