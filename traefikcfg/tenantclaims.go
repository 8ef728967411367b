package traefikcfg

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/digest"
)

// Claims returns what the tenant needs for itself, with TLS on or off.
// [Config.TenantClaims] adds what depends on the proxy and on other tenants.
func (t *Tenant) Claims() []Claim { return new(Config).TenantClaims(t) }

// TenantClaims returns what a tenant needs for itself.
func (c *Config) TenantClaims(t *Tenant) []Claim {
	var claims []Claim
	for _, claim := range c.tenantClaims(t) {
		claims = append(claims, claim.Claim)
	}
	return claims
}

// partClaim is a claim, with the part of a tenant that needs it.
type partClaim struct {
	Claim
	part part
}

// claimer gathers one tenant's claims.
type claimer struct {
	*Config
	tenant *Tenant
	kin    string            // the share of what only the same application may have too
	ports  map[string]string // how each of its entry points is named to operators
	claims []partClaim
}

func (c *Config) tenantClaims(t *Tenant) []partClaim {
	cl := claimer{Config: c, tenant: t, ports: map[string]string{}}
	if t.App != "" {
		cl.kin = "application " + t.App
	}
	for _, ep := range t.scopedEntryPoints() {
		claims := ep.claims()
		cl.ports[ep.name] = claims[0].Kind + " " + claims[0].Name
		cl.add(entryPointPart(ep.name), claims...)
	}
	for name, section := range sorted(t.sections) {
		cl.add(whole, Claim{"static section", strings.ToLower(name), fingerprint(section)})
	}
	for name, r := range sorted(t.routers(&t.config.TCP, true)) {
		cl.addTCP(t.config.TCP.origin(name), &r)
	}
	for name, r := range sorted(t.routers(&t.config.HTTP, true)) {
		cl.addHTTP(name, &r)
	}
	for _, r := range sorted(t.config.UDP.Routers) {
		for _, entryPoint := range r.EntryPoints {
			cl.addPort(entryPoint, cl.kin)
		}
	}
	for _, name := range t.certified {
		cl.add(certificatesPart, Claim{kindCertificate, name, cl.kin})
	}
	if home, has := t.home(); has {
		cl.add(whole, c.keepOut(home, t.App)...)
	}
	return cl.claims
}

func (cl *claimer) add(p part, claims ...Claim) {
	for _, claim := range claims {
		cl.claims = append(cl.claims, partClaim{claim, p})
	}
}

// byRule is the share of those who each take only some of a port's traffic.
const byRule = "by rule"

// addPort claims the traffic of one of the tenant's own entry points.
func (cl *claimer) addPort(entryPoint, share string) {
	cl.add(entryPointPart(entryPoint), Claim{"all traffic on", cl.ports[entryPoint], share})
}

// addOnPort claims some of that traffic.
func (cl *claimer) addOnPort(entryPoint, what string) {
	cl.addPort(entryPoint, byRule)
	cl.add(entryPointPart(entryPoint), Claim{cl.ports[entryPoint] + " for", what, cl.kin})
}

func (cl *claimer) addTCP(name string, r *router) {
	for _, entryPoint := range r.EntryPoints {
		if !r.rule.named() {
			cl.addPort(entryPoint, cl.kin)
			continue
		}
		for _, host := range r.rule.values("hostsni") {
			if isShared(entryPoint) {
				cl.add(routerPart("tcp", name), Claim{kindTLSHost, host, cl.kin})
			} else {
				cl.addOnPort(entryPoint, host)
			}
		}
	}
}

func (cl *claimer) addHTTP(name string, r *router) {
	rule := r.rule.String()
	host, path, plain := r.rule.address()
	for _, entryPoint := range r.EntryPoints {
		switch {
		case isShared(entryPoint):
			cl.add(whole, Claim{"rule", rule + " on " + entryPoint, cl.kin})
			if plain {
				cl.add(whole, Claim{kindAddress, addressClaim(host, path).Name, cl.kin})
			}
		case r.rule.catchAll():
			cl.addOnPort(entryPoint, "every request")
		default:
			cl.addOnPort(entryPoint, rule)
		}
	}
	origin := cl.tenant.config.HTTP.origin(name)
	if r.TLS != nil {
		cl.addTLS(r, origin == name || cl.secure() && !cl.tenant.NoTwins)
	}
	// Without a router that guards several places, a wider one might serve the others unguarded.
	p := routerPart("http", origin)
	if len(r.Middlewares) > 0 && len(r.rule.spots()) > 1 {
		p = whole
	}
	for _, s := range cl.tenant.around(r) {
		cl.add(p, placeClaim(s, cl.tenant.App, "guest"))
	}
}

// addTLS claims the hosts of an HTTPS router. A twin is not served while TLS is off.
func (cl *claimer) addTLS(r *router, served bool) {
	options := r.tlsOptions()
	if options != defaultTLS {
		options = cl.tenant.qualified(options)
	}
	for _, host := range r.rule.hosts() {
		cl.add(whole, Claim{kindTLSOptions, host, options})
		if host != cl.Host || served && r.shared() {
			cl.add(whole, httpsClaim(host))
		}
		if wildcard := wildcardOf(host); wildcard != host {
			cl.add(whole, Claim{kindTLSOptions, wildcard, defaultTLS})
		}
	}
	anywhere := slices.ContainsFunc(r.rule.spots(), func(s spot) bool { return s.host == "" })
	if anywhere && served && r.shared() && cl.Host != "" {
		cl.add(whole, httpsClaim(cl.Host))
	}
}

// tlsOptions returns the name of the TLS options of a router that has TLS.
func (r *router) tlsOptions() string {
	return cmp.Or(strings.TrimSuffix(r.TLS.Options, fileProvider), defaultTLS)
}

// claims returns the entry point's port, and then the rest of what it needs.
func (ep *entryPoint) claims() (claims []Claim) {
	share := ep.name + " " + strconv.Itoa(ep.port) + " " + strconv.FormatBool(ep.udp) + " " + fingerprint(ep.options)
	if !ep.udp {
		claims = append(claims, Claim{PortClaim(0).Kind, strconv.Itoa(ep.port), share})
	}
	if _, http3 := lookup(ep.options, "http3"); ep.udp || http3 != nil {
		claims = append(claims, Claim{"UDP port", strconv.Itoa(ep.port), share})
	}
	return append(claims, Claim{kindEntryPoint, strings.ToLower(ep.name), share})
}

// fingerprint is equal for equal parts of tenants' configuration.
func fingerprint(value any) string {
	text, _ := json.Marshal(value) // it was decoded from JSON
	return digest.Of(text)
}
