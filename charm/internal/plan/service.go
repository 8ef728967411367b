package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/digest"
	"github.com/holdfast-ingress/holdfast/internal/quote"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// The failures of Kubernetes that the status has a remedy for. Any other may pass by itself.
var (
	ErrUntrusted    = errors.New("the application is not trusted")
	ErrRejected     = errors.New("rejected by Kubernetes")
	ErrUnauthorized = errors.New("the pod's token is refused (401)")
)

// ServiceName returns the name of an application's Service.
func ServiceName(app string) string { return app + "-lb" }

// ServiceState is what the Service is.
type ServiceState struct {
	Exists bool
	// Foreign says that neither this charm nor traefik-k8s made it.
	Foreign bool
	// Deleting says that it waits only for its finalizers.
	Deleting bool
	// Endpoint has its first address, a hostname before the IP address beside it. For any type
	// but LoadBalancer that is its cluster IP.
	Endpoint
	// Others are the rest of the addresses that the load balancer lists.
	Others []Endpoint
	// Ports are those whose target is a number.
	Ports []traefikcfg.Port
	// NodePorts has each port's, in the same order, if its type is NodePort.
	NodePorts     []int
	TrafficPolicy string
	// Type is empty for a LoadBalancer.
	Type, Class string
	// ClassGiven says that Class was set by this charm, and not by the cluster.
	ClassGiven bool
	Families   []string
	// Warning is Kubernetes' latest for a Service that lacks an address or is being deleted.
	Warning string
}

// keeping returns the address to publish. That is the one already published for as long as it
// is listed, since a load balancer may gain a hostname or a second address at any time.
func (s *ServiceState) keeping(published Endpoint) Endpoint {
	listed := append([]Endpoint{s.Endpoint}, s.Others...)
	if slices.Contains(listed, published) {
		return published
	}
	for _, endpoint := range listed {
		if endpoint.Address == published.Address { // A hostname has another IP address beside it.
			return endpoint
		}
	}
	return s.Endpoint
}

// A ServiceOrder is what to do to the Service. The zero value does nothing.
type ServiceOrder struct {
	Apply  *ServiceSpec
	Delete bool
}

// learnService takes in the state of the Service, from a look if one is due.
func (t *terms) learnService(q *inquiry) {
	b := &t.Balancer
	if t.serviceOff() {
		// Only the leader has anything to do, which is to see that the Service is gone.
		if q.Role.Leader && (q.Role.Thorough || b.Spec != "") {
			q.service()
		}
		if q.Role.Thorough || b.Spec != "" {
			*b = BalancerMemory{Existed: b.Existed}
		}
		return
	}
	// A requirer that asks while there is no address is reason for a look too.
	asked := q.Event.Changed && q.Event.Endpoint != PeersEndpoint && t.Settings.Good.Routing.Hostname+b.Address == "" && b.Existed
	if q.Role.Thorough || asked {
		q.service()
	}
	if q.Service != nil {
		b.see(q.Unit.App(), *q.Service, t.serviceSpec(nil))
	}
}

// see remembers what Kubernetes said of a Service that is wanted.
func (b *BalancerMemory) see(app string, reply Reply[ServiceState], wanted *ServiceSpec) {
	state, name := reply.Value, "Service "+ServiceName(app)
	b.Trouble, b.TroubleKind = "", ""
	if state.Foreign {
		*b = BalancerMemory{Spec: b.Spec, TroubleKind: Blocked, Trouble: foreignService(app) +
			": delete it, or set loadbalancer_enabled=false"}
		return
	}
	if state.Exists {
		b.Existed, b.Ports = true, state.Ports
	}
	if state.Exists || reply.Err == nil {
		b.Missing = !state.Exists
	}
	// The cluster IP of a Service whose type somebody has edited is no address to publish.
	assigned := state.Address != "" && (state.Type == "" || wanted != nil && wanted.Type != "")
	if assigned {
		b.Endpoint = state.keeping(b.Endpoint)
	}
	switch _, stuck := wanted.within(state); {
	case reply.Err != nil:
		b.Trouble, b.TroubleKind = remedyFor(app, reply.Err)
	case stuck != "" && !state.Deleting:
		b.Trouble, b.TroubleKind = stuck+"; to give up its address for a new one, delete "+name, Blocked
	}
	var awaited string
	switch {
	case state.Deleting:
		awaited = name + " is being deleted, and will be made again once it is gone"
	case !state.Exists && reply.Err == nil:
		awaited = name + " does not exist yet, so there is no address"
	case state.Exists && !assigned:
		awaited = name + " has no address yet"
	default:
		return
	}
	if state.Warning != "" {
		awaited += ": " + quote.Line(state.Warning, 200)
	}
	b.Trouble, b.TroubleKind = strings.TrimPrefix(b.Trouble+"; "+awaited, "; "), cmp.Or(b.TroubleKind, Waiting)
}

func foreignService(app string) string {
	return "Service " + ServiceName(app) + " was not made by this charm, and is left alone"
}

// remedyFor words a failure of Kubernetes for the status.
func remedyFor(app string, err error) (string, StatusName) {
	cause := "cannot manage Service " + ServiceName(app) + ": " + quote.Line(err.Error(), 250)
	switch {
	case errors.Is(err, ErrUntrusted):
		return fmt.Sprintf("%s; run juju trust %s --scope=cluster", cause, app), Blocked
	case errors.Is(err, ErrRejected):
		return cause + "; check the loadbalancer options and the cluster's policies", Blocked
	case errors.Is(err, ErrUnauthorized):
		return cause + "; if this lasts, delete the pod to give it a new one", Waiting
	}
	return cause + "; check the Kubernetes API, or wait for the next try", Waiting
}

// specMark changes whenever the leader has something new to do to the Service.
func specMark(spec *ServiceSpec) string { return digest.Of(fmt.Sprint(spec)) }

// serviceChanged reports whether the leader may have yet to give the Service these ports.
func (t *terms) serviceChanged(f *Facts, ports []traefikcfg.Port) bool {
	// A hook that changed Traefik's file and was not committed may have changed the Service too.
	unrecorded := f.Workload != nil && !f.Workload.Untouched
	return f.Role.Leader && !t.serviceOff() && (unrecorded || specMark(t.serviceSpec(ports)) != f.Shared.Balancer.Spec)
}

// servicePorts returns the ports that the Service may have. Unless Traefik is known
// to listen on the new ones, it keeps those that it has.
func (p *Plan) servicePorts(traefik TraefikOutcome) []traefikcfg.Port {
	switch kept := p.terms.Balancer.Ports; {
	case traefik.Serving():
		return p.served.config.Ports()
	case len(kept) > 0:
		return kept
	}
	// A cloud can take minutes over an address, so a first Service does not wait for Traefik.
	web := traefikcfg.Config{HTTPPort: p.terms.config.HTTPPort, HTTPSPort: p.terms.config.HTTPSPort, Targets: p.terms.config.Targets}
	return web.Ports()
}

// Service returns what to do to the Service, given what came of Traefik and of the pods.
func (p *Plan) Service(o Outcome) ServiceOrder {
	f := p.facts
	if !f.Role.Leader || f.Service == nil || f.Service.Err != nil {
		return ServiceOrder{}
	}
	switch found := f.Service.Value; {
	case found.Foreign, found.Deleting:
		return ServiceOrder{}
	case p.terms.serviceOff():
		return ServiceOrder{Delete: found.Exists}
	}
	spec, _ := p.serviceAfter(o).within(f.Service.Value)
	return ServiceOrder{Apply: spec}
}

func (p *Plan) serviceAfter(o Outcome) *ServiceSpec {
	t := p.terms
	t.Fleet = p.concludeFleet(o)
	return t.serviceSpec(p.servicePorts(o.Traefik))
}

// concludeService returns what to remember of the Service after a hook.
func (p *Plan) concludeService(o Outcome) BalancerMemory {
	f, b := p.facts, p.terms.Balancer
	if !p.terms.serviceOff() {
		if o.Service != nil {
			after := *o.Service
			if after.Err != nil { // Kubernetes is not asked for its warnings again once it has failed.
				after.Value.Warning = f.Service.Value.Warning
			}
			b.see(f.Unit.App(), after, p.terms.serviceSpec(nil))
		}
		b.Spec = specMark(p.serviceAfter(o))
		return b
	}
	if f.Service == nil {
		return b
	}
	last := *f.Service
	if o.Service != nil {
		b.Existed, last = true, *o.Service
	}
	switch {
	case last.Value.Foreign:
		b.Existed, b.Trouble, b.TroubleKind = false, foreignService(f.Unit.App()), Active
	case last.Err == nil:
		b.Existed = false
	case b.Existed: // A proxy with no Service needs no trust, so otherwise a refusal is no trouble.
		b.Trouble, b.TroubleKind = remedyFor(f.Unit.App(), last.Err)
	}
	return b
}
