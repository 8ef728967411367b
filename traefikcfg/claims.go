package traefikcfg

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/netname"
)

// A Claim is something of Traefik's that two routes or tenants cannot both have,
// unless they give the same Share and it is not empty. A [Config] whose claims
// do not collide has no part that breaks or captures another.
type Claim struct {
	Kind, Name, Share string
}

// The kinds of claim, as operators read them.
const (
	kindPrefix      = "prefix"
	kindTCPPrefix   = "TCP prefix"
	kindAddress     = "address"
	kindTLSHost     = "TLS for host"
	kindTLSOptions  = "TLS options for"
	kindCertificate = "certificate for"
	kindEntryPoint  = "entry point"
)

const defaultTLS = "default"

// PortClaim returns the claim on a TCP port.
func PortClaim(port int) Claim { return Claim{Kind: "TCP port", Name: strconv.Itoa(port)} }

// wildcardOf returns the one wildcard that covers a host.
func wildcardOf(host string) string {
	if _, parent, found := strings.Cut(host, "."); found {
		return "*." + parent
	}
	return anyHost
}

// nameClaims keep tenants' TLS options and certificates off one of the proxy's own
// names. Traefik drops a host's options, client authentication included, when two
// routers disagree on them, and picks between certificates as it pleases.
func nameClaims(host string) []Claim {
	claims := []Claim{{kindTLSOptions, host, defaultTLS}, {kindCertificate, host, "proxy"}}
	if wildcard := wildcardOf(host); wildcard != host && !netname.IsIP(host) {
		claims = append(claims, nameClaims(wildcard)...)
	}
	return claims
}

// httpsClaim is had by all that is served over HTTPS on a host, and keeps that
// host's TLS from being passed through.
func httpsClaim(host string) Claim { return Claim{kindTLSHost, host, defaultTLS} }

func hostClaims(host string) []Claim { return append(nameClaims(host), httpsClaim(host)) }

func addressClaim(host, path string) Claim {
	return Claim{Kind: kindAddress, Name: host + cmp.Or(path, "/")}
}

// Reserved returns the claims of the proxy itself.
func (c *Config) Reserved() []Claim {
	c = c.completed()
	var claims []Claim
	for _, port := range []int{c.HTTPPort, c.HTTPSPort, DiagnosticsPort, APIPort} {
		claims = append(claims, PortClaim(port))
	}
	for _, second := range c.secondEntryPoints() {
		claims = append(claims, PortClaim(second.port))
	}
	for _, name := range []string{web, websecure, diagnostics, api, "traefik-tls"} {
		claims = append(claims, Claim{Kind: kindEntryPoint, Name: name})
	}
	if c.Host != "" {
		claims = append(claims, nameClaims(c.Host)...)
	}
	if c.Subdomains {
		claims = append(claims, hostClaims("*."+c.Host)...)
	}
	return claims
}

// Claims returns what a route needs for itself.
func (c *Config) Claims(r *Route) []Claim {
	if r.ListenPort != 0 {
		return []Claim{
			PortClaim(r.ListenPort),
			{Kind: kindTCPPrefix, Name: strings.ToLower(r.Name)},
			{Kind: kindEntryPoint, Name: r.entryPoint()},
		}
	}
	host, path := c.address(r)
	claims := []Claim{{Kind: kindPrefix, Name: strings.ToLower(r.Name)}, addressClaim(host, path)}
	if host != "" {
		claims = append(claims, hostClaims(host)...)
	} else if c.secure() && c.Host != "" {
		claims = append(claims, httpsClaim(c.Host))
	}
	for _, alias := range r.Aliases {
		claims = append(append(claims, addressClaim(alias, path)), hostClaims(alias)...)
	}
	for _, from := range r.RedirectFrom {
		claims = append(append(claims, addressClaim(from, "")), hostClaims(from)...)
	}
	for _, s := range c.spotsOf(r) {
		if r.Shared {
			break
		}
		if s.host != "" {
			s.path = "" // all of its own host is the route's
		}
		claims = append(claims, c.keepOut(s, r.App)...)
	}
	return claims
}

var errAPIPort = fmt.Errorf("port %d is that of Traefik's own API, and no backend may have it", APIPort)

// Check refuses, with a [*Refusal], a route that cannot be served.
func (c *Config) Check(r *Route) error {
	if r.Port == APIPort { // on any host, since any name may resolve to loopback
		return refuse("port", "%v", errAPIPort)
	}
	if c.Subdomains && r.ListenPort == 0 && r.Host == "" && (strings.Contains(r.Name, ".") || !netname.IsDNS(r.Name+"."+c.Host)) {
		return refuse("name", "%s cannot be a subdomain, which has up to 63 letters, digits and hyphens: give it a host in the option routes", r.Name)
	}
	return c.checkBackends(r)
}
