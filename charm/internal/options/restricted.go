package options

import (
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// restrictedRoutes names the routes to which an invalid routes option seems to
// give an allow list, misspelt or not.
func restrictedRoutes(text string) (names []string) {
	note := func(route, key string) {
		if key = settingKey(key); distance(key, "allow") <= 2 || strings.Contains(key, "allow") || strings.Contains(key, "whitelist") {
			names = append(names, RouteKey(route))
		}
	}
	var routes map[string]map[string]any // the values are whatever was typed
	if len(text) <= maxRoutes && yaml.Unmarshal([]byte(text), &routes) == nil {
		for route, settings := range routes {
			for key := range settings {
				note(route, key)
			}
		}
	} else {
		scanKeys(text, note)
	}
	slices.Sort(names)
	names = slices.Compact(names)
	return slices.DeleteFunc(names[:min(len(names), 2000)], func(name string) bool { return name == "" || len(name) > 201 })
}

// scanKeys is for text that is not YAML of the right shape. It takes each word
// before a colon for a key, and one with a hyphen that is no setting for a route.
func scanKeys(text string, each func(route, key string)) {
	var route string
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		parts := strings.Split(line, ":")
		for i, part := range parts {
			words := list(strings.NewReplacer("{", " ", "}", " ").Replace(part))
			if len(words) == 0 {
				continue
			}
			key := words[len(words)-1]
			if i == len(parts)-1 { // it ends the line, so it is a key only if its colon was forgotten
				if key = words[0]; i > 0 {
					continue
				}
			}
			if strings.Contains(strings.Trim(key, "-"), "-") && !strings.Contains(key, "allow") && !slices.Contains(routeKeys, settingKey(key)) {
				route = key
			} else {
				each(route, key)
			}
		}
	}
}

// Nearest returns the candidate that is the fewest edits from text.
func Nearest(text string, candidates []string) string {
	return slices.MinFunc(candidates, func(a, b string) int { return distance(text, a) - distance(text, b) })
}

// distance is Levenshtein's, between the first 100 bytes of each text.
func distance(a, b string) int {
	a, b = a[:min(len(a), 100)], b[:min(len(b), 100)]
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
