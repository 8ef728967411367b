package charm

import (
	"errors"
	"fmt"

	"github.com/holdfast-ingress/holdfast/charm/internal/balancer"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/digest"
	"github.com/holdfast-ingress/holdfast/internal/quote"
)

func (p *pass) serviceName() string { return "Service " + balancer.Name(p.hook.Unit.App()) }

func (p *pass) serviceOff() bool {
	settings := p.memory.Settings.Good.Balancer
	return settings != nil && settings.Off
}

// syncService has the leader keep the Service, and every unit learn its address.
func (p *pass) syncService() {
	m := &p.memory.Balancer
	if p.serviceOff() {
		p.dropService()
		return
	}
	var spec *balancer.Spec
	if settings := p.memory.Settings.Good.Balancer; settings != nil {
		spec = &balancer.Spec{
			Ports: p.config.Ports(), Annotations: settings.Annotations,
			TrafficPolicy: settings.TrafficPolicy, Distribution: settings.Distribution,
		}
	}
	mark := digest.Of(fmt.Sprint(spec, p.book.Recovering()))
	due := p.thorough() || p.leader() && mark != m.Spec || p.addressInDoubt()
	if m.Spec = mark; !due {
		return
	}
	m.Trouble, m.TroubleKind = "", ""
	if err := p.keepService(spec); err != nil {
		m.Trouble, m.TroubleKind = p.remedy(err)
	}
	p.config.Host = p.host()
}

// addressInDoubt reports whether a quick hook should look at the Service: a
// requirer has asked while there is no address, or the leader has another.
func (p *pass) addressInDoubt() bool {
	m := &p.memory.Balancer
	changed := p.hook.Event.Kind == hooks.RelationChanged
	if p.readdressed {
		return changed || !m.Assigned
	}
	return changed && p.hook.Event.Relation.Endpoint != peersEndpoint && p.host() == "" && m.Existed
}

func (p *pass) keepService(spec *balancer.Spec) error {
	m := &p.memory.Balancer
	m.Assigned = false
	svc, err := p.service()
	if err != nil {
		return err
	}
	state, err := svc.Look()
	if err != nil {
		return err
	}
	// Until its backup is read, a unit does not know all the ports that are held.
	if p.leader() && spec != nil && !state.Deleting && (!state.Exists || !p.book.Recovering()) {
		state, err = svc.Apply(*spec)
	}
	m.Existed = m.Existed || state.Exists
	if m.Assigned = state.Address != ""; m.Assigned {
		m.address = address{Address: state.Address, IP: state.IP}
	}
	if err != nil || m.Assigned && !state.Deleting {
		return err
	}
	m.TroubleKind = hooks.StatusWaiting
	switch {
	case state.Deleting:
		m.Trouble = p.serviceName() + " is being deleted, and will be made again once it is gone"
	case !state.Exists:
		m.Trouble = p.serviceName() + " does not exist yet, so there is no address"
	default:
		m.Trouble = p.serviceName() + " has no address yet"
	}
	if warnings, _ := svc.Warnings(); len(warnings) > 0 { // they only add to the message
		m.Trouble += ": " + quote.Line(warnings[0], 200)
	}
	return nil
}

// remedy words a failure of Kubernetes for the status.
func (p *pass) remedy(err error) (string, hooks.StatusName) {
	cause := "cannot manage " + p.serviceName() + ": " + quote.Line(err.Error(), 250)
	switch {
	case errors.Is(err, balancer.ErrUntrusted):
		return fmt.Sprintf("%s; run juju trust %s --scope=cluster", cause, p.hook.Unit.App()), hooks.StatusBlocked
	case errors.Is(err, balancer.ErrRejected):
		return cause + "; check the loadbalancer options and the cluster's policies", hooks.StatusBlocked
	case errors.Is(err, balancer.ErrUnauthorized):
		return cause + "; if this lasts, delete the pod to give it a new one", hooks.StatusWaiting
	}
	return cause + "; check the Kubernetes API, or wait for the next try", hooks.StatusWaiting
}

// dropService deletes the Service that the operator has turned off.
func (p *pass) dropService() {
	m := &p.memory.Balancer
	if !p.thorough() && m.Spec == "" {
		return
	}
	existed := m.Existed
	*m = balancerMemory{Existed: existed}
	if !p.leader() {
		return
	}
	// One that we never saw may be an earlier leader's or an earlier charm's. But a
	// proxy with no Service needs no trust, so a refusal is then no trouble.
	if err := p.deleteService(); err == nil {
		m.Existed = false
	} else if existed {
		m.Trouble, m.TroubleKind = p.remedy(err)
	}
}

func (p *pass) deleteService() error {
	svc, err := p.service()
	if err != nil {
		return err
	}
	return svc.Delete()
}

// removeService deletes the Service if no unit will be left to use it.
func (p *pass) removeService() error {
	planned, err := p.hook.PlannedUnits()
	_, others := p.book.Peers()
	if err == nil {
		others = len(planned) > 1 || len(planned) == 1 && planned[0] != p.hook.Unit
	}
	if others || p.serviceOff() {
		return nil
	}
	if err := p.deleteService(); err != nil {
		return fmt.Errorf("cannot delete %s, so delete it by hand: %w", p.serviceName(), err)
	}
	return nil
}
