package options

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheServicesOptionsAsTyped(t *testing.T) {
	settings, _ := judged(func(r *Raw) {
		r.ServiceType, r.BalancerClass, r.BalancerIP = " loadbalancer\r\n", " Example.COM/Internal ", " 2001:DB8::7,"
		r.SourceRanges, r.IPFamilies = "198.18.0.9/16,\r\n192.0.2.1,", "[ipv6, IPV4, IPv6]"
	})
	assert.Empty(t, settings.Problems)
	assert.Equal(t, &Balancer{
		Class: "example.com/Internal", IP: "2001:db8::7", SourceRanges: []string{"192.0.2.1/32", "198.18.0.0/16"},
		Families: []string{"IPv6", "IPv4"}, Annotations: map[string]string{},
	}, settings.Good.Balancer)
}

func TestEachMistakeInTheServicesOptionsIsNamed(t *testing.T) {
	for want, change := range map[string]func(*Raw){
		"service_type: expected LoadBalancer or NodePort or ClusterIP": func(r *Raw) { r.ServiceType = "ExternalName" },
		"loadbalancer_class: expected a name":                          func(r *Raw) { r.BalancerClass = "my class" },
		"loadbalancer_ip: expected one IP address":                     func(r *Raw) { r.BalancerIP = "192.0.2.1, 192.0.2.2" },
		"loadbalancer_source_ranges: expected IP addresses":            func(r *Raw) { r.SourceRanges = "192.0.2.0/33" },
		"ip_families: expected IPv4, IPv6":                             func(r *Raw) { r.IPFamilies = "dual" },
		"would be open to all":                                         func(r *Raw) { r.ServiceType, r.SourceRanges = "nodeport", "192.0.2.0/24" },
	} {
		settings, _ := judged(change)
		require.Len(t, settings.Problems, 1, want)
		assert.Contains(t, settings.Problems[0].String(), want)
		assert.Nil(t, settings.Good.Balancer)
	}
}
