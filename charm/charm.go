// Package charm runs Traefik as a Juju charm.
//
// Every hook makes the same pass: read, decide, apply, settle. A failure of
// Pebble or Kubernetes goes into the status and leaves what is served as it is;
// only a failure of Juju itself fails the hook. docs/architecture.md has the whole.
package charm

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"time"

	"github.com/holdfast-ingress/holdfast/charm/internal/balancer"
	"github.com/holdfast-ingress/holdfast/charm/internal/pod"
	"github.com/holdfast-ingress/holdfast/charm/internal/watcher"
	"github.com/holdfast-ingress/holdfast/charm/internal/workload"
	"github.com/holdfast-ingress/holdfast/hooks"
)

// The endpoints of metadata.yaml.
const (
	peersEndpoint        = "peers"
	ingressEndpoint      = "ingress"
	perUnitEndpoint      = "ingress-per-unit"
	routeEndpoint        = "traefik-route"
	certificatesEndpoint = "certificates"
	caEndpoint           = "receive-ca-cert"
	forwardAuthEndpoint  = "experimental-forward-auth"
	upstreamEndpoint     = "upstream-ingress"
	metricsEndpoint      = "metrics-endpoint"
	dashboardEndpoint    = "grafana-dashboard"
	loggingEndpoint      = "logging"
	tracingEndpoint      = "workload-tracing"
)

// Run handles one hook or action.
func Run(h *hooks.Hook) error {
	p := pod.FromEnv()
	return world{
		pod:       p,
		now:       time.Now(),
		container: func() (workload.Container, error) { return workload.Dial(p) },
		service:   func() (service, error) { return balancer.Connect(p, h.Model, h.Unit.App()) },
		// RSA, because the Python charm takes no other kind if it is refreshed back in.
		newKey: func() (crypto.Signer, error) { return rsa.GenerateKey(rand.Reader, 2048) },
	}.run(h)
}

// Watch is the process that runs beside Traefik. It returns only if it fails.
func Watch() error { return watcher.Run(pod.FromEnv()) }

// world is all that a hook touches besides Juju.
type world struct {
	pod       pod.Pod
	now       time.Time
	container func() (workload.Container, error)
	service   func() (service, error)
	newKey    func() (crypto.Signer, error)
}

// service is the load balancer; see [balancer.Client].
type service interface {
	Look() (balancer.State, error)
	Apply(balancer.Spec) (balancer.State, error)
	Delete() error
	Warnings() ([]string, error)
}
