package plan_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/charm/internal/fake"
	"github.com/holdfast-ingress/holdfast/harness"
)

// This follows "Promote it" in docs/public-site.md.
func TestPromotingACanaryLosesNoURLAndNoRequest(t *testing.T) {
	const (
		site   = "lab-shop:\n  host: shop.test\n  path: /\n  redirect_from: [www.shop.test]\n  health_check: /healthz\n  sticky: true\n"
		canary = "lab-shop-next: {allow: [192.0.2.0/24]}\n"
	)
	s := fake.NewStory(t, 2, harness.Config{"external_hostname": "gw.test", "routes": site})
	shop, next := s.Ask("shop", nil), s.Ask("shop-next", nil)
	lego := relateAuthority(s)
	lego.issue(s.Edge.Now)
	s.Configure(harness.Config{"routes": site + "  split: {lab-shop-next: 10}\n" + canary})

	running := []string{"shop-0", "shop-next-0"}
	s.Observe(func(run harness.Run) {
		assert.Equal(t, "https://shop.test/", s.URL(shop), run.String())
		for unit := range 2 {
			route, _, err := s.Edge.Container(unit).Request(fake.ParseURL("https://shop.test/cart"))
			require.NoError(t, err, run.String())
			assert.False(t, route.Allow, run.String())
			assert.Subset(t, running, route.Backends, run.String())
		}
	})
	servedBy := func(backend string) {
		t.Helper()
		for unit := range 2 {
			route, _, err := s.Edge.Container(unit).Request(fake.ParseURL("https://shop.test/cart"))
			require.NoError(t, err)
			require.Equal(t, []string{backend}, route.Backends)
		}
	}

	s.Configure(harness.Config{"routes": site + "  split: {lab-shop-next: 100}\n" + canary})
	servedBy("shop-next-0")

	// While shop is refreshed its pod is away, and it comes back with another address and port.
	running = []string{"shop-next-0"}
	shop.SetUnitBag(shop.App.Unit(0), harness.Bag{"host": `"shop-new.test"`})
	shop.Send(harness.Bag{"port": "9090"})
	s.Settle()
	servedBy("shop-next-0")

	running = []string{"shop-new", "shop-next-0"}
	s.Configure(harness.Config{"routes": site + canary})
	servedBy("shop-new")

	running = []string{"shop-new"}
	s.RunsOf(next.App.Remove)
	s.Configure(harness.Config{"routes": site})
	servedBy("shop-new")
	assert.Equal(t, "active: Serving at https://gw.test", s.Status())
	assert.Contains(t, lego.names(), "shop.test www.shop.test")
}
