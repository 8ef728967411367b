package plan_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/charm/internal/fake"
	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/harness"
)

var newPath = harness.Config{"routes": "lab-shop: {path: /store}"}

// replicated has three labelled pods that serve shop.
func replicated(t *testing.T) (*fake.Story, fake.Neighbour) {
	s := fake.NewStory(t, 3, gateway)
	s.Edge.Kubelet = true
	updateStatus(s)
	return s, s.Ask("shop", nil)
}

// assertLeads checks that a URL reaches a backend on some replicas, perhaps by one redirect.
func assertLeads(t *testing.T, s *fake.Story, url, backend string, units ...int) {
	t.Helper()
	for _, unit := range units {
		route, redirect, err := s.Edge.Container(unit).Request(fake.ParseURL(url))
		if redirect != nil {
			route, _, err = s.Edge.Container(unit).Request(redirect)
		}
		require.NoError(t, err, "edge/%d", unit)
		assert.Equal(t, []string{backend}, route.Backends, "edge/%d", unit)
	}
}

func TestAMoveWaitsForASilentReplicaAndNamesIt(t *testing.T) {
	s, shop := replicated(t)
	s.Edge.Unit(2).Pause()
	s.Configure(newPath)
	updateStatus(s)

	assert.Equal(t, "waiting: http://gw.test/store waits for edge/2 to serve it", s.Status())
	assert.Equal(t, "http://gw.test/lab-shop", s.URL(shop))
	assertLeads(t, s, s.URL(shop), "shop-0", 0, 1, 2)

	s.RunsOf(s.Edge.Unit(2).Resume)
	assert.Equal(t, "http://gw.test/store", s.URL(shop))
	assert.NotContains(t, loaded(s, 2), "/lab-shop")
}

func TestAPodThatIsDownMissesAMoveAndGetsNoTrafficUntilItHasCaughtUp(t *testing.T) {
	s, shop := replicated(t)
	down := s.Edge.Unit(2)
	down.Pause()
	s.Edge.Container(2).Crash()
	s.Configure(newPath)
	require.Equal(t, "http://gw.test/store", s.URL(shop))

	require.NoError(t, s.Edge.Container(2).Restart("traefik"))
	updateStatus(s)
	require.Contains(t, loaded(s, 2), "/lab-shop")
	assert.False(t, s.Edge.Pod(down).Labelled, "it is Ready, with old routes")

	down.SkipHook("config-changed")
	down.SkipHook("update-status")
	s.RunsOf(down.Resume)
	assert.True(t, s.Edge.Pod(down).Labelled)
	assertLeads(t, s, s.URL(shop), "shop-0", 2)
}

func TestAMoveWaitsForAPodThatIsDownAndCannotBeBarred(t *testing.T) {
	s, shop := replicated(t)
	s.Edge.Unit(2).Pause()
	s.Edge.Container(2).Crash()
	s.Edge.Fleet.ReadOnly = plan.ErrRejected
	s.Configure(newPath)
	assert.Equal(t, "http://gw.test/lab-shop", s.URL(shop))
}

func TestAUnitThatIsBeingRemovedGetsNoTraffic(t *testing.T) {
	for name, silent := range map[string]int{"its leader is silent": 0, "it is silent itself": 2} {
		t.Run(name, func(t *testing.T) {
			s, _ := replicated(t)
			dying, barred := s.Edge.Unit(2), false
			s.Edge.Unit(silent).Pause()
			s.Observe(func(harness.Run) { barred = barred || s.Edge.Pod(dying).Barred })
			s.RunsOf(func() { s.Edge.Scale(2) })
			assert.True(t, barred)
			assert.True(t, s.Edge.Pod(s.Edge.Unit(1)).Labelled)
		})
	}
}

func TestTheOldHTTPSPortStaysWhileAReplicaRedirectsToIt(t *testing.T) {
	s, shop := replicated(t)
	s.Certify()
	s.Observe(func(harness.Run) {
		if s.URL(shop) == "https://gw.test:8443/lab-shop" {
			s.Edge.Unit(2).Pause()
		}
	})
	s.Configure(harness.Config{"https_port": 8443})

	_, redirect, _ := s.Edge.Container(2).Request(fake.ParseURL("http://gw.test/lab-shop"))
	require.Equal(t, "443", redirect.Port())
	assert.True(t, s.Edge.Service.HasPort(443))
	assertLeads(t, s, redirect.String(), "shop-0", 0, 1, 2)
}

func TestAnUpstreamIsNotRedirectedBeforeItIsAskedForHTTPS(t *testing.T) {
	s, _ := replicated(t)
	front := s.Join(plan.UpstreamEndpoint, "front")
	s.RunsOf(func() { front.Send(harness.Bag{"ingress": `{"url": "http://front.test/lab-edge"}`}) })
	s.Edge.Unit(2).Pause()
	s.Certify()

	require.Equal(t, "80", front.AppBag(s.Edge.App)["port"])
	_, redirect, err := s.Edge.Container(0).Request(fake.ParseURL("http://front.test/lab-shop"))
	assert.NoError(t, err)
	assert.Nil(t, redirect)
}

func TestURLsDoNotWaitForACertificateOnAnAddressThatIsGone(t *testing.T) {
	s := fake.NewStory(t, 1, nil)
	shop := s.Ask("shop", nil)
	s.Certify()
	s.Configure(gateway)
	require.Equal(t, "https://"+fake.Address+"/lab-shop", s.URL(shop))

	s.Configure(harness.Config{"loadbalancer_enabled": false})
	assert.Equal(t, "https://gw.test/lab-shop", s.URL(shop))
}

func TestANewRouteIsOnAPathUntilTheWildcardIsIssued(t *testing.T) {
	s := fake.NewStory(t, 1, gateway)
	s.Certify()
	s.Configure(harness.Config{"routing_mode": "subdomain"})
	assert.Equal(t, "https://gw.test/lab-shop", s.URL(s.Ask("shop", nil)))
}

func TestANewReplicaWithoutItsKeyTakesNoTrafficThoughItHasMetNoPeer(t *testing.T) {
	cert, key := fake.NewCA().Pair(fake.Epoch, "gw.test")
	s := fake.NewStory(t, 1, harness.Config{"external_hostname": "gw.test", "tls-cert": cert, "tls-key": key})
	s.Edge.Secret("holdfast-options").Remove()
	s.Edge.Scale(2)
	s.Edge.Unit(1).SkipHook("relation-joined")
	s.Observe(func(run harness.Run) { assert.False(t, s.Edge.Container(1).Serves().Ready, run.String()) })
	s.Settle()
	assert.Contains(t, s.Edge.Unit(1).Status().Message, "private key")
}

func TestADepartingPodIsBarredInTheHookThatHasItsLeaderServingAgain(t *testing.T) {
	s, _ := replicated(t)
	s.RunsOf(func() { s.Edge.Scale(2) })
	dying := s.Edge.Unit(1)
	dying.Pause()
	s.Edge.Container(0).Crash()
	s.RunsOf(func() { s.Edge.Scale(1) })
	assert.True(t, s.Edge.Pod(dying).Barred)
}

func TestACertificateOutlastsItsAuthorityUntilTheNextHasIssuedThatName(t *testing.T) {
	s := fake.NewStory(t, 1, harness.Config{"external_hostname": "gw.test", "routes": "lab-shop: {host: shop.test}"})
	shop := s.Ask("shop", nil)
	s.Ask("blog", nil)
	s.Certify()
	shop.SetUnreadable(true)
	s.RunsOf(s.Edge.Relations(plan.CertificatesEndpoint)[0].Remove)
	next := s.Join(plan.CertificatesEndpoint, "next")
	s.Settle()
	s.RunsOf(func() { next.Send(fake.NewCA().Rule(next.AppBag(s.Edge.App), s.Edge.Now, "", "shop.test")) })

	require.Equal(t, "https://shop.test/lab-shop", s.URL(shop))
	assert.Len(t, s.Edge.Container(0).Serves().Certificates, 2)
}

func TestAMoveGoesOnWithoutALeaderWhosePodIsDown(t *testing.T) {
	s, shop := replicated(t)
	s.Edge.Container(0).Crash()
	s.Edge.Container(0).Absent = true
	s.Configure(newPath)
	assert.Equal(t, "http://gw.test/store", s.URL(shop))
	assert.True(t, s.Edge.Pod(s.Edge.Unit(0)).Barred)
}

func TestPlainClientsAreRedirectedOnceAnyURLOnTheirHostSaysHTTPS(t *testing.T) {
	s, shop := replicated(t)
	s.Edge.Unit(2).Pause()
	s.Certify()
	_, redirect, _ := s.Edge.Container(0).Request(fake.ParseURL(s.URL(shop)))
	assert.Nil(t, redirect, "edge/2 has no certificate yet")

	s.RunsOf(s.Edge.Unit(2).Resume)
	_, redirect, _ = s.Edge.Container(0).Request(fake.ParseURL("http://gw.test/lab-shop"))
	assert.NotNil(t, redirect)
}

func TestAMoveThatWasCalledOffWhileJujuRefusedItsRelationIsNotPublished(t *testing.T) {
	s := fake.NewStory(t, 1, gateway)
	shop := s.Ask("shop", nil)
	shop.SetUnreadable(true)
	s.Certify()
	s.Edge.Leader().RunAction("resync", nil)
	s.Configure(harness.Config{"tls": "none"})

	shop.SetUnreadable(false)
	s.Observe(func(run harness.Run) { assert.Equal(t, "http://gw.test/lab-shop", s.URL(shop), run.String()) })
	s.Configure(harness.Config{"log_level": "warn"})
	updateStatus(s)
	assert.Equal(t, "active: Serving at http://gw.test", s.Status())
}

func TestNoOtherUnitLabelsANewPodThatHasMissedAMove(t *testing.T) {
	s, shop := replicated(t)
	late := s.Edge.Unit(2)
	late.Pause()
	s.Edge.Fleet.Pods[2].Labelled = false // It is a new pod, whose first hook has yet to start Traefik.
	s.Edge.Container(2).Crash()
	s.Configure(newPath)
	require.Equal(t, "http://gw.test/store", s.URL(shop))

	require.NoError(t, s.Edge.Container(2).Restart("traefik"))
	updateStatus(s)
	assert.False(t, s.Edge.Pod(late).Labelled, "its Traefik answers, with old routes")

	s.RunsOf(late.Resume)
	assert.True(t, s.Edge.Pod(late).Labelled)
}

// A hook may read the table, and get to its pod's label only after the leader has gone on without it.
func TestAHookThatReadTheTableBeforeAMoveDoesNotLetItsPodBackIn(t *testing.T) {
	for name, moves := range map[string][]string{"one move": {"/store"}, "a second move": {"/store", "/mall"}} {
		t.Run(name, func(t *testing.T) {
			s, shop := replicated(t)
			late, peers := s.Edge.Unit(2), s.Edge.Relations(plan.PeersEndpoint)[0]
			late.Pause()
			s.Edge.Container(2).Crash()
			var read harness.Bag
			for _, path := range moves {
				read = peers.AppBag(s.Edge.App)
				s.Configure(harness.Config{"routes": "lab-shop: {path: " + path + "}"})
				require.Equal(t, "http://gw.test"+path, s.URL(shop))
			}
			latest := peers.AppBag(s.Edge.App)

			s.Edge.Unit(0).Pause()
			s.Edge.Unit(1).Pause()
			peers.ReplaceAppBag(s.Edge.App, read)
			s.RunsOf(late.Resume)
			require.True(t, s.Edge.Container(2).Serves().Ready)
			assert.False(t, s.Edge.Pod(late).Labelled)

			s.RunsOf(func() { peers.ReplaceAppBag(s.Edge.App, latest) })
			assert.True(t, s.Edge.Pod(late).Labelled)
			assertLeads(t, s, s.URL(shop), "shop-0", 2)
		})
	}
}

func TestAMoveWaitsForANewPodThatCannotBeBarred(t *testing.T) {
	s, shop := replicated(t)
	s.Edge.Unit(2).Pause()
	s.Edge.Fleet.Pods[2].Labelled = false
	s.Edge.Container(2).Crash()
	s.Edge.Fleet.ReadOnly = plan.ErrRejected
	s.Configure(newPath)
	assert.Equal(t, "http://gw.test/lab-shop", s.URL(shop))
}
