package fakepebble

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"

	"github.com/canonical/pebble/internals/plan"
	"gopkg.in/yaml.v3"

	"github.com/holdfast-ingress/holdfast/workload"
)

// A stack is some layers, and the plan that they make. It is never changed, so
// Pebbles that were given the same layers can share one.
type stack struct {
	*plan.Plan
	combined workload.Layer
}

var noLayers = &stack{Plan: &plan.Plan{}}

// Plan is [workload.Container.Plan].
func (p *Pebble) Plan() (workload.Layer, error) { return p.Planned, p.Answer() }

// AddLayer is [workload.Container.AddLayer].
func (p *Pebble) AddLayer(label string, layer workload.Layer) error {
	err := cmp.Or(p.Answer(), p.takePlanned())
	if err != nil {
		return err
	}
	p.Writes++
	return p.setPlan(p.plan.withLayer(label, layer))
}

// AddYAML is [Pebble.AddLayer] for a layer as it comes over the socket.
func (p *Pebble) AddYAML(label string, text []byte, combine bool) error {
	return p.setPlan(p.plan.withYAML(label, text, combine))
}

// Parsed returns the plan in Pebble's own types.
func (p *Pebble) Parsed() *plan.Plan { return p.plan.Plan }

// takePlanned makes Planned the only layer, if a test has assigned to it.
func (p *Pebble) takePlanned() error {
	if reflect.DeepEqual(p.Planned, p.plan.combined) {
		return nil
	}
	return p.setPlan(noLayers.withLayer("planned", p.Planned))
}

// setPlan takes the result of adding a layer, unless that is an error.
func (p *Pebble) setPlan(next *stack, err error) error {
	if err != nil {
		return err
	}
	all := next.combined
	p.plan = next
	p.Planned = workload.Layer{Services: maps.Clone(all.Services), Checks: maps.Clone(all.Checks), LogTargets: maps.Clone(all.LogTargets)}
	return nil
}

// An addition is one layer, as JSON, that is added to a stack.
type addition struct {
	to           *stack
	label, layer string
}

// known has the results of recent additions. Pebble reads layers only as YAML, which is
// slow, and a test of very many hooks gives the same few layers to one pod after another.
var known = struct {
	sync.Mutex
	stacks map[addition]*stack
}{stacks: map[addition]*stack{}}

const maxKnown = 1000

// withLayer returns the stack with a layer added, or combined with the one of that label.
func (s *stack) withLayer(label string, layer workload.Layer) (*stack, error) {
	id, _ := json.Marshal(layer) // It holds only text and numbers.
	key := addition{s, label, string(id)}
	known.Lock()
	defer known.Unlock()
	if known.stacks[key] != nil {
		return known.stacks[key], nil
	}
	text, err := yaml.Marshal(layer)
	if err != nil {
		return nil, err
	}
	next, err := s.withYAML(label, text, true)
	if len(known.stacks) >= maxKnown {
		clear(known.stacks)
	}
	known.stacks[key] = next
	return next, err
}

// withYAML has Pebble's own code check a layer and combine it with the others.
func (s *stack) withYAML(label string, text []byte, combine bool) (*stack, error) {
	layer, err := plan.ParseLayer(0, label, text)
	if err != nil {
		return nil, err
	}
	layers := slices.Clone(s.Layers)
	i := slices.IndexFunc(layers, func(l *plan.Layer) bool { return l.Label == label })
	switch {
	case i < 0:
		layers = append(layers, layer)
	case !combine:
		return nil, fmt.Errorf("layer %q already exists", label)
	default:
		layers[i], err = plan.CombineLayers(layers[i], layer)
		if err != nil {
			return nil, err
		}
		layers[i].Label = label
	}
	return stackOf(layers)
}

func stackOf(layers []*plan.Layer) (*stack, error) {
	all, err := plan.CombineLayers(layers...)
	if err != nil {
		return nil, err
	}
	s := &stack{Plan: &plan.Plan{Layers: layers, Services: all.Services, Checks: all.Checks, LogTargets: all.LogTargets}}
	err = s.Validate()
	if err != nil {
		return nil, err
	}
	text, err := yaml.Marshal(s.Plan)
	if err != nil {
		return nil, err
	}
	err = yaml.Unmarshal(text, &s.combined)
	if err != nil {
		return nil, err
	}
	return s, nil
}
