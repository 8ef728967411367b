package tests_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
)

func (s *site) service() *corev1.Service {
	s.Helper()
	service := s.kube.Service(serviceName)
	require.NotNil(s, service, "there is no Service")
	return service
}

// ports returns a Service's ports, such as "8080/TCP".
func ports(service *corev1.Service) (ports []string) {
	for _, port := range service.Spec.Ports {
		text := fmt.Sprintf("%d/%s", port.Port, port.Protocol)
		if port.TargetPort.IntVal != port.Port {
			text += " to " + port.TargetPort.String()
		}
		ports = append(ports, text)
	}
	return ports
}

var webPorts = []string{"8080/TCP", "8443/TCP"}

func TestTheServiceGivesTheProxyItsAddress(t *testing.T) {
	s := deployOnKubernetes(newStory(t), harness.Units(2))
	v := s.visitor()
	shop, path := s.offerIngress("shop", 1), "/"+s.key("shop")

	s.step("nothing is published before there is an address", func() {
		s.awaitStatus(hooks.StatusWaiting, serviceName, "no address")
		assert.Empty(s, shop.url())
		service := s.service()
		assert.Equal(s, corev1.ServiceTypeLoadBalancer, service.Spec.Type)
		assert.Equal(s, map[string]string{"app.kubernetes.io/name": "edge"}, service.Spec.Selector)
		assert.ElementsMatch(s, webPorts, ports(service))
	})

	s.step("the status has the cloud's reason", func() {
		s.kube.Warn(serviceName, "AllocationFailed", "the pool is empty")
		s.updateStatus()
		s.isWaiting("AllocationFailed: the pool is empty")
	})

	s.step("an IPv4 address, an IPv6 address or a hostname", func() {
		for address, host := range map[string]string{firstIP: firstIP, "2001:db8::7": "[2001:db8::7]", "lb.example.test": "lb.example.test"} {
			s.kube.Assign(serviceName, address)
			s.awaitStatus(hooks.StatusActive, "Serving at http://"+host+":8080")
			assert.Equal(s, "http://"+host+":8080"+path, shop.url())
			s.onEveryUnit(func(v visitor) { v.reaches(shop.url(), "shop/0") })
		}
	})

	s.step("external_hostname comes first", func() {
		s.configure(harness.Config{"external_hostname": hostname})
		assert.Equal(s, plain+path, shop.url())
	})

	s.step("ports follow the routes, and keep their node ports", func() {
		nodePort := s.service().Spec.Ports[0].NodePort
		ldap, dns := s.offerPerUnit("long-named-directory", "tcp", 1, 3893), s.offerTenant("dns")
		dns.route("{}", `entryPoints: {dns_tcp: {address: ":5353"}, dnsUDP: {address: ":5353/udp"}}`)
		s.isActive()
		assert.ElementsMatch(s, append([]string{"3893/TCP to 18100", "5353/TCP", "5353/UDP"}, webPorts...), ports(s.service()))
		v.connects(hostname+":3893", "long-named-directory/0")

		ldap.rel.Remove()
		dns.leave()
		assert.ElementsMatch(s, webPorts, ports(s.service()))
		assert.Equal(s, nodePort, s.service().Spec.Ports[0].NodePort)
	})

	s.step("annotations come and go, and others' stay", func() {
		s.kube.PatchService(serviceName, `{"metadata": {"annotations": {"cloud.test/id": "7"}}}`)
		s.configure(harness.Config{"loadbalancer_annotations": `lb.test/ips="192.0.2.1,192.0.2.2",lb.test/internal=true`})
		all := map[string]string{"cloud.test/id": "7", "lb.test/ips": "192.0.2.1,192.0.2.2", "lb.test/internal": "true"}
		assert.Equal(s, all, s.service().Annotations)

		s.configure(harness.Config{"loadbalancer_annotations": "not a key!=x"})
		s.isBlocked("loadbalancer_annotations")
		assert.Equal(s, all, s.service().Annotations)

		s.configure(harness.Config{"loadbalancer_annotations": "lb.test/zones: a,b"})
		assert.Equal(s, map[string]string{"cloud.test/id": "7", "lb.test/zones": "a,b"}, s.service().Annotations)
		s.configure(harness.Config{"loadbalancer_annotations": nil})
		assert.Equal(s, map[string]string{"cloud.test/id": "7"}, s.service().Annotations)
	})

	s.step("traffic policy and distribution", func() {
		s.configure(harness.Config{"loadbalancer_external_traffic_policy": "Local", "loadbalancer_traffic_distribution": "PreferClose"})
		assert.Equal(s, corev1.ServiceExternalTrafficPolicyLocal, s.service().Spec.ExternalTrafficPolicy)
		assert.Equal(s, new("PreferClose"), s.service().Spec.TrafficDistribution)

		s.configure(harness.Config{"loadbalancer_external_traffic_policy": nil, "loadbalancer_traffic_distribution": nil})
		assert.Equal(s, corev1.ServiceExternalTrafficPolicyCluster, s.service().Spec.ExternalTrafficPolicy)
		assert.Nil(s, s.service().Spec.TrafficDistribution)
		s.isActive()
	})

	s.step("an idle hook writes nothing to Kubernetes", func() {
		before := len(s.kube.API.Requests())
		s.updateStatus()
		requests := s.kube.API.Requests()[before:]
		assert.NotEmpty(s, requests)
		for _, request := range requests {
			assert.Equal(s, http.MethodGet, request.Method)
		}
	})

	s.step("other ports for HTTP and HTTPS", func() {
		defer s.neverRestarts()()
		s.configure(harness.Config{"http_port": httpsPort, "https_port": 9443})
		assert.ElementsMatch(s, []string{"8443/TCP to 8080", "9443/TCP to 8443"}, ports(s.service()))
		assert.Equal(s, "http://"+hostname+":8443"+path, shop.url())
		v.reaches(shop.url(), "shop/0")
	})

	s.step("it can be turned off, and on again", func() {
		s.configure(harness.Config{"loadbalancer_enabled": false})
		assert.Nil(s, s.kube.Service(serviceName))
		s.isActive()
		v.reaches(shop.url(), "shop/0")
		s.configure(harness.Config{"loadbalancer_enabled": true})
		assert.Len(s, ports(s.service()), 2)
	})

	s.step("the last unit deletes it if the StatefulSet has gone", func() {
		uid := s.service().UID
		s.edge.Elect(1)
		s.settle()
		s.edge.Scale(1)
		s.settle()
		assert.Equal(s, uid, s.service().UID)

		s.edge.Remove()
		s.model.Settle()
		assert.Nil(s, s.kube.Service(serviceName))
	})
}

func TestTheServiceTakesTheOperatorsSettings(t *testing.T) {
	s := deployOnKubernetes(newStory(t))
	s.configure(harness.Config{
		"loadbalancer_class": "example.test/lb", "loadbalancer_ip": firstIP, "ip_families": "ipv4",
		"loadbalancer_source_ranges": "192.0.2.0/24, 198.18.0.0/16", "loadbalancer_external_traffic_policy": "Local",
	})
	s.assign(firstIP)
	shop, uid := s.ingress("shop", 1), s.service().UID

	s.step("it has them from the start", func() {
		spec := s.service().Spec
		assert.Equal(s, new("example.test/lb"), spec.LoadBalancerClass)
		assert.Equal(s, firstIP, spec.LoadBalancerIP)
		assert.Equal(s, []string{"192.0.2.0/24", "198.18.0.0/16"}, spec.LoadBalancerSourceRanges)
		assert.Equal(s, []corev1.IPFamily{corev1.IPv4Protocol}, spec.IPFamilies)
	})

	for i, stuck := range []harness.Config{{"loadbalancer_class": "example.test/other"}, {"loadbalancer_class": nil}, {"ip_families": "IPv6"}} {
		s.step(fmt.Sprint("what cannot change in place blocks nothing else: ", stuck), func() {
			s.configure(stuck)
			s.perUnit(fmt.Sprint("db", i), "tcp", 1, 5432+i)
			s.isBlocked("in place", "delete Service "+serviceName)
			assert.Len(s, s.service().Spec.Ports, 3+i)
			s.configure(harness.Config{"loadbalancer_class": "example.test/lb", "ip_families": nil})
			s.isActive()
		})
	}

	s.step("the ranges and the address can be unset", func() {
		s.configure(harness.Config{"loadbalancer_source_ranges": nil, "loadbalancer_ip": nil})
		assert.Empty(s, s.service().Spec.LoadBalancerSourceRanges)
		assert.Empty(s, s.service().Spec.LoadBalancerIP)
	})

	for _, kind := range []corev1.ServiceType{corev1.ServiceTypeNodePort, corev1.ServiceTypeClusterIP} {
		s.step("a "+string(kind)+" is at its cluster IP", func() {
			s.configure(harness.Config{"service_type": string(kind)})
			s.isActive()
			assert.Equal(s, kind, s.service().Spec.Type)
			assert.Equal(s, "http://"+s.service().Spec.ClusterIP+":8080/"+s.key("shop"), shop.url())
		})
	}

	s.step("it is the same Service that becomes a load balancer again", func() {
		s.configure(harness.Config{"service_type": nil, "loadbalancer_class": "example.test/other"})
		s.assign("192.0.2.11")
		assert.Equal(s, new("example.test/other"), s.service().Spec.LoadBalancerClass)
		assert.Equal(s, uid, s.service().UID)
	})
}

func TestSomebodyElsesServiceIsLeftAlone(t *testing.T) {
	s := deployOnKubernetes(newStory(t))
	s.kube.ApplyService("helm", &corev1.Service{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Service"},
		ObjectMeta: metav1.ObjectMeta{Name: serviceName}, Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 25}}},
	})
	version := s.service().ResourceVersion
	s.settle()
	s.isBlocked(serviceName, "left alone")
	s.configure(standalone(hostname))
	s.isActive("left alone")
	assert.Equal(s, version, s.service().ResourceVersion)
}
