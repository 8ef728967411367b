package metrics

import (
	"fmt"
	"strings"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation"
)

const addressKey = "prometheus_scrape_unit_address"

func unitAddress(l *relation.Ledger, endpoint string) string {
	address, err := l.Hook().Address(endpoint)
	if err != nil {
		// Metrics are not worth failing a hook for.
		l.Report(fmt.Errorf("cannot find the address for %s: %w", endpoint, err))
	}
	return address
}

// unitBag returns where this unit is scraped, or nil to leave that as it is.
func unitBag(h *hooks.Hook, findAddress func() string, current hooks.Bag) hooks.Bag {
	if current[addressKey] != "" && !mayHaveMoved(h.Event.Kind) {
		return nil
	}
	address := findAddress()
	if address == "" {
		return nil
	}
	if strings.Contains(address, ":") {
		address = "[" + address + "]" // Prometheus appends the port as it is
	}
	return hooks.Bag{
		addressKey:                    address,
		"prometheus_scrape_unit_name": string(h.Unit),
		// An earlier charm's values would change the target.
		"prometheus_scrape_unit_path": "",
		"prometheus_scrape_unit_fqdn": "",
	}
}

// mayHaveMoved picks the hooks that ask for the address again. Juju announces a
// new pod or address with the first two; the others mend what that missed.
func mayHaveMoved(kind hooks.Kind) bool {
	return kind == hooks.UpgradeCharm || kind == hooks.ConfigChanged || kind == hooks.UpdateStatus || kind == hooks.Action
}
