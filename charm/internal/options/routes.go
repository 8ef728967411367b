package options

import (
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/holdfast-ingress/holdfast/internal/netname"
	"github.com/holdfast-ingress/holdfast/internal/quote"
)

// Route is the operator's settings for one route.
type Route struct {
	Host        string   `json:"host,omitempty"`
	Path        string   `json:"path,omitempty"`
	Allow       []string `json:"allow,omitempty"`
	RateLimit   int      `json:"rate-limit,omitempty"`
	Sticky      bool     `json:"sticky,omitempty"`
	HealthCheck string   `json:"health-check,omitempty"`
	NoAuth      bool     `json:"no-auth,omitempty"`
}

const (
	// maxRoutes has room for several settings for each of a thousand routes.
	maxRoutes = 256 << 10
	maxAllow  = 10_000 // in all, since an alias can repeat a list
)

var routeKeys = []string{"host", "path", "allow", "rate_limit", "sticky", "health_check", "auth"}

// RouteKey returns a route's name as the routes option is keyed. A unit may be
// written with its slash.
func RouteKey(name string) string { return strings.ReplaceAll(word(name), "/", "-") }

func settingKey(name string) string {
	return strings.NewReplacer("-", "_", " ", "_").Replace(word(name))
}

func parseRoutes(text string) (map[string]Route, *Problem) {
	if len(text) > maxRoutes {
		return nil, problemf("routes", "longer than the limit of %d KiB", maxRoutes>>10)
	}
	if strings.HasPrefix(strings.TrimSpace(text), "```") {
		return nil, problemf("routes", "line 1: remove the ``` lines around the YAML")
	}
	// YAML indents with spaces alone. No value here can hold the others.
	routes, err := decodeRoutes(strings.NewReplacer("\t", "  ", "\u00a0", " ").Replace(text))
	if err != nil {
		return nil, problemf("routes", "%s", strings.TrimPrefix(err.Error(), "yaml: "))
	}
	return routes, nil
}

func at(node *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("line %d: %s", node.Line, fmt.Sprintf(format, args...))
}

func decodeRoutes(text string) (map[string]Route, error) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	routes, allowed := map[string]Route{}, 0
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return routes, nil
		} else if err != nil {
			return nil, err
		}
		entries, err := pairs(document.Content[0], "a map of <model>-<name> to settings")
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			name := RouteKey(entry.key.Value)
			if _, twice := routes[name]; twice {
				return nil, at(entry.key, "%s is given twice", name)
			}
			if routes[name], err = decodeRoute(name, entry); err != nil {
				return nil, err
			}
			if allowed += len(routes[name].Allow); allowed > maxAllow {
				return nil, at(entry.key, "more than the limit of %d allowed ranges in all", maxAllow)
			}
		}
	}
}

type pair struct{ key, value *yaml.Node }

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// pairs returns a map's entries. Nothing at all is an empty map.
func pairs(node *yaml.Node, want string) (entries []pair, _ error) {
	if node.Kind != yaml.MappingNode && node.Tag != "!!null" {
		return nil, at(node, "expected %s", want)
	}
	for i := 0; i < len(node.Content); i += 2 {
		entries = append(entries, pair{node.Content[i], resolve(node.Content[i+1])})
	}
	return entries, nil
}

func decodeRoute(name string, entry pair) (r Route, _ error) {
	if slices.Contains(routeKeys, settingKey(entry.key.Value)) {
		return r, at(entry.key, "%s is a setting: indent it under its route's <model>-<name>", entry.key.Value)
	}
	if !netname.Only(name, "-_.") || len(name) > 201 {
		return r, at(entry.key, "expected a route's <model>-<name>, got %s", quote.Value(entry.key.Value))
	}
	return r, r.apply(name, entry.value, true)
}

// apply sets what a map of settings gives, after any that it merges with "<<".
func (r *Route) apply(name string, node *yaml.Node, merges bool) error {
	settings, err := pairs(node, "settings for "+name+", such as host: shop.example.test")
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(settings, func(s pair) bool { return s.key.Tag == "!!merge" }); i >= 0 && merges {
		if err := r.apply(name, settings[i].value, false); err != nil {
			return err
		}
		settings = slices.Delete(settings, i, i+1)
	}
	seen := map[string]bool{}
	for _, s := range settings {
		key := settingKey(s.key.Value)
		switch {
		case !slices.Contains(routeKeys, key):
			return at(s.key, "%s: unknown key %s; the nearest is %s", name, quote.Value(s.key.Value), Nearest(key, routeKeys))
		case seen[key]:
			return at(s.key, "%s: %s is given twice", name, key)
		}
		seen[key] = true
		if want, got := r.set(key, s.value); want != "" {
			return at(s.key, "%s: %s: expected %s, got %s", name, key, want, quote.Value(got))
		}
	}
	return nil
}

// set applies one setting, or says what it expected and what it got.
func (r *Route) set(key string, node *yaml.Node) (want, got string) {
	text, ok := strings.TrimSpace(node.Value), false
	if node.Tag == "!!null" {
		text = ""
	}
	switch key {
	case "host":
		want = wantHostname
		r.Host, ok = hostname(text)
	case "path":
		want = "a path such as /shop, of letters, digits and - _ . ~"
		r.Path = "/" + strings.Trim(text, "/")
		ok = netname.Only(text, "/-_.~") && r.Path == path.Clean(r.Path) && len(text) <= 512
	case "allow":
		return r.setAllow(node)
	case "rate_limit":
		want = "a whole number of requests a second, from 1 to 1000000"
		r.RateLimit, _ = strconv.Atoi(text) // what is no number is out of range
		ok = r.RateLimit >= 1 && r.RateLimit <= 1_000_000
	case "health_check":
		want = "a path such as /healthz"
		r.HealthCheck = "/" + strings.TrimPrefix(text, "/")
		ok = netname.IsRequestURI(r.HealthCheck) && len(text) <= 1024 && !strings.Contains(text, "://") && node.Tag == "!!str" && text != ""
	case "sticky", "auth":
		want = "true or false"
		on := slices.Contains([]string{"true", "yes", "on"}, word(text))
		ok = on || slices.Contains([]string{"false", "no", "off"}, word(text))
		if key == "auth" {
			r.NoAuth = !on
		} else {
			r.Sticky = on
		}
	}
	if ok {
		return "", ""
	}
	return want, text
}

func (r *Route) setAllow(node *yaml.Node) (want, got string) {
	items := list(node.Value)
	for _, item := range node.Content {
		if item = resolve(item); item.Kind != yaml.ScalarNode || node.Kind != yaml.SequenceNode {
			return "a list of " + wantRanges, ""
		}
		items = append(items, list(item.Value)...)
	}
	if r.Allow, got = ranges(items); len(r.Allow) == 0 {
		return "one or more " + wantRanges, got
	}
	return "", ""
}
