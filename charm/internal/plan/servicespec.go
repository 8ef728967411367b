package plan

import (
	"cmp"
	"fmt"

	"github.com/holdfast-ingress/holdfast/charm/internal/options"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// This file turns the load balancer's options into a Service that Kubernetes will take.

// ServiceSpec is what the Service should be.
type ServiceSpec struct {
	Ports []traefikcfg.Port
	// Balancer has only those of the options that go with its type.
	options.Balancer
	// ServingOnly has it select only the pods with [ServingLabel].
	ServingOnly bool
}

// serviceSpec returns the Service with these ports, or nil if its options have never
// been valid or turn it off.
func (t *terms) serviceSpec(ports []traefikcfg.Port) *ServiceSpec {
	settings := t.Settings.Good.Balancer
	if settings == nil || settings.Off {
		return nil
	}
	spec := &ServiceSpec{Ports: ports, Balancer: *settings, ServingOnly: t.Fleet.ServingOnly}
	if spec.TrustedProxies = nil; spec.Type != "" {
		spec.Class, spec.IP, spec.SourceRanges = "", "", nil
	}
	// Most load balancers otherwise hand on every client under a node's address.
	if len(settings.TrustedProxies)+len(t.Settings.Good.Connections.ProxyProtocol) == 0 && (t.clientsAsked || t.Settings.Sites().NeedsClients()) {
		spec.TrafficPolicy = cmp.Or(spec.TrafficPolicy, "Local")
	}
	if spec.Type == options.ClusterIP {
		spec.TrafficPolicy = ""
	}
	return spec
}

// within returns the spec with each field that Kubernetes will not change in place as
// the Service has it, so that all else still applies, and says what it had to leave.
// Only making the Service anew would change those, and that loses its address.
func (wanted *ServiceSpec) within(found ServiceState) (_ *ServiceSpec, stuck string) {
	if wanted == nil || !found.Exists {
		return wanted, ""
	}
	spec := *wanted
	if spec.Type == "" && found.Type == "" && spec.Class != found.Class && (spec.Class != "" || found.ClassGiven) {
		stuck = "option loadbalancer_class: Kubernetes cannot change it in place, so it stays " + cmp.Or(found.Class, "unset")
		if spec.Class = ""; found.ClassGiven {
			spec.Class = found.Class
		}
	}
	if len(spec.Families) > 0 && len(found.Families) > 0 && spec.Families[0] != found.Families[0] {
		stuck = "option ip_families: Kubernetes cannot change the first in place, so it stays " + found.Families[0]
		spec.Families = found.Families
	}
	return &spec, stuck
}

// serviceNotes say which of the Service's options have no effect.
func serviceNotes(n *notes, b *options.Balancer) {
	if b == nil {
		return
	}
	if b.Off {
		given := *b
		given.Off, given.TrustedProxies = false, nil
		n.when(fmt.Sprint(given) != fmt.Sprint(options.Balancer{}), "the Service's options: loadbalancer_enabled is false")
		return
	}
	n.when(b.Type != "" && (b.Class != "" || b.IP != "" || len(b.SourceRanges) > 0),
		"loadbalancer_class, loadbalancer_ip and loadbalancer_source_ranges: service_type is %s", b.Type)
	n.when(b.Type == options.ClusterIP && b.TrafficPolicy != "", "loadbalancer_external_traffic_policy: service_type is %s", b.Type)
	n.when(b.Type == options.NodePort, "node ports: URLs name http_port and https_port, so whatever is in front must map those to them")
}
