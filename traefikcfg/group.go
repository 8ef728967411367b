package traefikcfg

import (
	"hash/crc32"
	"regexp"
	"slices"
	"strconv"
	"strings"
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

// A region is a host, or for the routers that answer for any, a first segment of
// a path. No request is in two regions of the same kind.
func (s spot) region() spot {
	if s.host != "" {
		return spot{host: s.host}
	}
	segment, _, _ := strings.Cut(strings.TrimPrefix(s.path, "/"), "/")
	return spot{path: "/" + segment}
}

// A group is the routers that one parent stands for.
type group struct {
	hosts, tls bool
	number     uint32
}

func (g group) name() string {
	name := ownPrefix + "paths-"
	if g.hosts {
		name = ownPrefix + "hosts-"
	}
	if name += strconv.Itoa(int(g.number)); g.tls {
		name += "-tls"
	}
	return name
}

func (b *builder) groupRouters() {
	if len(b.Routes) < groupFrom || !b.atLeast(3, 6) {
		return
	}
	apart := b.ungroupable()
	members := map[group][]string{} // the hosts or paths of each
	for _, r := range b.HTTP.Routers {
		if r.spot == nil || apart[r.spot.region()] {
			continue
		}
		region := r.spot.region()
		g := group{hosts: region.host != "", tls: r.TLS != nil, number: crc32.ChecksumIEEE([]byte(region.host+region.path)) % groups}
		if g.hosts {
			members[g] = append(members[g], region.host)
		} else {
			members[g] = append(members[g], r.spot.path)
			r.Rule = strings.Replace(r.Rule, r.spot.rule(), r.spot.quickRule(), 1)
		}
		r.ParentRefs, r.EntryPoints, r.TLS = names{g.name()}, nil, nil
	}
	for g, places := range members {
		slices.Sort(places)
		b.putRouter(g.name(), g.parent(slices.Compact(places)))
	}
}

// quickRule is [spot.rule] for a path, with one matcher to try for most requests, not two.
func (s spot) quickRule() string { return "PathPrefix(`" + s.path + "`) && (" + s.rule() + ")" }

func (b *builder) ungroupable() map[spot]bool {
	apart := map[spot]bool{}
	for host, at := range b.sites {
		// TLS options belong to a router with no parent. And on a host that is
		// shared, a request may be for a route that answers for any.
		if at.clientCA != "" || !at.whole && !at.closed {
			apart[spot{host: host}] = true
		}
	}
	for _, r := range b.HTTP.Routers {
		if r.rule == nil || r.rank() < pathBand {
			continue
		}
		for _, s := range r.rule.spots() { // a tenant's, lifted among the routes
			if r.rank() < hostBand {
				s.host = ""
			}
			apart[s.region()] = true
		}
	}
	return apart
}

// parent returns a router for exactly these hosts, or these paths and all below them.
func (g group) parent(places []string) router {
	var quoted []string
	for _, place := range places {
		// Go runs a pattern twice as fast if it ends in $ and no text fits it in two ways.
		if !slices.ContainsFunc(places, func(other string) bool { return isBelow(place, other) }) {
			quoted = append(quoted, regexp.QuoteMeta(place))
		}
	}
	oneOf := "^(?:" + strings.Join(quoted, "|") + ")"
	r := router{EntryPoints: names{web}, Rule: "PathRegexp(`" + oneOf + "(?:/(?s:.*))?$`)", Priority: priority(pathBand)}
	if g.hosts {
		r.Rule, r.Priority = "HostRegexp(`"+oneOf+`\.?$`+"`)", priority(hostBand)
	}
	if g.tls {
		r.EntryPoints, r.TLS = names{websecure}, &routerTLS{}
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
