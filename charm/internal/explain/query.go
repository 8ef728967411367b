package explain

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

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

// Select returns the part of the report that a query asks for. base is the URL that
// published ones are built on. The probes of a verdict are left for the caller to make.
func (r Report) Select(q Query, config *traefikcfg.Config, base string) (Report, error) {
	keep := func(wanted func(Relation) bool) {
		r.Relations = slices.DeleteFunc(r.Relations, func(rel Relation) bool { return !wanted(rel) })
		r.Sites = slices.DeleteFunc(r.Sites, func(site Route) bool { return !wanted(Relation{Routes: []Route{site}}) })
	}
	if strings.TrimSpace(q.URL) != "" {
		verdict, err := r.judge(strings.TrimSpace(q.URL), config, base)
		if err != nil {
			return r, err
		}
		r.URL = &verdict
		keep(func(rel Relation) bool {
			return slices.ContainsFunc(rel.Routes, func(route Route) bool { return route.Name == verdict.Route })
		})
	}
	if id := tidy(string(q.Relation)); id != "" && id != "null" {
		keep(func(rel Relation) bool { return rel.ID == id || slices.Contains(strings.Split(rel.ID, ":"), id) })
		if len(r.Relations) == 0 && r.URL == nil {
			return r, fmt.Errorf("there is no relation %q; run explain with no parameters to list them", id)
		}
	}
	if app := tidy(q.Application); app != "" {
		keep(func(rel Relation) bool {
			return rel.App == app || slices.ContainsFunc(rel.Routes, func(route Route) bool {
				return slices.Contains([]string{route.App, route.Name, route.Sender}, app)
			})
		})
		if len(r.Relations)+len(r.Sites) == 0 && r.URL == nil {
			return r, fmt.Errorf("no application %q is related; run explain with no parameters to list them", app)
		}
	}
	return r, nil
}

// Print returns the report in the format that a query asks for.
func (r Report) Print(q Query) (string, error) {
	if tidy(q.Format) != "json" {
		return r.table(), nil
	}
	text, err := json.Marshal(r)
	return string(text), err
}
