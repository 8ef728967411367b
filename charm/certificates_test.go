package charm

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/charm/internal/fake"
	"github.com/holdfast-ingress/holdfast/harness"
)

func TestBothCertificatesOutliveTheLossOfState(t *testing.T) {
	cert, key := fake.NewCA().Pair(fake.Epoch, "own.test")
	s := fake.NewStory(t, 1, harness.Config{"tls-cert": cert, "tls-key": key})
	s.Certify()
	served := fake.ReadServed(s.Edge.Container(0).Loaded).Certificates
	require.Len(t, served, 2)

	s.Edge.Unit(0).ReplaceState(nil)
	s.Observe(func(run harness.Run) {
		assert.Equal(t, served, fake.ReadServed(s.Edge.Container(0).Loaded).Certificates, run.String())
	})
	require.NotEmpty(t, s.RunsOf(s.UpdateStatus))
}

func TestEachNameThatLacksACertificateIsGivenItsOwnReason(t *testing.T) {
	s := fake.NewStory(t, 1, harness.Config{"external_hostname": "edge.test", "routes": "lab-blog: {host: blog.test}"})
	s.Ask("blog", nil)
	s.Ask("shop", nil)
	ca := s.Join("certificates", "ca")
	s.Settle()
	longAgo := s.Edge.Now.Add(-2 * fake.CertificateLife)
	ca.Send(fake.NewCA().Rule(ca.AppBag(s.Edge.App), longAgo, "blog.test", ""))
	s.Settle()

	assert.Contains(t, s.Status(), "cannot get a certificate for edge.test: certificates: the certificate expired")
	assert.Contains(t, s.Status(), "cannot get a certificate for blog.test: the provider refused")
}

func TestAFollowerLetsGoOfAWithdrawnCertificateThatItsLeaderNeverSaw(t *testing.T) {
	s := fake.NewStory(t, 2, harness.Config{"external_hostname": "edge.test"})
	s.Ask("shop", nil)
	s.Ask("blog", nil)
	ca, authority := s.Join("certificates", "ca"), fake.NewCA()
	s.Configure(harness.Config{"routes": "lab-shop: {host: shop.test}"})
	requests := ca.AppBag(s.Edge.App)

	for _, ignored := range []string{"", "shop.test"} {
		s.Edge.Unit(0).SkipHook("relation-changed")
		ca.Send(authority.Rule(requests, s.Edge.Now, "", ignored))
		s.Settle()
	}
	s.Edge.Unit(0).RunAction("resync", nil)
	s.Settle()

	leader, follower := fake.ReadServed(s.Edge.Container(0).Loaded), fake.ReadServed(s.Edge.Container(1).Loaded)
	require.Len(t, leader.Certificates, 1)
	assert.Equal(t, leader.Routes, follower.Routes, "the URL must lead to the route on both")
}

func TestAFollowerMovesARouteToItsHostOnlyOnceTheLeaderHas(t *testing.T) {
	s := fake.NewStory(t, 2, harness.Config{"external_hostname": "edge.test"})
	shop := s.Ask("shop", nil)
	ca := s.Join("certificates", "ca")
	s.Configure(harness.Config{"routes": "lab-shop: {host: shop.test}"})
	rule := func() string { return fake.ReadServed(s.Edge.Container(1).Loaded).Routes[0].Rule }

	s.Edge.Unit(0).SkipHook("relation-changed")
	ca.Send(fake.NewCA().Answer(ca.AppBag(s.Edge.App), s.Edge.Now))
	s.Settle()
	require.Equal(t, "http://edge.test/lab-shop", s.URL(shop))
	assert.NotContains(t, rule(), "shop.test")

	s.Edge.Unit(0).RunAction("resync", nil)
	s.Settle()
	require.Contains(t, s.URL(shop), "https://shop.test")
	assert.Contains(t, rule(), "shop.test")
}

func TestACertificateWaitsUntilItsKeyIsStoredForTheFollowers(t *testing.T) {
	for _, tool := range []string{"secret-get", "secret-add"} {
		t.Run(tool, func(t *testing.T) {
			s := fake.NewStory(t, 2, harness.Config{"external_hostname": "edge.test"})
			shop := s.Ask("shop", nil)
			s.Certify()
			cert, key := fake.NewCA().Pair(fake.Epoch, "edge.test")

			s.Edge.Leader().FailTool("config-changed", tool, "the controller is away")
			s.Configure(harness.Config{"tls-cert": cert, "tls-key": key})
			assert.Contains(t, s.Status(), "the controller is away")
			assert.True(t, s.Edge.Container(1).Serves().Ready)
			assert.Equal(t, "https://edge.test/lab-shop", s.URL(shop))

			s.RunsOf(s.UpdateStatus)
			assert.Contains(t, s.Edge.Container(1).Serves().Certificates, cert)
		})
	}
}
