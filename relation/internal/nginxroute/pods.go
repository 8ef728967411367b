package nginxroute

import (
	"strings"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/netname"
	"github.com/holdfast-ingress/holdfast/relation/internal/ingress"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// A requirer names no backend, and the Service that Juju makes for it forwards only the ports
// that it has opened. So each unit is reached by the name of its pod.

// DecodeUnit reads a unit's bag, which says nothing. The request is not complete until [Identify].
func DecodeUnit(hooks.Bag) (*ingress.Request, error) { return &ingress.Request{}, nil }

// Identify completes a request with who sent it, for a provider in the given model. A unit's
// Host becomes its number, for [PodName]. An application of this model gets Juju's names, so
// it cannot publish another's pods.
func Identify(model string, rec *state.Record[ingress.Request], unit hooks.Unit, r *ingress.Request) error {
	switch {
	case unit != "":
		_, r.Host, _ = strings.Cut(string(unit), "/")
	case rec.Foreign() == "":
		if r.Name != "" && r.Name != rec.App || r.Model != "" && r.Model != model {
			add(&r.Site.Unmet, "service-name and service-namespace", "requests go to the units of "+rec.App+" itself")
		}
		r.Model, r.Name = model, rec.App
	case !isLabel(r.Name):
		return state.Expected("service-name", "the application's name", r.Name)
	case !isLabel(r.Model) || r.Model == model:
		return state.Expected("service-namespace", "the name of the application's own model", r.Model)
	}
	return nil
}

func isLabel(name string) bool { return !strings.Contains(name, ".") && netname.IsDNS(name+".svc") }

// PodName returns the name in the cluster of the route's unit with this number. It leaves the
// cluster's domain to the resolver, except for HTTPS, where a certificate has the full name.
func PodName(r *state.Route, number string) string {
	name := strings.ToLower(r.Name + "-" + number + "." + r.Name + "-endpoints." + r.Model + ".svc")
	if r.Scheme == state.HTTPS {
		name += ".cluster.local"
	}
	return name
}
