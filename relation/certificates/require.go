package certificates

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/holdfast-ingress/holdfast/relation"
)

// Require keeps one certificate for some names, and renews it. It returns that certificate
// and its private key in PEM, or nil until there is one. A provider's refusal goes into the status.
//
// With [relation.AppBag] all units share the key and the certificate. With [relation.UnitBag]
// each has its own, so the names may differ. The key is in a Juju secret.
func Require(l *relation.Ledger, endpoint string, scope relation.Scope, names ...string) (_ *Certificate, key string, _ error) {
	keys := &SecretKeyring{Hook: l.Hook(), Label: endpoint + "-key", PerUnit: scope == relation.UnitBag}
	if keys.PerUnit {
		keys.Label += "/" + string(l.Hook().Unit)
	}
	set, err := RequireSet(l, endpoint, keys)
	if err != nil {
		return nil, "", err
	}
	askErr := set.Ask(Order{Requests: []Request{{Names: names}}})
	if askErr == nil {
		set.Keep(names...)
	}
	refusals := set.Refusals()
	if len(refusals) > 0 {
		name := slices.Min(slices.Collect(maps.Keys(refusals)))
		l.Report(fmt.Errorf("no new certificate for %s: %s", name, refusals[name]))
	}
	for _, issued := range set.Certificates(names...) {
		key, err = keys.PEM(issued.KeyID)
		if key != "" {
			return &issued.Certificate, key, askErr
		}
	}
	return nil, "", errors.Join(err, askErr)
}
