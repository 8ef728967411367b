package site

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"github.com/holdfast-ingress/holdfast/internal/typed"
)

// This file has the kinds of value that several settings take.

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// scalar returns a value's text. A map, a list and null have none.
func scalar(node *yaml.Node) string {
	if node.Tag == "!!null" {
		return ""
	}
	return strings.TrimSpace(node.Value)
}

// items returns the texts of a list, or of a single value, each split by split.
// Any other shape has none.
func items(node *yaml.Node, split func(string) []string) []string {
	if node.Kind != yaml.SequenceNode {
		return split(scalar(node))
	}
	var all []string
	for _, item := range node.Content {
		if item = resolve(item); item.Kind != yaml.ScalarNode {
			return nil
		}
		all = append(all, split(scalar(item))...)
	}
	return all
}

// entries yields the keys and values of a map.
func entries(node *yaml.Node) func(yield func(key, value *yaml.Node) bool) {
	return func(yield func(key, value *yaml.Node) bool) {
		for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
			if !yield(resolve(node.Content[i]), resolve(node.Content[i+1])) {
				return
			}
		}
	}
}

// none is how a route does without a default that is not just true or false.
const none = "none"

func isNone(node *yaml.Node) bool {
	word := typed.Word(scalar(node))
	return word == none || toggleOf(word) == off
}

// duration reads a time such as "30s" or "1m 30s". A bare number is of seconds,
// as nginx has it.
func duration(node *yaml.Node, least, most time.Duration) (time.Duration, error) {
	text := strings.ReplaceAll(typed.Word(scalar(node)), " ", "")
	if strings.Trim(text, "0123456789.") == "" {
		text += "s"
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < least || d > most {
		return 0, expected(fmt.Sprintf("a time such as 30s, from %v to %gh", least, most.Hours()), scalar(node))
	}
	return d, nil
}

// A toggle is true, false or not given.
type toggle int8

const (
	on  toggle = 1
	off toggle = -1
)

func toggleOf(text string) toggle {
	switch typed.Word(text) {
	case "true", "yes", "on":
		return on
	case "false", "no", "off":
		return off
	}
	return 0
}

func (t *toggle) parse(node *yaml.Node) error {
	if *t = toggleOf(scalar(node)); *t == 0 {
		return expected("true or false", scalar(node))
	}
	return nil
}

func (t toggle) String() string { return strconv.FormatBool(t == on) }

func (t toggle) MarshalJSON() ([]byte, error) { return []byte(t.String()), nil }

func (t *toggle) UnmarshalJSON(text []byte) error {
	var value bool
	err := json.Unmarshal(text, &value)
	*t = toggleOf(strconv.FormatBool(value))
	return err
}
