package traefikcfg

import (
	"maps"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/schema"
)

// A tenant's names are its own. Traefik has one set of names for everybody, so
// a name that is taken is written with the tenant's in front, and every
// reference to it follows. A name that is free stays as it is, since metrics and
// dashboards show it.

// references are the settings that name another object of the same protocol,
// with that object's kind.
var references = [...]struct {
	schema.Setting
	target string
}{
	{schema.Setting{Kind: schema.Services, Path: "loadBalancer.serversTransport"}, schema.Transports},
	{schema.Setting{Kind: schema.Services, Path: "weighted.services.*.name"}, schema.Services},
	{schema.Setting{Kind: schema.Services, Path: "highestRandomWeight.services.*.name"}, schema.Services},
	{schema.Setting{Kind: schema.Services, Path: "mirroring.service"}, schema.Services},
	{schema.Setting{Kind: schema.Services, Path: "mirroring.mirrors.*.name"}, schema.Services},
	{schema.Setting{Kind: schema.Services, Path: "failover.service"}, schema.Services},
	{schema.Setting{Kind: schema.Services, Path: "failover.fallback"}, schema.Services},
	{schema.Setting{Kind: schema.Services, Path: "middlewares"}, schema.Middlewares},
	{schema.Setting{Kind: schema.Middlewares, Path: chainPath}, schema.Middlewares},
	{schema.Setting{Kind: schema.Middlewares, Path: "errors.service"}, schema.Services},
}

const chainPath = "chain.middlewares"

// referents returns the names in the references at path. Traefik takes a list
// of them as one string with commas too.
func referents(object any, path string) (found schema.Names) {
	for _, value := range schema.ValuesAt(object, path) {
		for reference := range strings.SplitSeq(value, ",") {
			found = append(found, strings.TrimSuffix(strings.TrimSpace(reference), schema.FileProvider))
		}
	}
	return found
}

// scope gives one tenant's objects the names that they are written under.
type scope struct {
	*builder
	Tenancy
	tenant  *Tenant
	written map[schema.Space]map[string]string
	// copies has all the names that each HTTP router was added under, its own first.
	copies   map[string][]string
	children []*schema.Router
}

// newScope names the tenant's objects, and the given routers by protocol. It
// must come before any of them is added.
func (b *builder) newScope(t *Tenant, own map[string]map[string]schema.Router) *scope {
	sc := &scope{builder: b, tenant: t, written: map[schema.Space]map[string]string{}, copies: map[string][]string{}}
	assign := func(s schema.Space, given []string) {
		sc.written[s] = make(map[string]string, len(given))
		for _, name := range given {
			if sc.written[s][name] = name; b.Has(s, name) {
				sc.written[s][name] = schema.Qualified(t.Name, name)
			}
		}
	}
	for _, s := range schema.ObjectSpaces {
		assign(s, slices.Collect(maps.Keys(t.Vetted.Objects(s))))
	}
	for protocol, given := range own {
		assign(schema.Space{Protocol: protocol, Kind: schema.Routers}, slices.Collect(maps.Keys(given)))
	}
	for _, ep := range t.Vetted.EntryPoints {
		for _, ref := range schema.EntryPointReferences {
			for _, name := range referents(ep.Options, ref.Path) {
				if !schema.Common(ref.Target, name) {
					sc.written[ref.Target][name] = schema.Qualified(t.Name, name)
				}
			}
		}
	}
	return sc
}

// name returns what a name of the tenant's is written as. One that the tenant
// does not define leads nowhere, even if another has it.
func (sc *scope) name(s schema.Space, name string) string {
	if written, own := sc.written[s][name]; own {
		return written
	}
	if schema.Common(s, name) {
		return name
	}
	others := sc.Has(s, name) || strings.HasPrefix(name, schema.OwnPrefix)
	for i := range sc.Tenants {
		others = others || sc.Tenants[i].Vetted.Has(s, name)
	}
	if others {
		return schema.Qualified(sc.tenant.Name, name)
	}
	return name // so that Traefik's refusal has it as it was written
}

func (sc *scope) follow(s schema.Space, text string) string {
	return schema.Follow(text, func(name string) string { return sc.name(s, name) })
}

// object returns a service or a middleware with its references followed.
func (sc *scope) object(s schema.Space, object any) any {
	for _, ref := range references {
		if ref.Kind == s.Kind {
			object = schema.Edit(object, ref.Path, func(text string) string { return sc.follow(schema.Space{Protocol: s.Protocol, Kind: ref.target}, text) })
		}
	}
	return object
}

// router returns a router with its references followed.
func (sc *scope) router(protocol string, r schema.Router) schema.Router {
	all := func(kind string, list schema.Names) (followed schema.Names) {
		for _, reference := range list {
			followed = append(followed, sc.follow(schema.Space{Protocol: protocol, Kind: kind}, reference))
		}
		return followed
	}
	r.Owner, r.Service = sc.tenant.Name, sc.follow(schema.Space{Protocol: protocol, Kind: schema.Services}, r.Service)
	r.Middlewares, r.ParentRefs = all(schema.Middlewares, r.Middlewares), all(schema.Routers, r.ParentRefs)
	if r.TLS != nil {
		r.TLS = new(*r.TLS)
		r.TLS.Options = sc.follow(schema.TLSOptionSpace, r.TLS.Options)
	}
	return r
}
