// Package cos holds what the interfaces of the Canonical Observability Stack
// have in common.
package cos

import "github.com/holdfast-ingress/holdfast/hooks"

// Topology says whose telemetry something is. It names no unit, so that a new
// leader has nothing to rewrite.
type Topology struct {
	Model       string `json:"model"`
	ModelUUID   string `json:"model_uuid"`
	Application string `json:"application"`
	Charm       string `json:"charm_name"`
}

// TopologyOf returns the topology of the application that runs the hook.
func TopologyOf(h *hooks.Hook, charm string) Topology {
	return Topology{Model: h.Model, ModelUUID: h.ModelUUID, Application: h.Unit.App(), Charm: charm}
}
