package explain

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/netname"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// Query is the explain action's parameters.
type Query struct {
	Relation    json.RawMessage `json:"relation"` // a string or a number, as it was typed
	Application string          `json:"application"`
	URL         string          `json:"url"`
	Format      string          `json:"format"`
}

func tidy(text string) string { return strings.ToLower(strings.Trim(text, "\" \t\r\n")) }

// Answer prints the part of the report that a query asks for. base is the URL
// that published ones are built on.
func (r Report) Answer(q Query, config *traefikcfg.Config, base string) (string, error) {
	keep := func(wanted func(Relation) bool) {
		r.Relations = slices.DeleteFunc(r.Relations, func(rel Relation) bool { return !wanted(rel) })
		r.Sites = slices.DeleteFunc(r.Sites, func(site Route) bool { return !wanted(Relation{Routes: []Route{site}}) })
	}
	if strings.TrimSpace(q.URL) != "" {
		verdict, err := r.judge(strings.TrimSpace(q.URL), config, base)
		if err != nil {
			return "", err
		}
		r.URL = &verdict
		keep(func(rel Relation) bool {
			return slices.ContainsFunc(rel.Routes, func(route Route) bool { return route.Name == verdict.Route })
		})
	}
	if id := tidy(string(q.Relation)); id != "" && id != "null" {
		keep(func(rel Relation) bool { return rel.ID == id || slices.Contains(strings.Split(rel.ID, ":"), id) })
		if len(r.Relations) == 0 && r.URL == nil {
			return "", fmt.Errorf("there is no relation %q; run explain with no parameters to list them", id)
		}
	}
	if app := tidy(q.Application); app != "" {
		keep(func(rel Relation) bool {
			return rel.App == app || slices.ContainsFunc(rel.Routes, func(route Route) bool {
				return slices.Contains([]string{route.App, route.Name, route.Sender}, app)
			})
		})
		if len(r.Relations)+len(r.Sites) == 0 && r.URL == nil {
			return "", fmt.Errorf("no application %q is related; run explain with no parameters to list them", app)
		}
	}
	if tidy(q.Format) != "json" {
		return r.table(), nil
	}
	text, err := json.Marshal(r)
	return string(text), err
}

func (r *Report) judge(text string, config *traefikcfg.Config, base string) (Verdict, error) {
	verdict := Verdict{URL: text}
	for _, rel := range r.Relations {
		for _, route := range rel.Routes {
			if route.URL == strings.TrimPrefix(text, "tcp://") && !strings.Contains(route.URL, "://") {
				verdict.Route, verdict.Reason = route.Name, "taken by the TCP route "+route.Name
				return verdict, nil
			}
		}
	}
	u, err := ownURL(text, config, base)
	if err != nil {
		return verdict, err
	}
	matches := config.Match(u)
	if len(matches) == 1 && matches[0].Owner == "" && u.Scheme == "http" {
		u.Scheme, u.Host = "https", netname.Authority(u.Hostname(), config.HTTPSPort, 443)
		verdict.Reason, matches = "redirected to "+u.String()+", which is ", config.Match(u)
	}
	if len(matches) == 0 {
		verdict.Reason += "taken by no route, so it gets 404: " + r.whyNone(u, config)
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
	return verdict, nil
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
	return u, nil
}

func (r *Report) whyNone(u *url.URL, config *traefikcfg.Config) string {
	port := netname.PortOf(u)
	if !slices.ContainsFunc(config.Ports(), func(p traefikcfg.Port) bool { return p.Number == port }) {
		return "the proxy does not listen on port " + strconv.Itoa(port)
	}
	if u.Scheme == "https" && len(config.Certificates) == 0 {
		return "TLS is off"
	}
	for _, rel := range r.Relations {
		if len(rel.Routes) == 0 && rel.App != "" && strings.Contains(u.Host+u.Path, "-"+rel.App) {
			return fmt.Sprintf("%s %s is %s, and has no accepted request", rel.ID, rel.App, rel.State)
		}
	}
	return fmt.Sprintf("no rule matches the host %s and the path %s (a route's path ends at a slash)", u.Hostname(), cmp.Or(u.Path, "/"))
}
