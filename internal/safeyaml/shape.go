package safeyaml

import (
	"cmp"

	"gopkg.in/yaml.v3"
)

// Shape describes a list or a map for a message, as in "got a list". It is empty for any other node.
func Shape(node *yaml.Node) string {
	if node.Kind != yaml.SequenceNode {
		return kindOf(node)
	}
	if len(node.Content) == 0 {
		return "an empty list"
	}
	for _, item := range node.Content {
		if kindOf(item) != "" {
			return "a list with " + kindOf(item) + " in it"
		}
	}
	return "a list"
}

func kindOf(node *yaml.Node) string {
	return map[yaml.Kind]string{yaml.SequenceNode: "a list", yaml.MappingNode: "a map"}[cmp.Or(node.Alias, node).Kind]
}
