package traefikcfg

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/schema"
)

// A Tenancy is how one tenant is served beside the routes and the other tenants.
type Tenancy struct {
	Services []string // the names that Traefik's API and metrics have for its services
	Notes    []string // what an operator would not expect from its configuration alone
}

// Tenancies returns one for each of c.Tenants, in the same order.
func (c *Config) Tenancies() []Tenancy { return c.build().tenancies }

// addTenants comes after the routes, which keep their names in any clash.
func (b *builder) addTenants() {
	order, served := b.orderTenants(), map[overlap]string{}
	for i := range b.Tenants {
		b.tenancies = append(b.tenancies, b.addTenant(b.Tenants[i], order, served))
	}
}

func (b *builder) addTenant(t Tenant, order *order, served map[overlap]string) Tenancy {
	own := map[string]map[string]schema.Router{}
	for _, protocol := range schema.Protocols {
		own[protocol] = t.routers(protocol, b.secure())
	}
	forTwins := twinMiddlewares{tenant: &t, chains: map[string]any{}, known: map[string]string{}}
	for name, r := range schema.Sorted(own["http"]) {
		if t.Vetted.HTTP.Origin(name) != name {
			r.Middlewares = forTwins.of(r.Middlewares)
			own["http"][name] = r
		}
	}
	maps.Copy(forTwins.chains, t.Vetted.HTTP.Middlewares)
	t.Vetted.HTTP.Middlewares = forTwins.chains

	sc := b.newScope(&t, own)
	for _, protocol := range schema.Protocols {
		for name, r := range schema.Sorted(own[protocol]) {
			if len(r.EntryPoints) > 0 && !sc.trimOverlap(protocol, name, &r, served) {
				continue
			}
			sc.addOwnRouter(protocol, name, sc.router(protocol, r), order)
		}
	}
	sc.adoptChildren()
	sc.addObjects()
	slices.Sort(sc.Services)
	return Tenancy{Services: slices.Compact(sc.Services), Notes: slices.Compact(sc.Notes)}
}

func (sc *scope) note(format string, args ...any) {
	sc.Notes = append(sc.Notes, fmt.Sprintf(format, args...))
}

// overlap is what two routers of one application have in common if Traefik would
// pick between them at random.
type overlap struct {
	app, protocol, entryPoint, rule string
	rank                            int
	tls                             bool
}

// trimOverlap takes a router off the entry points where an older relation of the
// same application has the same one. It reports whether any is left.
func (sc *scope) trimOverlap(protocol, name string, r *schema.Router, served map[overlap]string) bool {
	if sc.tenant.App == "" || r.Service == "" {
		return true
	}
	key := overlap{app: sc.tenant.App, protocol: protocol, rank: r.Rank(), tls: r.TLS != nil}
	if r.Parsed != nil {
		key.rule = r.Parsed.String()
	}
	r.EntryPoints = slices.DeleteFunc(slices.Clone(r.EntryPoints), func(entryPoint string) bool {
		key.entryPoint = entryPoint
		if first := served[key]; first != "" && first != sc.tenant.Name {
			sc.note("router %s stands by on %s, where %s has the same rule", name, entryPoint, first)
			return true
		}
		served[key] = sc.tenant.Name
		return false
	})
	return len(r.EntryPoints) > 0
}

// addOwnRouter takes the name that the tenant gave the router.
func (sc *scope) addOwnRouter(protocol, given string, r schema.Router, order *order) {
	name := sc.name(schema.Space{Protocol: protocol, Kind: schema.Routers}, given)
	switch guard := sc.tenant.Guard; {
	case protocol == "udp":
		if !guard.Closed && len(guard.Allow) == 0 { // Traefik cannot filter UDP by source
			sc.UDP.Routers[name] = &r
		}
	case protocol == "tcp":
		guard.Closed = guard.Closed || sc.tenant.bypasses[sc.tenant.Vetted.TCP.Origin(given)]
		sc.addTCPRouter(name, r, guard)
	case len(r.EntryPoints) == 0: // a child router, behind its parents' guard
		sc.HTTP.Routers[name], sc.children = &r, append(sc.children, &r)
	default:
		for i, variant := range sc.byEntryPoint(given, r, order) {
			prefix := ""
			if i > 0 {
				prefix = schema.OwnPrefix + "on-" + variant.EntryPoints[0] + "-"
			}
			sc.copies[name] = append(sc.copies[name], sc.addRouter(prefix+name, variant, guard)...)
		}
	}
}

// byEntryPoint returns an HTTP router as it is on each of its entry points: after that entry
// point's middlewares, and without the paths that other applications have there. Entry points
// on which it is the same share one router.
func (sc *scope) byEntryPoint(given string, r schema.Router, order *order) (variants []schema.Router) {
	rank, lifted := order.holders.lift(sc.tenant, &r)
	if lifted {
		r.Priority = priority(rank)
	}
	for _, entryPoint := range r.EntryPoints {
		variant := r
		variant.EntryPoints = schema.Names{entryPoint}
		for _, ep := range sc.tenant.Vetted.EntryPoints {
			if ep.Name == entryPoint {
				_, web := schema.Lookup(ep.Options, "http")
				settings, _ := web.(map[string]any)
				_, tls := schema.Lookup(settings, "tls")
				first := sc.router("http", schema.Router{Middlewares: referents(settings, "middlewares")}).Middlewares
				variant.Middlewares, variant.Encrypted = slices.Concat(first, r.Middlewares), tls != nil
			}
		}
		sc.giveWay(given, &variant, order)
		i := slices.IndexFunc(variants, func(v schema.Router) bool {
			return v.Rule == variant.Rule && v.Encrypted == variant.Encrypted && slices.Equal(v.Middlewares, variant.Middlewares)
		})
		if i < 0 {
			variants = append(variants, variant)
		} else {
			variants[i].EntryPoints = append(variants[i].EntryPoints, entryPoint)
		}
	}
	return variants
}

// adoptChildren gives each child router the copies of its parents as parents too.
func (sc *scope) adoptChildren() {
	for _, child := range sc.children {
		for _, parent := range child.ParentRefs {
			copies := sc.copies[strings.TrimSuffix(parent, schema.FileProvider)]
			child.ParentRefs = append(child.ParentRefs, copies[min(1, len(copies)):]...)
		}
	}
}

// addObjects adds all of the tenant's but its routers.
func (sc *scope) addObjects() {
	for _, s := range schema.ObjectSpaces {
		for name, object := range schema.Sorted(sc.tenant.Vetted.Objects(s)) {
			written := sc.name(s, name)
			if s.Kind == schema.Services {
				if sc.Services = append(sc.Services, written); written != name {
					sc.note("service %s is %s in metrics, since another has that name", name, written)
				}
			}
			sc.Objects(s)[written] = sc.complete(s, sc.object(s, object))
		}
	}
	sc.TLS.Certificates = append(sc.TLS.Certificates, sc.tenant.Vetted.TLS.Certificates...)
}

// complete has HTTPS backends verified against the authorities that the proxy was given.
func (b *builder) complete(s schema.Space, object any) any {
	switch s {
	case schema.Space{Protocol: "http", Kind: schema.Transports}:
		return withDefault(object, "rootCAs", b.rootCAs())
	case schema.Space{Protocol: "http", Kind: schema.Services}:
		service, _ := object.(map[string]any)
		if key, balancer := schema.Lookup(service, "loadBalancer"); balancer != nil {
			return with(service, key, withDefault(balancer, "serversTransport", schema.OwnTransport))
		}
	}
	return object
}

// with returns a copy of a tenant's map with one key set.
func with(m map[string]any, key string, value any) map[string]any {
	m = maps.Clone(m)
	m[key] = value
	return m
}

// withDefault sets a key that a tenant's map leaves out. Anything else, an
// empty map included, is left for Traefik to judge.
func withDefault(object any, key string, value any) any {
	m, _ := object.(map[string]any)
	if _, given := schema.Lookup(m, key); len(m) == 0 || given != nil {
		return object
	}
	return with(m, key, value)
}
