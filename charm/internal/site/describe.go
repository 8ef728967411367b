package site

import (
	"slices"

	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// A Description is what the explain action says of a route's settings.
type Description struct {
	Settings    []string // each as "key: value"
	NotInEffect []string
}

// Route describes the settings of the sender's route with this index.
func (a Applied) Route(i int) Description { return describeAt(a.routes, i) }

// Tenant describes the settings of the tenant with this index.
func (a Applied) Tenant(i int) Description { return describeAt(a.tenants, i) }

// A Site is a route that the option makes by itself, with no relation behind it.
type Site struct {
	Key   string
	Route *traefikcfg.Route // nil if it is not served
	Description
}

// Sites returns those that no charm runs, by key.
func (a Applied) Sites() (sites []Site) {
	for _, d := range a.sites {
		sites = append(sites, Site{d.Key, d.route, d.describe()})
	}
	return sites
}

// Unused returns the keys under which nothing is served, sorted.
func (a Applied) Unused() []string { return a.unused }

func describeAt(drafts []*draft, i int) Description {
	if i >= len(drafts) || drafts[i] == nil {
		return Description{}
	}
	return drafts[i].describe()
}

func (d *draft) describe() Description {
	return Description{Settings: d.lines(), NotInEffect: slices.Clip(d.notes)}
}

func (s *Settings) lines() (lines []string) {
	for i, given := range s.given {
		lines = append(lines, keys[i]+": "+given.String())
	}
	return lines
}

// InMaintenance returns the keys of the routes that answer 503 for that.
func (a Applied) InMaintenance() (keys []string) {
	for _, d := range slices.Concat(a.routes, a.sites) {
		if d != nil && d.kind == httpRoutes && d.Maintenance.toggle == on {
			keys = append(keys, d.Key)
		}
	}
	return keys
}
