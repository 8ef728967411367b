package charm

import (
	"fmt"
	"reflect"

	"github.com/holdfast-ingress/holdfast/charm/internal/balancer"
	"github.com/holdfast-ingress/holdfast/internal/netname"
)

// lbAddress is what the cloud gives a Service, unless a test says otherwise.
const lbAddress = "192.0.2.10"

// fakeService is the load balancer that an application's units share.
type fakeService struct {
	exists   bool
	deleting bool          // it waits for its finalizers
	spec     balancer.Spec // as last applied
	address  string        // that it has while it exists; empty while the cloud gives none
	warnings []string
	err      error // if set, the answer to every request

	requests int
	writes   int // the requests that changed it
	deletes  int // those of them that deleted it
}

func (s *fakeService) state() balancer.State {
	if !s.exists {
		return balancer.State{}
	}
	state := balancer.State{Exists: true, Deleting: s.deleting, Address: s.address, TrafficPolicy: s.spec.TrafficPolicy}
	if netname.IsIP(s.address) {
		state.IP = s.address
	}
	for _, port := range s.spec.Ports {
		protocol := "TCP"
		if port.UDP {
			protocol = "UDP"
		}
		state.Ports = append(state.Ports, fmt.Sprintf("%d/%s", port.Number, protocol))
	}
	return state
}

func (s *fakeService) Look() (balancer.State, error) {
	if s.requests++; s.err != nil {
		return balancer.State{}, s.err
	}
	return s.state(), nil
}

// Apply makes no request if nothing differs, like the real client.
func (s *fakeService) Apply(spec balancer.Spec) (balancer.State, error) {
	if s.exists && reflect.DeepEqual(s.spec, spec) {
		return s.state(), nil
	}
	if s.requests++; s.err == nil {
		s.exists, s.spec = true, spec
		s.writes++
	}
	return s.state(), s.err
}

func (s *fakeService) Delete() error {
	if s.requests++; s.err == nil && s.exists {
		s.exists = false
		s.writes++
		s.deletes++
	}
	return s.err
}

func (s *fakeService) Warnings() ([]string, error) {
	if !s.exists {
		return nil, nil
	}
	s.requests++
	return s.warnings, s.err
}
