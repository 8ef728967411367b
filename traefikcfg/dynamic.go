package traefikcfg

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/digest"
	"github.com/holdfast-ingress/holdfast/internal/flowyaml"
	"github.com/holdfast-ingress/holdfast/internal/period"
)

// ReadyPath is a path of Traefik's API that answers 200 once a configuration
// with Ready set is loaded. Traefik's /ping answers before any route does.
const ReadyPath = middlewaresPath + readyMarker + "@file"

const (
	middlewaresPath = "/api/http/middlewares/"
	readyMarker     = ownPrefix + "ready"
	ownTransport    = ownPrefix + "trusted-cas"
	ownRedirect     = ownPrefix + "redirect"
	systemCAs       = "/etc/ssl/certs/ca-certificates.crt"
)

// Traefik tries routers by priority, which defaults to the length of the rule.
// Ours are in bands above that, so that no tenant's rule takes a route's traffic
// by being long.
const (
	pathBand     = 100_000_000
	hostBand     = 3 * pathBand
	redirectBand = 4 * pathBand
)

// Dynamic returns the dynamic configuration, and a path of Traefik's API that
// answers 200 once exactly this configuration is loaded.
//
// It is YAML in the flow style, which is JSON: see docs/performance.md.
func (c *Config) Dynamic() (file []byte, receiptPath string, err error) {
	body, err := flowyaml.Marshal(c.dynamic())
	if err != nil {
		return nil, "", fmt.Errorf("cannot encode Traefik's dynamic configuration: %w", err)
	}
	// Traefik reports a refused file only in its log. An unused middleware, named
	// after the content, shows in the API that the file was taken.
	receipt := ownPrefix + "receipt-" + digest.Of(digest.Of(body)+strings.Join(c.Users, "\n"))
	const opening = `{"http":{"middlewares":{`
	file = slices.Concat([]byte(opening+`"`+receipt+`":{"compress":{}},`), Literal(body[len(opening):]), []byte("\n"))
	return file, middlewaresPath + receipt + "@file", nil
}

// Literal returns JSON text with the same meaning that Traefik will not take
// for a template, as it does its whole dynamic file, comments included.
func Literal(text []byte) []byte {
	if !bytes.Contains(text, []byte("{{")) {
		return text
	}
	// Only a string can hold two braces in a row.
	return bytes.ReplaceAll(text, []byte("{{"), []byte(`\u007b\u007b`))
}

// builder gathers one dynamic configuration.
type builder struct {
	*Config
	dynamic
	tenancies []Tenancy
}

func (c *Config) dynamic() *dynamic { return &c.build().dynamic }

func (c *Config) build() *builder {
	b := &builder{Config: c}
	b.HTTP, b.TCP, b.UDP = newSection(len(c.Routes)), newSection(0), newSection(0)
	b.HTTP.Middlewares[ownClosed] = closed
	b.HTTP.Transports[ownTransport] = transport{RootCAs: b.rootCAs()}
	if c.Ready {
		b.HTTP.Middlewares[readyMarker] = middleware{Compress: &struct{}{}}
	}
	b.addTLS()
	for i := range c.Routes {
		if r := &c.Routes[i]; r.ListenPort != 0 {
			b.addTCP(r)
		} else {
			b.addHTTP(r)
		}
	}
	b.addTenants()
	b.addSecondEntryPoints()
	return b
}

// rootCAs names the system's bundle too, since a list replaces it. Traefik
// passes over a path that the image does not have.
func (b *builder) rootCAs() []string { return append([]string{systemCAs}, b.CAs...) }

func (b *builder) addTLS() {
	b.TLS.Options = map[string]any{"default": tlsOptions{MinVersion: "VersionTLS12"}}
	fallback := certificate{Chain: b.Placeholder.Chain, Key: b.Placeholder.Key}
	for _, cert := range b.Certificates {
		b.TLS.Certificates = append(b.TLS.Certificates, certificate{Chain: cert.Chain, Key: cert.Key})
		fallback = b.TLS.Certificates[0]
	}
	if fallback.Chain != "" {
		b.TLS.Stores = map[string]tlsStore{"default": {DefaultCertificate: fallback}}
	}
	if !b.secure() {
		return
	}
	// A router, because a redirect on the entry point would take a restart.
	redirect := &redirectScheme{Scheme: "https", Permanent: true}
	if b.HTTPSPort != 443 {
		redirect.Port = strconv.Itoa(b.HTTPSPort)
	}
	rule := "PathPrefix(`/`)"
	if len(b.TrustedProxies) > 0 { // a proxy in front may have ended TLS already
		rule = "!HeaderRegexp(`X-Forwarded-Proto`, `^(https|wss)$`)"
		if b.Major < 3 {
			rule = strings.Replace(rule, "Header", "Headers", 1)
		}
	}
	b.HTTP.Middlewares[ownRedirect] = middleware{RedirectScheme: redirect}
	b.HTTP.Routers[ownRedirect] = &router{
		EntryPoints: names{web}, Rule: rule, Priority: priority(redirectBand),
		Middlewares: names{ownRedirect}, Service: "noop@internal",
	}
}

func priority(n int) json.Number { return json.Number(strconv.Itoa(n)) }

func (b *builder) addHTTP(r *Route) {
	host, path := b.address(r)
	plain := router{EntryPoints: names{web}, Service: r.Service(), owner: r.Name}
	// The length of the plain PathPrefix rule, which orders nested paths.
	rank := len("PathPrefix(``)") + len(path)
	plain.Rule, plain.Priority = "PathPrefix(`/`)", priority(pathBand+rank)
	if path != "" { // PathPrefix alone would also match /<path>-other
		plain.Rule = "Path(`" + path + "`) || PathPrefix(`" + path + "/`)"
	}
	switch {
	case host != "" && path != "":
		plain.Rule, plain.Priority = "Host(`"+host+"`) && ("+plain.Rule+")", priority(hostBand+rank)
	case host != "":
		plain.Rule, plain.Priority = "Host(`"+host+"`)", priority(hostBand+rank)
	case path == "": // the root of every host is what is left when all else is taken
		plain.Priority = priority(1)
	}
	if r.StripPrefix && path != "" {
		name := "juju-sidecar-noprefix-" + r.Name
		b.HTTP.Middlewares[name] = middleware{StripPrefix: &stripPrefix{Prefixes: []string{path}}}
		plain.Middlewares = names{name}
	}
	b.addRouter("juju-"+r.Name+"-router", plain, r.Guard)
	if b.secure() {
		plain.EntryPoints, plain.TLS = names{websecure}, &routerTLS{}
		b.addRouter("juju-"+r.Name+"-router-tls", plain, r.Guard)
	}

	balancer := loadBalancer{Servers: make([]server, len(r.Backends))}
	for i, url := range r.Servers() {
		balancer.Servers[i].URL = url
	}
	if r.HealthCheck != nil {
		check := *r.HealthCheck
		check.Interval, check.Timeout = period.AtLeastFloor(cmp.Or(check.Interval, "30s")), cmp.Or(check.Timeout, "5s")
		balancer.HealthCheck = &check
	}
	if r.Scheme == "https" || r.HealthCheck != nil && r.HealthCheck.Scheme == "https" {
		balancer.Transport = ownTransport
	}
	if r.Sticky {
		balancer.Sticky = &sticky{cookie{HTTPOnly: true, Secure: b.secure()}}
	}
	b.HTTP.Services[plain.Service] = service{balancer}
}

func (b *builder) addTCP(r *Route) {
	balancer := loadBalancer{Servers: make([]server, len(r.Backends))}
	for i, address := range r.Servers() {
		balancer.Servers[i].Address = address
	}
	b.TCP.Services[r.Service()] = service{balancer}
	b.addTCPRouter("juju-"+r.Name+"-tcp-router", router{
		EntryPoints: names{r.entryPoint()}, Rule: "HostSNI(`*`)", Service: r.Service(), owner: r.Name,
	}, r.Guard)
}
