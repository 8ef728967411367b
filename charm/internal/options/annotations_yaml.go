package options

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/holdfast-ingress/holdfast/internal/quote"
	"github.com/holdfast-ingress/holdfast/internal/safeyaml"
	"github.com/holdfast-ingress/holdfast/internal/typed"
)

// This file reads annotations that are copied from a manifest, a chart's values or kubectl.

var (
	// headings are the keys that annotations stand under.
	headings = []string{"service", "metadata", "annotations"}
	// identity has the keys beside a heading that only say which object was copied.
	identity = []string{"apiVersion", "kind", "name", "namespace"}
)

func parseYAMLAnnotations(text string) (map[string]string, error) {
	text = safeyaml.Pasted(text)
	nodes, err := readMap(text)
	if err != nil {
		var still error
		if nodes, still = readMap(aligned(text)); still != nil {
			return nil, fmt.Errorf("expected key=value,key=value or a YAML map of strings: %w", err)
		}
	}
	if nodes, err = belowHeadings(nodes); err != nil {
		return nil, err
	}
	annotations := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(nodes)) {
		var value string
		node := nodes[key]
		if node.Decode(&value) != nil {
			return nil, fmt.Errorf("line %d: the value of %s is a map or a list: put it in quotes, or under annotations", node.Line, quote.Value(key))
		}
		if node.Style&yaml.FoldedStyle != 0 { // Its final line break would keep "true" from being true.
			value = strings.TrimSpace(value)
		}
		annotations[key] = value
	}
	return annotations, nil
}

func readMap(text string) (nodes map[string]yaml.Node, err error) {
	documents, err := safeyaml.Documents(text)
	if err != nil {
		return nil, err
	}
	for i, document := range documents {
		if i > 0 && document.ShortTag() != "!!null" {
			return nil, fmt.Errorf("line %d: expected one YAML document", document.Line)
		}
	}
	err = safeyaml.Unmarshal(text, &nodes)
	return nodes, err
}

var firstTwoLines = regexp.MustCompile(`^\s*(?:Annotations: )? *(\S.*\n)( +)`)

// aligned indents the first line as the second is. A selection with the mouse often starts
// at the first letter, and "kubectl describe" has its heading on that line.
func aligned(text string) string { return firstTwoLines.ReplaceAllString(text, "$2$1$2") }

// belowHeadings returns the map that has the annotations. It refuses any setting beside a
// heading, which may be an annotation that has lost its indentation.
func belowHeadings(nodes map[string]yaml.Node) (map[string]yaml.Node, error) {
	keys := slices.Sorted(maps.Keys(nodes))
	for _, heading := range keys {
		below := nodes[heading]
		switch {
		case typed.Word(heading) == "annotations" && below.ShortTag() == "!!null":
			delete(nodes, heading)
			maps.DeleteFunc(nodes, func(key string, _ yaml.Node) bool { return slices.Contains(identity, key) })
		case slices.Contains(headings, typed.Word(heading)) && below.Kind == yaml.MappingNode:
			for _, key := range keys {
				if key != heading && !slices.Contains(identity, key) {
					return nil, fmt.Errorf("line %d: %s is not under annotations: indent it there, or remove it", nodes[key].Line, quote.Value(key))
				}
			}
			var inner map[string]yaml.Node
			if err := below.Decode(&inner); err != nil {
				return nil, fmt.Errorf("line %d: expected a map under %s", below.Line, heading)
			}
			if typed.Word(heading) == "annotations" {
				return inner, nil
			}
			if !slices.ContainsFunc(headings, func(key string) bool { return inner[key].Kind != 0 }) {
				return nil, fmt.Errorf("line %d: %s has no annotations", below.Line, heading)
			}
			return belowHeadings(inner)
		}
	}
	return nodes, nil
}
