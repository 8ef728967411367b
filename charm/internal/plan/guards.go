package plan

import (
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/pki"
	"github.com/holdfast-ingress/holdfast/internal/typed"
	"github.com/holdfast-ingress/holdfast/relation/state"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// This file gives each route the guards that do not come from the routes option, and says in the
// status why any is closed.

// guard returns what stands before a route, until the routes option is applied.
// named reports whether a name that forward-auth gives is the route's.
func (t *terms) guard(f *Facts, named func(app string) bool) traefikcfg.Guard {
	guard := traefikcfg.Guard{BasicAuth: t.Settings.BasicAuth()}
	if t.Settings.ForwardAuth() {
		guard.ForwardAuth, guard.Unjudged = f.Providers.ForwardAuth.Verdict(named)
	}
	return guard
}

// isApp reports whether a name is that of the application which Juju calls app.
func (t *terms) isApp(name, app string) bool {
	return name == app || name != "" && name == t.Guests[app].Name
}

func (t *terms) routeGuard(f *Facts, r *state.Route) traefikcfg.Guard {
	return t.guard(f, func(name string) bool {
		// An adopted route may have only its prefix, and is then guarded on suspicion.
		return t.isApp(name, r.App) || name == r.Name || name == appOf(r.Name) || name == r.Prefix ||
			r.Model == "" && strings.Contains(r.Prefix+"-", "-"+name+"-")
	})
}

// siteGuard is for a site that no charm runs. An application that was guarded stays so when the
// operator serves its key from elsewhere.
func (t *terms) siteGuard(f *Facts, key string) traefikcfg.Guard {
	return t.guard(f, func(name string) bool { return name == key || f.Unit.keyOf(name) == key })
}

// guardable returns the names that forward-auth can cover, or nil while it is off: those of
// applications, as Juju has them and as they do, and the keys of sites. It cannot cover TCP routes.
func (p *Plan) guardable() []string {
	if !p.terms.Settings.ForwardAuth() {
		return nil
	}
	apps, onlyTCP := append([]string{}, p.terms.Settings.Sites().Charmless()...), map[state.Relation]bool{}
	for _, r := range p.accepted.Routes {
		only, seen := onlyTCP[r.Relation]
		onlyTCP[r.Relation] = r.TCP && (only || !seen)
		if !r.TCP && r.Model != "" {
			apps = append(apps, appOf(r.Name))
		}
	}
	for _, r := range p.accepted.Reports {
		if asksForRoutes(r.Relation.Endpoint) && !onlyTCP[r.Relation] && r.App != "" {
			apps = append(apps, r.App)
			if name := p.terms.Guests[r.App].Name; name != "" {
				apps = append(apps, name)
			}
		}
	}
	return apps
}

// skipsClientCA reports whether a version of Traefik falls back on its default TLS options, which
// ask for no certificate, when a client spreads its hello over several records.
func skipsClientCA(release string) bool {
	number := traefikNumber(release)
	return number.Before(2, 11, 41) || number.Major == 3 && number.Before(3, 6, 11)
}

// guardedBy returns the names of the HTTP routes and the tenants whose guards have a trait.
func (p *Plan) guardedBy(has func(*traefikcfg.Guard) bool) (names []string) {
	config := &p.served.config
	for i := range config.Routes {
		if r := &config.Routes[i]; r.ListenPort == 0 && has(&r.Guard) {
			names = append(names, r.Name)
		}
	}
	for i := range config.Tenants {
		if t := &config.Tenants[i]; len(t.Vetted.HTTP.Routers) > 0 && has(&t.Guard) {
			names = append(names, t.App)
		}
	}
	return names
}

// guardTroubles adds the guards that cover nothing, and those that let nobody in.
func (s *Settlement) guardTroubles(r *reasons) {
	p, provider := s.plan, &s.plan.facts.Providers.ForwardAuth
	if strays := s.Shared.strayGuards(p.served.applied.Unused()); len(strays) > 0 {
		r.add(Blocked, "routes has a guard under "+pki.Few(strays)+", which has never matched an application"+p.nearestKey()(strays[0]))
	}
	if closed := p.guardedBy(func(g *traefikcfg.Guard) bool { return g.Unjudged }); len(closed) > 0 {
		name, remedy := Blocked, "; to open them, set enable_experimental_forward_auth=false"
		if provider.Awaited {
			name, remedy = Waiting, ""
		}
		r.add(name, "closed "+pki.Few(closed)+": the forward-auth provider "+provider.Absence+remedy)
	}
	r.add(Blocked, p.loginTrouble())
	if len(p.served.bypasses) > 0 {
		r.add(Blocked, "closed the TCP route of "+pki.Few(p.served.bypasses)+": it leads to a port that is behind authentication; give it an allow in routes")
	}
	if closed := p.guardedBy(func(g *traefikcfg.Guard) bool { return g.ClientCA != "" }); len(closed) > 0 && skipsClientCA(s.Memory.Version) {
		r.add(Blocked, "closed "+pki.Few(closed)+": Traefik "+s.Memory.Version+" lets clients past client_ca; attach an image of 2.11.41, 3.6.11 or later")
	}
	if hosts := p.passwordsAwaitingTLS(); len(hosts) > 0 {
		r.add(Waiting, "no password is asked for without TLS, so routes that need one are closed until there is a certificate for "+pki.Few(hosts))
	}
}

// passwordsAwaitingTLS returns the hosts that are meant to have TLS and have not, and on which a
// route needs the password.
func (p *Plan) passwordsAwaitingTLS() (hosts []string) {
	config := &p.served.config
	if !config.SecureOnly || !p.terms.Settings.BasicAuth() {
		return nil
	}
	for i := range config.Routes {
		if r := &config.Routes[i]; r.ListenPort == 0 && r.AsksPassword() {
			hosts = append(hosts, config.HostOf(r))
		}
	}
	if slices.ContainsFunc(config.Tenants, func(t traefikcfg.Tenant) bool { return t.Guard.BasicAuth }) {
		hosts = append(hosts, config.Host)
	}
	slices.Sort(hosts)
	return slices.DeleteFunc(slices.Compact(hosts), func(host string) bool { return host == "" || config.SecureAt(host) })
}

// nearestKey returns a function that ends a message about a key of the routes option that means nothing.
func (p *Plan) nearestKey() func(key string) string {
	var keys []string
	for _, sender := range p.terms.senders(p.facts.Unit, &p.accepted) {
		keys = append(keys, sender.Key, appKey(sender.Key))
	}
	keys = slices.Compact(slices.Sorted(slices.Values(keys)))
	return func(key string) string { return typed.Suggest(key, keys) }
}
