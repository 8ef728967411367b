package options

import (
	"net/netip"
	"slices"
	"strings"
)

// Balancer is the Service, and what stands in front of it.
type Balancer struct {
	Off            bool              `json:"off,omitempty"`
	Annotations    map[string]string `json:"annotations,omitempty"`
	TrafficPolicy  string            `json:"traffic-policy,omitempty"`
	Distribution   string            `json:"distribution,omitempty"`
	TrustedProxies []string          `json:"trusted-proxies,omitempty"`
}

func parseBalancer(raw Raw, routing Routing) (b *Balancer, problem *Problem) {
	b = &Balancer{Off: !raw.BalancerEnabled}
	if b.Off && routing.Hostname == "" {
		return nil, problemf("loadbalancer_enabled", "false needs external_hostname, since there is then no other address")
	}
	if b.Annotations, problem = parseAnnotations(raw.Annotations); problem != nil {
		return nil, problem
	}
	if b.TrafficPolicy, problem = oneOf("loadbalancer_external_traffic_policy", raw.TrafficPolicy, "Cluster", "Local"); problem != nil {
		return nil, problem
	}
	if b.Distribution, problem = oneOf("loadbalancer_traffic_distribution", raw.TrafficDistribution, "PreferClose", "PreferSameZone", "PreferSameNode"); problem != nil {
		return nil, problem
	}
	var bad string
	if b.TrustedProxies, bad = ranges(list(raw.TrustedProxies)); bad != "" {
		return nil, expected("trusted_proxies", wantRanges, bad)
	}
	if len(b.TrustedProxies) > maxProxies {
		return nil, problemf("trusted_proxies", "more than the limit of %d ranges", maxProxies)
	}
	return b, nil
}

func oneOf(option, text string, choices ...string) (string, *Problem) {
	for _, choice := range append(choices, "") {
		if word(text) == word(choice) {
			return choice, nil
		}
	}
	return "", expected(option, strings.Join(choices, " or "), text)
}

const (
	wantRanges = "IP addresses or ranges such as 192.0.2.0/24"
	maxProxies = 200
)

// ranges returns addresses and ranges as CIDR ranges, or the first that is neither.
func ranges(items []string) (cidrs []string, bad string) {
	for _, item := range items {
		prefix, err := netip.ParsePrefix(item)
		if ip, notIP := netip.ParseAddr(item); notIP == nil && ip.Zone() == "" {
			prefix, err = ip.Prefix(ip.BitLen())
		}
		if err != nil {
			return nil, item
		}
		cidrs = append(cidrs, prefix.Masked().String())
	}
	slices.Sort(cidrs)
	return slices.Compact(cidrs), ""
}
