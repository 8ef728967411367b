package site

import (
	"fmt"
	"maps"
	"slices"

	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// Option is the routes option as it is in effect.
type Option struct {
	// Routes is the last valid value.
	Routes Routes
	// Restricted is what [Restricted] found in the present value, if that is invalid.
	Restricted []string
}

// Applied is what became of the settings in one configuration.
type Applied struct {
	routes, tenants []*draft // nil where there was nothing to apply
	unused          []string
}

// A draft is a route or a tenant while its settings are put into effect.
type draft struct {
	Sender
	Settings
	kind   scope
	config *traefikcfg.Config
	route  *traefikcfg.Route  // nil for a tenant
	tenant *traefikcfg.Tenant // nil for a route
	guard  *traefikcfg.Guard  // that of either
	notes  []string
}

// note records something that was asked for and is not in effect.
func (d *draft) note(format string, args ...any) {
	d.notes = append(d.notes, "routes: "+fmt.Sprintf(format, args...))
}

// close lets nobody in, and says why.
func (d *draft) close(why string) {
	d.guard.Closed = true
	d.notes = append(d.notes, "closed to all: "+why)
}

// Apply puts the settings into effect on the routes and tenants of c, which hold
// what their requirers asked for and where they were placed. The senders are in
// the same order as they are.
func (o Option) Apply(c *traefikcfg.Config, routeSenders, tenantSenders []Sender) Applied {
	var a Applied
	if len(o.Routes) == 0 && len(o.Restricted) == 0 {
		return a
	}
	used := map[string]bool{Every: true}
	for _, sender := range slices.Concat(routeSenders, tenantSenders) {
		used[sender.Key] = true
	}
	for i, sender := range routeSenders {
		d := o.draft(c, sender, httpRoutes)
		if d != nil {
			if d.route, d.guard = &c.Routes[i], &c.Routes[i].Guard; d.route.ListenPort != 0 {
				d.kind = tcpRoutes
			}
		}
		a.routes = append(a.routes, d)
	}
	for i, sender := range tenantSenders {
		d := o.draft(c, sender, tenants)
		if d != nil {
			d.tenant, d.guard = &c.Tenants[i], &c.Tenants[i].Guard
		}
		a.tenants = append(a.tenants, d)
	}
	drafts := slices.DeleteFunc(slices.Concat(a.routes, a.tenants), func(d *draft) bool { return d == nil })
	for _, d := range drafts {
		o.restrict(d)
		d.render()
		if !used[d.AppKey] {
			o.noteApplication(d)
		}
	}
	for _, sender := range routeSenders {
		used[sender.AppKey] = true
	}
	a.unused = slices.DeleteFunc(slices.Sorted(maps.Keys(o.Routes)), func(key string) bool { return used[key] })
	return a
}

// draft returns nil if the option has nothing for the sender.
func (o Option) draft(c *traefikcfg.Config, sender Sender, kind scope) *draft {
	_, own := o.Routes[sender.Key]
	_, app := o.Routes[sender.AppKey]
	_, every := o.Routes[Every]
	if !own && !app && !every && len(o.Restricted) == 0 {
		return nil
	}
	return &draft{Sender: sender, Settings: o.Routes.of(sender), kind: kind, config: c}
}

var kindNames = map[scope]string{httpRoutes: "an HTTP route", tcpRoutes: "a TCP route", tenants: "a traefik-route requirer"}

func (d *draft) render() {
	for i, s := range d.given {
		if s.scope()&d.kind != 0 {
			s.render(d)
		} else {
			d.note("%s: it does not apply to %s", keys[i], kindNames[d.kind])
		}
	}
}

// restrict fails each guard that an invalid option asks for and the last valid one lacks.
func (o Option) restrict(d *draft) {
	if len(o.Restricted) == 0 {
		return
	}
	for _, i := range guards {
		asked := func(key string) bool {
			_, found := slices.BinarySearch(o.Restricted, restriction(key, i))
			return found
		}
		own := o.Routes[d.Key]
		// A default is not in the way of a route that has a value of its own.
		if !d.has(i) && (asked(d.Key) || asked(d.AppKey) || asked(Every) && own.field(i).IsZero()) {
			d.at(i).(guard).fail(d)
		}
	}
}

// noteApplication notes the settings of a unit's application that reach nothing,
// since the application has no route of its own.
func (o Option) noteApplication(d *draft) {
	app := o.Routes[d.AppKey]
	for i := range app.given {
		if !app.has(i) {
			d.note("%s: only guards such as allow reach its units; key %s by %s", d.AppKey, keys[i], d.Key)
		}
	}
}

// A Description is what the explain action says of a route's settings.
type Description struct {
	Settings    []string // each as "key: value"
	NotInEffect []string
}

// Route describes the settings of the configuration's route with this index.
func (a Applied) Route(i int) Description { return describe(a.routes, i) }

// Tenant describes the settings of the configuration's tenant with this index.
func (a Applied) Tenant(i int) Description { return describe(a.tenants, i) }

// Unused returns the keys that match no route and no tenant, sorted.
func (a Applied) Unused() []string { return a.unused }

func describe(drafts []*draft, i int) (described Description) {
	if i >= len(drafts) || drafts[i] == nil {
		return described
	}
	for i, s := range drafts[i].given {
		described.Settings = append(described.Settings, keys[i]+": "+s.String())
	}
	described.NotInEffect = drafts[i].notes
	return described
}
