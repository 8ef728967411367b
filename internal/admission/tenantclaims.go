package admission

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/digest"
	"github.com/holdfast-ingress/holdfast/internal/schema"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// TenantClaims returns what a tenant needs for itself.
func (p *Proxy) TenantClaims(t *Tenant) []state.Claim {
	var claims []state.Claim
	for _, claim := range p.tenantClaims(t) {
		claims = append(claims, claim.Claim)
	}
	return claims
}

// partClaim is a claim, with the part of a tenant that needs it.
type partClaim struct {
	state.Claim
	part part
}

// claimer gathers one tenant's claims.
type claimer struct {
	proxy  *Proxy
	tenant *Tenant
	kin    string            // the share of what only the same application may have too
	ports  map[string]string // how each of its entry points is named to operators
	claims []partClaim
}

func (p *Proxy) tenantClaims(t *Tenant) []partClaim {
	cl := claimer{proxy: p, tenant: t, ports: map[string]string{}}
	if t.App != "" {
		cl.kin = "application " + t.App
	}
	for _, ep := range t.Vetted.ScopedEntryPoints(t.Name) {
		claims := entryPointClaims(ep)
		cl.ports[ep.Name] = claims[0].Kind + " " + claims[0].Name
		cl.add(entryPointPart(ep.Name), claims...)
	}
	for name, section := range schema.Sorted(t.Vetted.Sections) {
		cl.add(whole, state.Claim{Kind: "static section", Name: strings.ToLower(name), Share: fingerprint(section)})
	}
	for name, r := range schema.Sorted(t.Vetted.Routers(&t.Vetted.TCP, true)) {
		cl.addTCP(t.Vetted.TCP.Origin(name), &r)
	}
	for name, r := range schema.Sorted(t.Vetted.Routers(&t.Vetted.HTTP, true)) {
		cl.addHTTP(name, &r)
	}
	for _, r := range schema.Sorted(t.Vetted.UDP.Routers) {
		for _, entryPoint := range r.EntryPoints {
			cl.addPort(entryPoint, cl.kin)
		}
	}
	for _, name := range t.certified {
		cl.add(certificatesPart, state.Claim{Kind: kindCertificate, Name: name, Share: cl.kin})
	}
	for s, app := range p.intrusions(t) {
		cl.add(whole, placeClaim(s, app, "holder"))
	}
	return cl.claims
}

func (cl *claimer) add(p part, claims ...state.Claim) {
	for _, claim := range claims {
		cl.claims = append(cl.claims, partClaim{claim, p})
	}
}

// byRule is the share of those who each take only some of a port's traffic.
const byRule = "by rule"

// addPort claims the traffic of one of the tenant's own entry points.
func (cl *claimer) addPort(entryPoint, share string) {
	cl.add(entryPointPart(entryPoint), state.Claim{Kind: "all traffic on", Name: cl.ports[entryPoint], Share: share})
}

// addOnPort claims some of that traffic.
func (cl *claimer) addOnPort(entryPoint, what string) {
	cl.addPort(entryPoint, byRule)
	cl.add(entryPointPart(entryPoint), state.Claim{Kind: cl.ports[entryPoint] + " for", Name: what, Share: cl.kin})
}

func (cl *claimer) addTCP(name string, r *schema.Router) {
	for _, entryPoint := range r.EntryPoints {
		if !r.Parsed.Named() {
			cl.addPort(entryPoint, cl.kin)
			continue
		}
		for _, host := range r.Parsed.Values("hostsni") {
			if schema.IsShared(entryPoint) {
				cl.add(routerPart("tcp", name), state.Claim{Kind: kindTLSHost, Name: host, Share: cl.kin})
			} else {
				cl.addOnPort(entryPoint, host)
			}
		}
	}
}

func (cl *claimer) addHTTP(name string, r *schema.Router) {
	rule := r.Parsed.String()
	host, path, plain := r.Parsed.Address()
	for _, entryPoint := range r.EntryPoints {
		switch {
		case schema.IsShared(entryPoint):
			cl.add(whole, state.Claim{Kind: "rule", Name: rule + " on " + entryPoint, Share: cl.kin})
			if plain {
				cl.add(whole, state.Claim{Kind: KindAddress, Name: addressClaim(host, path).Name, Share: cl.kin})
			}
		case r.Parsed.CatchAll():
			cl.addOnPort(entryPoint, "every request")
		default:
			cl.addOnPort(entryPoint, rule)
		}
	}
	origin := cl.tenant.Vetted.HTTP.Origin(name)
	if r.TLS != nil {
		cl.addTLS(r, origin == name || cl.proxy.hasTLS() && !cl.tenant.NoTwins)
	}
	// Without a router that guards several places, a wider one might serve the others unguarded.
	p := routerPart("http", origin)
	if len(r.Middlewares) > 0 && len(r.Parsed.Spots()) > 1 {
		p = whole
	}
	for _, s := range around(r) {
		cl.add(p, placeClaim(s, cl.tenant.App, "guest"))
	}
	cl.add(p, cl.proxy.keptFromRouter(cl.tenant.App, r)...)
}

// addTLS claims the hosts of an HTTPS router. A twin is not served while TLS is off.
func (cl *claimer) addTLS(r *schema.Router, served bool) {
	options := tlsOptionsOf(r)
	if options != schema.DefaultTLS {
		options = schema.Qualified(cl.tenant.Name, options)
	}
	for _, host := range r.Parsed.Hosts() {
		cl.add(whole, state.Claim{Kind: kindTLSOptions, Name: host, Share: options})
		if host != cl.proxy.Config.Host || served && r.Shared() {
			cl.add(whole, httpsClaim(host))
		}
		if wildcard := wildcardOf(host); wildcard != host {
			cl.add(whole, state.Claim{Kind: kindTLSOptions, Name: wildcard, Share: schema.DefaultTLS})
		}
	}
	anywhere := slices.ContainsFunc(r.Parsed.Spots(), func(s schema.Spot) bool { return s.Host == "" })
	if anywhere && served && r.Shared() && cl.proxy.Config.Host != "" {
		cl.add(whole, httpsClaim(cl.proxy.Config.Host))
	}
}

// tlsOptionsOf returns the name of the TLS options of a router that has TLS.
func tlsOptionsOf(r *schema.Router) string {
	return cmp.Or(strings.TrimSuffix(r.TLS.Options, schema.FileProvider), schema.DefaultTLS)
}

// entryPointClaims returns the entry point's port, and then the rest of what it needs.
func entryPointClaims(ep schema.EntryPoint) (claims []state.Claim) {
	share := ep.Name + " " + strconv.Itoa(ep.Port) + " " + strconv.FormatBool(ep.UDP) + " " + fingerprint(ep.Options)
	for _, port := range portsOf(ep) {
		claim := port.Claim()
		claim.Share = share
		claims = append(claims, claim)
	}
	return append(claims, state.Claim{Kind: kindEntryPoint, Name: strings.ToLower(ep.Name), Share: share})
}

// fingerprint is equal for equal parts of tenants' configuration.
func fingerprint(value any) string {
	text, _ := json.Marshal(value) // it was decoded from JSON
	return digest.Of(text)
}
