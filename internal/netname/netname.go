// Package netname checks the names, paths and URLs that end up in rules and
// databags. What it accepts needs no escaping in either.
package netname

import (
	"net/netip"
	"net/url"
	"strconv"
	"strings"
)

const alphanumeric = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

// Only reports whether text is not empty, and holds nothing but ASCII letters,
// digits and the extra characters.
func Only(text, extra string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool {
		return !strings.ContainsRune(alphanumeric, r) && !strings.ContainsRune(extra, r)
	})
}

// IsIP reports whether text is an IP address with no zone.
func IsIP(text string) bool {
	ip, err := netip.ParseAddr(text)
	return err == nil && ip.Zone() == ""
}

// IsDNS reports whether text is a DNS name as RFC 1123 has them. Its last label
// may not be a number, so that a mistyped IP address is not taken for a name.
func IsDNS(text string) bool {
	var last string
	for label := range strings.SplitSeq(text, ".") {
		if len(label) > 63 || !Only(label, "-") || label[0] == '-' || label[len(label)-1] == '-' {
			return false
		}
		last = label
	}
	return len(text) <= 253 && strings.Trim(last, "0123456789") != ""
}

// IsHost reports whether text is somewhere to connect to. Resolvers also take a
// final dot and underscores, so it does too.
func IsHost(text string) bool {
	return IsDNS(strings.ReplaceAll(strings.TrimSuffix(text, "."), "_", "x")) || IsIP(text)
}

// Host returns a host as it is compared and stored: in lower case, without
// spaces around it or the brackets of an IPv6 address.
func Host(text string) string {
	text = strings.ToLower(strings.TrimSpace(text))
	if !strings.Contains(text, ":") {
		return text
	}
	if ip, err := netip.ParseAddr(strings.TrimSuffix(strings.TrimPrefix(text, "["), "]")); err == nil {
		return ip.String()
	}
	return text
}

// Authority joins a host and a port as a URL has them, leaving out the usual port.
func Authority(host string, port, usual int) string {
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	if port == usual {
		return host
	}
	return host + ":" + strconv.Itoa(port)
}

// IsRequestURI reports whether text is a path, with any query, as it goes on
// the wire.
func IsRequestURI(text string) bool {
	_, err := url.ParseRequestURI(text)
	return err == nil && text[0] == '/' && !strings.HasPrefix(text, "//") && Only(text, "-._~!$&'()*+,;=:@/?%[]")
}

// ParseURL returns an http or https URL of at most 2,048 bytes that has a valid
// host and port and no credentials.
func ParseURL(text string) (*url.URL, bool) {
	u, err := url.Parse(text)
	if err != nil || len(text) > 2048 || u.User != nil || u.Fragment != "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, false
	}
	port, err := strconv.ParseUint(u.Port(), 10, 16)
	return u, (u.Port() == "" || err == nil && port > 0) && IsHost(u.Hostname()) && Only(text, "-._~!$&'()*+,;=:@/?%[]")
}

// PortOf returns the port that a URL leads to.
func PortOf(u *url.URL) int {
	if port, err := strconv.Atoi(u.Port()); err == nil {
		return port
	}
	if u.Scheme == "https" {
		return 443
	}
	return 80
}

// IsWildcard reports whether a host stands for every name one label below another.
func IsWildcard(host string) bool { return strings.HasPrefix(host, "*.") }
