package site

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/holdfast-ingress/holdfast/internal/typed"
)

// allow lists the CIDR ranges that clients may come from.
type allow []string

const (
	// anyone is how a route does without a default list. It is not "none", which
	// would read as its opposite.
	anyone    = "any"
	maxRanges = 10_000 // in the whole option
)

func (a *allow) parse(node *yaml.Node) error {
	given := items(node, typed.List)
	if len(given) == 1 && typed.Word(given[0]) == anyone {
		*a = allow{anyone}
		return nil
	}
	var bad string
	if *a, bad = typed.Ranges(given); len(*a) == 0 {
		return expected("one or more "+typed.WantRanges, bad)
	}
	return nil
}

func (a allow) check(_ string, option *checking) error {
	if option.ranges += len(a); option.ranges > maxRanges {
		return fmt.Errorf("more than the limit of %d allowed ranges in all", maxRanges)
	}
	return nil
}

func (allow) scope() scope { return httpRoutes | tcpRoutes | tenants | defaults | subPaths }

func (a allow) render(d *draft) {
	switch wider := d.guard.Allow; {
	case !a.guards():
	case len(wider) == 0:
		d.guard.Allow = a
	default:
		if d.guard.Allow = a.within(wider); len(d.guard.Allow) == 0 {
			d.close("no address of its allow list is allowed around it")
		}
	}
}

// within returns the ranges that are in both lists.
func (a allow) within(others []string) (both []string) {
	for _, text := range a {
		own, _ := netip.ParsePrefix(text) // Both have been judged.
		for _, otherText := range others {
			if other, _ := netip.ParsePrefix(otherText); own.Overlaps(other) {
				both = append(both, map[bool]string{true: text, false: otherText}[own.Bits() >= other.Bits()])
			}
		}
	}
	slices.Sort(both)
	return slices.Compact(both)
}

func (a allow) String() string { return strings.Join(a, ", ") }

func (a allow) guards() bool { return len(a) > 0 && !slices.Contains(a, anyone) }

func (allow) meantBy(key, value string) bool {
	spelt := typed.Distance(key, "allow") <= 2 || strings.Contains(key, "allow") || strings.Contains(key, "whitelist")
	return spelt && typed.Word(value) != anyone
}

func (allow) fail(d *draft) { d.close("its allow list in routes cannot be applied") }

// NeedsClients reports whether any setting goes by the client's address.
func (o Option) NeedsClients() bool {
	for _, own := range o.Routes {
		if own.Allow.guards() || own.RateLimit > 0 || (Option{Routes: Routes(own.Paths)}).NeedsClients() {
			return true
		}
	}
	return false
}
