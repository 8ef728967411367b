package traefikcfg

import (
	"hash/crc32"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/netname"
	"github.com/holdfast-ingress/holdfast/internal/schema"
)

// Traefik tries routers one by one, so with many routes a request would cost more
// the later its route comes. From 3.6 a router can have a parent, and then the
// children of a parent that does not match are passed over together.
//
// A request that a parent takes cannot come back to try other routers. So each
// parent matches exactly what its children do, and a place stays ungrouped if a
// router that is not a route's has to be tried among those that are.

const (
	// groupFrom is the number of routes from which parents save more than they cost.
	groupFrom = 64
	// groups is how many parents share the paths, and how many the hosts. A route's
	// follows from its own address, so that no other route can move it.
	groups = 16
)

// regionOf returns a spot's region: its host, or for the routers that answer for any, a first segment of
// a path. No request is in two regions of the same kind.
func regionOf(s schema.Spot) schema.Spot {
	if s.Host != "" {
		return schema.Spot{Host: s.Host}
	}
	segment, _, _ := strings.Cut(strings.TrimPrefix(s.Path, "/"), "/")
	return schema.Spot{Path: "/" + segment}
}

// A group is the routers that one parent stands for.
type group struct {
	hosts, tls bool
	number     uint32
}

func (g group) name() string {
	name := schema.OwnPrefix + "paths-"
	if g.hosts {
		name = schema.OwnPrefix + "hosts-"
	}
	if name += strconv.Itoa(int(g.number)); g.tls {
		name += "-tls"
	}
	return name
}

func (b *builder) groupRouters() {
	if len(b.Routes) < groupFrom || !b.from3(6) {
		return
	}
	apart := b.ungroupable()
	members := map[group][]string{} // the hosts or paths of each
	for _, r := range b.HTTP.Routers {
		if r.Spot == nil || apart[regionOf(*r.Spot)] {
			continue
		}
		region := regionOf(*r.Spot)
		g := group{hosts: region.Host != "", tls: r.TLS != nil, number: crc32.ChecksumIEEE([]byte(region.Host+region.Path)) % groups}
		if g.hosts {
			members[g] = append(members[g], region.Host)
		} else {
			members[g] = append(members[g], r.Spot.Path)
			r.Rule = strings.Replace(r.Rule, ruleFor(*r.Spot), quickRule(*r.Spot), 1)
		}
		r.ParentRefs, r.EntryPoints, r.TLS = schema.Names{g.name()}, nil, nil
	}
	for g, places := range members {
		slices.Sort(places)
		b.putRouter(g.name(), g.parent(slices.Compact(places)))
	}
}

// quickRule is [ruleFor] for a path, with one matcher to try for most requests, not two.
func quickRule(s schema.Spot) string { return "PathPrefix(`" + s.Path + "`) && (" + ruleFor(s) + ")" }

func (b *builder) ungroupable() map[schema.Spot]bool {
	apart := map[schema.Spot]bool{}
	for host, at := range b.sites {
		// TLS options belong to a router with no parent. And on a host that is
		// shared, a request may be for a route that answers for any.
		if at.clientCA != "" || !at.whole && !at.closed || netname.IsWildcard(host) {
			apart[schema.Spot{Host: host}] = true
		}
	}
	for _, r := range b.HTTP.Routers {
		if r.Parsed == nil || r.Rank() < pathBand {
			continue
		}
		for _, s := range r.Parsed.Spots() { // a tenant's, lifted among the routes
			if r.Rank() < hostBand {
				s.Host = ""
			}
			apart[regionOf(s)] = true
		}
	}
	return apart
}

// parent returns a router for exactly these hosts, or these paths and all below them.
func (g group) parent(places []string) schema.Router {
	var quoted []string
	for _, place := range places {
		// Go runs a pattern twice as fast if it ends in $ and no text fits it in two ways.
		if !slices.ContainsFunc(places, func(other string) bool { return isBelow(place, other) }) {
			quoted = append(quoted, regexp.QuoteMeta(place))
		}
	}
	oneOf := "^(?:" + strings.Join(quoted, "|") + ")"
	r := schema.Router{EntryPoints: schema.Names{schema.Web}, Rule: "PathRegexp(`" + oneOf + "(?:/(?s:.*))?$`)", Priority: priority(pathBand + 1)}
	if g.hosts {
		r.Rule, r.Priority = "HostRegexp(`"+oneOf+`\.?$`+"`)", priority(hostBand+1)
	}
	if g.tls {
		r.EntryPoints, r.TLS = schema.Names{schema.WebSecure}, &schema.RouterTLS{}
	}
	if g.hosts && g.tls {
		// Traefik decides whose a TLS connection is by the hosts that rules name.
		r.Rule += " && (Host(`" + strings.Join(places, "`) || Host(`") + "`))"
	}
	return r
}

func isBelow(path, other string) bool {
	return len(path) > len(other) && path[len(other)] == '/' && strings.HasPrefix(path, other)
}
