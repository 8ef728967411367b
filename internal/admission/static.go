package admission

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
	"github.com/holdfast-ingress/holdfast/internal/schema"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

const maxEntryPoints = 256

func (t *Tenant) parseStatic(text string) error {
	// JSON is YAML, and this way its numbers stay numbers when written again.
	if text != "" && (!json.Valid([]byte(text)) || safeyaml.Unmarshal(text, &t.Vetted.Sections) != nil) {
		return state.Faultf("static", "expected a map")
	}
	key, given := schema.Lookup(t.Vetted.Sections, "entryPoints")
	delete(t.Vetted.Sections, key)
	entryPoints, ok := given.(map[string]any)
	if !ok && given != nil {
		return state.Faultf("static.entryPoints", "expected a map")
	}
	if len(entryPoints) > maxEntryPoints {
		return state.Faultf("static.entryPoints", "%d are more than the limit of %d", len(entryPoints), maxEntryPoints)
	}
	taken := map[state.Claim]string{} // claims cover different tenants' entry points, not one's own
	for name, given := range schema.Sorted(entryPoints) {
		field := "static.entryPoints." + name
		options, _ := given.(map[string]any)
		key, address := schema.Lookup(options, "address")
		maps.DeleteFunc(options, func(k string, value any) bool { return strings.EqualFold(k, key) || value == nil })
		if len(options) == 0 && (name == schema.Web && address == ":80" || name == schema.WebSecure && address == ":443") {
			continue // it says what is so anyway
		}
		if slices.Contains([]string{schema.Web, schema.WebSecure, schema.Diagnostics, schema.API}, strings.ToLower(name)) {
			return state.Faultf(field, "this entry point is the proxy's own")
		}
		if strings.Contains(name, ":") { // Traefik is given its sockets by a list of names with colons between
			return state.Faultf(field, "the name of an entry point may hold no colon")
		}
		ep, valid := parseAddress(fmt.Sprint(address))
		if !valid {
			return state.Faultf(field+".address", `expected ":<port>" or ":<port>/udp", with a port from 1 to 65535`)
		}
		if err := cmp.Or(checkName(field, name), vetValue(field, options)); err != nil {
			return err
		}
		ep.Name = name
		if len(options) > 0 {
			ep.Options = options
		}
		for _, claim := range entryPointClaims(ep) {
			if claim.Share = ""; taken[claim] != "" {
				return state.Faultf(field, "entry point %s has %s %s too", taken[claim], claim.Kind, claim.Name)
			}
			taken[claim] = name
		}
		t.Vetted.EntryPoints = append(t.Vetted.EntryPoints, ep)
	}
	return nil
}

func parseAddress(address string) (ep schema.EntryPoint, valid bool) {
	address, protocol, _ := strings.Cut(strings.ToLower(strings.TrimSpace(address)), "/")
	host, port, err := net.SplitHostPort(address)
	number, _ := strconv.ParseUint(port, 10, 17)
	valid = err == nil && number > 0 && number <= 65535 &&
		slices.Contains([]string{"", "0.0.0.0", "::"}, host) && slices.Contains([]string{"", "tcp", "udp"}, protocol)
	return schema.EntryPoint{Port: int(number), UDP: protocol == "udp"}, valid
}
