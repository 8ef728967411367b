// Package ingress reads and writes the bags of the interfaces ingress and ingress_per_unit.
package ingress

import (
	"path"
	"strings"
	"sync"
	"time"

	"github.com/go-playground/validator/v10"

	"github.com/holdfast-ingress/holdfast/internal/fields"
	"github.com/holdfast-ingress/holdfast/internal/netname"
	"github.com/holdfast-ingress/holdfast/internal/period"
	"github.com/holdfast-ingress/holdfast/relation/internal/wire"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// A Request is what one sender asks for, in any dialect, and is how it is stored.
// In ingress v2 the application gives all but the host, and each unit only that.
type Request struct {
	Model    string             `json:"model,omitempty"              validate:"max=100,word,excludes=/"        want:"a model name"`
	Name     string             `json:"name,omitempty"               validate:"max=100,word"                   want:"an application or unit name"`
	Host     string             `json:"host,omitempty"               validate:"omitempty,backend"              want:"a host name or IP address"`
	IP       string             `json:"ip,omitempty"` // Only a unit gives it.
	Port     int                `json:"port,omitempty"               validate:"min=1,max=65535"                want:"an integer from 1 to 65535"`
	Scheme   state.Scheme       `json:"scheme,omitempty"             validate:"omitempty,oneof=http https h2c" want:"http, https or h2c"`
	Strip    bool               `json:"strip-prefix,omitempty"`
	Redirect bool               `json:"redirect-https,omitempty"`
	TCP      bool               `json:"tcp,omitempty"`
	Health   *state.HealthCheck `json:"healthcheck_params,omitempty"`
	Site     *state.Site        `json:"site,omitempty"` // Only nginx-route gives it.
}

// Prefix is the route's name. A route adopted from another charm's files may
// have only that, as its Name.
func (r *Request) Prefix() string {
	if r.Model == "" {
		return r.Name
	}
	return r.Model + "-" + strings.ReplaceAll(r.Name, "/", "-")
}

// rules is built on first use, since most hooks judge nothing.
var rules = sync.OnceValue(func() *validator.Validate {
	v := validator.New()
	for tag, valid := range map[string]func(string) bool{
		"word":       func(s string) bool { return netname.Only(s, "-_./") && netname.Only(s[:1], "") && path.Clean(s) == s },
		"backend":    netname.IsHost,
		"probe_path": netname.IsRequestURI,
		"host_header": func(s string) bool {
			u, ok := netname.ParseURL("http://" + s)
			return ok && u.Host == s
		},
		"unhurried": func(s string) bool { return !period.BelowFloor(s) },
		"period": func(s string) bool {
			if strings.Trim(s, "0123456789") == "" {
				s += "s"
			}
			d, err := time.ParseDuration(s)
			return err == nil && d > 0 && len(s) <= 32 && netname.Only(s, ".")
		},
	} {
		if err := v.RegisterValidation(tag, func(f validator.FieldLevel) bool { return valid(f.Field().String()) }); err != nil {
			panic(err) // only an empty or reserved tag is refused
		}
	}
	return v
})

// validate returns the fault of the first field that breaks its rule.
func (r *Request) validate() error { return wire.Fault(fields.Validate(rules(), r)) }
