package tests_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/canonical/pebble/client"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/dev/testbed"
)

func TestRoutesOutliveKubernetesFaults(t *testing.T) {
	s := deployOnKubernetes(newStory(t))
	shop := s.offerIngress("shop", 1)
	url := "http://" + firstIP + ":8080/" + s.key("shop")

	s.step("without trust the status gives the command", func() {
		s.edge.SetTrust(false)
		s.settle()
		s.isBlocked("juju trust edge")
		assert.Nil(s, s.kube.Service(serviceName))

		s.edge.SetTrust(true)
		s.settle()
		s.assign(firstIP)
		assert.Equal(s, url, shop.url())
	})
	defer s.neverRestarts()()

	api := s.kube.API
	for _, fault := range []struct {
		name   string
		strike func()
		says   string
	}{
		{"a refused token", func() { api.SetAccess(testbed.Rejected) }, "401"},
		{"conflicts", func() { api.Break(testbed.Fault{Status: http.StatusConflict}) }, "409"},
		{"throttling", func() { api.Break(testbed.Fault{Status: http.StatusTooManyRequests}) }, "429"},
		{"server errors", func() { api.Break(testbed.Fault{Status: http.StatusServiceUnavailable}) }, "503"},
		{"silence", func() { api.Break(testbed.Fault{Silent: true}) }, "no answer"},
	} {
		s.losesNothing(url, fault.name, func() {
			fault.strike()
			s.updateStatus()
			s.isWaiting(serviceName, fault.says)

			shop.serveFrom(0, testbed.StartHTTP(s, fault.name, backendPort))
			s.settle()
			s.visitor().reaches(url, fault.name)
			assert.Equal(s, url, shop.url())
			s.isWaiting(fault.says)

			api.SetAccess(testbed.Trusted)
			api.Heal()
			s.updateStatus()
			s.isActive()
		})
	}

	s.losesNothing(url, "a passing fault is retried within the hook", func() {
		for _, status := range []int{http.StatusConflict, http.StatusTooManyRequests, http.StatusInternalServerError} {
			api.Break(testbed.Fault{Status: status, Methods: []string{http.MethodPatch}, Times: 2})
			s.edge.Configure(harness.Config{"loadbalancer_annotations": fmt.Sprint("lb.test/after=", status)})
			s.model.Settle()
			assert.Equal(s, fmt.Sprint(status), s.service().Annotations["lb.test/after"])
			s.isActive()
		}
	})

	s.losesNothing(url, "Kubernetes rejects an option that looked valid", func() {
		s.configure(harness.Config{"loadbalancer_annotations": "service.beta.kubernetes.io/load-balancer-source-ranges=the-office"})
		s.isBlocked("rejected by Kubernetes", "the-office")
		assert.Equal(s, map[string]string{"lb.test/after": "500"}, s.service().Annotations)
		s.configure(harness.Config{"loadbalancer_annotations": nil})
		s.isActive()
	})

	s.losesNothing(url, "trust is taken away, and the Service with it", func() {
		s.edge.SetTrust(false)
		s.kube.DeleteService(serviceName)
		s.settle()
		s.isBlocked("juju trust edge")
		assert.Equal(s, url, shop.url())

		s.edge.SetTrust(true)
		s.settle()
		s.assign(firstIP)
	})
}

func TestTheServiceIsMended(t *testing.T) {
	s := deployOnKubernetes(newStory(t))
	shop := s.ingress("shop", 1)
	s.assign(firstIP)
	defer s.neverRestarts()()
	url := shop.url()
	urlAt := func(address string) string { return "http://" + address + ":8080/" + s.key("shop") }
	const edit = `{"spec": {"selector": {"app.kubernetes.io/name": "other"}, "ports": [{"name": "traefik", "port": 81}]}}`
	mended := func() error {
		service := s.kube.Service(serviceName)
		return unless(service != nil && slices.Equal(webPorts, ports(service)) && service.Spec.Selector["app.kubernetes.io/name"] == "edge",
			"the Service is %v", service)
	}

	// No update-status runs in these steps, so only the watcher can wake the charm.
	s.losesNothing(url, "a new address", func() {
		s.assign("192.0.2.11")
		assert.Equal(s, urlAt("192.0.2.11"), shop.url())
	})

	s.losesNothing(url, "an edit", func() {
		s.kube.PatchService(serviceName, edit)
		s.await(mended)
		s.kube.PatchService(serviceName, `{"spec": {"type": "ClusterIP"}}`)
		s.await(func() error {
			return unless(s.service().Spec.Type == "LoadBalancer", "the Service is no load balancer")
		})
	})

	s.losesNothing(url, "a deletion", func() {
		s.kube.DeleteService(serviceName)
		s.await(mended)
		s.isWaiting("no address")
		assert.Equal(s, urlAt("192.0.2.11"), shop.url())
		s.assign("192.0.2.12")
		assert.Equal(s, urlAt("192.0.2.12"), shop.url())
	})

	s.losesNothing(url, "a deletion that the cloud is slow to finish", func() {
		s.kube.PatchService(serviceName, `{"metadata": {"finalizers": ["lb.test/cleanup"]}}`)
		s.kube.DeleteService(serviceName)
		s.awaitStatus(hooks.StatusWaiting, "is being deleted")
		s.kube.PatchService(serviceName, `{"metadata": {"finalizers": null}}`)
		s.awaitStatus(hooks.StatusWaiting, "no address")
		s.assign("192.0.2.12")
	})

	s.losesNothing(url, "the watcher outlives an outage without spinning", func() {
		before, start := len(s.kube.API.Requests()), time.Now()
		requests := func() int { return len(s.kube.API.Requests()) - before }
		s.kube.API.Break(testbed.Fault{Status: http.StatusServiceUnavailable})
		s.kube.Assign(serviceName, "192.0.2.13")
		s.eventually(func() error { return unless(requests() >= 12, "the watcher has given up") })
		// It has two watches, each of which tries three times. A slow machine only makes fewer.
		assert.LessOrEqual(s, requests(), 6+int(6*time.Since(start).Seconds()))

		s.kube.API.Heal()
		s.awaitStatus(hooks.StatusActive, "192.0.2.13")
		assert.Equal(s, urlAt("192.0.2.13"), shop.url())
	})

	s.losesNothing(url, "without the watcher, update-status does the same", func() {
		unwatched := func(change func()) {
			s.stopWatcher()
			change()
			s.model.UpdateStatus()
			s.model.Settle() // which relays no notice
		}
		unwatched(func() { s.kube.PatchService(serviceName, edit) })
		assert.NoError(s, mended())
		unwatched(func() { s.kube.DeleteService(serviceName) })
		assert.NoError(s, mended())
		unwatched(func() { s.kube.Assign(serviceName, "192.0.2.14") })
		assert.Equal(s, urlAt("192.0.2.14"), shop.url())
		s.isActive()
	})
}

// stopWatcher stops it until the next hook.
func (s *site) stopWatcher() {
	s.Helper()
	pebble := s.edge.Pod(0).Pebble()
	id, err := pebble.Stop(&client.ServiceOptions{Names: []string{"holdfast-watcher"}})
	require.NoError(s, err)
	change, err := pebble.WaitChange(id, nil)
	require.NoError(s, err)
	require.Empty(s, change.Err)
}
