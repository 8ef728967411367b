package upgrade

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/netname"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// charmName is the name of the Traefik charm's memo, and of its value in the table.
const charmName = "charm"

type object = map[string]json.RawMessage

type webPorts struct{ HTTP, HTTPS int }

// charmMemo is the charm's memo in unit state. A snapshot's had the same fields, but for
// Settings and Balancer, of which it had Good, Address and IP at its top.
type charmMemo struct {
	Settings, Balancer object
	Good               json.RawMessage
	Address, IP        string
	NoWildcard         bool `json:"no-wildcard"`

	// Base is the URL that the published ones were built on, which with Upstream was another proxy's.
	Base     string
	Upstream bool
	// Former and Staying have what was published, while a move waited.
	Former  *webPorts
	Staying struct {
		Naming *struct{ Hostname string }
		Sites  map[string]state.Address
	}
}

// convertCharm adds the charm's value and its own addresses to values.
func convertCharm(text json.RawMessage, values object) {
	var memo charmMemo
	if json.Unmarshal(text, &memo) != nil {
		return
	}
	if memo.Settings == nil {
		memo.Settings, memo.Balancer = object{"good": memo.Good}, object{"address": encode(memo.Address), "ip": encode(memo.IP)}
	}
	var good object
	var routing struct {
		HTTP  int `json:"http-port"`
		HTTPS int `json:"https-port"`
	}
	if json.Unmarshal(memo.Settings["good"], &good) != nil || json.Unmarshal(good["routing"], &routing) != nil {
		return
	}
	good["routes"] = convertRoutes(good["routes"])
	memo.Settings["restricted"] = convertRestricted(memo.Settings["restricted"])
	memo.Settings["good"] = encode(good)
	values[charmName] = encode(map[string]any{"settings": memo.Settings, "balancer": memo.Balancer, "no-wildcard": memo.NoWildcard})
	values["own-addresses"] = encode(memo.bindings(*cmp.Or(memo.Former, new(webPorts(routing)))))
}

// convertRoutes gives each setting of the routes option its one shape. A single host had no
// list around it, a health check with only a path no map, and auth was stored as its opposite.
func convertRoutes(text json.RawMessage) json.RawMessage {
	var routes map[string]object
	_ = json.Unmarshal(text, &routes) // There may be none.
	for _, settings := range routes {
		var word string
		var noAuth bool
		if json.Unmarshal(settings["host"], &word) == nil {
			settings["host"] = encode([]string{word})
		}
		if json.Unmarshal(settings["health-check"], &word) == nil {
			settings["health-check"] = encode(map[string]string{"path": word})
		}
		if json.Unmarshal(settings["no-auth"], &noAuth) == nil {
			settings["auth"] = encode(!noAuth)
		}
	}
	return encode(routes)
}

// convertRestricted names the guard in each restriction. Format 1 knew only allow, and left it out.
func convertRestricted(text json.RawMessage) json.RawMessage {
	var restrictions []string
	_ = json.Unmarshal(text, &restrictions) // There may be none.
	for i, restriction := range restrictions {
		if !strings.Contains(restriction, " ") {
			restrictions[i] += " allow"
		}
	}
	slices.Sort(restrictions)
	return encode(restrictions)
}

// bindings returns the charm's own addresses, under the names that its plan has for them.
func (m *charmMemo) bindings(ports webPorts) map[string]state.Binding {
	bindings := map[string]state.Binding{}
	for scheme, port := range map[state.Scheme]int{state.HTTP: ports.HTTP, state.HTTPS: ports.HTTPS} {
		bindings[string(scheme)] = state.Binding{Published: &state.Address{Scheme: scheme, Port: port, URL: string(scheme) + "_port " + strconv.Itoa(port)}}
	}
	switch naming := m.Staying.Naming; {
	case m.Base != "" && !m.Upstream:
		bindings["gateway"] = state.Binding{Published: &state.Address{URL: m.Base}}
	case naming != nil && naming.Hostname != "":
		bindings["gateway"] = state.Binding{Published: &state.Address{URL: "https://" + netname.Authority(naming.Hostname, ports.HTTPS, 443)}}
	}
	for key, place := range m.Staying.Sites {
		bindings["site "+key] = state.Binding{Next: &place}
	}
	return bindings
}
