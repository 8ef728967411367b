package testbed

import (
	"cmp"
	"net/http"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// doorMemory is how long a port's target is taken to stand, which spares Kubernetes a request
// for each connection.
const doorMemory = time.Second

// doors is what the Service's TCP ports led to at the last look.
type doors struct {
	mu      sync.Mutex
	seen    time.Time
	targets map[int]int
}

// Door returns the address in the pod that a client of a TCP port is sent to, as kube-proxy
// would by the Service's targetPort. A port that the Service lacks is the pod's own.
func (p *Pod) Door(port int) string {
	ns, d := p.pods.options.Namespace, &p.doors
	if ns == nil {
		return p.Addr(port)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.targets[port] == 0 || time.Since(d.seen) > doorMemory {
		var service corev1.Service
		app, _, _ := strings.Cut(string(p.unit.Name()), "/")
		_ = ns.do(http.MethodGet, "services/"+app+"-lb", nil, &service) // One that cannot be had has no ports.
		d.seen, d.targets = time.Now(), map[int]int{}
		for _, given := range service.Spec.Ports {
			if given.Protocol == corev1.ProtocolTCP {
				d.targets[int(given.Port)] = given.TargetPort.IntValue()
			}
		}
	}
	return p.Addr(cmp.Or(d.targets[port], port))
}
