package site

import (
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/holdfast-ingress/holdfast/internal/typed"
)

// maxRestricted bounds what a unit stores about an invalid option.
const maxRestricted = 4000

// Restricted returns the guards that an invalid option seems to ask for,
// misspelt or not, in the form that [Option] takes them.
func Restricted(text string) (restrictions []string) {
	text = typed.Straight(text)
	var blank Settings
	note := func(route, key, value string) {
		if route, key = Key(route), settingKey(key); route == "" || len(route) > maxKey {
			return
		}
		if _, known := slices.BinarySearch(harmlessKeys, key); known {
			return
		}
		for _, i := range guards {
			if blank.at(i).(guard).meantBy(key, value) {
				restrictions = append(restrictions, restriction(route, i))
			}
		}
	}
	if documents, err := read(text); err != nil || !walkKeys(documents, note) {
		scanKeys(text[:min(len(text), 2*maxText)], note)
	}
	slices.Sort(restrictions)
	restrictions = slices.Compact(restrictions)
	return restrictions[:min(len(restrictions), maxRestricted)]
}

// guards holds the indexes of the settings that are guards, and harmlessKeys the
// sorted keys of all others.
var guards, harmlessKeys = func() (guards []int, others []string) {
	for i, key := range keys {
		if _, ok := new(Settings).at(i).(guard); ok {
			guards = append(guards, i)
		} else {
			others = append(others, key)
		}
	}
	slices.Sort(others)
	return guards, others
}()

// restriction names one guard of one route, such as "lab-shop allow".
func restriction(route string, guard int) string { return route + " " + keys[guard] }

// walkKeys reports each setting of each route, and whether that was all there is.
func walkKeys(documents []*yaml.Node, each func(route, key, value string)) (whole bool) {
	var walk func(route string, node *yaml.Node)
	walk = func(route string, node *yaml.Node) {
		if node.Kind == yaml.SequenceNode { // as a merge may have
			for _, item := range node.Content {
				walk(route, resolve(item))
			}
		}
		for key, value := range entries(node) {
			switch {
			case key.Tag == "!!merge":
				walk(route, value)
			case isPathsKey(settingKey(key.Value)) && seemsGuarded(value, 2), strings.HasPrefix(key.Value, "/") && seemsGuarded(value, 0):
				each(route, "paths", pathGuard)
			default:
				each(route, key.Value, scalar(value))
			}
		}
	}
	whole = true
	for _, document := range documents {
		whole = whole && document.Kind == yaml.MappingNode
		for route, settings := range entries(document) {
			whole = whole && (settings.Kind == yaml.MappingNode || settings.Tag == "!!null")
			walk(route.Value, settings)
		}
	}
	return whole
}

var braces = strings.NewReplacer("{", " ", "}", " ")

// scanKeys is for text that is not YAML of the right shape. It takes each word
// before a colon for a key, and one with a hyphen that is no setting for a route.
// A header's name has hyphens too, so a route is never indented below another.
func scanKeys(text string, each func(route, key, value string)) {
	var route string
	var depth int
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		indent := len(line) - len(strings.TrimLeft(line, " \t"))
		parts := strings.Split(braces.Replace(line), ":")
		for i, part := range parts {
			words := typed.List(part)
			if len(words) == 0 {
				continue
			}
			key, value := words[len(words)-1], ""
			if i < len(parts)-1 {
				value = append(typed.List(parts[i+1]), "")[0]
			} else if key = words[0]; i > 0 {
				continue // it ends the line, so it is a key only if its colon was forgotten
			}
			switch {
			case !seemsRoute(key):
				each(route, key, value)
			case route == "" || indent <= depth || !seemsHeader(key, value):
				route, depth = key, indent
			}
		}
	}
}

func seemsRoute(key string) bool {
	return key == Every ||
		strings.Contains(strings.Trim(key, "-"), "-") && !strings.Contains(key, "allow") && !slices.Contains(keys, settingKey(key))
}

// seemsHeader tells a header from a route that is indented too far, whose key is
// followed by nothing or by a setting.
func seemsHeader(key, value string) bool {
	return key != Every && value != "" && !slices.Contains(keys, settingKey(value))
}
