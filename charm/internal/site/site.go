// Package site is the routes option: what an operator sets for each route. It
// does no I/O.
//
// Each setting is a type in a file of its own, which reads it, checks it and
// puts it into effect. To add one, write that file and give it a field in
// [Settings].
package site

import (
	"fmt"
	"reflect"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/holdfast-ingress/holdfast/internal/typed"
)

// Settings is what the option gives one route. A setting at its zero value was
// not given. The key tag is what the operator writes, the json tag is what a
// unit stores, and the fields take effect in this order.
type Settings struct {
	Host         hosts        `key:"host" json:"host,omitzero"`
	Path         path         `key:"path" json:"path,omitzero"`
	RedirectFrom redirectFrom `key:"redirect_from" json:"redirect-from,omitzero"`
	Shared       shared       `key:"shared" json:"shared,omitzero"`

	Allow     allow     `key:"allow" json:"allow,omitzero"`
	RateLimit rateLimit `key:"rate_limit" json:"rate-limit,omitzero"`
	Auth      auth      `key:"auth" json:"auth,omitzero"`
	Users     users     `key:"users" json:"users,omitzero"`
	ClientCA  clientCA  `key:"client_ca" json:"client-ca,omitzero"`

	Headers        headers        `key:"headers" json:"headers,omitzero"`
	RequestHeaders requestHeaders `key:"request_headers" json:"request-headers,omitzero"`
	CORS           cors           `key:"cors" json:"cors,omitzero"`
	MaxBody        maxBody        `key:"max_body" json:"max-body,omitzero"`
	ErrorPage      errorPage      `key:"error_page" json:"error-page,omitzero"`
	HSTS           hsts           `key:"hsts" json:"hsts,omitzero"`
	Compress       compress       `key:"compress" json:"compress,omitzero"`
	AddSlash       addSlash       `key:"add_slash" json:"add-slash,omitzero"`
	TLSTwins       tlsTwins       `key:"tls_twins" json:"tls-twins,omitzero"`

	Backends    backends    `key:"backends" json:"backends,omitzero"`
	BackendHost backendHost `key:"backend_host" json:"backend-host,omitzero"`
	BackendCA   backendCA   `key:"backend_ca" json:"backend-ca,omitzero"`
	Port        port        `key:"port" json:"port,omitzero"`
	UseIP       useIP       `key:"use_ip" json:"use-ip,omitzero"`
	Sticky      sticky      `key:"sticky" json:"sticky,omitzero"`
	HealthCheck healthCheck `key:"health_check" json:"health-check,omitzero"`
	Timeout     timeout     `key:"timeout" json:"timeout,omitzero"`
	Split       split       `key:"split" json:"split,omitzero"`
	Maintenance maintenance `key:"maintenance" json:"maintenance,omitzero"`

	Strip    strip    `key:"strip" json:"strip,omitzero"`
	Redirect redirect `key:"redirect" json:"redirect,omitzero"`
	Paths    paths    `key:"paths" json:"paths,omitzero"`
}

// A setting is a pointer to one field of [Settings].
type setting interface {
	// parse reads the value that the operator wrote.
	parse(node *yaml.Node) error
	// scope says where the setting may be given, and what it can be applied to.
	scope() scope
	// render puts the setting into effect on a route, or notes why it cannot.
	render(d *draft)
	// String returns the value as the explain action shows it.
	fmt.Stringer
}

// A checker is a setting whose validity depends on other settings or routes.
type checker interface {
	check(key string, option *checking) error
}

// A guard is a setting that can keep clients out. An application's guard covers
// its units, and neither a mistyped key nor an invalid option lifts one.
type guard interface {
	// guards reports whether this value keeps anybody out.
	guards() bool
	// meantBy reports whether a key and its value in an invalid option seem to
	// ask for this guard.
	meantBy(key, value string) bool
	// fail keeps clients out of a route for which the guard could not be read.
	fail(d *draft)
}

// scope is a set of the places where a setting has a meaning.
type scope uint8

const (
	httpRoutes scope = 1 << iota
	tcpRoutes
	tenants
	defaults // it may be given under [Every]
	subPaths // it may be given under paths
)

// keys holds the key of each field of [Settings], in their order.
var keys = func() (keys []string) {
	for field := range reflect.TypeFor[Settings]().Fields() {
		keys = append(keys, field.Tag.Get("key"))
	}
	return keys
}()

func (s *Settings) field(i int) reflect.Value { return reflect.ValueOf(s).Elem().Field(i) }

// at returns the setting with the key keys[i].
func (s *Settings) at(i int) setting { return s.field(i).Addr().Interface().(setting) }

// given yields the index and the value of each setting that was given.
func (s *Settings) given(yield func(int, setting) bool) {
	for i := range keys {
		if !s.field(i).IsZero() && !yield(i, s.at(i)) {
			return
		}
	}
}

// has reports whether the setting with the key keys[i] was given, and keeps somebody out.
func (s *Settings) has(i int) bool {
	g, ok := s.at(i).(guard)
	return ok && g.guards()
}

// Every is the key whose settings are the defaults of all routes.
const Every = "*"

// Key returns a route's name as the option is keyed. A unit may be written with
// its slash.
func Key(name string) string { return strings.ReplaceAll(typed.Word(name), "/", "-") }

// A Sender says which keys of the option are a route's.
type Sender struct {
	Key string
	// AppKey is the key of a unit's application. It is empty for any other route.
	AppKey string
	// OtherKey is the application's other key, if it has two: one of another model is known
	// both by its own name and by Juju's name for it.
	OtherKey string
	// IPs are the addresses of the route's backends, in the same order. Any or
	// all may be missing.
	IPs []string
}

// Routes is a valid option, by [Key].
type Routes map[string]Settings

// has reports whether the option has any of some keys.
func (r Routes) has(keys ...string) bool {
	for _, key := range keys {
		if _, given := r[key]; given {
			return true
		}
	}
	return false
}

// of returns the settings that hold for a route: its own, then its
// application's guards, then the defaults.
func (r Routes) of(sender Sender) Settings {
	if !r.has(sender.AppKey, sender.OtherKey, Every) {
		return r[sender.Key] // Most have nothing to inherit, and are spared an allocation.
	}
	own := r[sender.Key]
	for _, key := range []string{sender.AppKey, sender.OtherKey} {
		app := r[key]
		for i := range app.given {
			if app.has(i) && own.field(i).IsZero() {
				own.field(i).Set(app.field(i))
			}
		}
	}
	if every, ok := r[Every]; ok {
		for i := range every.given {
			if own.field(i).IsZero() {
				own.field(i).Set(every.field(i))
			}
		}
	}
	return own
}
