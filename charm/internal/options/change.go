package options

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/holdfast-ingress/holdfast/internal/quote"
	"github.com/holdfast-ingress/holdfast/internal/safeyaml"
	"github.com/holdfast-ingress/holdfast/internal/typed"
)

// maxChange has room for every option at its own limit.
const maxChange = 4 << 20

var errNoChange = errors.New(`expected YAML of option names and values, such as "routing_mode: subdomain"`)

// fields has the index in [Raw] of each option.
func fields() map[string]int {
	indexes := map[string]int{}
	for field := range reflect.TypeFor[Raw]().Fields() {
		indexes[field.Tag.Get("json")] = field.Index[0]
	}
	return indexes
}

// With returns the configuration after a change, which is YAML of option names and
// values. They may stand under the application's name, as in a file for "juju config".
// Null resets an option.
func (r Raw) With(change, app string) (Raw, error) {
	if len(change) > maxChange {
		return r, fmt.Errorf("longer than the limit of %d MiB", maxChange>>20)
	}
	change = safeyaml.Pasted(change)
	var given map[string]yaml.Node
	documents, err := safeyaml.Documents(change)
	if err != nil {
		return r, err
	}
	if len(documents) != 1 || safeyaml.Unmarshal(change, &given) != nil || len(given) == 0 {
		return r, errNoChange
	}
	indexes := fields()
	_, isOption := indexes[app]
	if below, found := given[app]; found && len(given) == 1 && !isOption {
		if clear(given); len(below.Content) > 2*len(indexes) || below.Decode(&given) != nil {
			return r, errNoChange
		}
	}
	seen := map[string]bool{}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		name := typed.Word(key)
		i, known := indexes[name]
		switch {
		case !known:
			return r, fmt.Errorf("there is no option %s%s", quote.Value(key), typed.Suggest(name, slices.Sorted(maps.Keys(indexes))))
		case seen[name]:
			return r, fmt.Errorf("%s is given twice", name)
		}
		seen[name] = true
		if err := set(reflect.ValueOf(&r).Elem().Field(i), reflect.ValueOf(Unset()).Field(i), new(given[key])); err != nil {
			return r, fmt.Errorf("%s: %w", name, err)
		}
	}
	return r, nil
}

// set gives an option a value. Text that is itself YAML, as that of routes is, may be
// written without quotes.
func set(option, unset reflect.Value, node *yaml.Node) error {
	node = cmp.Or(node.Alias, node)
	switch {
	case node.ShortTag() == "!!null":
		option.Set(unset)
	case option.Kind() == reflect.Int:
		number, err := strconv.Atoi(strings.TrimSpace(node.Value))
		if option.SetInt(int64(number)); err != nil {
			return fmt.Errorf("expected a whole number, got %s", cmp.Or(safeyaml.Shape(node), quote.Value(node.Value)))
		}
	case option.Kind() == reflect.Bool:
		if text := typed.Word(node.Value); text == "" || yaml.Unmarshal([]byte(text), option.Addr().Interface()) != nil {
			return fmt.Errorf("expected true or false, got %s", cmp.Or(safeyaml.Shape(node), quote.Value(node.Value)))
		}
	case node.Kind == yaml.ScalarNode:
		option.SetString(node.Value)
	default:
		if node.Kind == yaml.SequenceNode {
			node.Style = yaml.FlowStyle
		}
		text, err := yaml.Marshal(node)
		option.SetString(string(text))
		return err
	}
	return nil
}

// Differences returns the names of the options whose values are not the other's, sorted.
func (r Raw) Differences(other Raw) (names []string) {
	for name, i := range fields() {
		if !reflect.ValueOf(r).Field(i).Equal(reflect.ValueOf(other).Field(i)) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
