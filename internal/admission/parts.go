package admission

import (
	"maps"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/schema"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// A part is a piece of a tenant that it can be served without: an entry point, a
// router, or its certificates. A tenant that contests only such pieces loses only those.
type part string

const (
	whole            part = "" // what the tenant cannot do without
	certificatesPart part = "certificates"
)

func entryPointPart(name string) part { return part("entryPoints/" + name) }

func routerPart(protocol, name string) part { return part(protocol + "/" + name) }

// parts returns the parts that the tenant has.
func (t *Tenant) parts() map[part]bool {
	parts := map[part]bool{}
	for _, ep := range t.Vetted.EntryPoints {
		parts[entryPointPart(ep.Name)] = true
	}
	for _, protocol := range schema.Protocols {
		for name := range t.Vetted.Section(protocol).Routers {
			parts[routerPart(protocol, name)] = true
		}
	}
	if len(t.Vetted.TLS.Certificates) > 0 {
		parts[certificatesPart] = true
	}
	return parts
}

// Concede returns the parts that a tenant must go without to need no contested
// claim, for [Tenant.Without]. It returns "" if it cannot, if no router would be
// left, or if that would take something from held, which is how the same relation
// is served now and may be nil.
func (p *Proxy) Concede(t, held *Tenant, contested func(state.Claim) bool) string {
	var lost []string
	for _, claim := range p.tenantClaims(t) {
		if !contested(claim.Claim) {
			continue
		}
		if claim.part == whole {
			return ""
		}
		lost = append(lost, string(claim.part))
	}
	slices.Sort(lost)
	conceded := strings.Join(slices.Compact(lost), " ")
	rest := t.Without(conceded)
	if rest.routerCount() == 0 {
		return ""
	}
	if held != nil {
		served, left := held.parts(), rest.parts()
		for piece := range t.parts() {
			if served[piece] && !left[piece] {
				return ""
			}
		}
	}
	return conceded
}

// Without returns the tenant less the parts that [Proxy.Concede] has named, and
// less the routers that get requests only through those.
func (t *Tenant) Without(conceded string) Tenant {
	rest, lost := *t, map[part]bool{}
	for name := range strings.FieldsSeq(conceded) {
		lost[part(name)] = true
	}
	if len(lost) == 0 {
		return rest
	}
	closed := func(name string) bool { return lost[entryPointPart(name)] }
	rest.Vetted.EntryPoints = slices.DeleteFunc(slices.Clone(t.Vetted.EntryPoints), func(ep schema.EntryPoint) bool { return closed(ep.Name) })
	if lost[certificatesPart] {
		rest.Vetted.TLS.Certificates, rest.certified = nil, nil
	}
	for _, protocol := range schema.Protocols {
		s := rest.Vetted.Section(protocol)
		s.Routers = maps.Clone(s.Routers)
		orphaned := func(parent string) bool {
			return lost[routerPart(protocol, strings.TrimSuffix(parent, schema.FileProvider))]
		}
		for before := -1; before != len(s.Routers); {
			before = len(s.Routers)
			for name, given := range s.Routers {
				r := *given
				r.EntryPoints = slices.DeleteFunc(slices.Clone(r.EntryPoints), closed)
				r.ParentRefs = slices.DeleteFunc(slices.Clone(r.ParentRefs), orphaned)
				if s.Routers[name] = &r; lost[routerPart(protocol, name)] || len(r.EntryPoints)+len(r.ParentRefs) == 0 {
					lost[routerPart(protocol, name)] = true
					delete(s.Routers, name)
				}
			}
		}
	}
	return rest
}

func (t *Tenant) routerCount() int {
	return len(t.Vetted.HTTP.Routers) + len(t.Vetted.TCP.Routers) + len(t.Vetted.UDP.Routers)
}

// Yields reports whether a tenant has something that can come to stand in another
// tenant's way with no change of either's, as when TLS is turned on. It is then the
// one to give way.
func (p *Proxy) Yields(t *Tenant) bool {
	for _, r := range t.Vetted.TCP.Routers {
		if r.Shared() {
			return true
		}
	}
	return p.neighbours.intruders[t.App] || len(t.Vetted.TLS.Options) > 0
}
