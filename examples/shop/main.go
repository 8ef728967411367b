// Shop is a whole charm that asks for ingress. Running a workload is left out.
package main

import (
	"errors"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation"
)

func main() { hooks.Main(shop) }

// shop runs in every hook. The library works out what the event needs.
func shop(h *hooks.Hook) error {
	var config struct {
		Port int `json:"port"`
	}
	if err := h.Config(&config); err != nil {
		return err
	}
	in, err := relation.RequireIngress(h, "ingress", relation.Request{Port: config.Port, StripPrefix: true})
	switch {
	case errors.Is(err, relation.ErrInvalidRequest):
		return h.SetStatus(hooks.Blocked(err.Error()))
	case err != nil:
		return err // Juju failed. Bad data from the proxy is never an error.
	case in.URL == "":
		return h.SetStatus(hooks.Waiting("no ingress URL yet"))
	}
	return h.SetStatus(hooks.Active("serving at " + in.URL))
}
