package traefikcfg

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/schema"
)

// Traefik is told not to tidy a path, since /bucket/a//b is not the object /bucket/a/b. But a backend
// may tidy it, and /ui//admin would then reach /ui/admin without meeting that path's guard. This
// file has the routers that refuse such a request.

const (
	ownRefusal = schema.OwnPrefix + "bad-path"

	// maxPairs of a region and a path, and maxSpelled bytes of paths, bound what is written for
	// one tenant's router. Its patterns are many times as long as its rule.
	maxPairs, maxSpelled = 1024, 1024
)

// A checkpoint is one router that refuses requests, before all routers of a lower rank.
type checkpoint struct {
	lane
	rank int
}

// refusals has the rules of each checkpoint.
type refusals map[checkpoint]map[string]bool

func (all refusals) add(at checkpoint, rules ...string) {
	if all[at] == nil {
		all[at] = map[string]bool{}
	}
	for _, rule := range rules {
		all[at][rule] = true
	}
}

// addRefusals comes after all other routers.
func (b *builder) addRefusals() {
	all, exposed := refusals{}, b.exposedPaths()
	for _, r := range b.HTTP.Routers {
		for _, entryPoint := range r.EntryPoints {
			at := lane{entryPoint, r.TLS != nil}
			all.add(checkpoint{at, refusalBand})
			if r.Parsed != nil {
				b.protectTenant(all, at, r)
			} else if r.Spot != nil && exposed[*r.Spot] {
				all.add(checkpoint{at, refusalBand}, b.onHost(r.Spot.Host, b.misspells(r.Spot.Path, wholeSegments)))
			}
		}
	}
	for s, paths := range b.parted {
		for _, path := range paths {
			for _, at := range []lane{{schema.Web, false}, {schema.WebSecure, true}} {
				if checkpoint := (checkpoint{at, refusalBand}); all[checkpoint] != nil {
					all.add(checkpoint, b.onHost(s.Host, b.misspells(path, wholeSegments)))
				}
			}
		}
	}
	for at, rules := range all {
		if b.takesRawPaths(at.entryPoint) {
			b.addCheckpoint(at, slices.Sorted(maps.Keys(rules)))
		}
	}
}

func (b *builder) addCheckpoint(at checkpoint, rules []string) {
	var either []string
	if at.rank == refusalBand {
		either = append(either, b.leavesItsPlace())
	}
	if len(rules) > 0 { // Most requests are passed by the first matcher, however many rules follow.
		either = append(either, b.isOdd()+" && ("+strings.Join(rules, " || ")+")")
	}
	r := schema.Router{
		EntryPoints: schema.Names{at.entryPoint}, Rule: strings.Join(either, " || "), Priority: priority(at.rank),
		Middlewares: schema.Names{ownRefusal}, Service: noService, Refusal: true,
	}
	if at.tls {
		r.TLS = &schema.RouterTLS{}
	}
	refuse := &ipAllowList{SourceRange: nobody}
	if b.Major >= 3 { // Traefik 2 can only say 403.
		refuse.RejectStatusCode = 400
	}
	b.HTTP.Middlewares[ownRefusal] = middleware{IPAllowList: refuse}
	b.putRouter(ownRefusal+"-"+schemeOf(&r)+"-"+strconv.Itoa(at.rank)+"-"+at.entryPoint, r)
}

// exposedPaths returns the spots of the guarded routes that a wider router surrounds, which would
// take a request that misspells their path. Elsewhere such a request gets 404.
func (b *builder) exposedPaths() map[schema.Spot]bool {
	var guarded, tenants []schema.Spot
	for i := range b.Routes {
		if r := &b.Routes[i]; r.ListenPort == 0 && (r.Guard.Restricts() || r.keptFor != "") {
			guarded = append(guarded, b.spotsOf(r)...)
		}
	}
	if len(guarded) == 0 {
		return nil
	}
	routes := map[schema.Spot]bool{}
	for i := range b.Routes {
		for _, s := range b.spotsOf(&b.Routes[i]) {
			routes[s] = routes[s] || b.Routes[i].ListenPort == 0
		}
	}
	for _, r := range b.HTTP.Routers {
		if r.Parsed != nil && r.Shared() {
			for _, region := range literalRegions(r) {
				tenants = append(tenants, schema.Spot{Path: region.Path})
			}
		}
	}
	exposed := map[schema.Spot]bool{}
	for _, s := range guarded {
		surrounded := slices.ContainsFunc(tenants, func(wider schema.Spot) bool { return strings.HasPrefix(s.Path, wider.Path) })
		for end := range len(s.Path) {
			if s.Path[end] == '/' {
				surrounded = surrounded || routes[schema.Spot{Host: s.Host, Path: s.Path[:end]}] || routes[schema.Spot{Path: s.Path[:end]}]
			}
		}
		exposed[s] = surrounded
	}
	return exposed
}

// protectTenant refuses the misspellings of each path in a tenant's rule. Any of them may be a
// guard: by the router's middlewares, by its service, or as an exception in the rule.
//
// What a pattern or a child router means cannot be told, so around those, and around a rule too
// large to spell out, every empty segment is refused. That happens just before the router itself,
// and so takes no request from a router that Traefik would try earlier.
func (b *builder) protectTenant(all refusals, at lane, r *schema.Router) {
	named, before := checkpoint{at, pathBand}, checkpoint{at, max(r.Rank()+1, 1)}
	if r.Rank() >= pathBand { // It is lifted among the routes.
		named.rank = refusalBand
	}
	unclear := r.Service == "" || len(r.Parsed.Values("pathregexp")) > 0
	regions := literalRegions(r)
	paths := r.Parsed.Values("path", "pathprefix")
	if len(regions)*len(paths) > maxPairs || len(strings.Join(paths, "")) > maxSpelled {
		all.add(before, b.anyEmptySegment(around(regions)))
		return
	}
	for matcher, extent := range map[string]reach{"path": wholePath, "pathprefix": anyPrefix} {
		for _, path := range r.Parsed.Values(matcher) {
			if strings.ContainsAny(path, "{}") || strings.Contains(path, "//") {
				unclear = true
				continue
			}
			for _, region := range regions {
				if strings.HasPrefix(path, region.Path) && (path != "/" || extent == wholePath) {
					all.add(named, b.onHost(region.Host, b.misspells(path, extent)))
				}
			}
		}
	}
	if !unclear {
		return
	}
	for _, region := range regions {
		all.add(before, b.anyEmptySegment(region))
	}
}

func (b *builder) anyEmptySegment(in schema.Region) string {
	return b.onHost(in.Host, b.doublesASlash(in.Path[:min(len(in.Path), maxSpelled)]))
}

// around returns one region that covers all of some.
func around(regions []schema.Region) schema.Region {
	all := regions[0]
	for _, region := range regions {
		if region.Host != all.Host {
			all.Host = ""
		}
		for !strings.HasPrefix(region.Path, all.Path) {
			all.Path = all.Path[:strings.LastIndexByte(strings.TrimSuffix(all.Path, "/"), '/')+1]
		}
	}
	return all
}

// takesRawPaths reports whether Traefik leaves paths alone on an entry point, and we refuse some.
// A tenant's entry point with a TCP catch-all is left to Traefik, since a router of ours for any
// host would take that router's TLS connections.
func (c *Config) takesRawPaths(entryPoint string) bool {
	for i := range c.Tenants {
		for _, r := range c.Tenants[i].Vetted.TCP.Routers {
			if slices.Contains(r.EntryPoints, entryPoint) && !r.Parsed.Named() {
				return false
			}
		}
	}
	return true
}
