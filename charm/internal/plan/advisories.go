package plan

import (
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/version"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// This file knows the published ways round a guard in some versions of Traefik.

type advisory struct {
	name string
	// fixedIn2 and fixedIn3 are the first patches of 2.11 and of 3.7 without it.
	fixedIn2, fixedIn3 int
	passes             func(traefikcfg.Guard) bool
}

var advisories = []advisory{
	{"CVE-2026-71324 (responses cross between users)", 53, 9, traefikcfg.Guard.Restricts},
	{"CVE-2026-85597 (conflicting TLS options)", 55, 11, func(g traefikcfg.Guard) bool { return g.ClientCA != "" }},
	{"CVE-2026-88008 (a tunnel by Upgrade: h2c)", 57, 13, traefikcfg.Guard.Restricts},
	{"CVE-2026-88009 (an opaque request target)", 57, 13, traefikcfg.Guard.Restricts},
}

// advisoryNote names the advisories that let a request past a guard that HTTP routes
// have in this configuration, on this release of Traefik.
func advisoryNote(n *notes, release string, config *traefikcfg.Config) {
	var guards []traefikcfg.Guard
	for i := range config.Routes {
		if config.Routes[i].ListenPort == 0 {
			guards = append(guards, config.Routes[i].Guards()...)
		}
	}
	for i := range config.Tenants {
		guards = append(guards, config.Tenants[i].Guard)
	}
	number, known := version.Parse(release)
	var open []string
	var remedy version.Number
	for _, a := range advisories {
		fixed := version.Number{Major: 3, Minor: 7, Patch: a.fixedIn3}
		if number.Major < 3 {
			fixed = version.Number{Major: 2, Minor: 11, Patch: a.fixedIn2}
		}
		if known && number.Before(fixed.Major, fixed.Minor, fixed.Patch) && slices.ContainsFunc(guards, a.passes) {
			open, remedy = append(open, a.name), fixed // The list is in the order of the fixes.
		}
	}
	n.when(len(open) > 0, "guards: there are known ways round them in Traefik %s: %s; attach an image of %v or later",
		release, strings.Join(open, ", "), remedy)
}
