package charm

import (
	"encoding/json"

	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
)

// preview answers the action of that name. It makes plans, and applies and commits none.
func (out *outside) preview(facts *plan.Facts) error {
	var params struct {
		Options json.RawMessage `json:"options"`
	}
	if err := out.hook.ActionParams(&params); err != nil {
		return err
	}
	// Juju's client reads a parameter as YAML, so it may arrive as a map. JSON is YAML too.
	var change string
	if json.Unmarshal(params.Options, &change) != nil {
		change = string(params.Options)
	}
	facts.Role.Thorough = true // Only such a hook judges the options.
	now, err := out.plan(facts)
	if err != nil {
		return err
	}
	raw, err := facts.Options.With(change, facts.Unit.App())
	if err != nil {
		return out.hook.FailAction("options: " + err.Error())
	}
	soon, eventually := facts.Supposing(raw)
	next, err := out.plan(soon)
	if err != nil {
		return err
	}
	then, err := out.plan(eventually)
	if err != nil {
		return err
	}
	return out.hook.SetActionResults(inParts(map[string]string{"report": now.Preview(next, then).String()}))
}
