package traefikcfg

import (
	"maps"
	"slices"
	"strings"
)

// A tenant's names are its own. Traefik has one set of names for everybody, so
// a name that is taken is written with the tenant's in front, and every
// reference to it follows. A name that is free stays as it is, since metrics and
// dashboards show it.

// references are the settings that name another object of the same protocol,
// with that object's kind.
var references = [...]struct {
	setting
	target string
}{
	{setting{services, "loadBalancer.serversTransport"}, transports},
	{setting{services, "weighted.services.*.name"}, services},
	{setting{services, "highestRandomWeight.services.*.name"}, services},
	{setting{services, "mirroring.service"}, services},
	{setting{services, "mirroring.mirrors.*.name"}, services},
	{setting{services, "failover.service"}, services},
	{setting{services, "failover.fallback"}, services},
	{setting{services, "middlewares"}, middlewares},
	{setting{middlewares, chainPath}, middlewares},
	{setting{middlewares, "errors.service"}, services},
}

const chainPath = "chain.middlewares"

// entryPointReferences are the settings of an entry point that name an object.
var entryPointReferences = [...]struct {
	path   string
	target space
}{
	{"http.middlewares", httpMiddlewares},
	{"http.tls.options", tlsOptionSpace},
}

// fileProvider ends a reference that is written in full.
const fileProvider = "@file"

// referents returns the names in the references at path. Traefik takes a list
// of them as one string with commas too.
func referents(object any, path string) (found names) {
	for _, value := range valuesAt(object, path) {
		for reference := range strings.SplitSeq(value, ",") {
			found = append(found, strings.TrimSuffix(strings.TrimSpace(reference), fileProvider))
		}
	}
	return found
}

// follow returns one or more references with each name replaced.
func follow(text string, rename func(string) string) string {
	list := strings.Split(text, ",")
	for i, reference := range list {
		name, full := strings.CutSuffix(strings.TrimSpace(reference), fileProvider)
		if renamed := rename(name); renamed != name {
			if list[i] = renamed; full {
				list[i] += fileProvider
			}
		}
	}
	return strings.Join(list, ",")
}

// common reports whether a name is one that every tenant may refer to.
func common(s space, name string) bool {
	return name == "" || strings.Contains(name, "@") || // vet has let only noop@internal through
		s == tlsOptionSpace && name == defaultTLS || s.kind == transports && name == ownTransport
}

// qualified returns a name that only this tenant can have.
func (t *Tenant) qualified(name string) string { return ownPrefix + t.Name + "-" + name }

// scopedEntryPoints returns the tenant's entry points as they are written. What
// they name is always qualified, so that no other tenant's coming or going
// changes static configuration.
func (t *Tenant) scopedEntryPoints() []entryPoint {
	scoped := slices.Clone(t.entryPoints)
	for i := range scoped {
		for _, ref := range entryPointReferences {
			scoped[i].options, _ = edit(scoped[i].options, ref.path, func(text string) string {
				return follow(text, func(name string) string {
					if common(ref.target, name) {
						return name
					}
					return t.qualified(name)
				})
			}).(map[string]any)
		}
	}
	return scoped
}

// scope gives one tenant's objects the names that they are written under.
type scope struct {
	*builder
	Tenancy
	tenant  *Tenant
	written map[space]map[string]string
}

// newScope names the tenant's objects, and the given routers by protocol. It
// must come before any of them is added.
func (b *builder) newScope(t *Tenant, own map[string]map[string]router) *scope {
	sc := &scope{builder: b, tenant: t, written: map[space]map[string]string{}}
	assign := func(s space, given []string) {
		sc.written[s] = make(map[string]string, len(given))
		for _, name := range given {
			if sc.written[s][name] = name; b.has(s, name) {
				sc.written[s][name] = t.qualified(name)
			}
		}
	}
	for _, s := range objectSpaces {
		assign(s, slices.Collect(maps.Keys(t.config.objects(s))))
	}
	for protocol, given := range own {
		assign(space{protocol, routers}, slices.Collect(maps.Keys(given)))
	}
	for _, ep := range t.entryPoints {
		for _, ref := range entryPointReferences {
			for _, name := range referents(ep.options, ref.path) {
				if !common(ref.target, name) {
					sc.written[ref.target][name] = t.qualified(name)
				}
			}
		}
	}
	return sc
}

// name returns what a name of the tenant's is written as. One that the tenant
// does not define leads nowhere, even if another has it.
func (sc *scope) name(s space, name string) string {
	if written, own := sc.written[s][name]; own {
		return written
	}
	if common(s, name) {
		return name
	}
	others := sc.has(s, name) || strings.HasPrefix(name, ownPrefix)
	for i := range sc.Tenants {
		others = others || sc.Tenants[i].config.has(s, name)
	}
	if others {
		return sc.tenant.qualified(name)
	}
	return name // so that Traefik's refusal has it as it was written
}

func (sc *scope) follow(s space, text string) string {
	return follow(text, func(name string) string { return sc.name(s, name) })
}

// object returns a service or a middleware with its references followed.
func (sc *scope) object(s space, object any) any {
	for _, ref := range references {
		if ref.kind == s.kind {
			object = edit(object, ref.path, func(text string) string { return sc.follow(space{s.protocol, ref.target}, text) })
		}
	}
	return object
}

// router returns a router with its references followed.
func (sc *scope) router(protocol string, r router) router {
	all := func(kind string, list names) (followed names) {
		for _, reference := range list {
			followed = append(followed, sc.follow(space{protocol, kind}, reference))
		}
		return followed
	}
	r.owner, r.Service = sc.tenant.Name, sc.follow(space{protocol, services}, r.Service)
	r.Middlewares, r.ParentRefs = all(middlewares, r.Middlewares), all(routers, r.ParentRefs)
	if r.TLS != nil {
		r.TLS = new(*r.TLS)
		r.TLS.Options = sc.follow(tlsOptionSpace, r.TLS.Options)
	}
	return r
}
