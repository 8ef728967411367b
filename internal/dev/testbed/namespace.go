package testbed

import (
	"encoding/json"
	"encoding/pem"
	"errors"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Namespace is one model's part of a cluster. Its methods play the cluster's
// administrator and its load-balancer controller.
type Namespace struct {
	Name string // which the model must have too
	API  *API

	t       T
	cluster *Cluster
}

// Namespace makes a namespace with this name, followed by a number if another
// test has had it.
func (c *Cluster) Namespace(t T, name string) *Namespace {
	t.Helper()
	c.once.Do(func() { c.names, c.err = map[string]int{}, c.start() })
	must(t, "start Kubernetes", c.err)

	c.mu.Lock()
	c.names[name]++
	if n := c.names[name]; n > 1 {
		name += strconv.Itoa(n)
	}
	c.mu.Unlock()
	namespace := corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
	must(t, "make a namespace", c.do(Trusted, http.MethodPost, "/api/v1/namespaces", namespace, nil))
	return &Namespace{Name: name, API: c.newAPI(t), t: t, cluster: c}
}

func (n *Namespace) mountAccount(dir string) error {
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: n.API.server.Certificate().Raw})
	return errors.Join(os.MkdirAll(dir, 0o755),
		os.WriteFile(filepath.Join(dir, "ca.crt"), authority, 0o600),
		os.WriteFile(filepath.Join(dir, "token"), []byte(n.API.token), 0o600),
		os.WriteFile(filepath.Join(dir, "namespace"), []byte(n.Name), 0o600))
}

func (n *Namespace) do(method, path string, body, result any) error {
	return n.cluster.do(Trusted, method, "/api/v1/namespaces/"+n.Name+"/"+path, body, result)
}

// Service returns a Service, or nil if there is none.
func (n *Namespace) Service(name string) *corev1.Service {
	n.t.Helper()
	service := new(corev1.Service)
	err := n.do(http.MethodGet, "services/"+name, nil, service)
	if errors.Is(err, errNotFound) {
		return nil
	}
	must(n.t, "get Service "+name, err)
	return service
}

// applied is the body of a server-side apply.
type applied struct{ *corev1.Service }

// ApplyService applies a Service as a field manager, which then owns its fields.
func (n *Namespace) ApplyService(manager string, service *corev1.Service) {
	n.t.Helper()
	must(n.t, "apply Service "+service.Name, n.do(http.MethodPatch, "services/"+service.Name+"?force=true&fieldManager="+manager, applied{service}, nil))
}

// PatchService edits a Service with a JSON merge patch.
func (n *Namespace) PatchService(name, patch string) {
	n.t.Helper()
	must(n.t, "patch Service "+name, n.do(http.MethodPatch, "services/"+name, json.RawMessage(patch), nil))
}

// PatchPod edits a pod with a JSON merge patch.
func (n *Namespace) PatchPod(name, patch string) {
	n.t.Helper()
	must(n.t, "patch pod "+name, n.do(http.MethodPatch, "pods/"+name, json.RawMessage(patch), nil))
}

// HoldLease makes a Lease, which must not exist yet.
func (n *Namespace) HoldLease(name string) (release func() error) {
	n.t.Helper()
	leases := "/apis/coordination.k8s.io/v1/namespaces/" + n.Name + "/leases"
	lease := metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: name}}
	must(n.t, "make Lease "+name, n.cluster.do(Trusted, http.MethodPost, leases, lease, nil))
	return func() error { return n.cluster.do(Trusted, http.MethodDelete, leases+"/"+name, nil, nil) }
}

// DeleteService deletes a Service.
func (n *Namespace) DeleteService(name string) {
	n.t.Helper()
	must(n.t, "delete Service "+name, n.do(http.MethodDelete, "services/"+name, nil, nil))
}

// Assign gives a LoadBalancer Service these IP addresses or hostnames, in place
// of any that it had.
func (n *Namespace) Assign(service string, addresses ...string) {
	n.t.Helper()
	var patch struct {
		Status struct {
			LoadBalancer struct {
				Ingress []corev1.LoadBalancerIngress `json:"ingress"` // null clears it
			} `json:"loadBalancer"`
		} `json:"status"`
	}
	for _, address := range addresses {
		ingress := corev1.LoadBalancerIngress{Hostname: address}
		if net.ParseIP(address) != nil {
			ingress = corev1.LoadBalancerIngress{IP: address}
		}
		patch.Status.LoadBalancer.Ingress = append(patch.Status.LoadBalancer.Ingress, ingress)
	}
	must(n.t, "assign an address to "+service, n.do(http.MethodPatch, "services/"+service+"/status", patch, nil))
}

// Warn records a warning Event about a Service.
func (n *Namespace) Warn(service, reason, message string) {
	n.t.Helper()
	subject := n.Service(service)
	if subject == nil {
		n.t.Fatalf("cannot warn about Service %s: there is none", service)
		return
	}
	now := metav1.Now()
	must(n.t, "record an Event", n.do(http.MethodPost, "events", corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Name: service + "." + strconv.FormatInt(now.UnixNano(), 16)},
		InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: "Service", Namespace: n.Name, Name: service, UID: subject.UID},
		Type:           corev1.EventTypeWarning, Reason: reason, Message: message,
		FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}, nil))
}
