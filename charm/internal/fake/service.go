package fake

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/internal/netname"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// Address is what the cloud gives a Service, unless a test says otherwise.
const Address = "192.0.2.10"

// ClusterIP is the address of a Service that is no load balancer.
const ClusterIP = "10.0.0.7"

// Service is the load balancer that an application's units share.
type Service struct {
	Exists    bool
	Foreign   bool             // somebody else made it
	Ownerless bool             // the StatefulSet is gone
	Deleting  bool             // it waits for its finalizers
	Spec      plan.ServiceSpec // as last applied
	Address   string           // that it has while it exists; empty while the cloud gives none
	Events    []string
	Err       error // if set, the answer to every request

	// MoreAddresses are listed after Address.
	MoreAddresses []string

	// ReadOnly, if set, is the answer to every request for a change.
	ReadOnly error

	Requests int
	Writes   int // the requests that changed it
	Deletes  int // those of them that deleted it
}

func (s *Service) state() plan.ServiceState {
	if !s.Exists {
		return plan.ServiceState{}
	}
	state := plan.ServiceState{
		Exists: true, Foreign: s.Foreign, Deleting: s.Deleting, Ports: s.Spec.Ports, TrafficPolicy: s.Spec.TrafficPolicy,
		Type: s.Spec.Type, Class: s.Spec.Class, ClassGiven: s.Spec.Class != "", Families: s.Spec.Families,
	}
	if state.Families == nil {
		state.Families = []string{"IPv4"}
	}
	if state.Type != "" {
		state.Endpoint = endpoint(ClusterIP)
		return state
	}
	state.Endpoint = endpoint(s.Address)
	for _, address := range s.MoreAddresses {
		state.Others = append(state.Others, endpoint(address))
	}
	return state
}

func endpoint(address string) plan.Endpoint {
	if netname.IsIP(address) {
		return plan.Endpoint{Address: address, IP: address}
	}
	return plan.Endpoint{Address: address}
}

// Look implements [world.Service].
func (s *Service) Look() (plan.ServiceState, error) {
	if s.Requests++; s.Err != nil {
		return plan.ServiceState{}, s.Err
	}
	return s.state(), nil
}

// Apply makes no request if nothing differs, like the real client.
func (s *Service) Apply(spec plan.ServiceSpec) (plan.ServiceState, error) {
	if s.Exists && fmt.Sprint(s.Spec) == fmt.Sprint(spec) {
		return s.state(), nil
	}
	err := cmp.Or(s.Err, s.ReadOnly)
	if was := s.state(); was.Exists && (was.Type+spec.Type == "" && was.Class != spec.Class || len(spec.Families) > 0 && was.Families[0] != spec.Families[0]) {
		err = cmp.Or(err, fmt.Errorf("%w: may not change once set", plan.ErrRejected))
	}
	if s.Requests++; err == nil {
		s.Exists, s.Spec = true, spec
		s.Writes++
	}
	return s.state(), err
}

// Delete implements [world.Service].
func (s *Service) Delete() error {
	err := cmp.Or(s.Err, s.ReadOnly)
	if s.Requests++; err == nil && s.Exists {
		s.Exists = false
		s.Writes++
		s.Deletes++
	}
	return err
}

// Orphaned implements [world.Service].
func (s *Service) Orphaned() (bool, error) { return s.Ownerless, s.Err }

// Warnings implements [world.Service].
func (s *Service) Warnings() ([]string, error) {
	if !s.Exists {
		return nil, nil
	}
	s.Requests++
	return s.Events, s.Err
}

// HasPort reports whether the Service exists and forwards a port.
func (s *Service) HasPort(number int) bool {
	return s.Exists && slices.ContainsFunc(s.Spec.Ports, func(p traefikcfg.Port) bool { return p.Number == number })
}

// Target returns the port of the pods that a TCP port leads to. Without the Service, that is the same.
func (s *Service) Target(number int) int {
	for _, port := range s.Spec.Ports {
		if s.Exists && port.Number == number && !port.UDP {
			return port.Listener()
		}
	}
	return number
}

// Doors returns the ports that lead to one of the pods'.
func (s *Service) Doors(target string) (ports []string) {
	for _, port := range s.Spec.Ports {
		if s.Exists && strconv.Itoa(port.Listener()) == target {
			ports = append(ports, strconv.Itoa(port.Number))
		}
	}
	return ports
}
