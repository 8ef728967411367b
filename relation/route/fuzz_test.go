package route

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/dev/ledgertest"
)

func FuzzDecodeConfig(f *testing.F) {
	ledgertest.Fuzz(f, decodeConfig, func(t *testing.T, c *Config) {
		var sections map[string]json.RawMessage
		assert.NoError(t, json.Unmarshal([]byte(c.Dynamic), &sections))
		if c.Static != "" {
			assert.NoError(t, json.Unmarshal([]byte(c.Static), &sections))
		}
	}, hooks.Bag{
		"config": "http:\n  routers:\n    shop: &r {rule: 'PathPrefix(`/shop`)', priority: 7}\n    copy: {<<: *r, 404: [a]}\n",
		"static": `{"entryPoints": {"otlp": {"address": ":4317"}}}`, "raw": "True",
	})
}

func FuzzDecodeGateway(f *testing.F) {
	ledgertest.Fuzz(f, decodeGateway, func(t *testing.T, g *Gateway) {
		assert.Contains(t, []string{"http", "https"}, g.Scheme)
		assert.NotRegexp(t, ledgertest.Unsafe, g.Host)
	}, hooks.Bag{"external_host": "edge.test:8443/outer", "scheme": "https"})
}
