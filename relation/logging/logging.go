// Package logging is the requirer of the loki_push_api interface: it learns
// where to push logs.
package logging

import (
	"slices"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation"
	"github.com/holdfast-ingress/holdfast/relation/internal/cos"
	"github.com/holdfast-ingress/holdfast/relation/internal/wire"
)

// Require returns the push URLs from all of the endpoint's relations, sorted
// and each once. Give them to workload.Container.ForwardLogs. A unit
// whose data turns invalid is blocked, and its last good URL stays.
//
// It sends an empty set of alert rules, which withdraws any that an earlier charm sent.
func Require(l *relation.Ledger, endpoint string) ([]string, error) {
	e, err := relation.Track(l, endpoint, relation.Interface[relation.None, target]{
		Name: "loki_push_api", DecodeApp: cos.DecodeEvent[relation.None], DecodeUnit: decode,
	})
	if err != nil {
		return nil, err
	}
	e.Publish(hooks.Bag{"alert_rules": cos.NoRules, "metadata": ""})
	var urls []string
	for _, loki := range e.Remotes() {
		for _, target := range loki.Units {
			urls = append(urls, target.URL)
		}
	}
	slices.Sort(urls)
	return slices.Compact(urls), nil
}

type target struct {
	URL string `json:"url"`
}

func decode(bag hooks.Bag) (*target, error) {
	const key = "endpoint"
	if bag[key] == "" {
		return nil, nil // Loki may give its public_address first
	}
	var t target
	if err := wire.Field(bag, key, &t, `a JSON object with a "url"`); err != nil {
		return nil, err
	}
	if err := cos.CheckURL(key+".url", t.URL); err != nil {
		return nil, err
	}
	return &t, nil
}
