package options

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Any text in routes gives settings that come back from unit state as they went
// in, or a problem that is one short line.
func FuzzRoutes(f *testing.F) {
	for _, seed := range []string{
		"lab-shop: {host: shop.test, path: /store, allow: [192.0.2.0/24], rate_limit: 5, sticky: true, shared: true}",
		"'*': &all {auth: false, health_check: /up}\r\nlab-blog/0:\r\n  <<: *all\r\n  host: [a.test, b.test]\r\n",
		"a: b\na: b", "a-b: &x {<<: *x}", "---\n---\n[]",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		settings, _ := judged(func(r *Raw) { r.Routes = text })
		for _, problem := range settings.Problems {
			assert.Less(t, len(problem.Cause), 320)
			assert.NotContains(t, problem.Cause, "\n")
		}
		stored, err := json.Marshal(settings)
		require.NoError(t, err)
		var restored Settings
		require.NoError(t, json.Unmarshal(stored, &restored))
		again, err := json.Marshal(restored)
		require.NoError(t, err)
		assert.JSONEq(t, string(stored), string(again))
	})
}
