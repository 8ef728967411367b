package plan_test

import (
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/charm/internal/fake"
	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/internal/pki"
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

func TestUsersThatCouldNotBeStoredReachTheFollowersThoughTheOptionTurnsInvalid(t *testing.T) {
	s := fake.NewStory(t, 2, nil)
	s.Ask("shop", nil)
	s.Edge.Leader().FailTool("config-changed", "secret-get", "the controller is away")
	s.Configure(harness.Config{"basic_auth_user": fake.User})
	s.Configure(harness.Config{"basic_auth_user": "ada"})

	assert.Equal(t, []string{fake.User}, s.Edge.Container(1).Serves().Users)
}

func operatorsPair(s *fake.Story, names ...string) harness.Config {
	cert, key := fake.NewCA().Pair(s.Edge.Now, names...)
	return harness.Config{"tls-cert": cert, "tls-key": key}
}

var noPair = harness.Config{"tls-cert": nil, "tls-key": nil}

// servedNames returns those of each certificate that a unit serves, the default first.
func servedNames(s *fake.Story, unit int) (names []string) {
	for _, chain := range s.Edge.Container(unit).Serves().Certificates {
		names = append(names, strings.Join(pki.Names(fake.Must(pki.ParseCertificates(chain))[0]), " "))
	}
	return names
}

func TestTheOperatorsCertificateComesBeforeAnIssuedOne(t *testing.T) {
	s := fake.NewStory(t, 1, harness.Config{"external_hostname": "gw.test", "routes": shopSite})
	s.Ask("shop", nil)
	s.Ask("blog", nil)
	relateAuthority(s).issue(s.Edge.Now)
	both := operatorsPair(s, "gw.test", "shop.test")
	s.Configure(both)
	assert.Equal(t, []string{both["tls-cert"].(string)}, s.Edge.Container(0).Serves().Certificates)

	s.Configure(operatorsPair(s, "gw.test", "spare.test"))
	assert.Equal(t, []string{"gw.test spare.test", "shop.test"}, servedNames(s, 0))
}

func TestACertificateThatIsTakenAwayServesItsURLsUntilTheyHaveMoved(t *testing.T) {
	for name, c := range map[string]struct {
		names []string // of the next certificate, if there is one
		host  string
		url   string
	}{
		"to HTTP":                 {nil, "gw.test", "http://gw.test/lab-shop"},
		"to a host with another":  {[]string{"next.test"}, "next.test", "https://next.test/lab-shop"},
		"to a host that has none": {nil, "next.test", "http://next.test/lab-shop"},
	} {
		t.Run(name, func(t *testing.T) {
			s, shop := replicated(t)
			s.Configure(operatorsPair(s, "gw.test"))
			next := maps.Clone(noPair)
			if c.names != nil {
				next = operatorsPair(s, c.names...)
			}
			next["external_hostname"] = c.host
			s.Edge.Unit(2).Pause()
			s.Configure(next)
			s.RunsOf(s.Edge.Unit(1).Churn)
			s.Edge.Container(1).Tamper(fake.DynamicFile, nil)
			updateStatus(s)
			require.Equal(t, "https://gw.test/lab-shop", s.URL(shop))
			assert.Contains(t, servedNames(s, 1), "gw.test", "its key is still in the secret")

			s.RunsOf(s.Edge.Unit(2).Resume)
			assert.Equal(t, c.url, s.URL(shop))
			assert.Equal(t, c.names, servedNames(s, 1))
		})
	}
}

func TestACertificateForOtherNamesKeepsThePortOnTLSUntilURLsHaveLeftIt(t *testing.T) {
	s, shop := replicated(t)
	s.Configure(operatorsPair(s, "gw.test"))
	s.Configure(operatorsPair(s, "other.test"))
	require.Equal(t, []string{"other.test"}, servedNames(s, 0))
	s.Edge.Unit(2).Pause()
	s.Configure(noPair)

	require.Equal(t, "https://gw.test/lab-shop", s.URL(shop))
	assert.Equal(t, []string{"other.test"}, servedNames(s, 0))
}

func TestAReplicaWithoutAKeyServesPlainHTTPUntilAURLSaysOtherwise(t *testing.T) {
	s, shop := replicated(t)
	s.Edge.BreakTool("edge/1", "secret-get")
	s.Configure(operatorsPair(s, "gw.test"))

	assert.Equal(t, "http://gw.test/lab-shop", s.URL(shop))
	assert.True(t, s.Edge.Container(1).Serves().Ready)
	assert.Empty(t, servedNames(s, 1))
	assertLeads(t, s, s.URL(shop), "shop-0", 0, 1, 2)
}

func TestAFollowerAsksAgainForUsersThatItCouldNotRead(t *testing.T) {
	const next = "ada:{SHA}W6ph5Mm5Pz8GgiULbPgzG37mj9g="
	s := fake.NewStory(t, 2, harness.Config{"basic_auth_user": fake.User})
	s.Ask("shop", nil)
	s.Edge.BreakTool("edge/1", "secret-get")
	s.Configure(harness.Config{"basic_auth_user": next})
	require.Equal(t, []string{fake.User}, s.Edge.Container(1).Serves().Users)

	s.Edge.MendTools()
	updateStatus(s)
	assert.Equal(t, []string{next}, s.Edge.Container(1).Serves().Users)
}

func TestAKeyIsTakenFromAFileThatAKilledHookLeft(t *testing.T) {
	s := fake.NewStory(t, 1, gateway)
	s.Certify()
	s.Edge.Unit(0).ReplaceState(nil)
	s.Edge.Secret("tls-key").Remove()
	updateStatus(s)
	assert.Equal(t, []string{"gw.test"}, servedNames(s, 0))
}

func TestOnlyTheLongestLivedCertificateForANameOutlastsItsAuthority(t *testing.T) {
	s := fake.NewStory(t, 1, gateway)
	s.Certify()
	s.RunsOf(s.Edge.Relations(plan.CertificatesEndpoint)[0].Remove)
	s.Edge.Now = s.Edge.Now.Add(time.Hour)
	next := relateAuthority(s)
	next.issue(s.Edge.Now)
	served := s.Edge.Container(0).Serves().Certificates
	s.RunsOf(next.Remove)

	assert.Equal(t, served, s.Edge.Container(0).Serves().Certificates)
	assert.Equal(t, 1, strings.Count(s.Edge.Relations(plan.PeersEndpoint)[0].AppBag(s.Edge.App)["holdfast/value/charm"], `"chain"`))
}

func TestAnAuthorityThatHasNothingToDoIsNotRemarkedOn(t *testing.T) {
	s := fake.NewStory(t, 1, gateway)
	s.Configure(operatorsPair(s, "gw.test"))
	relateAuthority(s)
	assert.Equal(t, "active: Serving at https://gw.test; 1 relation waiting for data", s.Status())
}

func TestANewTableServesNothingInTheClearWhileItsCertificateCannotBeRead(t *testing.T) {
	s := fake.NewStory(t, 1, gateway)
	lego := relateAuthority(s)
	lego.issue(s.Edge.Now)
	lego.SetUnreadable(true)
	s.Edge.Relations(plan.PeersEndpoint)[0].ReplaceAppBag(s.Edge.App, nil)
	s.Edge.Unit(0).ReplaceState(nil)
	s.UpdateStatus()
	s.Step()
	assert.Contains(t, s.Status(), "cannot read the certificates relation")
	assert.False(t, s.Edge.Container(0).Serves().Ready)
}

func TestAFollowerHasEachChangeOfUsers(t *testing.T) {
	s := fake.NewStory(t, 2, nil)
	s.Ask("shop", nil)
	s.Edge.Unit(1).SkipHook("config-changed")
	for _, name := range []string{"a", "b", "c"} {
		s.Configure(harness.Config{"basic_auth_user": name + fake.User})
		assert.Equal(t, []string{name + fake.User}, s.Edge.Container(1).Serves().Users)
	}
}
