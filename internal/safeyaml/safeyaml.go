// Package safeyaml reads YAML that someone else wrote, in time and memory that
// grow no faster than the text.
//
// The YAML library alone does not. It compares every key of a map with every
// other, and words an error for each pair that is the same. It also lets an
// alias repeat a long string any number of times.
package safeyaml

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/holdfast-ingress/holdfast/internal/quote"
)

const (
	// maxDepth is how deeply maps and lists may nest, aliases included.
	maxDepth = 100
	// maxRepeated is how much all aliases together may repeat. A value counts for
	// its length and for nodeCost.
	maxRepeated = 4 << 20
	nodeCost    = 16
)

// Documents returns the top node of each document in text. No map in them has a
// key twice or a key that is not a scalar, and following every alias is cheap.
// An error starts with its line, if it has one.
func Documents(text string) ([]*yaml.Node, error) {
	if strings.HasPrefix(strings.TrimSpace(text), "```") {
		return nil, errors.New("line 1: remove the ``` lines around the YAML")
	}
	decoder := yaml.NewDecoder(strings.NewReader(text))
	var tops []*yaml.Node
	var c checker
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return tops, nil
		} else if err != nil {
			return nil, plain(err)
		}
		if err := c.check(document.Content[0], 0, nil); err != nil {
			return nil, err
		}
		tops = append(tops, document.Content[0])
	}
}

// Unmarshal is [yaml.Unmarshal] with the checks of [Documents]. It too decodes
// only the first document, and leaves into as it is if there is none.
func Unmarshal(text string, into any) error {
	tops, err := Documents(text)
	if err != nil || len(tops) == 0 {
		return err
	}
	splitMaps(tops[0])
	return plain(tops[0].Decode(into))
}

// plain returns the first fault of an error of the YAML library, on one line.
func plain(err error) error {
	if err == nil {
		return nil
	}
	text := strings.TrimPrefix(err.Error(), "yaml: ")
	if wrong, ok := errors.AsType[*yaml.TypeError](err); ok {
		text = wrong.Errors[0]
	}
	return errors.New(quote.Line(text, 200))
}

// checker walks documents as a decoder would, into every alias.
type checker struct {
	repeated int
}

// check looks at a node and all below it. via is the alias that led there, if any.
func (c *checker) check(node *yaml.Node, depth int, via *yaml.Node) error {
	if node.Kind == yaml.AliasNode {
		if via == nil {
			via = node
		}
		node = node.Alias
	}
	if depth > maxDepth { // which is also where an alias that contains itself ends
		return fmt.Errorf("line %d: nested more deeply than the limit of %d", node.Line, maxDepth)
	}
	if via != nil {
		if c.repeated += nodeCost + len(node.Value); c.repeated > maxRepeated {
			return fmt.Errorf("line %d: aliases repeat more than the limit of %d MiB", via.Line, maxRepeated>>20)
		}
	} else if node.Kind == yaml.MappingNode {
		if err := checkKeys(node); err != nil {
			return err
		}
	}
	for _, child := range node.Content {
		if err := c.check(child, depth+1, via); err != nil {
			return err
		}
	}
	return nil
}

func checkKeys(node *yaml.Node) error {
	seen := make(map[string]bool, len(node.Content)/2)
	for pair := range slices.Chunk(node.Content, 2) {
		key, line := pair[0], pair[0].Line
		if key.Kind == yaml.AliasNode {
			key = key.Alias
		}
		switch {
		case key.Kind != yaml.ScalarNode:
			return fmt.Errorf("line %d: a key cannot be a map or a list", line)
		case seen[key.Value]:
			return fmt.Errorf("line %d: %s is given twice", line, quote.Value(key.Value))
		}
		seen[key.Value] = true
	}
	return nil
}

// splitMaps rewrites each large map as a merge ("<<") of small ones. That has
// the same value, and the library compares keys only within each small map.
func splitMaps(node *yaml.Node) {
	const most = 2 * 64 // keys and values
	for _, child := range node.Content {
		splitMaps(child)
	}
	if node.Kind != yaml.MappingNode || len(node.Content) <= most {
		return
	}
	var own, merged, parts []*yaml.Node
	for pair := range slices.Chunk(node.Content, 2) {
		switch {
		case pair[0].ShortTag() != "!!merge" || pair[0].Value != "<<":
			own = append(own, pair...)
		case pair[1].Kind == yaml.SequenceNode:
			merged = pair[1].Content
		default:
			merged = pair[1:]
		}
	}
	for part := range slices.Chunk(own, most) {
		parts = append(parts, &yaml.Node{Kind: yaml.MappingNode, Line: node.Line, Content: part})
	}
	node.Content = []*yaml.Node{
		{Kind: yaml.ScalarNode, Tag: "!!merge", Value: "<<"},
		{Kind: yaml.SequenceNode, Content: append(parts, merged...)}, // the earlier wins
	}
}

// Pasted mends text that has been through an editor or a web page, whose tabs and
// no-break spaces YAML would not take for spaces, and whose invisible marks it would keep.
func Pasted(text string) string { return mender.Replace(text) }

var mender = strings.NewReplacer("\t", "  ", "\u00a0", " ", "\u200b", "", "\ufeff", "")
