// Package balancer keeps the Kubernetes Service that gives the proxy its address.
package balancer

import (
	"cmp"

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
	if class := s.Spec.LoadBalancerClass; class != nil {
		state.Class, state.ClassGiven = *class, ownedFields(s, c.app).has("loadBalancerClass")
	}
	for _, family := range s.Spec.IPFamilies {
		state.Families = append(state.Families, string(family))
	}
	for _, port := range s.Spec.Ports {
		if port.TargetPort.Type == intstr.Int {
			p := traefikcfg.Port{Name: port.Name, Number: int(port.Port), UDP: port.Protocol == corev1.ProtocolUDP}
			if port.TargetPort.IntVal != port.Port {
				p.Target = int(port.TargetPort.IntVal)
			}
			state.Ports = append(state.Ports, p)
			if s.Spec.Type == corev1.ServiceTypeNodePort {
				state.NodePorts = append(state.NodePorts, int(port.NodePort))
			}
		}
	}
	if s.Spec.Type != corev1.ServiceTypeLoadBalancer {
		if state.Type = string(s.Spec.Type); netname.IsIP(s.Spec.ClusterIP) {
			state.Address, state.IP = s.Spec.ClusterIP, s.Spec.ClusterIP
			return state
		}
	}
	for _, ingress := range s.Status.LoadBalancer.Ingress {
		for _, address := range []string{netname.Host(ingress.Hostname), netname.Host(ingress.IP)} {
			switch listed := (plan.Endpoint{Address: address, IP: netname.Host(ingress.IP)}); {
			case !netname.IsHost(address):
			case state.Address == "":
				state.Endpoint = listed
			default:
				state.Others = append(state.Others, listed)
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
			Type:                     cmp.Or(corev1.ServiceType(spec.Type), corev1.ServiceTypeLoadBalancer),
			LoadBalancerIP:           spec.IP,
			LoadBalancerSourceRanges: spec.SourceRanges,
			Selector:                 map[string]string{nameLabel: app},
			ExternalTrafficPolicy:    corev1.ServiceExternalTrafficPolicy(spec.TrafficPolicy),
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
	if spec.Class != "" {
		s.Spec.LoadBalancerClass = &spec.Class
	}
	for i, family := range spec.Families {
		s.Spec.IPFamilies = append(s.Spec.IPFamilies, corev1.IPFamily(family))
		s.Spec.IPFamilyPolicy = &[]corev1.IPFamilyPolicy{corev1.IPFamilyPolicySingleStack, corev1.IPFamilyPolicyRequireDualStack}[i]
	}
	for _, port := range spec.Ports {
		number, target := int32(port.Number), int32(port.Listener()) //nolint:gosec // a port fits
		p := corev1.ServicePort{Name: port.Name, Port: number, TargetPort: intstr.FromInt32(target), Protocol: corev1.ProtocolTCP}
		if port.UDP {
			p.Protocol = corev1.ProtocolUDP
		}
		s.Spec.Ports = append(s.Spec.Ports, p)
	}
	return s
}
