package traefikcfg

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/safeyaml"
)

// entryPoint is a port that a TCP route or a tenant asked for.
type entryPoint struct {
	name    string
	port    int
	udp     bool
	options map[string]any
}

// extraEntryPoints returns them by port, those that tenants share once.
func (c *Config) extraEntryPoints() []entryPoint {
	var all []entryPoint
	for i := range c.Routes {
		if r := &c.Routes[i]; r.ListenPort != 0 {
			all = append(all, entryPoint{name: r.entryPoint(), port: r.ListenPort})
		}
	}
	for i := range c.Tenants {
		all = append(all, c.Tenants[i].scopedEntryPoints()...)
	}
	slices.SortFunc(all, func(a, b entryPoint) int { return cmp.Or(cmp.Compare(a.port, b.port), cmp.Compare(a.name, b.name)) })
	return slices.CompactFunc(all, func(a, b entryPoint) bool { return a.name == b.name })
}

const maxEntryPoints = 256

func (t *Tenant) parseStatic(text string) error {
	// JSON is YAML, and this way its numbers stay numbers when written again.
	if text != "" && (!json.Valid([]byte(text)) || safeyaml.Unmarshal(text, &t.sections) != nil) {
		return refuse("static", "expected a map")
	}
	key, given := lookup(t.sections, "entryPoints")
	delete(t.sections, key)
	entryPoints, ok := given.(map[string]any)
	if !ok && given != nil {
		return refuse("static.entryPoints", "expected a map")
	}
	if len(entryPoints) > maxEntryPoints {
		return refuse("static.entryPoints", "%d are more than the limit of %d", len(entryPoints), maxEntryPoints)
	}
	taken := map[Claim]string{} // claims cover different tenants' entry points, not one's own
	for name, given := range sorted(entryPoints) {
		field := "static.entryPoints." + name
		options, _ := given.(map[string]any)
		key, address := lookup(options, "address")
		maps.DeleteFunc(options, func(k string, value any) bool { return strings.EqualFold(k, key) || value == nil })
		if len(options) == 0 && (name == web && address == ":80" || name == websecure && address == ":443") {
			continue // it says what is so anyway
		}
		if slices.Contains([]string{web, websecure, diagnostics, api}, strings.ToLower(name)) {
			return refuse(field, "this entry point is the proxy's own")
		}
		if strings.Contains(name, ":") { // Traefik is given its sockets by a list of names with colons between
			return refuse(field, "the name of an entry point may hold no colon")
		}
		ep, valid := parseAddress(fmt.Sprint(address))
		if !valid {
			return refuse(field+".address", `expected ":<port>" or ":<port>/udp", with a port from 1 to 65535`)
		}
		if err := cmp.Or(checkName(field, name), vetValue(field, options)); err != nil {
			return err
		}
		ep.name = name
		if len(options) > 0 {
			ep.options = options
		}
		for _, claim := range ep.claims() {
			if claim.Share = ""; taken[claim] != "" {
				return refuse(field, "entry point %s has %s %s too", taken[claim], claim.Kind, claim.Name)
			}
			taken[claim] = name
		}
		t.entryPoints = append(t.entryPoints, ep)
	}
	return nil
}

func parseAddress(address string) (ep entryPoint, valid bool) {
	address, protocol, _ := strings.Cut(strings.ToLower(strings.TrimSpace(address)), "/")
	host, port, err := net.SplitHostPort(address)
	number, _ := strconv.ParseUint(port, 10, 17)
	valid = err == nil && number > 0 && number <= 65535 &&
		slices.Contains([]string{"", "0.0.0.0", "::"}, host) && slices.Contains([]string{"", "tcp", "udp"}, protocol)
	return entryPoint{port: int(number), udp: protocol == "udp"}, valid
}
