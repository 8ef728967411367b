package plan_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-ingress/holdfast/charm/internal/fake"
	"github.com/holdfast-ingress/holdfast/harness"
)

func TestThePublishedAddressStaysWhileItIsListed(t *testing.T) {
	s := fake.NewStory(t, 2, nil)
	shop := s.Ask("shop", nil)
	lists := func(first string, more ...string) string {
		s.Edge.Service.Address, s.Edge.Service.MoreAddresses = first, more
		s.RunsOf(s.UpdateStatus)
		return s.URL(shop)
	}
	const published = "http://" + fake.Address + "/lab-shop"
	assert.Equal(t, published, lists("lb.test", fake.Address))
	assert.Equal(t, published, lists("2001:db8::1", "lb.test", fake.Address))
	s.RunsOf(func() { s.Edge.Elect(1) })
	assert.Equal(t, published, lists("192.0.2.1", fake.Address), "a new leader keeps it too")
	assert.Equal(t, "http://lb.test/lab-shop", lists("lb.test", "192.0.2.1"))
}

func TestAProxyThatNamesItsClientsLeavesTheTrafficPolicyAlone(t *testing.T) {
	s := fake.NewStory(t, 1, harness.Config{"routes": "lab-shop: {allow: 192.0.2.0/24}", "trusted_proxies": "10.0.0.0/8", "proxy_protocol": "10.0.0.0/8"})
	s.Ask("shop", nil)
	assert.Empty(t, s.Edge.Service.Spec.TrafficPolicy)
}
