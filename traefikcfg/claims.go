package traefikcfg

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/digest"
	"github.com/holdfast-ingress/holdfast/internal/netname"
	"github.com/holdfast-ingress/holdfast/internal/pki"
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
	kindCertificate = "certificate for"
	kindEntryPoint  = "entry point"
)

const defaultTLS = "default"

// PortClaim returns the claim on a TCP port.
func PortClaim(port int) Claim { return Claim{Kind: "TCP port", Name: strconv.Itoa(port)} }

func hostClaims(host string) []Claim {
	// Traefik drops a host's TLS options, client authentication included, when
	// two routers disagree on them, and picks at random between certificates.
	return []Claim{{kindTLSHost, host, defaultTLS}, {kindCertificate, host, "proxy"}}
}

func addressClaim(host, path string) Claim {
	return Claim{Kind: kindAddress, Name: host + cmp.Or(path, "/")}
}

// Reserved returns the claims of the proxy itself.
func (c *Config) Reserved() []Claim {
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
		claims = append(claims, hostClaims(c.Host)...)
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
	return nil
}

// Claims returns what the tenant needs for itself, with TLS on or off.
func (t *Tenant) Claims() []Claim {
	var claims []Claim
	for _, ep := range t.entryPoints {
		claims = append(claims, ep.claims()...)
	}
	for name, section := range sorted(t.sections) {
		claims = append(claims, Claim{"static section", strings.ToLower(name), fingerprint(section)})
	}
	for name, r := range sorted(t.routers(&t.config.TCP, true)) {
		claims = append(claims, nameClaims("TCP router", name)...)
		claims = append(claims, r.tcpClaims()...)
	}
	for name, r := range sorted(t.routers(&t.config.HTTP, true)) {
		claims = append(claims, nameClaims("HTTP router", name)...)
		claims = append(claims, r.httpClaims()...)
	}
	for name, r := range sorted(t.config.UDP.Routers) {
		claims = append(claims, nameClaims("UDP router", name)...)
		for _, entryPoint := range r.EntryPoints {
			claims = append(claims, Claim{Kind: "all traffic on", Name: entryPoint})
		}
	}
	for i, protocol := range protocols {
		for kind, objects := range sorted(t.section(i).objects()) {
			for name := range sorted(objects) {
				claims = append(claims, nameClaims(strings.ToUpper(protocol)+" "+strings.TrimSuffix(kind, "s"), name)...)
			}
		}
	}
	for name := range sorted(t.config.TLS.Options) {
		claims = append(claims, nameClaims("TLS options", name)...)
	}
	for _, cert := range t.config.TLS.Certificates {
		chain, _ := pki.ParsePair(cert.Chain, cert.Key) // vet has parsed it
		for _, name := range append(pki.Names(chain[0]), chain[0].Subject.CommonName) {
			if name != "" {
				claims = append(claims, Claim{Kind: kindCertificate, Name: strings.ToLower(name)})
			}
		}
	}
	return claims
}

// routeNames are the forms of the names that a route takes. Claiming its prefix
// stands for them all.
var routeNames = [...]struct{ kind, before, after, claim string }{
	{"HTTP router", "juju-", "-router", kindPrefix},
	{"HTTP router", "juju-", "-router-tls", kindPrefix},
	{"HTTP service", "juju-", "-service", kindPrefix},
	{"HTTP middleware", "juju-sidecar-noprefix-", "", kindPrefix},
	{"TCP router", "juju-", "-tcp-router", kindTCPPrefix},
	{"TCP service", "juju-", "-tcp-service", kindTCPPrefix},
}

func nameClaims(kind, name string) []Claim {
	name = strings.ToLower(name)
	claims := []Claim{{Kind: kind, Name: name}}
	for _, form := range routeNames {
		rest, starts := strings.CutPrefix(name, form.before)
		if prefix, ends := strings.CutSuffix(rest, form.after); form.kind == kind && starts && ends {
			claims = append(claims, Claim{form.claim, prefix, "tenants"})
		}
	}
	return claims
}

func (r *router) httpClaims() []Claim {
	var claims []Claim
	host, path, plain := r.rule.address()
	for _, entryPoint := range r.EntryPoints {
		claims = append(claims, Claim{Kind: "rule", Name: r.rule.String() + " on " + entryPoint})
		if entryPoint != web && entryPoint != websecure {
			claims = append(claims, Claim{"all traffic on", entryPoint, "by rule"})
		} else if plain {
			claims = append(claims, addressClaim(host, path))
		}
	}
	if r.TLS != nil {
		options := cmp.Or(strings.TrimSuffix(r.TLS.Options, "@file"), defaultTLS)
		for _, host := range r.rule.hosts() {
			claims = append(claims, Claim{kindTLSHost, host, options})
		}
	}
	return claims
}

func (r *router) tcpClaims() []Claim {
	var claims []Claim
	for _, entryPoint := range r.EntryPoints {
		if !r.rule.named() {
			claims = append(claims, Claim{Kind: "all traffic on", Name: entryPoint})
			continue
		}
		for _, host := range r.rule.values("hostsni") {
			if entryPoint == web || entryPoint == websecure {
				claims = append(claims, Claim{Kind: kindTLSHost, Name: host})
			} else {
				claims = append(claims, Claim{Kind: kindTLSHost, Name: host + " on " + entryPoint}, Claim{"all traffic on", entryPoint, "by rule"})
			}
		}
	}
	return claims
}

func (ep *entryPoint) claims() []Claim {
	share := ep.name + " " + strconv.Itoa(ep.port) + " " + strconv.FormatBool(ep.udp) + " " + fingerprint(ep.options)
	claims := []Claim{{kindEntryPoint, strings.ToLower(ep.name), share}}
	if !ep.udp {
		claims = append(claims, Claim{PortClaim(0).Kind, strconv.Itoa(ep.port), share})
	}
	if _, http3 := lookup(ep.options, "http3"); ep.udp || http3 != nil {
		claims = append(claims, Claim{"UDP port", strconv.Itoa(ep.port), share})
	}
	return claims
}

// fingerprint is equal for equal parts of tenants' configuration.
func fingerprint(value any) string {
	text, _ := json.Marshal(value) // it was decoded from JSON
	return digest.Of(text)
}
