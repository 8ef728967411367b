package balancer

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// This file compares the Service that there is with the one that is wanted.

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
	owned := ownedFields(found, manager)
	for field := range owned.Metadata.Annotations {
		if _, ok := wanted.Annotations[strings.TrimPrefix(field, "f:")]; !ok && field != "." {
			return false
		}
	}
	// An optional field that we do not want is another's to keep, unless it was we who set it.
	agree := func(field string, got, want any) bool {
		if reflect.ValueOf(want).IsZero() {
			return !owned.has(field)
		}
		return reflect.DeepEqual(got, want)
	}
	isWantedOwner := func(owner metav1.OwnerReference) bool { return owner.UID == wanted.OwnerReferences[0].UID }
	f, w := &found.Spec, &wanted.Spec
	return f.Type == w.Type && maps.Equal(f.Selector, w.Selector) &&
		(len(wanted.OwnerReferences) == 0 || slices.ContainsFunc(found.OwnerReferences, isWantedOwner)) &&
		len(f.Ports) == len(w.Ports) && !hasStrayPorts(found, wanted) &&
		has(found.Labels, wanted.Labels) && has(found.Annotations, wanted.Annotations) &&
		agree("externalTrafficPolicy", f.ExternalTrafficPolicy, w.ExternalTrafficPolicy) &&
		agree("trafficDistribution", f.TrafficDistribution, w.TrafficDistribution) &&
		agree("loadBalancerClass", f.LoadBalancerClass, w.LoadBalancerClass) &&
		agree("loadBalancerIP", f.LoadBalancerIP, w.LoadBalancerIP) &&
		agree("loadBalancerSourceRanges", f.LoadBalancerSourceRanges, w.LoadBalancerSourceRanges) &&
		agree("ipFamilies", f.IPFamilies, w.IPFamilies)
}

// fields are those of a Service that an apply has set, as Kubernetes records them.
type fields struct {
	Metadata struct {
		Annotations map[string]struct{} `json:"f:annotations"`
	} `json:"f:metadata"`
	Spec map[string]struct{} `json:"f:spec"`
}

func (f fields) has(name string) bool {
	_, has := f.Spec["f:"+name]
	return has
}

func ownedFields(s *corev1.Service, manager string) (owned fields) {
	for _, entry := range s.ManagedFields {
		if entry.Manager == manager && entry.Operation == metav1.ManagedFieldsOperationApply && entry.FieldsV1 != nil {
			text, _ := entry.FieldsV1.MarshalJSON() // It is JSON already, and a tree of objects.
			_ = json.Unmarshal(text, &owned)
		}
	}
	return owned
}
