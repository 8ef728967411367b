package traefikcfg

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/digest"
	"github.com/holdfast-ingress/holdfast/internal/flowyaml"
	"github.com/holdfast-ingress/holdfast/internal/schema"
)

// ReadyPath is a path of Traefik's API that answers 200 once a configuration
// with Ready set is loaded. Traefik's /ping answers before any route does.
const ReadyPath = middlewaresPath + readyMarker + "@file"

const (
	middlewaresPath = "/api/http/middlewares/"
	readyMarker     = schema.OwnPrefix + "ready"
)

// Traefik tries routers by priority, which defaults to the length of the rule.
// Ours are in bands above that, so that no tenant's rule takes a route's traffic
// by being long.
const (
	pathBand     = schema.PriorityLimit
	wildcardBand = 5 * pathBand / 2
	hostBand     = 3 * pathBand
	solverBand   = 5 * pathBand
	redirectBand = 6 * pathBand
	refusalBand  = 7 * pathBand
)

// Dynamic returns the dynamic configuration, and a path of Traefik's API that
// answers 200 once exactly this configuration is loaded.
//
// It is YAML in the flow style, which is JSON: see docs/performance.md.
func (c *Config) Dynamic() (file []byte, receiptPath string, err error) {
	if err := c.lacking(); err != nil {
		return nil, "", fmt.Errorf("cannot make Traefik's dynamic configuration: %w", err)
	}
	b := c.build()
	b.settleOverlaps()
	b.groupRouters()
	b.resendReads()
	b.takeEndedTLS()
	b.correctForwardedHeaders()
	b.addSecondEntryPoints()
	body, err := flowyaml.Marshal(&b.Dynamic)
	if err != nil {
		return nil, "", fmt.Errorf("cannot encode Traefik's dynamic configuration: %w", err)
	}
	// Traefik reports a refused file only in its log. An unused middleware, named
	// after the content, shows in the API that the file was taken.
	receipt := schema.OwnPrefix + "receipt-" + digest.Of(digest.Of(body)+strings.Join(c.Users, "\n"))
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
	schema.Dynamic
	tenancies []Tenancy
	sites     map[string]site
	byName    map[string]*Route // see named
	prompts   prompts
	// parted has, for each spot of a route, the paths of its parts.
	parted map[schema.Spot][]string
	// olderRules says that a tenant's static section may have Traefik 3 read rules as 2 does.
	olderRules bool
	// redirectsEach says that each router has its own redirect to HTTPS.
	redirectsEach bool
}

// build leaves the routers in one flat list, and on their first entry points.
func (c *Config) build() *builder {
	b := &builder{Config: c.completed(), parted: map[schema.Spot][]string{}}
	b.HTTP, b.TCP, b.UDP = newSection(len(b.Routes)), newSection(0), newSection(0)
	b.HTTP.Middlewares[ownClosed] = closed
	b.HTTP.Transports[schema.OwnTransport] = transport{RootCAs: b.rootCAs(), MaxIdleConnsPerHost: idleConnections}
	if c.Ready {
		b.HTTP.Middlewares[readyMarker] = middleware{Compress: &struct{}{}}
	}
	b.olderRules = b.Major >= 3 && slices.ContainsFunc(c.Tenants, func(t Tenant) bool {
		return slices.Contains(schema.ValuesAt(t.Vetted.Sections, "core.defaultRuleSyntax"), "v2")
	})
	b.addTLS()
	if b.secure() {
		b.addRedirect()
	}
	b.findSites()
	b.findPrompts()
	for i := range b.Routes {
		if r := &b.Routes[i]; r.ListenPort != 0 {
			b.addTCP(r)
		} else {
			b.addHTTP(r)
		}
	}
	b.addSolver()
	b.addFences()
	b.addTenants()
	b.demandClientCertificates()
	b.addRefusals()
	return b
}

func priority(n int) json.Number { return json.Number(strconv.Itoa(n)) }
