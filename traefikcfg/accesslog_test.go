package traefikcfg_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheAccessLogNamesTheVisitorAndNoCredential(t *testing.T) {
	onBothTraefiks(t, func(r *running) {
		shop := r.route("shop")
		for path, want := range map[string][]string{
			"/shop/common": {`"https://from.test/page" "Browser/1.0"`, "shop-router"},
			"/shop/json":   {`{"ClientAddr":`, `"RequestHost":"gw.test"`, `"request_Referer":"https://from.test/page"`, `"request_User-Agent":"Browser/1.0"`},
		} {
			r.Process.AccessLog, r.Process.AccessLogJSON = true, path == "/shop/json"
			r.serve(shop)
			r.client.CloseIdleConnections()
			r.get(plainURL+path, "User-Agent: Browser/1.0", "Referer: https://from.test/page",
				"Authorization: Bearer hush", "Cookie: session=hush", "X-Api-Key: hush")
			require.Eventually(r, func() bool { return strings.Contains(r.Output(), path) }, 10*time.Second, 20*time.Millisecond)
			for _, part := range want {
				assert.Contains(r, r.Output(), part)
			}
			assert.NotContains(r, r.Output(), "hush")
		}
	})
}
