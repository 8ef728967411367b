// Package pod says where things are in a unit's pod.
package pod

import (
	"cmp"
	"net"
	"os"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/holdfast-ingress/holdfast/internal/admission"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// MetricsPort is where the watcher serves the charm's own metrics.
const MetricsPort = admission.MetricsPort

// DrainLimit is how long a Traefik that has been replaced would keep its connections if
// left to itself. It is out of reach, since the supervisor decides when they are cut.
const DrainLimit = 10 * 365 * 24 * time.Hour

// ReservedPorts are those that others in the pod listen on: the watcher, the
// Pebble of each container, and the probes of Juju's agent.
func ReservedPorts() []int { return []int{MetricsPort, 38812, 38813, 3856, 65301} }

// Pod is the zero value under Juju, which gives a hook no variables but its own.
// The tests and the demo set both fields, to run pods side by side without root.
type Pod struct {
	Root string // put before every path
	IP   string // the one address to listen on
}

// FromEnv returns the pod that this process runs in.
func FromEnv() Pod {
	return Pod{Root: os.Getenv("HOLDFAST_POD_ROOT"), IP: os.Getenv("HOLDFAST_POD_IP")}
}

// PebbleSocket is the workload's Pebble, as the charm's container sees it.
func (p Pod) PebbleSocket() string { return p.Root + "/charm/containers/traefik/pebble.socket" }

// ServiceAccount is the directory of the pod's Kubernetes credentials.
func (p Pod) ServiceAccount() string { return p.Root + "/var/run/secrets/kubernetes.io/serviceaccount" }

// DynamicDir is on storage. traefik-k8s keeps its files there too, and empties
// it of YAML when it is refreshed back in.
func (p Pod) DynamicDir() string { return p.Root + "/opt/traefik/juju" }

// DynamicFile has every route.
func (p Pod) DynamicFile() string { return p.DynamicDir() + "/holdfast.yaml" }

// StaticFile has the last static configuration that served. It is on storage, so that
// a charm that can neither read its state nor write can still start Traefik as it was.
func (p Pod) StaticFile() string { return p.Root + "/opt/traefik/holdfast-static.yaml" }

// UsersFile has the password hashes while Traefik logs at debug level.
func (p Pod) UsersFile() string { return p.Root + "/etc/holdfast/users" }

// MetricsFile is what the watcher serves.
func (p Pod) MetricsFile() string { return p.Root + "/etc/holdfast/metrics" }

// TrustFile is in the directory where Go programs look for authorities.
func (p Pod) TrustFile() string { return p.Root + "/etc/ssl/certs/holdfast.pem" }

// BinaryFile is the workload's copy of the charm's binary.
func (p Pod) BinaryFile() string { return p.Root + "/usr/local/bin/holdfast" }

// SupervisorDir has the supervisor's own files.
func (p Pod) SupervisorDir() string { return p.Root + "/etc/holdfast/run" }

// supervisorSocket lies beside Pebble's, in a directory that both containers have.
const supervisorSocket = "holdfast.sock"

// SupervisorSocket is the supervisor, as the charm's container sees it.
func (p Pod) SupervisorSocket() string { return BesidePebble(p.PebbleSocket()) }

// BesidePebble returns the supervisor's socket, given Pebble's.
func BesidePebble(socket string) string { return path.Join(path.Dir(socket), supervisorSocket) }

// CgroupDir tells a container its own limits.
func (p Pod) CgroupDir() string { return p.Root + "/sys/fs/cgroup" }

// PeerAddress returns a port of the pod for which Kubernetes has this address. It takes
// no loopback address, so for pods that run side by side it has one that differs in
// its first byte.
func (p Pod) PeerAddress(ip string, port int) string {
	if p.IP != "" {
		_, rest, _ := strings.Cut(ip, ".")
		ip = "127." + rest
	}
	return net.JoinHostPort(ip, strconv.Itoa(port))
}

// TrialDir is where a scratch Traefik reads its configuration.
func (p Pod) TrialDir() string { return p.Root + "/tmp/holdfast-trial" }

// Loopback is an address that only the pod's own containers reach.
func (p Pod) Loopback() string { return cmp.Or(p.IP, "127.0.0.1") }

// APIAddress is where Traefik's API listens.
func (p Pod) APIAddress() string {
	return net.JoinHostPort(p.Loopback(), strconv.Itoa(traefikcfg.APIPort))
}
