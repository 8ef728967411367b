package options

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/typed"
)

// The types of Service.
const (
	LoadBalancer = "LoadBalancer"
	NodePort     = "NodePort"
	ClusterIP    = "ClusterIP"
)

// Balancer is the Service, and what stands in front of it. A field that is empty is
// left to the cluster.
type Balancer struct {
	Off bool `json:"off,omitempty"`
	// Type is empty for a [LoadBalancer].
	Type           string            `json:"type,omitempty"`
	Class          string            `json:"class,omitempty"`
	IP             string            `json:"ip,omitempty"`
	SourceRanges   []string          `json:"source-ranges,omitempty"`
	Families       []string          `json:"families,omitempty"`
	Annotations    map[string]string `json:"annotations,omitempty"`
	TrafficPolicy  string            `json:"traffic-policy,omitempty"`
	Distribution   string            `json:"distribution,omitempty"`
	TrustedProxies []string          `json:"trusted-proxies,omitempty"`
}

func parseBalancer(raw Raw, routing Routing) (*Balancer, *Problem) {
	b := &Balancer{Off: !raw.BalancerEnabled}
	var problems [9]*Problem
	b.Type, problems[0] = oneOf("service_type", raw.ServiceType, LoadBalancer, NodePort, ClusterIP)
	b.Class, problems[1] = parseClass(raw.BalancerClass)
	b.IP, problems[2] = parseBalancerIP(raw.BalancerIP)
	b.SourceRanges, problems[3] = parseRanges("loadbalancer_source_ranges", raw.SourceRanges)
	b.Families, problems[4] = parseFamilies(raw.IPFamilies)
	b.Annotations, problems[5] = parseAnnotations(raw.Annotations)
	b.TrafficPolicy, problems[6] = oneOf("loadbalancer_external_traffic_policy", raw.TrafficPolicy, "Cluster", "Local")
	b.Distribution, problems[7] = oneOf("loadbalancer_traffic_distribution", raw.TrafficDistribution, "PreferClose", "PreferSameZone", "PreferSameNode")
	b.TrustedProxies, problems[8] = parseRanges("trusted_proxies", raw.TrustedProxies)
	if b.Type == LoadBalancer {
		b.Type = ""
	}
	switch problem := cmp.Or(problems[:]...); {
	case b.Off && routing.Hostname == "":
		return nil, problemf("loadbalancer_enabled", "false needs external_hostname, since there is then no other address")
	case problem != nil:
		return nil, problem
	case !b.Off && b.Type == NodePort && len(b.SourceRanges) > 0:
		return nil, problemf("loadbalancer_source_ranges", "Kubernetes does not apply it to a NodePort, which would be open to all: unset it, and use allow in routes")
	}
	return b, nil
}

func parseClass(text string) (string, *Problem) {
	class := typed.Trim(text)
	// Only the part before the slash is a DNS name, whose case means nothing.
	if domain, name, found := strings.Cut(class, "/"); found {
		class = strings.ToLower(domain) + "/" + name
	}
	if class != "" && !isQualifiedName(class) {
		return "", expected("loadbalancer_class", "a name such as example.com/internal", text)
	}
	return class, nil
}

func parseBalancerIP(text string) (string, *Problem) {
	items := typed.List(text)
	if len(items) == 0 {
		return "", nil
	}
	ip, err := netip.ParseAddr(items[0])
	if err != nil || len(items) > 1 || ip.Zone() != "" {
		return "", expected("loadbalancer_ip", "one IP address", text)
	}
	return ip.Unmap().String(), nil
}

// parseFamilies keeps their order, since the first is the Service's primary one.
func parseFamilies(text string) (families []string, _ *Problem) {
	for _, item := range typed.List(text) {
		family, problem := oneOf("ip_families", item, "IPv4", "IPv6")
		if problem != nil {
			return nil, expected("ip_families", "IPv4, IPv6, or both with the primary first", text)
		}
		if !slices.Contains(families, family) {
			families = append(families, family)
		}
	}
	return families, nil
}

func oneOf(option, text string, choices ...string) (string, *Problem) {
	for _, choice := range append(choices, "") {
		if typed.Word(text) == typed.Word(choice) {
			return choice, nil
		}
	}
	return "", expected(option, strings.Join(choices, " or "), text)
}

const maxRanges = 200

func parseRanges(option, text string) ([]string, *Problem) {
	ranges, bad := typed.Ranges(typed.List(text))
	switch {
	case bad != "":
		return nil, expected(option, typed.WantRanges, bad)
	case len(ranges) > maxRanges:
		return nil, problemf(option, "more than the limit of %d ranges", maxRanges)
	}
	return ranges, nil
}
