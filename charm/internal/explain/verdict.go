package explain

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/netname"
	"github.com/holdfast-ingress/holdfast/internal/typed"
	"github.com/holdfast-ingress/holdfast/relation/state"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// This file says what becomes of a request for one URL.

func (r *Report) judge(text string, config *traefikcfg.Config, base string) (Verdict, error) {
	text = typed.URL(text)
	verdict := Verdict{URL: text}
	for _, rel := range r.Relations {
		for _, route := range rel.Routes {
			if route.URL == strings.TrimPrefix(text, "tcp://") && !strings.Contains(route.URL, "://") {
				verdict.Route, verdict.Reason = route.Name, "taken by the TCP route "+route.Name
				r.follow(&verdict, &url.URL{}, config)
				return verdict, nil
			}
		}
	}
	u, err := ownURL(text, config, base)
	if err != nil {
		return verdict, err
	}
	matches := config.Match(u)
	if len(matches) > 0 && matches[0].Refused {
		verdict.Reason = "refused with 400, since a backend may read its path as another, whose guard it would pass"
		return verdict, nil
	}
	if len(matches) == 1 && matches[0].Owner == "" && u.Scheme == "http" {
		u.Scheme, u.Host = "https", netname.Authority(u.Hostname(), config.HTTPSPort, 443)
		verdict.Reason, matches = "redirected to "+u.String()+", which is ", config.Match(u)
	}
	if len(matches) == 0 {
		verdict.Reason += "taken by no route, so it gets 404: " + r.whyNone(&verdict, u, config, base)
		return verdict, nil
	}
	if key := matches[0].KeptFor; key != "" {
		verdict.Reason += "kept for " + key + " by the option routes; that is not served there, so it gets 503"
		return verdict, nil
	}
	var takers []string
	for _, match := range matches {
		taker := fmt.Sprintf("%s, with the rule %s", cmp.Or(match.Owner, "the redirect to HTTPS"), match.Rule)
		if !match.Sure {
			taker += " if the request fits it"
		}
		takers = append(takers, taker)
		verdict.Route, verdict.Router = match.Owner, match.Router
	}
	verdict.Reason += "taken by " + strings.Join(takers, "; otherwise by ")
	if route := routeNamed(config, verdict.Route); route != nil && slices.Contains(route.RedirectFrom, strings.ToLower(u.Hostname())) {
		verdict.MovedTo = config.URL(route, base)
		verdict.Reason += ", which redirects it: the site has moved to " + verdict.MovedTo
		return verdict, nil
	}
	r.follow(&verdict, u, config)
	return verdict, nil
}

func routeNamed(config *traefikcfg.Config, name string) *traefikcfg.Route {
	for i := range config.Routes {
		if strings.EqualFold(config.Routes[i].Name, name) {
			return &config.Routes[i]
		}
	}
	return nil
}

// follow adds the guards that a request meets once it is taken, and the backends to try.
func (r *Report) follow(verdict *Verdict, u *url.URL, config *traefikcfg.Config) {
	var backends []string
	target, host := u.RequestURI(), u.Host
	if route := routeNamed(config, verdict.Route); route != nil {
		prefix := prefixAt(config, route, u)
		if part := route.PartAt(strings.TrimPrefix(u.Path, prefix)); part != nil {
			verdict.Reason += "; it has the settings of the path " + part.Path
			as := part.As
			as.Guard.Closed, as.StripPrefix = as.Guard.Closed || route.Guard.Closed, as.StripPrefix || part.Strip != ""
			route, prefix = &as, prefix+part.Strip
		}
		verdict.Guards, backends = RouteGuards(route), route.Servers()
		if len(backends) == 0 {
			verdict.Reason += "; it has no backends, as in maintenance, and answers 503"
		}
		if route.StripPrefix {
			target = "/" + strings.TrimPrefix(strings.TrimPrefix(target, prefix), "/")
		}
		target, host = route.BackendPath+target, cmp.Or(route.BackendHost, host)
	}
	for i := range config.Tenants {
		if t := &config.Tenants[i]; t.Name == verdict.Route {
			service := strings.TrimSuffix(r.Runtime["routers"][verdict.Router+"@file"].Service, "@file")
			verdict.Guards = Guards(t.Guard)
			for _, server := range r.Runtime["services"][service+"@file"].LoadBalancer.Servers {
				backends = append(backends, server.URL)
			}
		}
	}
	for _, backend := range backends {
		verdict.Probes = append(verdict.Probes, Probe{Backend: backend, Host: host, Target: target})
	}
}

// covers reports whether a URL is at or below a host and a path of [traefikcfg.Config.HostAndPath].
func covers(host, path string, u *url.URL) bool {
	return (host == "" || strings.EqualFold(host, u.Hostname())) && strings.HasPrefix(u.Path+"/", path+"/")
}

// prefixAt returns the path of the route's address that takes a URL, which may be an address
// that the route is leaving. Traefik tries an address with a host first, and then the longer path.
func prefixAt(config *traefikcfg.Config, route *traefikcfg.Route, u *url.URL) string {
	host, prefix := config.HostAndPath(route)
	if slices.Contains(route.Aliases, strings.ToLower(u.Hostname())) {
		host = u.Hostname()
	}
	for _, former := range route.Former {
		formerHost, path := config.HostAndPath(&traefikcfg.Route{Name: route.Name, Host: former.Host, Path: former.Path})
		first := cmp.Or(cmp.Compare(len(formerHost), len(host)), cmp.Compare(len(path), len(prefix))) > 0
		if former.Scheme != state.TCP && covers(formerHost, path, u) && (first || !covers(host, prefix, u)) {
			host, prefix = formerHost, path
		}
	}
	return prefix
}

// ownURL returns a URL as it reaches this proxy, past any upstream.
func ownURL(text string, config *traefikcfg.Config, base string) (*url.URL, error) {
	own := cmp.Or(config.BaseURL(), "http://"+netname.Authority("proxy", config.HTTPPort, 80))
	switch rest, behind := strings.CutPrefix(text, base); {
	case strings.HasPrefix(text, "/"):
		text = own + text
	case behind && base != "" && (rest == "" || rest[0] == '/'):
		text = own + rest
	case !strings.Contains(text, "://"):
		text = "http://" + text
	}
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, fmt.Errorf("cannot read %q as a URL, such as %s/<model>-<name>", text, own)
	}
	if host, dotted := strings.CutSuffix(u.Hostname(), "."); dotted { // Traefik's rules take a final dot.
		u.Host = host + strings.TrimPrefix(u.Host, u.Hostname())
	}
	return u, nil
}

func (r *Report) whyNone(verdict *Verdict, u *url.URL, config *traefikcfg.Config, base string) string {
	// Where a route is by default, its name starts the path or the host.
	segment, _, _ := strings.Cut(strings.TrimPrefix(u.Path, "/"), "/")
	label, _, _ := strings.Cut(u.Hostname(), ".")
	if route := cmp.Or(routeNamed(config, segment), routeNamed(config, label)); route != nil {
		host, path := config.HostAndPath(route)
		if route.ListenPort == 0 && !covers(host, path, u) {
			verdict.MovedTo = config.URL(route, base)
			return route.Name + " has moved to " + verdict.MovedTo + rootHint(u, config)
		}
	}
	port := netname.PortOf(u)
	if !slices.ContainsFunc(config.Ports(), func(p traefikcfg.Port) bool { return p.Number == port }) {
		return "the proxy does not listen on port " + strconv.Itoa(port)
	}
	if u.Scheme == "https" && len(config.Certificates) == 0 && !config.External {
		return "TLS is off"
	}
	for _, rel := range r.Relations {
		if len(rel.Routes) == 0 && rel.App != "" && strings.Contains(u.Host+u.Path, "-"+rel.App) {
			return fmt.Sprintf("%s %s is %s, and has no accepted request", rel.ID, rel.App, rel.State)
		}
	}
	return fmt.Sprintf("no rule matches the host %s and the path %s (a route's path ends at a slash)", u.Hostname(), cmp.Or(u.Path, "/")) +
		rootHint(u, config)
}

// rootHint ends the reason for a 404 on a route's own host, where the route has only a path.
func rootHint(u *url.URL, config *traefikcfg.Config) string {
	host := strings.ToLower(u.Hostname())
	for i := range config.Routes {
		r := &config.Routes[i]
		own, path := config.HostAndPath(r)
		if r.ListenPort == 0 && path != "" && (own == host || slices.Contains(r.Aliases, host)) {
			return "; to serve all of that host, give " + r.Name + " path: / in the option routes"
		}
	}
	return ""
}
