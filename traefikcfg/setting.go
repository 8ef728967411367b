package traefikcfg

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// This file finds the settings that matter to us in a tenant's services,
// middlewares and other objects, whose full shape only Traefik knows.

// The kinds of object, as Traefik's configuration keys them.
const (
	routers     = "routers"
	services    = "services"
	middlewares = "middlewares"
	transports  = "serversTransports"
	tlsOption   = "options"
)

// A setting is a place in the objects of one kind. Its path has dots between
// keys, and a star for each item of a list.
type setting struct{ kind, path string }

// edit returns object with what change makes of each value at path. It leaves
// object as it is, and takes keys in any letter case, as Traefik does.
func edit(object any, path string, change func(string) string) any {
	key, rest, _ := strings.Cut(path, ".")
	switch object := object.(type) {
	case []any:
		if key != "*" && path != "" {
			return object
		}
		edited := slices.Clone(object)
		for i := range edited {
			edited[i] = edit(edited[i], rest, change)
		}
		return edited
	case map[string]any:
		var edited map[string]any
		for given, value := range sorted(object) {
			if key == "*" || path != "" && strings.EqualFold(given, key) { // Traefik takes a map for a list
				if edited == nil {
					edited = maps.Clone(object)
				}
				edited[given] = edit(value, rest, change)
			}
		}
		if edited != nil {
			return edited
		}
	case string, json.Number, bool, int:
		if text := fmt.Sprint(object); path == "" {
			if changed := change(text); changed != text {
				return changed
			}
		}
	}
	return object
}

// valuesAt returns the values at path. Those of a list keep their order.
func valuesAt(object any, path string) (values []string) {
	edit(object, path, func(value string) string {
		values = append(values, value)
		return value
	})
	return values
}

// A space is where names must differ: one kind of object of one protocol.
type space struct{ protocol, kind string }

var (
	httpMiddlewares = space{"http", middlewares}
	tlsOptionSpace  = space{"tls", tlsOption}
)

// objectSpaces are all the spaces but those of routers.
var objectSpaces = [...]space{
	httpMiddlewares, {"http", services}, {"http", transports},
	{"tcp", middlewares}, {"tcp", services}, {"tcp", transports},
	{"udp", services},
	tlsOptionSpace,
}

func (s space) field(name string) string { return "config." + s.protocol + "." + s.kind + "." + name }

func (d *dynamic) section(protocol string) *section {
	switch protocol {
	case "tcp":
		return &d.TCP
	case "udp":
		return &d.UDP
	}
	return &d.HTTP
}

// objects returns what a configuration has in one of the objectSpaces.
func (d *dynamic) objects(s space) map[string]any {
	switch section := d.section(s.protocol); s.kind {
	case middlewares:
		return section.Middlewares
	case services:
		return section.Services
	case transports:
		return section.Transports
	}
	return d.TLS.Options
}

func (d *dynamic) has(s space, name string) (found bool) {
	if s.kind == routers {
		return d.section(s.protocol).Routers[name] != nil
	}
	_, found = d.objects(s)[name]
	return found
}

// A use is a value that a tenant gives a setting.
type use struct{ field, value string }

// uses returns every value that the tenant gives any of the settings.
func (t *Tenant) uses(settings ...setting) (found []use) {
	for _, s := range objectSpaces {
		for name, object := range sorted(t.config.objects(s)) {
			for _, at := range settings {
				if at.kind != s.kind {
					continue
				}
				for _, value := range valuesAt(object, at.path) {
					found = append(found, use{s.field(name) + "." + strings.ReplaceAll(at.path, ".*", ""), value})
				}
			}
		}
	}
	return found
}
