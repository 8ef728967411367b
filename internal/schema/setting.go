package schema

import (
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
)

// This file finds the settings that matter to us in a tenant's services,
// middlewares and other objects, whose full shape only Traefik knows.

// The kinds of object, as Traefik's configuration keys them.
const (
	Routers     = "routers"
	Services    = "services"
	Middlewares = "middlewares"
	Transports  = "serversTransports"
	TLSOption   = "options"
)

// A Setting is a place in the objects of one kind. Its path has dots between
// keys, and a star for each item of a list.
type Setting struct{ Kind, Path string }

// Edit returns object with what change makes of each value at path. It leaves
// object as it is, and takes keys in any letter case, as Traefik does.
func Edit(object any, path string, change func(string) string) any {
	key, rest, _ := strings.Cut(path, ".")
	switch object := object.(type) {
	case []any:
		if key != "*" && path != "" {
			return object
		}
		edited := slices.Clone(object)
		for i := range edited {
			edited[i] = Edit(edited[i], rest, change)
		}
		return edited
	case map[string]any:
		var edited map[string]any
		for given, value := range Sorted(object) {
			if key == "*" || path != "" && strings.EqualFold(given, key) { // Traefik takes a map for a list
				if edited == nil {
					edited = maps.Clone(object)
				}
				edited[given] = Edit(value, rest, change)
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

// ValuesAt returns the values at path. Those of a list keep their order.
func ValuesAt(object any, path string) (values []string) {
	Edit(object, path, func(value string) string {
		values = append(values, value)
		return value
	})
	return values
}

// A Space is where names must differ: one kind of object of one protocol.
type Space struct{ Protocol, Kind string }

// The spaces that an entry point can refer to.
var (
	HTTPMiddlewares = Space{"http", Middlewares}
	TLSOptionSpace  = Space{"tls", TLSOption}
)

// ObjectSpaces are all the spaces but those of routers.
var ObjectSpaces = [...]Space{
	HTTPMiddlewares, {"http", Services}, {"http", Transports},
	{"tcp", Middlewares}, {"tcp", Services}, {"tcp", Transports},
	{"udp", Services},
	TLSOptionSpace,
}

// Field returns how a fault names one of the space's objects.
func (s Space) Field(name string) string { return "config." + s.Protocol + "." + s.Kind + "." + name }

// Section returns the section of one of the [Protocols].
func (d *Dynamic) Section(protocol string) *Section {
	switch protocol {
	case "tcp":
		return &d.TCP
	case "udp":
		return &d.UDP
	}
	return &d.HTTP
}

// Objects returns what a configuration has in one of the [ObjectSpaces].
func (d *Dynamic) Objects(s Space) map[string]any {
	switch section := d.Section(s.Protocol); s.Kind {
	case Middlewares:
		return section.Middlewares
	case Services:
		return section.Services
	case Transports:
		return section.Transports
	}
	return d.TLS.Options
}

// Has reports whether a name is taken in a space.
func (d *Dynamic) Has(s Space, name string) (found bool) {
	if s.Kind == Routers {
		return d.Section(s.Protocol).Routers[name] != nil
	}
	_, found = d.Objects(s)[name]
	return found
}

// Sorted ranges over a map in the order of its keys, so that the same fault is
// always the first.
func Sorted[V any](m map[string]V) iter.Seq2[string, V] {
	return func(yield func(string, V) bool) {
		for _, key := range slices.Sorted(maps.Keys(m)) {
			if !yield(key, m[key]) {
				return
			}
		}
	}
}

// Lookup finds a key of a tenant's map in whatever letter case it has.
func Lookup(m map[string]any, key string) (string, any) {
	for given, value := range Sorted(m) {
		if strings.EqualFold(given, key) && value != nil {
			return given, value
		}
	}
	return key, nil
}

// Without returns a copy of a tenant's map that lacks a path of keys, in any letter case.
// A map that this leaves empty goes too, since Traefik refuses one.
func Without(m map[string]any, path ...string) map[string]any {
	rest := maps.Clone(m)
	for key, value := range m {
		below, _ := value.(map[string]any)
		switch {
		case !strings.EqualFold(key, path[0]):
		case len(path) == 1:
			delete(rest, key)
		case len(below) > 0:
			rest[key] = Without(below, path[1:]...)
			if len(rest[key].(map[string]any)) == 0 {
				delete(rest, key)
			}
		}
	}
	return rest
}
