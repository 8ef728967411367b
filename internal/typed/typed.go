// Package typed reads values as people really type them: in any case, with
// spaces around them, and with whatever separator came to hand.
package typed

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/netname"
)

// What a message says was expected of [Hostname] and of [Ranges].
const (
	WantHostname = "a DNS name or IP address with no scheme, port or path"
	WantRanges   = "IP addresses or ranges such as 192.0.2.0/24"
)

// Word returns a keyword as it is compared.
func Word(text string) string { return strings.ToLower(Trim(text)) }

// List splits text at commas and white space. It may be in brackets, with its
// items in quotes.
func List(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return isBlank(r) || strings.ContainsRune(",;[]\"'", r) })
}

// Hostnames splits text at commas, semicolons and line ends. A space is no separator, since
// it is more likely a slip within one name.
func Hostnames(text string) []string {
	items := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(",;\n", r) })
	return slices.DeleteFunc(items, func(item string) bool { return Trim(item) == "" })
}

// Hostname returns a name or address as it goes into URLs, if it is one.
func Hostname(text string) (string, bool) {
	host := strings.TrimSuffix(netname.Host(inASCII(Trim(text))), ".")
	return host, netname.IsDNS(host) || netname.IsIP(host)
}

// Ranges returns addresses and ranges as sorted CIDR ranges, or the first item
// that is neither.
func Ranges(items []string) (cidrs []string, bad string) {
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
