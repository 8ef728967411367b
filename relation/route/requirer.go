package route

import (
	"cmp"
	"fmt"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/netname"
	"github.com/holdfast-ingress/holdfast/relation"
	"github.com/holdfast-ingress/holdfast/relation/internal/wire"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// Require sends the configuration that config makes for the proxy's gateway,
// and returns that gateway. Both get the zero Gateway until the proxy has
// answered, and once the relation is broken. A configuration that is not a YAML
// map fails with [relation.ErrInvalidRequest].
func Require(l *relation.Ledger, endpoint string, config func(Gateway) Config) (Gateway, error) {
	tracker, err := relation.TrackSpec(l, endpoint, relation.Spec[Gateway]{
		Interface: interfaceName, App: decodeGateway, Rules: state.Rules[Gateway]{Ready: hasGateway},
	})
	if err != nil || l.Leaving() {
		return Gateway{}, err
	}
	var gateway Gateway
	for rec := range tracker.Live() {
		gateway = cmp.Or(gateway, *cmp.Or(rec.Sender("").Served(), &Gateway{}))
	}
	bag := encodeConfig(config(gateway))
	return gateway, tracker.Publish(relation.AppBag, fmt.Sprint(bag), func(hooks.Bag) (hooks.Bag, error) {
		if _, err := decodeConfig(bag); err != nil {
			return nil, wire.InvalidRequest(fmt.Errorf("cannot send the configuration on %s: %w", endpoint, err))
		}
		return bag, nil
	})
}

const interfaceName = "traefik_route"

func hasGateway(rec *state.Record[Gateway]) bool {
	gateway := rec.Sender("").Served()
	return gateway != nil && gateway.Host != ""
}

func encodeConfig(config Config) hooks.Bag {
	bag := hooks.Bag{"config": cmp.Or(config.Dynamic, "{}"), "static": config.Static, "raw": "False"}
	if config.Raw {
		bag["raw"] = "True"
	}
	return bag
}

func decodeGateway(bag hooks.Bag) (*Gateway, error) {
	g := Gateway{Scheme: bag["scheme"], Host: bag["external_host"]}
	switch {
	case g == Gateway{}:
		return nil, nil
	case g.Host == "":
		return &Gateway{}, nil // The Python provider sends its scheme while it has no address.
	}
	if g.Scheme != "http" && g.Scheme != "https" {
		return nil, state.Expected("scheme", "http or https", g.Scheme)
	}
	if _, ok := netname.ParseURL(g.Scheme + "://" + g.Host); !ok {
		return nil, state.Expected("external_host", "a host, with any port and path", g.Host)
	}
	return &g, nil
}
