package plan

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/netname"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// This file says which address the leader wants for each route. The table does the moving.
//
// An HTTP route's address has a Host only if that is the route's own, by the routes option,
// by nginx-route or as a subdomain.
// Otherwise its Name is the external_hostname that its URL is built on,
// or empty for the Service's address. Behind an upstream it has no Port. A TCP route's Name
// is the route's in Traefik.

// The charm's own addresses are the gateway, which is the proxy's base URL; one for each web
// port, named after its scheme; the port that HTTP is redirected to; and one for each site that no charm runs.
const (
	gatewayName  = "gateway"
	redirectName = "redirect"
)

func siteName(key string) string { return "site " + key }

// A whereabouts is where a route is now. Each address is zero if the route has none.
type whereabouts struct{ target, published state.Address }

func (t *terms) whereaboutsOf(r *state.Route) whereabouts {
	return whereabouts{t.locate(r.Prefix, r.Place), t.locate(r.Prefix, r.Published())}
}

func (t *terms) whereaboutsOfOwn(label string, b state.Binding) whereabouts {
	none := &state.Address{}
	return whereabouts{t.locate(label, *cmp.Or(b.Target(), none)), t.locate(label, *cmp.Or(b.Published, none))}
}

// hostOf returns the host that an HTTP address is reached by, or "" if the proxy has none yet.
func (t *terms) hostOf(a state.Address) string { return cmp.Or(a.Host, a.Name, t.Balancer.Address) }

// hostIn returns the host in the URL of an HTTP address, which may be an earlier one of the Service's.
func hostIn(a state.Address) string {
	_, rest, _ := strings.Cut(a.URL, "://")
	authority, _, _ := strings.Cut(rest, "/")
	return netname.Host((&url.URL{Host: authority}).Hostname())
}

// direct reports whether clients reach an address over HTTP or HTTPS with no upstream between.
func direct(a state.Address) bool { return a.Port != 0 && a.Scheme != state.TCP }

// wantGateway returns the proxy's own address. It stays on a name that has a certificate
// until the new name has one too.
func (t *terms) wantGateway(f *Facts, now whereabouts) state.Address {
	want := state.Address{Name: t.Settings.Good.Routing.Hostname}
	if old := t.hostOf(now.published); now.published.Scheme == state.HTTPS && old != "" && t.tls.awaits(t.hostOf(want)) && !t.tls.awaits(old) {
		want.Name = now.published.Name
	}
	was := cmp.Or(now.published, now.target)
	// An earlier charm served the operator's certificate for every host, whatever its names.
	if was.Scheme == "" && (f.Shared.NoWildcard || len(f.Held.Routes)+len(f.Held.Tenants) > 0) {
		was.Scheme = state.HTTPS
	}
	return t.complete(want, t.tls.scheme(t.hostOf(want), was, cmp.Or(was.Scheme, state.HTTPS)))
}

// complete gives an HTTP address its scheme, the port for that, and its URL.
func (t *terms) complete(a state.Address, scheme state.Scheme) state.Address {
	usual := 80
	a.Scheme, a.Port, a.URL = scheme, t.ports.HTTP, ""
	if scheme == state.HTTPS {
		a.Port, usual = t.ports.HTTPS, 443
	}
	if t.hostOf(a) != "" {
		a.URL = string(scheme) + "://" + netname.Authority(t.hostOf(a), a.Port, usual) + a.Path
	}
	return a
}

// byMode returns the host and the path that the routing mode gives a route.
func (t *terms) byMode(label string) state.Address {
	routing := &t.Settings.Good.Routing
	if routing.Subdomains {
		return state.Address{Host: strings.ToLower(label) + "." + routing.Hostname, Path: "/"}
	}
	return state.Address{Path: "/" + label}
}

// domainOf returns the hostname that an address is the route's subdomain of, or "".
func domainOf(label string, a state.Address) string {
	domain, is := strings.CutPrefix(a.Host, strings.ToLower(label)+".")
	if !is {
		return ""
	}
	return domain
}

// wantPlace returns the host and the path for an HTTP route. A route does not move to a
// host of its own before the authority has issued that host's certificate.
func (t *terms) wantPlace(label string, asked *state.Site, now whereabouts) state.Address {
	host, path := t.wanted(label, asked)
	usual := t.byMode(label)
	if asked != nil && usual.Host != "" { // A subdomain exposes no more than the requirer asked for.
		usual.Path = asked.Path
	}
	want := state.Address{Host: cmp.Or(host, usual.Host), Path: cmp.Or(path, usual.Path)}
	ready := func(at state.Address) bool {
		return at.Host == "" || at.Host == now.published.Host || !t.hostNotReady(at.Host)
	}
	var stays []state.Address
	if now.target.Path != "" { // Otherwise the route is new, or has taken another name.
		stays = slices.DeleteFunc([]state.Address{now.target, now.published}, func(at state.Address) bool { return at.Path == "" || !ready(at) })
	}
	switch {
	case ready(want) || host == "" && t.NoWildcard:
		return want
	case host != "" && len(stays) > 0 && (domainOf(label, stays[0]) == "" || stays[0].Host == usual.Host):
		return stays[0]
	case host != "":
		if want = usual; ready(want) || t.NoWildcard {
			return want
		}
	}
	// A subdomain is waited for only where the route can have a good certificate meanwhile.
	if !t.Settings.Good.Requests.NoWildcard {
		stays = append(stays, state.Address{Path: "/" + label})
	}
	for _, at := range stays {
		stay := t.resolve(label, at, now)
		if stay.Scheme == state.HTTPS && !t.tls.awaits(t.hostOf(stay)) && (at.Host == "" || domainOf(label, at) != "") {
			return at
		}
	}
	return want
}

// hostNotReady reports whether a host lacks its certificate, or is still the proxy's own, on
// which a site would hide the URLs that have yet to leave it.
func (t *terms) hostNotReady(host string) bool {
	return host != t.hostOf(t.gateway) && (t.tls.awaits(host) || host == t.leaving)
}

// resolve completes the host and the path of an HTTP route, as they are to be reached now.
func (t *terms) resolve(label string, at state.Address, now whereabouts) state.Address {
	if at.Host == "" || at.Host == t.hostOf(t.gateway) {
		if t.upstream != "" {
			return state.Address{Scheme: state.HTTP, Path: at.Path, URL: t.upstream + at.Path}
		}
		return t.complete(state.Address{Name: t.gateway.Name, Path: at.Path}, t.gateway.Scheme)
	}
	otherwise, firstSubdomain := t.gateway.Scheme, now.published.URL == "" && domainOf(label, at) != "" && !t.NoWildcard
	switch {
	case now.published.Host == at.Host:
		otherwise = now.published.Scheme
	case firstSubdomain && t.Settings.Good.Requests.NoWildcard: // The proxy's own host may need no certificate.
		otherwise = state.HTTPS
	}
	address := t.complete(state.Address{Host: at.Host, Path: at.Path}, t.tls.scheme(at.Host, now.published, otherwise))
	// A first URL on a subdomain would fail its handshake until that name's certificate is issued.
	if firstSubdomain && address.Scheme == state.HTTPS && t.tls.lacks(at.Host) {
		address.URL = ""
	}
	return address
}

// resolveTCP completes the port and the name of a TCP route.
func (t *terms) resolveTCP(r *state.Route) state.Address {
	address := state.Address{Scheme: state.TCP, Port: r.ListenPort(), Name: cmp.Or(r.Place.Name, r.Prefix)}
	if t.hostOf(t.gateway) != "" {
		address.URL = netname.Authority(t.hostOf(t.gateway), address.Port, 0)
	}
	return address
}

// wantOwn returns where the charm wants each of its own addresses.
func (t *terms) wantOwn(have map[string]state.Binding) map[string]state.Address {
	port := func(scheme state.Scheme, number int) state.Address {
		return state.Address{Scheme: scheme, Port: number, URL: string(scheme) + "_port " + strconv.Itoa(number)}
	}
	wanted := map[string]state.Address{
		gatewayName: t.gateway, string(state.HTTP): port(state.HTTP, t.ports.HTTP), string(state.HTTPS): port(state.HTTPS, t.ports.HTTPS),
	}
	// A replica redirects to the published HTTPS port. So that port stays open until every
	// replica has seen the revision that publishes the next one.
	if secure := have[string(state.HTTPS)].Published; secure != nil && t.tls.on() {
		wanted[redirectName] = state.Address{Scheme: state.HTTPS, Port: secure.Port, URL: "the redirect to port " + strconv.Itoa(secure.Port)}
	}
	for _, key := range t.Settings.Sites().Charmless() {
		now := t.whereaboutsOfOwn(key, have[siteName(key)])
		place := t.wantPlace(key, nil, now)
		// A new site has no clients to keep, so it starts on its host.
		host, path := t.Settings.Sites().Place(key)
		if host != "" && (now.target.Path == "" || now.target.Host == host) {
			place = state.Address{Host: host, Path: cmp.Or(path, t.byMode(key).Path)}
		}
		wanted[siteName(key)] = t.resolve(key, place, now)
	}
	return wanted
}
