package site

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/relation/state"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// Option is the routes option as it is in effect.
type Option struct {
	// Routes is the last valid value.
	Routes Routes
	// Restricted is what [Restricted] found in the present value, if that is invalid.
	Restricted []string
	// BasicAuth says that routes ask for a password, unless their settings say not to.
	BasicAuth bool
	// Self is [admission.Proxy.Self]. A site whose backends lead back to the proxy is not served.
	Self []string
	// SkipsClientCA says that this version of Traefik can be made not to ask for a client's certificate.
	SkipsClientCA bool
}

// Applied is what became of the settings in one configuration.
type Applied struct {
	routes, tenants []*draft // nil where there was nothing to apply
	sites           []*draft
	unused          []string
}

// applying is what all the drafts of one configuration share.
type applying struct {
	option Option
	config *traefikcfg.Config
	byKey  map[string]*traefikcfg.Route // the HTTP routes
	byURL  map[string]string            // their names; see holder
}

// A draft is a route or a tenant while its settings are put into effect.
type draft struct {
	*applying
	Sender
	Settings
	kind   scope
	route  *traefikcfg.Route  // nil for a tenant
	tenant *traefikcfg.Tenant // nil for a route
	guard  *traefikcfg.Guard  // that of either
	notes  []string
	// part is the path that route is a copy for, if any, and suffix tells its middlewares from others.
	part   *traefikcfg.Part
	suffix string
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

// before runs one of Traefik's middlewares ahead of the guard. Only those that are the same may
// have the same name. A path's come first, and so have the last word on a response.
func (d *draft) before(name, kind string, options any) {
	at := len(d.guard.Before)
	if d.part != nil {
		at = 0
	}
	d.guard.Before = slices.Insert(d.guard.Before, at, traefikcfg.Middleware{Name: name, Definition: map[string]any{kind: options}})
}

// after is like before, for a request that has passed the guard. A path's come last.
func (d *draft) after(name, kind string, options any) {
	d.route.After = append(d.route.After, traefikcfg.Middleware{Name: name, Definition: map[string]any{kind: options}})
}

// name returns the name for a setting's middleware, which all share that have it from the defaults.
func (d *draft) name(setting string, own bool) string {
	if own || d.part != nil {
		return setting + "-" + d.Key + d.suffix
	}
	return setting
}

// drop takes from a path what a setting of the route has put before the guard.
func (d *draft) drop(setting string) {
	d.guard.Before = slices.DeleteFunc(d.guard.Before, func(m traefikcfg.Middleware) bool { return strings.HasPrefix(m.Name+"-", setting+"-") })
}

// anyHost stands in a URL for the host of a route that has none of its own.
const anyHost = "*"

// url returns where a route is served.
func (a *applying) url(r *traefikcfg.Route) string { return a.config.URL(r, "http://"+anyHost) }

// holder returns the name of the route that is at the same address as r, if any.
func (a *applying) holder(r *traefikcfg.Route) string {
	if a.byURL == nil {
		a.byURL = make(map[string]string, len(a.config.Routes))
		for i := range a.config.Routes {
			a.hold(&a.config.Routes[i])
		}
	}
	return a.byURL[a.url(r)]
}

// hold notes the addresses of a route, those that it is leaving included.
func (a *applying) hold(r *traefikcfg.Route) {
	a.byURL[a.url(r)] = r.Name
	for _, former := range r.Former {
		if former.Scheme != state.TCP {
			a.byURL[a.url(&traefikcfg.Route{Name: r.Name, Host: former.Host, Path: former.Path})] = r.Name
		}
	}
}

// Apply puts the settings into effect on the routes and tenants of c, which hold
// what their requirers asked for and where they were placed. The senders are in
// the same order as they are. charmless has the name, the addresses and any forward auth
// of each site that no charm runs. Those are added after the routes.
func (o Option) Apply(c *traefikcfg.Config, routeSenders, tenantSenders []Sender, charmless []traefikcfg.Route) Applied {
	if len(o.Routes) == 0 && len(o.Restricted) == 0 {
		return Applied{}
	}
	used := map[string]bool{Every: true}
	for _, sender := range slices.Concat(routeSenders, tenantSenders) {
		used[sender.Key] = true
	}
	shared := &applying{option: o, config: c, byKey: make(map[string]*traefikcfg.Route, len(c.Routes))}
	a := Applied{sites: shared.addSites(charmless, used)}
	for i, sender := range routeSenders {
		a.routes = append(a.routes, shared.draftRoute(&c.Routes[i], sender))
	}
	for i, sender := range tenantSenders {
		a.tenants = append(a.tenants, shared.draftTenant(&c.Tenants[i], sender))
	}
	for _, d := range slices.Concat(a.routes, a.tenants, a.sites) {
		if d == nil || d.guard == nil {
			continue
		}
		d.restrict()
		d.render()
		if !used[d.AppKey] {
			d.noteApplication()
		}
	}
	for _, d := range slices.Concat(a.routes, a.sites) { // Only now is every guard known.
		if d != nil && d.route != nil {
			d.keepGuardedShares()
		}
	}
	for _, sender := range slices.Concat(routeSenders, tenantSenders) {
		used[sender.AppKey], used[sender.OtherKey] = true, true
	}
	for _, d := range a.sites {
		used[d.Key] = d.route != nil
	}
	a.unused = slices.DeleteFunc(slices.Sorted(maps.Keys(o.Routes)), func(key string) bool { return used[key] })
	return a
}

// draft returns nil if the option has nothing for the sender.
func (a *applying) draft(sender Sender) *draft {
	routes := a.option.Routes
	if !routes.has(sender.Key, sender.AppKey, sender.OtherKey, Every) && len(a.option.Restricted) == 0 {
		return nil
	}
	return &draft{applying: a, Sender: sender, Settings: routes.of(sender)}
}

func (a *applying) draftRoute(r *traefikcfg.Route, sender Sender) *draft {
	kind := tcpRoutes
	if r.ListenPort == 0 {
		kind, a.byKey[sender.Key] = httpRoutes, r
	}
	d := a.draft(sender)
	if d != nil {
		d.kind, d.route, d.guard = kind, r, &r.Guard
	}
	return d
}

func (a *applying) draftTenant(t *traefikcfg.Tenant, sender Sender) *draft {
	d := a.draft(sender)
	if d != nil {
		d.kind, d.tenant, d.guard = tenants, t, &t.Guard
	}
	return d
}

var kindNames = map[scope]string{httpRoutes: "an HTTP route", tcpRoutes: "a TCP route", tenants: "a traefik-route requirer"}

func (d *draft) render() {
	own := d.option.Routes[d.Key]
	for i, s := range d.given {
		switch {
		case s.scope()&d.kind != 0:
			s.render(d)
		case d.kind == httpRoutes && own.field(i).IsZero(): // a default for tenants is no surprise here
		case d.has(i) && s.scope()&defaults == 0: // it was meant for this very route
			s.(guard).fail(d)
			fallthrough
		default:
			d.note("%s: it does not apply to %s", keys[i], kindNames[d.kind])
		}
	}
}

// restrict fails each guard that an invalid option asks for and the last valid one lacks.
func (d *draft) restrict() {
	o := d.option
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
		if !d.has(i) && (asked(d.Key) || asked(d.AppKey) || asked(d.OtherKey) || asked(Every) && own.field(i).IsZero()) {
			d.at(i).(guard).fail(d)
		}
	}
}

// noteApplication notes the settings of a unit's application that reach nothing,
// since the application has no route of its own.
func (d *draft) noteApplication() {
	app := d.option.Routes[d.AppKey]
	for i := range app.given {
		if !app.has(i) {
			d.note("%s: only guards such as allow reach its units; key %s by %s", d.AppKey, keys[i], d.Key)
		}
	}
}
