package admission

import (
	"cmp"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/netname"
	"github.com/holdfast-ingress/holdfast/internal/schema"
	"github.com/holdfast-ingress/holdfast/relation/state"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// The kinds of claim besides ports and addresses, as operators read them.
const (
	kindPrefix      = "prefix"
	kindTCPPrefix   = "TCP prefix"
	kindTLSHost     = "TLS for host"
	kindTLSOptions  = "TLS options for"
	kindCertificate = "certificate for"
	kindEntryPoint  = "entry point"
)

// The kinds of a claim on a port. Its name is the port's number.
const (
	KindTCPPort = "TCP port"
	KindUDPPort = "UDP port"
)

// KindAddress is the kind of a claim on a host and a path.
const KindAddress = "address"

// IsOnHost reports whether a kind of claim is one of [HostClaims].
func IsOnHost(kind string) bool {
	return kind == kindTLSHost || kind == kindTLSOptions || kind == kindCertificate
}

// PortClaim returns the claim on a TCP port.
func PortClaim(port int) state.Claim { return Port{Number: port}.Claim() }

// wildcardOf returns the one wildcard that covers a host.
func wildcardOf(host string) string {
	if _, parent, found := strings.Cut(host, "."); found {
		return "*." + parent
	}
	return schema.AnyHost
}

// tlsClaims keep tenants' TLS options and certificates off one of the proxy's own
// names. Traefik drops a host's options, client authentication included, when two
// routers disagree on them, and picks between certificates as it pleases.
func tlsClaims(host string) []state.Claim {
	claims := []state.Claim{{Kind: kindTLSOptions, Name: host, Share: schema.DefaultTLS}, {Kind: kindCertificate, Name: host, Share: "proxy"}}
	if wildcard := wildcardOf(host); wildcard != host && !netname.IsIP(host) {
		claims = append(claims, tlsClaims(wildcard)...)
	}
	return claims
}

// httpsClaim is had by all that is served over HTTPS on a host, and keeps that
// host's TLS from being passed through.
func httpsClaim(host string) state.Claim {
	return state.Claim{Kind: kindTLSHost, Name: host, Share: schema.DefaultTLS}
}

// HostClaims returns the claims that keep tenants' certificates, TLS options and
// passthrough off a host that routes answer for. Any number of routes can hold them.
func HostClaims(host string) []state.Claim { return append(tlsClaims(host), httpsClaim(host)) }

func addressClaim(host, path string) state.Claim {
	return state.Claim{Kind: KindAddress, Name: host + cmp.Or(path, "/")}
}

// Reserved returns the claims of the proxy itself.
func (p *Proxy) Reserved() []state.Claim {
	claims := []state.Claim{PortClaim(traefikcfg.DiagnosticsPort), PortClaim(traefikcfg.APIPort)}
	for _, port := range p.webPorts() {
		claims = append(claims, PortClaim(port.Number))
	}
	for _, name := range []string{schema.Web, schema.WebSecure, schema.Diagnostics, schema.API, "traefik-tls"} {
		claims = append(claims, state.Claim{Kind: kindEntryPoint, Name: name})
	}
	if p.Config.Host != "" {
		claims = append(claims, tlsClaims(p.Config.Host)...)
	}
	for i := range p.kept {
		claims = append(claims, p.kept[i].claim())
	}
	return claims
}

// NameClaims returns what a route needs for its name, wherever it is served.
func NameClaims(name string, tcp bool) []state.Claim {
	if !tcp {
		return []state.Claim{{Kind: kindPrefix, Name: strings.ToLower(name)}}
	}
	claims := []state.Claim{{Kind: kindTCPPrefix, Name: strings.ToLower(name)}}
	// Any other route's entry point is named after its port, so the port's claim covers it.
	if schema.NamesPort(name) {
		claims = append(claims, state.Claim{Kind: kindEntryPoint, Name: name})
	}
	return claims
}

// SpotOf returns where an HTTP address is. A route on the proxy's own host answers on any.
func (p *Proxy) SpotOf(at state.Address) schema.Spot {
	if at.Host == p.Config.Host {
		at.Host = ""
	}
	return schema.Spot{Host: at.Host, Path: strings.TrimSuffix(at.Path, "/")}
}

// AddressClaims returns what a route of the application app needs to be served at
// one address: the port if the scheme is TCP, and otherwise the host and the path.
// Unless the route is shared, they keep other applications' tenants out from below it.
func (p *Proxy) AddressClaims(at state.Address, app string, shared bool) []state.Claim {
	if at.Scheme == state.TCP {
		return []state.Claim{PortClaim(at.Port)}
	}
	place := p.SpotOf(at)
	claims := []state.Claim{addressClaim(place.Host, place.Path)}
	if place.Host != "" {
		claims = append(claims, HostClaims(place.Host)...)
		place.Path = "" // all of its own host is the route's
	} else if p.hasTLS() && p.Config.Host != "" {
		claims = append(claims, httpsClaim(p.Config.Host))
	}
	if shared {
		return claims
	}
	return append(claims, p.keepOut(place, app)...)
}
