package cos

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation"
	"github.com/holdfast-ingress/holdfast/relation/internal/wire"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// NoRules is the value of alert_rules that has none, as the Python libraries send it.
const NoRules = "{}"

// TrackConsumers follows an endpoint whose other side speaks only to complain.
// So a relation there is never waiting.
func TrackConsumers(l *relation.Ledger, endpoint, interfaceName string) (*relation.Tracker[struct{}], error) {
	ready := state.Rules[struct{}]{Ready: func(*state.Record[struct{}]) bool { return true }}
	return relation.TrackSpec(l, endpoint, relation.Spec[struct{}]{Interface: interfaceName, App: DecodeEvent[struct{}], Rules: ready})
}

// DecodeEvent reads the key in which Prometheus, Grafana and Loki say that they
// rejected our data. It returns that as a fault, and never returns a request.
func DecodeEvent[R any](bag hooks.Bag) (*R, error) {
	var event struct {
		Errors    complaint `json:"errors"`
		JobErrors complaint `json:"scrape_job_errors"`
	}
	if err := wire.Field(bag, "event", &event, "a JSON object of errors"); err != nil {
		return nil, err
	}
	if all := slices.Concat(event.Errors, event.JobErrors); len(all) > 0 {
		return nil, state.Faultf("event", "rejected what we sent: %s", strings.Join(all, "; "))
	}
	return nil, nil
}

// complaint is one text from Prometheus or Loki, and a list from Grafana.
type complaint []string

func (c *complaint) UnmarshalJSON(data []byte) error {
	if !bytes.HasPrefix(data, []byte("[")) {
		var text string
		err := json.Unmarshal(data, &text)
		if text != "" {
			*c = complaint{text}
		}
		return err
	}
	var dashboards []struct {
		ID    string `json:"dashboard_id"`
		Error string `json:"error"`
	}
	err := json.Unmarshal(data, &dashboards)
	for _, d := range dashboards {
		*c = append(*c, d.ID+": "+d.Error)
	}
	return err
}
