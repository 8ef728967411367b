package plan_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/charm/internal/fake"
	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/harness"
)

// oauth2ProxyAddress is what oauth2-proxy-k8s sends when it is deployed as login.
const oauth2ProxyAddress = "http://login.lab.svc.cluster.local:4180"

func storyWithLogin(t *testing.T, address string) (*fake.Story, fake.Neighbour) {
	s := fake.NewStory(t, 2, harness.Config{"external_hostname": "gw.test", "enable_experimental_forward_auth": true})
	auth := s.Join(plan.ForwardAuthEndpoint, "auth")
	auth.Send(harness.Bag{"decisions_address": address, "app_names": `["shop"]`})
	s.Ask("shop", nil)
	s.Ask("blog", nil)
	return s, auth
}

func TestALoginThatCannotFinishIsInThePreviewAndTheStatus(t *testing.T) {
	s, auth := storyWithLogin(t, oauth2ProxyAddress)
	s.Ask("login", nil)
	preview := func(options string) string {
		run := s.Edge.Leader().RunAction("preview", harness.Params{"options": options})
		require.NoError(t, run.Err)
		return run.Results["report"]
	}
	const trouble = "login cannot finish on shop.test: oauth2-proxy has one callback URL, on gw.test; in routes, give lab-login and all that it guards the same host"
	assert.Contains(t, preview("routes: {"+shopSite+"}"), trouble)
	assert.Contains(t, preview("routing_mode: subdomain"), "login cannot finish on lab-shop.gw.test")
	assert.NotContains(t, preview("routes: {lab-blog: {host: blog.test}}"), "login cannot")
	assert.Contains(t, s.Status(), "active")

	s.Configure(harness.Config{"routes": shopSite})
	assert.Equal(t, "blocked: "+trouble, s.Status())
	assert.Equal(t, trouble, s.Edge.Unit(1).Status().Message)

	s.Configure(harness.Config{"routes": shopSite + "\nlab-login: {host: shop.test}"})
	assert.Contains(t, s.Status(), "active")
	route, _, err := s.Edge.Container(0).Request(fake.ParseURL("http://shop.test/lab-login/oauth2/callback"))
	require.NoError(t, err)
	assert.Equal(t, "login-0", route.Mark)
	assert.False(t, route.Forward)

	s.Configure(harness.Config{"routes": "lab-shop: {host: [shop.test, store.test]}\nlab-login: {host: shop.test}"})
	assert.Contains(t, s.Status(), "login cannot finish on store.test")

	tenant(s, "forge", prefixes("/forge"))
	auth.Send(harness.Bag{"app_names": `["forge"]`})
	s.Settle()
	assert.Contains(t, s.Status(), "login cannot finish on gw.test")
}

func TestNothingIsSaidOfALoginWhoseCallbackIsUnknown(t *testing.T) {
	for name, c := range map[string]struct{ address, routed string }{
		"another kind of provider":       {"http://login.lab.svc.cluster.local:4456/decisions", "login"},
		"oauth2-proxy on another router": {oauth2ProxyAddress, "wiki"},
	} {
		t.Run(name, func(t *testing.T) {
			s, _ := storyWithLogin(t, c.address)
			s.Ask(c.routed, nil)
			s.Configure(harness.Config{"routes": shopSite})
			assert.Contains(t, s.Status(), "active")
		})
	}
}
