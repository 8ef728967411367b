package site

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/holdfast-ingress/holdfast/internal/admission"
	"github.com/holdfast-ingress/holdfast/internal/netname"
	"github.com/holdfast-ingress/holdfast/internal/typed"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// backends are the servers of a site that no charm runs, as URLs.
type backends []string

const (
	maxBackends  = 100
	wantBackends = "URLs such as http://192.0.2.7:8080, with no query"
)

func (b *backends) parse(node *yaml.Node) error {
	given := items(node, func(text string) []string { return strings.Fields(strings.ReplaceAll(text, ",", " ")) })
	if len(given) == 0 {
		return expected("one or more "+wantBackends, scalar(node))
	}
	if len(given) > maxBackends {
		return fmt.Errorf("more than the limit of %d", maxBackends)
	}
	for _, text := range given {
		scheme, rest, _ := strings.Cut(strings.TrimSpace(typed.URL(text)), ":")
		scheme = typed.Word(scheme)
		u, ok := netname.ParseURL(strings.Replace(scheme, "h2c", "http", 1) + ":" + rest)
		var below path
		if !ok || u.RawQuery != "" || below.set("/"+u.EscapedPath()) != nil {
			if strings.Contains(text, "@") {
				return fmt.Errorf("expected %s, and no password", wantBackends)
			}
			return expected(wantBackends, text)
		}
		if err := admission.CheckBackendPort(netname.PortOf(u)); err != nil {
			return err
		}
		*b = append(*b, scheme+"://"+netname.Authority(netname.Host(u.Hostname()), netname.PortOf(u), 0)+strings.TrimSuffix(string(below), "/"))
		if pathOf((*b)[0]) != pathOf((*b)[len(*b)-1]) {
			return errors.New("all need the same path")
		}
	}
	slices.Sort(*b)
	*b = slices.Compact(*b)
	return nil
}

func pathOf(url string) string {
	if parts := strings.SplitN(url, "/", 4); len(parts) == 4 {
		return "/" + parts[3]
	}
	return ""
}

func (backends) scope() scope { return httpRoutes | subPaths }

// render puts the operator's word before that of an application of the same name,
// so that nobody takes a site over by relating under its key.
func (b backends) render(d *draft) {
	if err := d.checkRoute(&traefikcfg.Route{Name: d.route.Name, Host: d.route.Host, URLs: b}); err != nil {
		d.note("backends: they are not used: %v", err)
		return
	}
	if len(d.route.Backends) > 0 && d.part == nil {
		d.note("backends: they are used, and the application's own units are not")
	}
	r := d.route
	if d.part != nil { // These were for the route's backends.
		r.HealthCheck, r.BackendHost, r.BackendCA = nil, "", ""
	}
	if r.URLs, r.BackendPath = b, pathOf(b[0]); r.BackendPath == "" {
		return
	}
	// Their path takes the place of the route's.
	r.URLs, r.StripPrefix = slices.Clone(b), true
	for i, url := range b {
		r.URLs[i] = strings.TrimSuffix(url, r.BackendPath)
	}
	if d.part != nil {
		d.part.Strip = d.part.Path
	}
}

func (b backends) String() string { return strings.Join(b, ", ") }

// IsCharmless reports whether a key has backends, and so needs no relation.
func (o Option) IsCharmless(key string) bool { return len(o.Routes[key].Backends) > 0 }

// Charmless returns those keys, sorted.
func (o Option) Charmless() (keys []string) {
	for key := range o.Routes {
		if o.IsCharmless(key) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

// addSites adds a route for each key that has backends and no sender. It comes
// before anything points into the configuration's routes, since it may move them.
func (a *applying) addSites(charmless []traefikcfg.Route, related map[string]bool) (drafts []*draft) {
	c := a.config
	c.Routes = slices.Grow(c.Routes, len(charmless))
	for _, r := range charmless {
		key := r.Name
		if related[key] {
			continue
		}
		r.URLs, r.Guard.BasicAuth = a.option.Routes[key].Backends, a.option.BasicAuth
		if err := a.checkSite(&r); err != nil {
			d := a.draft(Sender{Key: key})
			d.note("backends: the site is not served: %v", err)
			drafts = append(drafts, d)
			continue
		}
		c.Routes = append(c.Routes, r)
		a.hold(&r)
		drafts = append(drafts, a.draftRoute(&c.Routes[len(c.Routes)-1], Sender{Key: key}))
	}
	return drafts
}

func (a *applying) checkSite(r *traefikcfg.Route) error {
	if holder := a.holder(r); holder != "" {
		return fmt.Errorf("%s has its address", holder)
	}
	if r.Host != "" && !netname.IsHost(r.Host) {
		return fmt.Errorf("%s cannot be a subdomain: give it a host", r.Name)
	}
	return a.checkRoute(r)
}

func (a *applying) checkRoute(r *traefikcfg.Route) error {
	proxy := admission.Proxy{Config: *a.config, Self: a.option.Self}
	return proxy.CheckRoute(r)
}
