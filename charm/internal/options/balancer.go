package options

import (
	"maps"
	"net/netip"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/holdfast-ingress/holdfast/internal/quote"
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

const (
	annotationsOption = "loadbalancer_annotations"
	maxAnnotations    = 64 << 10
)

func parseAnnotations(text string) (annotations map[string]string, problem *Problem) {
	if len(text) > maxAnnotations {
		return nil, problemf(annotationsOption, "longer than the limit of %d KiB", maxAnnotations>>10)
	}
	text = strings.TrimSpace(strings.TrimPrefix(text, "\ufeff"))
	// No key holds a colon, so one before the first equals sign marks YAML.
	if start, _, _ := strings.Cut(text, "="); strings.ContainsAny(start, ":{#") {
		if err := yaml.Unmarshal([]byte(text), &annotations); err != nil {
			return nil, problemf(annotationsOption, "expected key=value,key=value or a YAML map of strings: %v", err)
		}
	} else if annotations, problem = parsePairs(text); problem != nil {
		return nil, problem
	}
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		if len(validation.IsQualifiedName(strings.ToLower(key))) > 0 {
			return nil, expected(annotationsOption, "keys such as example.com/name, with up to 63 characters after the slash", key)
		}
	}
	return annotations, nil
}

// parsePairs reads key=value pairs between commas or line ends.
func parsePairs(text string) (map[string]string, *Problem) {
	pairs := map[string]string{}
	for text = strings.TrimLeft(text, ", \t\r\n"); text != ""; text = strings.TrimLeft(text, ", \t\r\n") {
		pair := text[:strings.IndexAny(text+",", ",\r\n")]
		key, value, found := strings.Cut(pair, "=")
		if !found {
			return nil, expected(annotationsOption, `key=value pairs between commas (a value with commas goes in quotes: key="a,b")`, pair)
		}
		rest := strings.TrimLeft(text[len(key)+1:], " \t")
		key, value, text = strings.TrimSpace(key), strings.TrimSpace(value), text[len(pair):]
		if value != "" && (value[0] == '"' || value[0] == '\'') {
			value, text, found = strings.Cut(rest[1:], rest[:1])
			if !found || strings.IndexAny(strings.TrimLeft(text, " \t")+",", ",\r\n") != 0 {
				return nil, problemf(annotationsOption, "the quotes of %s do not enclose its whole value", quote.Value(key))
			}
		}
		if earlier, twice := pairs[key]; twice && earlier != value {
			return nil, problemf(annotationsOption, "%s is given twice", quote.Value(key))
		}
		pairs[key] = value
	}
	return pairs, nil
}
