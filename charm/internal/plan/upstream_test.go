package plan_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/charm/internal/fake"
	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/harness"
)

func relateUpstream(s *fake.Story) fake.Neighbour {
	front := s.Join(plan.UpstreamEndpoint, "front")
	s.RunsOf(func() { front.Send(harness.Bag{"ingress": `{"url": "http://front.test/lab-edge"}`}) })
	return front
}

func TestARedirectBehindAnUpstreamHasItsPrefix(t *testing.T) {
	s := fake.NewStory(t, 1, harness.Config{"routes": "lab-shop: {paths: {/old: {redirect: /new}}}"})
	s.Ask("shop", nil)
	relateUpstream(s)
	assert.Contains(t, loaded(s, 0), `"/lab-edge/lab-shop/new`)
}

func TestAnUpstreamThatURLsAreLeavingIsNotRedirectedWhileItSendsPlainHTTP(t *testing.T) {
	s, shop := replicated(t)
	front := relateUpstream(s)
	s.Edge.Unit(2).Pause()
	s.Certify()
	s.RunsOf(func() { front.Send(harness.Bag{"ingress": `{"url": "http://other.test/lab-edge"}`}) })

	require.Equal(t, "http://front.test/lab-edge/lab-shop", s.URL(shop))
	assert.NotEmpty(t, markAt(t, s, "http://front.test/lab-shop"))
}

func TestAnUpstreamThatIsAskedForHTTPSGetsRedirectsOnHTTP(t *testing.T) {
	s := fake.NewStory(t, 1, gateway)
	s.Ask("shop", nil)
	relateUpstream(s)
	s.Certify()
	_, redirect, _ := s.Edge.Container(0).Request(fake.ParseURL("http://front.test/lab-shop"))
	assert.NotNil(t, redirect)
}

func TestAFollowerThatHasSeenTheUpstreamGoStillServesTheURLThatItsLeaderPublishes(t *testing.T) {
	s := fake.NewStory(t, 2, harness.Config{"external_hostname": "gw.test", "routes": shopSite})
	shop := s.Ask("shop", nil)
	s.Certify() // Only the site has a certificate, so the upstream is asked for plain HTTP.
	front := relateUpstream(s)

	s.Edge.Unit(0).SkipHook("relation-changed")
	s.RunsOf(func() { front.ReplaceAppBag(front.App, nil) })
	s.Observe(func(run harness.Run) {
		if s.URL(shop) == "http://front.test/lab-edge/lab-shop" {
			_, redirect, _ := s.Edge.Container(1).Request(fake.ParseURL("http://front.test/lab-shop"))
			assert.Nil(t, redirect, run.String())
		}
	})
	s.Configure(harness.Config{"routes": ""})
	require.Equal(t, "http://front.test/lab-edge/lab-shop", s.URL(shop))
}
