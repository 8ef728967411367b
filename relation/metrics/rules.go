package metrics

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	"gopkg.in/yaml.v3"

	"github.com/holdfast-ingress/holdfast/relation/internal/cos"
)

// ruleFile is Prometheus's format, which we read as YAML and send as JSON.
type ruleFile struct {
	Groups []ruleGroup `json:"groups" yaml:"groups"`
}

type ruleGroup struct {
	Name        string            `json:"name" yaml:"name"`
	Interval    string            `json:"interval,omitempty" yaml:"interval"`
	QueryOffset string            `json:"query_offset,omitempty" yaml:"query_offset"`
	Limit       int               `json:"limit,omitempty" yaml:"limit"`
	Labels      map[string]string `json:"labels,omitempty" yaml:"labels"`
	Rules       []rule            `json:"rules" yaml:"rules"`
}

type rule struct {
	Alert         string            `json:"alert,omitempty" yaml:"alert"`
	Record        string            `json:"record,omitempty" yaml:"record"`
	Expr          string            `json:"expr" yaml:"expr"`
	For           string            `json:"for,omitempty" yaml:"for"`
	KeepFiringFor string            `json:"keep_firing_for,omitempty" yaml:"keep_firing_for"`
	Labels        map[string]string `json:"labels" yaml:"labels"`
	Annotations   map[string]string `json:"annotations,omitempty" yaml:"annotations"`
}

// encodeRules marks a rule file as one application's: group names become unique
// to it, and rules get the labels from which Prometheus narrows them.
func encodeRules(source []byte, t cos.Topology) (string, error) {
	if len(source) == 0 {
		return cos.NoRules, nil
	}
	var file ruleFile
	decoder := yaml.NewDecoder(bytes.NewReader(source))
	decoder.KnownFields(true)
	if err := decoder.Decode(&file); err != nil {
		return "", err
	}
	if err := file.check(); err != nil {
		return "", err
	}
	for i := range file.Groups {
		group := &file.Groups[i]
		group.Name = fmt.Sprintf("%s_%.8s_%s_%s_alerts", t.Model, t.ModelUUID, t.Application, group.Name)
		for j := range group.Rules {
			labels := map[string]string{
				"juju_model":       t.Model,
				"juju_model_uuid":  t.ModelUUID,
				"juju_application": t.Application,
				"juju_charm":       t.Charm,
			}
			maps.Copy(labels, group.Rules[j].Labels)
			group.Rules[j].Labels = labels
		}
	}
	text, err := json.Marshal(file)
	return string(text), err
}

// check refuses shapes that would fail the Prometheus charm's hook, or make it
// drop all of our rules.
func (f ruleFile) check() error {
	if len(f.Groups) == 0 {
		return errors.New("there is no group")
	}
	named := map[string]bool{}
	for _, group := range f.Groups {
		if group.Name == "" || named[group.Name] {
			return fmt.Errorf("group name %q is empty or repeated", group.Name)
		}
		named[group.Name] = true
		if len(group.Rules) == 0 {
			return fmt.Errorf("group %q has no rules", group.Name)
		}
		for i, r := range group.Rules {
			if r.Expr == "" || (r.Alert == "") == (r.Record == "") {
				return fmt.Errorf("rule %d of group %q needs expr, and one of alert and record", i+1, group.Name)
			}
		}
	}
	return nil
}
