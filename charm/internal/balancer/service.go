// Package balancer keeps the Kubernetes Service that gives the proxy its address.
package balancer

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/internal/netname"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// state describes the Service that was last seen.
func (c *Client) state() plan.ServiceState {
	s := c.found
	if s == nil {
		return plan.ServiceState{}
	}
	state := plan.ServiceState{
		Exists: true, Foreign: !isOurs(s, c.app), Deleting: s.DeletionTimestamp != nil,
		TrafficPolicy: string(s.Spec.ExternalTrafficPolicy),
	}
	for _, port := range s.Spec.Ports {
		if port.TargetPort == intstr.FromInt32(port.Port) {
			state.Ports = append(state.Ports, traefikcfg.Port{Name: port.Name, Number: int(port.Port), UDP: port.Protocol == corev1.ProtocolUDP})
		}
	}
	for _, ingress := range s.Status.LoadBalancer.Ingress {
		for _, address := range []string{netname.Host(ingress.Hostname), netname.Host(ingress.IP)} {
			if state.Address == "" && netname.IsHost(address) {
				state.Address, state.IP = address, netname.Host(ingress.IP)
			}
		}
	}
	return state
}

// service returns the fields that we own. The name, labels and selector are
// those of traefik-k8s, whose Service this may be.
func (c *Client) service(spec plan.ServiceSpec) *corev1.Service {
	app := c.app
	s := &corev1.Service{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Service"},
		ObjectMeta: metav1.ObjectMeta{
			Name: plan.ServiceName(app), Namespace: c.Namespace, Annotations: spec.Annotations,
			Labels: map[string]string{nameLabel: app, scopeLabel: scope},
		},
		Spec: corev1.ServiceSpec{
			Type:                  corev1.ServiceTypeLoadBalancer,
			Selector:              map[string]string{nameLabel: app},
			ExternalTrafficPolicy: corev1.ServiceExternalTrafficPolicy(spec.TrafficPolicy),
		},
	}
	if spec.ServingOnly {
		s.Spec.Selector[plan.ServingLabel] = "true"
	}
	const maxLabel = 63
	if instance := app + "-" + c.model; len(instance) <= maxLabel {
		s.Labels["app.kubernetes.io/instance"] = instance
	}
	if spec.Distribution != "" {
		s.Spec.TrafficDistribution = &spec.Distribution
	}
	for _, port := range spec.Ports {
		number := int32(port.Number) //nolint:gosec // a port fits
		p := corev1.ServicePort{Name: port.Name, Port: number, TargetPort: intstr.FromInt32(number), Protocol: corev1.ProtocolTCP}
		if port.UDP {
			p.Protocol = corev1.ProtocolUDP
		}
		s.Spec.Ports = append(s.Spec.Ports, p)
	}
	return s
}

// samePort leaves out the node port, which Kubernetes picks.
func samePort(a, b corev1.ServicePort) bool {
	return a.Name == b.Name && a.Port == b.Port && a.Protocol == b.Protocol && a.TargetPort == b.TargetPort
}

// withNodePorts gives each port the node port that its number has now. Kubernetes
// would go by its name, which changes when a web port moves.
func withNodePorts(ports []corev1.ServicePort, found *corev1.Service) []corev1.ServicePort {
	ports = slices.Clone(ports)
	for i := range ports {
		for _, old := range found.Spec.Ports {
			if old.Port == ports[i].Port && old.Protocol == ports[i].Protocol {
				ports[i].NodePort = old.NodePort
			}
		}
	}
	return ports
}

// hasStrayPorts reports whether the Service has a port that it should not.
func hasStrayPorts(found, wanted *corev1.Service) bool {
	return slices.ContainsFunc(found.Spec.Ports, func(port corev1.ServicePort) bool {
		return !slices.ContainsFunc(wanted.Spec.Ports, func(want corev1.ServicePort) bool { return samePort(port, want) })
	})
}

// satisfies reports whether applying wanted would change nothing.
func satisfies(found, wanted *corev1.Service, manager string) bool {
	has := func(all, some map[string]string) bool {
		for key, value := range some {
			if got, ok := all[key]; !ok || got != value {
				return false
			}
		}
		return true
	}
	f, w := &found.Spec, &wanted.Spec
	return f.Type == w.Type && maps.Equal(f.Selector, w.Selector) &&
		(len(wanted.OwnerReferences) == 0 || ownedBySet(found, manager) != nil) &&
		len(f.Ports) == len(w.Ports) && !hasStrayPorts(found, wanted) &&
		has(found.Labels, wanted.Labels) && has(found.Annotations, wanted.Annotations) &&
		(w.ExternalTrafficPolicy == "" || f.ExternalTrafficPolicy == w.ExternalTrafficPolicy) &&
		(w.TrafficDistribution == nil || f.TrafficDistribution != nil && *f.TrafficDistribution == *w.TrafficDistribution) &&
		!ownsMore(found, wanted, manager)
}

// ownsMore reports whether an earlier apply of ours set an optional field that
// wanted does not. Fields that others set are theirs to keep.
func ownsMore(found, wanted *corev1.Service, manager string) bool {
	var owned struct {
		Metadata struct {
			Annotations map[string]struct{} `json:"f:annotations"`
		} `json:"f:metadata"`
		Spec struct {
			Policy       *struct{} `json:"f:externalTrafficPolicy"`
			Distribution *struct{} `json:"f:trafficDistribution"`
		} `json:"f:spec"`
	}
	for _, entry := range found.ManagedFields {
		if entry.Manager == manager && entry.Operation == metav1.ManagedFieldsOperationApply && entry.FieldsV1 != nil {
			if text, err := entry.FieldsV1.MarshalJSON(); err != nil || json.Unmarshal(text, &owned) != nil {
				return true
			}
		}
	}
	for field := range owned.Metadata.Annotations {
		if _, ok := wanted.Annotations[strings.TrimPrefix(field, "f:")]; !ok && field != "." {
			return true
		}
	}
	return owned.Spec.Policy != nil && wanted.Spec.ExternalTrafficPolicy == "" ||
		owned.Spec.Distribution != nil && wanted.Spec.TrafficDistribution == nil
}
