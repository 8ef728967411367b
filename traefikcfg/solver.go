package traefikcfg

import (
	"cmp"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/netname"
	"github.com/holdfast-ingress/holdfast/internal/schema"
)

// This file takes an ACME authority's challenges to the route that solves them.

// ChallengePath is where an ACME authority asks, over plain HTTP, for proof that a host is ours.
const ChallengePath = "/.well-known/acme-challenge"

// Solving says whose ACME challenges a route's backends get. They get nothing else that way,
// and no guard stands before them.
type Solving int

// The ways of solving. Of several routes that solve, the first does.
const (
	SolvesNone Solving = iota
	// SolvesOurs leaves out the hosts that only tenants name, which may have an authority of their own.
	SolvesOurs
	SolvesAll
)

// Suspend has the route answer 503. It goes on solving challenges.
func (r *Route) Suspend() {
	r.unsuspended = new(*r)
	r.Backends, r.URLs, r.Split = nil, nil, nil
}

// challengeRule matches the path of a challenge. The token is one plain segment, since
// Traefik 2 would pass on a "../".
func challengeRule(v2 bool) string {
	const token = `(?:[\w-][\w.-]*)?`
	if v2 {
		return "Path(`" + ChallengePath + "/{token:" + token + "}`)"
	}
	return "PathRegexp(`^" + strings.ReplaceAll(ChallengePath, ".", `\.`) + "/" + token + "$`)"
}

// addSolver comes after findSites.
func (b *builder) addSolver() {
	i := slices.IndexFunc(b.Routes, func(r Route) bool { return r.Solves != SolvesNone && r.ListenPort == 0 })
	if i < 0 {
		return
	}
	from := cmp.Or(b.Routes[i].unsuspended, &b.Routes[i])
	// Every other route's name has a hyphen.
	solver := Route{Name: "solver", Backends: from.Backends, Port: from.Port, Scheme: from.Scheme, URLs: from.URLs}
	var unless string
	if hosts := b.tenantsOwnHosts(); from.Solves == SolvesOurs && len(hosts) > 0 {
		unless = " && !" + b.anyHostOf(hosts, b.Major < 3)
	}
	r := schema.Router{
		EntryPoints: schema.Names{schema.Web}, Priority: priority(solverBand), Owner: from.Name, Asked: challengeRule(false) + unless,
		Rule: challengeRule(b.Major < 3) + " && (Method(`GET`) || Method(`HEAD`))" + unless,
	}
	if b.External { // What is in front may have sent the authority on to HTTPS.
		r.EntryPoints = append(r.EntryPoints, schema.WebSecure)
	}
	var several bool
	if r.Service, several = b.addService(&solver); several { // Only one unit of a solver may be listening.
		r.Middlewares = schema.Names{b.addRetry(&solver)}
	}
	b.putRouter(schema.OwnPrefix+"solver", r)
}

// tenantsOwnHosts returns, sorted, the hosts that tenants name and that are not the proxy's or a route's.
func (b *builder) tenantsOwnHosts() (hosts []string) {
	ours := map[string]bool{b.Host: true}
	for i := range b.Routes {
		for _, host := range b.Routes[i].RedirectFrom {
			ours[host] = true
		}
	}
	for i := range b.Tenants {
		for _, r := range b.Tenants[i].Vetted.HTTP.Routers {
			for _, host := range hostsOf(r) {
				if _, isSite := b.sites[host]; !isSite && !ours[host] && netname.IsDNS(host) {
					hosts = append(hosts, host)
				}
			}
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

// takesChallenges reports whether a router may be given an ACME challenge in the clear.
func takesChallenges(r *schema.Router) bool {
	overlaps := func(s schema.Spot) bool {
		return strings.HasPrefix(ChallengePath, s.Path) || strings.HasPrefix(s.Path, ChallengePath) || schema.HasPlaceholder(s.Path)
	}
	if r.Spot != nil {
		return overlaps(*r.Spot)
	}
	return r.Parsed == nil || slices.ContainsFunc(r.Parsed.Spots(), overlaps)
}
