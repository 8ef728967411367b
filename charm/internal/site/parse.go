package site

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/holdfast-ingress/holdfast/internal/netname"
	"github.com/holdfast-ingress/holdfast/internal/quote"
	"github.com/holdfast-ingress/holdfast/internal/safeyaml"
	"github.com/holdfast-ingress/holdfast/internal/typed"
)

const (
	// maxText has room for every setting on each of a thousand routes.
	maxText = 2 << 20
	// maxStored leaves the rest of a unit's 2 MiB of state to a thousand relations.
	maxStored = 1280 << 10
	// maxKey is the length of the longest model and application names, joined.
	maxKey = 201
)

// Parse reads the option. An error starts with its line, if it has one.
func Parse(text string) (Routes, error) {
	documents, err := read(text)
	if err != nil {
		return nil, err
	}
	c := checking{routes: Routes{}, addresses: map[string]string{}, authorities: map[string]string{}}
	var names []*yaml.Node
	for _, document := range documents {
		if document.Kind != yaml.MappingNode && document.Tag != "!!null" {
			return nil, errorAt(document, "expected a map of <model>-<name> to settings")
		}
		for name, value := range entries(document) {
			if err := c.routes.add(name, value); err != nil {
				return nil, err
			}
			names = append(names, name)
		}
	}
	for _, name := range names {
		if err := c.check(Key(name.Value)); err != nil {
			return nil, errorAt(name, "%v", err)
		}
	}
	if stored, err := json.Marshal(c.routes); err != nil || len(stored) > maxStored {
		return nil, cmp.Or(err, fmt.Errorf("the settings take more than the limit of %d KiB to store", maxStored>>10))
	}
	return c.routes, nil
}

func read(text string) ([]*yaml.Node, error) {
	if len(text) > maxText {
		return nil, fmt.Errorf("longer than the limit of %d MiB", maxText>>20)
	}
	documents, err := safeyaml.Documents(withoutHeading(safeyaml.Pasted(text)))
	if err != nil {
		for line := range strings.Lines(text) {
			if strings.HasPrefix(strings.TrimSpace(line), Every+":") {
				return nil, fmt.Errorf(`%w; YAML needs the key of the defaults in quotes, as "*"`, err)
			}
		}
	}
	return documents, err
}

// heading matches the option's own name as a bundle has it, and the first key below.
var heading = regexp.MustCompile(`^\s*(routes: *(?:\|[-+]?)?) *\r?\n(?:\s*#.*\n)*\s* ([^\s:]+):`)

// withoutHeading blanks the line "routes:", unless a setting follows and so it is a route's key.
func withoutHeading(text string) string {
	at := heading.FindStringSubmatchIndex(text)
	if at == nil {
		return text
	}
	if first := text[at[4]:at[5]]; first == "<<" || slices.Contains(keys, settingKey(first)) {
		return text
	}
	return text[:at[2]] + text[at[3]:]
}

func errorAt(node *yaml.Node, format string, args ...any) error {
	return &lineError{node.Line, fmt.Sprintf(format, args...)}
}

type lineError struct {
	line int
	text string
}

func (e *lineError) Error() string { return fmt.Sprintf("line %d: %s", e.line, e.text) }

var underscores = strings.NewReplacer("-", "_", " ", "_")

// settingKey returns a setting's key as it is compared.
func settingKey(name string) string { return underscores.Replace(typed.Word(name)) }

func isKey(key string) bool { return netname.Only(key, "-_.") && len(key) <= maxKey }

func (r Routes) add(name, value *yaml.Node) error {
	key := Key(name.Value)
	_, twice := r[key]
	switch {
	case twice:
		return errorAt(name, "%s is given twice", key)
	case slices.Contains(keys, settingKey(name.Value)):
		return errorAt(name, "%s is a setting: indent it under its route's <model>-<name>", name.Value)
	case key != Every && !isKey(key):
		return errorAt(name, "expected a route's <model>-<name>, got %s%s", quote.Value(name.Value), typed.Hint(name.Value))
	}
	var s Settings
	where := httpRoutes | tcpRoutes | tenants
	if key == Every {
		where = defaults
	}
	err := s.parse(key, where, value)
	r[key] = s
	return err
}

// parse sets what a map of settings gives, after any that it merges with "<<".
func (s *Settings) parse(route string, where scope, node *yaml.Node) error {
	if node.Kind != yaml.MappingNode && node.Tag != "!!null" {
		return errorAt(node, "expected settings for %s, such as host: shop.example.test", route)
	}
	for name, value := range entries(node) {
		if name.Tag != "!!merge" {
			continue
		}
		merged := []*yaml.Node{value}
		if value.Kind == yaml.SequenceNode {
			merged = value.Content
		}
		for _, other := range slices.Backward(merged) { // the earlier wins
			if err := s.parse(route, where, resolve(other)); err != nil {
				return err
			}
		}
	}
	seen := make([]bool, len(keys))
	for name, value := range entries(node) {
		key := settingKey(name.Value)
		i := slices.Index(keys, key)
		switch {
		case name.Tag == "!!merge":
			continue
		case i < 0:
			return errorAt(name, "%s: unknown key %s%s%s", route, quote.Value(name.Value), typed.Suggest(key, keys), typed.Hint(key))
		case seen[i]:
			return errorAt(name, "%s: %s is given twice", route, key)
		case where == subPaths && s.at(i).scope()&where == 0:
			return errorAt(name, "%s: %s is for a whole route: give it beside paths", route, key)
		case s.at(i).scope() == subPaths && where != subPaths:
			return errorAt(name, "%s: %s is for a path: give it under one in paths", route, key)
		case s.at(i).scope()&where == 0:
			return errorAt(name, "%s: %s cannot be a default: give it under a route's <model>-<name>", route, key)
		}
		seen[i] = true
		s.field(i).SetZero() // what is merged is replaced, not added to
		err := s.at(i).parse(value)
		if inner, isInner := errors.AsType[*lineError](err); isInner {
			return &lineError{inner.line, route + ": " + key + ": " + inner.text}
		}
		if err != nil {
			return errorAt(name, "%s: %s: %v", route, key, withShape(err, value))
		}
	}
	return nil
}

// checking is an option that has been read, and what its checks have found so far.
type checking struct {
	routes Routes
	// ranges counts the allowed ranges, since an alias can repeat a list.
	ranges int
	// addresses has the first route to name each host, and each host with a path.
	addresses map[string]string
	// authorities has the first route to give each client CA, by its text.
	authorities map[string]string
}

func (c *checking) check(key string) error {
	own := c.routes[key]
	defer func() { c.routes[key] = own }() // a check may put its setting into a shorter form
	for i, s := range own.given {
		if s, ok := s.(checker); ok {
			if err := s.check(key, c); err != nil {
				return fmt.Errorf("%s: %s: %w", key, keys[i], err)
			}
		}
	}
	return nil
}
