package ingress

import (
	"cmp"
	"encoding/json"
	"errors"
	"strconv"
	"strings"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/netname"
	"github.com/holdfast-ingress/holdfast/relation/internal/wire"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

const (
	wantString = "a JSON string"
	wantBool   = "true or false"
	wantHost   = "a host name or IP address"
)

// The Python library of version 2 refuses the port 65535.
const (
	MaxPortV2  = 65534
	WantPortV2 = "an integer from 1 to 65534"
)

// DecodeApp reads the application bag of ingress, in either version.
//
// There is no version key. Version 2 quotes its strings as JSON, and may leave
// version 1's host behind when it upgrades, so quotes decide first.
func DecodeApp(bag hooks.Bag) (*Request, error) {
	if err := otherDialect(bag); err != nil {
		return nil, err
	}
	name := bag["name"]
	quoted := strings.HasPrefix(strings.TrimSpace(name), `"`) || strings.HasPrefix(strings.TrimSpace(bag["model"]), `"`)
	if !quoted && (bag["host"] != "" || name != "" && !json.Valid([]byte(name))) {
		return decodePlain(bag, &Request{})
	}
	var r Request
	if err := cmp.Or(
		wire.Field(bag, "model", &r.Model, wantString),
		wire.Field(bag, "name", &r.Name, wantString),
		wire.Field(bag, "port", &r.Port, WantPortV2),
		wire.Field(bag, "scheme", &r.Scheme, `"http", "https" or "h2c"`),
		wire.Field(bag, "strip-prefix", &r.Strip, wantBool),
		wire.Field(bag, "redirect-https", &r.Redirect, wantBool),
		decodeHealth(bag["healthcheck_params"], &r),
	); err != nil {
		return nil, err
	}
	if r.Port < 1 || r.Port > MaxPortV2 {
		return nil, state.Expected("port", WantPortV2, bag["port"])
	}
	return r.Tidy()
}

// otherDialect names the protocol of a bag that was written for another interface called ingress.
func otherDialect(bag hooks.Bag) error {
	switch {
	case bag["port"] != "":
	case bag["_supported_versions"] != "":
		return state.Faultf("", "speaks Kubeflow's ingress (serialized-data-interface), which is another interface of the same name")
	case bag["service-hostname"] != "" || bag["service-port"] != "":
		return state.Faultf("", "speaks the nginx integrator's old ingress, which is another interface of the same name; its successor is nginx-route")
	}
	return nil
}

func decodeHealth(text string, r *Request) error {
	const key = "healthcheck_params"
	if text == "" {
		return nil
	}
	err := json.Unmarshal([]byte(text), &r.Health)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return state.Faultf(key+"."+wrong.Field, "expected a JSON %s, got a %s", wrong.Type.Kind(), wrong.Value)
	}
	if err != nil {
		return state.Expected(key, "a JSON object with a path", text)
	}
	return nil
}

// DecodeUnitAndIP reads a unit bag of ingress version 2.
func DecodeUnitAndIP(bag hooks.Bag) (*Request, error) {
	var host, ip string
	if err := cmp.Or(wire.Field(bag, "host", &host, wantString), wire.Field(bag, "ip", &ip, wantString)); err != nil {
		return nil, err
	}
	if !netname.IsHost(netname.Host(host)) {
		return nil, state.Expected("host", wantHost, host)
	}
	if ip != "" && !netname.IsIP(netname.Host(ip)) {
		return nil, state.Expected("ip", "an IP address", ip)
	}
	return &Request{Host: netname.Host(host), IP: netname.Host(ip)}, nil
}

// DecodeUnit is DecodeUnitAndIP for a provider that has no use for the IP.
func DecodeUnit(bag hooks.Bag) (*Request, error) {
	r, err := DecodeUnitAndIP(bag)
	if err == nil {
		r.IP = ""
	}
	return r, err
}

// DecodePerUnit reads a unit bag of ingress_per_unit.
func DecodePerUnit(bag hooks.Bag) (*Request, error) {
	r := &Request{Scheme: state.Scheme(bag["scheme"])}
	switch strings.ToLower(strings.TrimSpace(bag["mode"])) {
	case "", "http":
	case "tcp":
		r.TCP, r.Scheme = true, ""
	default:
		return nil, state.Expected("mode", "http or tcp", bag["mode"])
	}
	return decodePlain(bag, r)
}

// decodePlain reads the plain strings that ingress version 1 and
// ingress_per_unit have in common.
func decodePlain(bag hooks.Bag, r *Request) (*Request, error) {
	r.Model, r.Name, r.Host = bag["model"], bag["name"], netname.Host(bag["host"])
	if r.Host == "" {
		return nil, state.Expected("host", wantHost, bag["host"])
	}
	var err error
	if r.Port, err = strconv.Atoi(strings.TrimSpace(bag["port"])); err != nil {
		return nil, state.Expected("port", "an integer from 1 to 65535", bag["port"])
	}
	if err := cmp.Or(plainFlag(bag, "strip-prefix", &r.Strip), plainFlag(bag, "redirect-https", &r.Redirect)); err != nil {
		return nil, err
	}
	return r.Tidy()
}

// plainFlag is set only by exactly "true", as the Python provider has it: to
// read "True" otherwise would change the paths that a running backend gets.
func plainFlag(bag hooks.Bag, key string, flag *bool) error {
	*flag = bag[key] == "true"
	if word := strings.ToLower(strings.TrimSpace(bag[key])); word != "" && word != "true" && word != "false" {
		return state.Expected(key, wantBool, bag[key])
	}
	return nil
}

// Tidy gives equal requests one form, and validates it.
func (r *Request) Tidy() (*Request, error) {
	r.Model, r.Name = strings.TrimSpace(r.Model), strings.TrimSpace(r.Name)
	if r.Scheme = tidyScheme(r.Scheme); r.Scheme == state.HTTP {
		r.Scheme = ""
	}
	if check := r.Health; check != nil {
		check.Scheme = tidyScheme(check.Scheme)
		if check.Path != "" && check.Path[0] != '/' && !strings.Contains(check.Path, "://") {
			check.Path = "/" + check.Path
		}
	}
	if err := r.validate(); err != nil {
		return nil, err
	}
	return r, nil
}

func tidyScheme(s state.Scheme) state.Scheme {
	return state.Scheme(strings.ToLower(strings.TrimSpace(string(s))))
}
